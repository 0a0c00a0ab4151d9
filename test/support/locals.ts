import { expect } from 'vitest';
import { withCase } from './cases.ts';
import { ask, rowsBy } from './cli.ts';

const COMPILED = [
  '-Xbatch',
  '-XX:CompileCommand=quiet',
  '-XX:CompileCommand=compileonly,DebugLocals*::*',
  '-XX:CompileCommand=compileonly,java.lang.Object::<init>',
  '-XX:CompileCommand=dontinline,DebugLocals::rest',
  '-XX:CompileCommand=dontinline,DebugLocals::outer',
  '-XX:CompileCommand=dontinline,DebugLocals::spin',
];
export const TIERS = {
  interpreted: ['-Xint'],
  C1: [...COMPILED, '-XX:TieredStopAtLevel=1'],
  C2: [...COMPILED, '-XX:-TieredCompilation'],
};

const valuesOf = ({ locals }) => Object.fromEntries(locals.map(({ name, value }) => [name, value]));

function expectResting({ frames }, tier) {
  const { outer, inner } = rowsBy(frames, 'method');
  expect([outer.kind, inner.kind]).toEqual(tier === 'interpreted' ? [tier, tier] : ['compiled', 'inlined']);
  expect(valuesOf(inner)).toMatchObject({ text: 'seven', big: '7', doubled: 14 });
  expect(valuesOf(outer)).toMatchObject({
    this: expect.stringMatching(/^DebugLocals@0x/),
    text: 'seven',
    nothing: null,
    big: '9007199254741000',
    ratio: 1.75,
    part: 10.5,
    letter: 'h',
    small: -7,
    constant: '-5000000000',
    pi: Number('3.14159'),
    dead: tier === 'interpreted' ? 8 : '<optimised out>',
  });
  const { point } = rowsBy(outer.locals, 'name');
  expect(point).toMatchObject({
    class: 'DebugLocals$Point',
    ...(tier === 'C2' ? { scalarReplaced: true } : { address: expect.any(String) }),
  });
  if (tier === 'C2')
    expect(valuesOf({ locals: point.fields })).toEqual({
      wide: '9007199254741000',
      tiny: -7,
      tag: 'seven',
      x: 7,
      y: 1.75,
    });
}

/** At a safepoint, so that a thread that spins has its variables in the registers that a poll has saved. */
export const expectKnownLocals = ({ jdk, flags, tier }) =>
  withCase(jdk, [...flags, ...TIERS[tier]], 'DebugLocals spin', async (jvm) => {
    const { image } = await jvm.jcmdWithSnapshot('VM_PrintThreads', 'Thread.print');
    jvm.child.kill('SIGKILL');
    const { rows } = await ask('threads', image, '--locals');
    const resting = rows.filter(({ frames }) => frames.some(({ method }) => method === 'outer'));
    expect(resting.map(({ virtual }) => virtual)).toEqual(jdk.major >= 21 ? [false, true] : [false]);
    for (const thread of resting) expectResting(thread, tier);
    expect(
      rows
        .flatMap(({ frames }) => frames.flatMap(({ locals }) => locals))
        .filter(({ missing }) => missing === 'unknown'),
    ).toEqual([]);

    const [spin] = rowsBy(rows, 'name').spinning.frames;
    expect(valuesOf(spin)).toMatchObject({ step: 0.25, rounds: '3' });
    const held = (frame, name) => rowsBy(frame.locals, 'name')[name].address;
    for (const [address, via] of [
      [held(spin, 'held'), /^stack of thread "spinning", frame DebugLocals.spin:\d+, variable held$/],
      [
        held(rowsBy(resting[0].frames, 'method').outer, 'only'),
        /^stack of thread "resting", frame DebugLocals.outer:\d+, variable only$/,
      ],
    ])
      expect((await ask('why', image, address)).rows).toMatchObject([
        { via: expect.stringMatching(via), class: 'DebugLocals$OnlyHere' },
      ]);
  });

export const atEachTier = (cases) => cases.flatMap((each) => Object.keys(TIERS).map((tier) => ({ ...each, tier })));
