// whole-stacks.test.ts has the crashes, hangs and locals on the other JDKs.

import { rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { withCase, withCrashOf } from '../support/cases.ts';
import { ask, cli, json, rowsBy, VERSION_1 } from '../support/cli.ts';
import { expectFramesAsGdb } from '../support/gdb-stacks.ts';
import { describeCrashes, describeHangs, namesOf } from '../support/incidents.ts';
import { collectorCases, copyOf, jdksOf, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { atEachTier, expectKnownLocals } from '../support/locals.ts';

describeCrashes(jdksOf(21));
describeHangs(jdksOf(21));

test.each(sample(atEachTier(collectorCases(['G1'], jdksOf(25)))))('locals, $tier: $title', expectKnownLocals);

describe.each(jdksOf(21))('on $name', (jdk) => {
  test("the fault beneath another runtime's handler", () =>
    withCrashOf(jdk, [], 'NativeMishaps crashUnderHandler', async (core) => {
      const { summary, rows } = await ask('crash', core, '--mixed');
      expect(summary).toMatchObject({ signal: 'SIGSEGV', faultAddress: '0x10', library: 'libincidents.so' });
      expect(namesOf(rows).slice(0, 2)).toEqual(['read_field', 'parse_record']);
    }));

  test('a smashed stack ends with its reason, and the Java frames follow', () =>
    withCrashOf(jdk, [], 'NativeMishaps smashStack', async (core) => {
      const { status, rows } = await json('crash', core, '--mixed');
      expect(status).toBe(3);
      expect(namesOf(rows).slice(0, 5)).toEqual([
        'read_field',
        'smash',
        expect.stringMatching(/0x4141414141 is in no code/),
        'smashStack',
        'main',
      ]);
      expect((await cli(['crash', core])).status).toBe(0);
    }));

  test('the caller of a null function pointer is guessed', () =>
    withCrashOf(jdk, [], 'NativeMishaps callNull', async (core) => {
      const { summary, rows } = await ask('crash', core, '--mixed');
      expect(summary.library).toBe('libincidents.so');
      expect(rows.slice(0, 2)).toMatchObject([
        { pc: '0x0', function: null },
        { function: 'Java_NativeMishaps_callNull', guessed: true },
      ]);
    }));

  test('the library has machine frames, locals and waits', () =>
    withCase(jdk, [], 'LockKnots', async (jvm) => {
      const vm = open(await jvm.restingCore());
      const { writer, heir } = rowsBy(vm.threads, 'name');
      expect(writer.mixedFrames.find(({ function: name }) => name === 'Unsafe_Park')).toMatchObject({
        kind: 'machine',
        library: 'libjvm.so',
      });
      expect(writer.blockedBy.name).toBe('second-reader');
      expect(heir.waitsFor).toMatchObject({ kind: 'lock', endedHolder: 'quitter' });
      const { locals } = writer.frames.find((frame) => frame.class === 'java.lang.Thread');
      expect(locals.find(({ name }) => name === 'this').value.name).toBe('writer');
      expect(vm.otherThreads.map(({ name }) => name)).toContain('VM Thread');
      vm.close();
    }));
});

test.each(jdksOf(8, 25))("machine frames are gdb's, and a snapshot has them with the JDK gone, on $name", (jdk) => {
  const copy = copyOf(jdk);
  return withJvm(copy, ['-XX:+UseG1GC'], async (jvm) => {
    await jvm.run('populate', 'threads', 'gc');
    const names = [...jvm.jcmd('Thread.print').matchAll(/^"(.*)" os_prio/gm)].map(([, name]) => name);
    await jvm.rest();
    jvm.child.kill('SIGSTOP');
    await jvm.untilStopped();
    await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
    const rows = await expectFramesAsGdb(copy, jvm.gcore());
    expect(rows.map(({ name }) => name)).toEqual(expect.arrayContaining(names));
    rmSync(copy.home, { recursive: true });
    // The lines of machine frames are in the JDK's files, and not in the snapshot.
    const physical = (frames) =>
      frames
        .filter(({ inlined }) => !inlined)
        .map((frame) => (frame.kind === 'machine' ? [frame.pc, frame.function, frame.library] : frame));
    const framesById = (all) => Object.fromEntries(all.map(({ nativeId, frames }) => [nativeId, physical(frames)]));
    expect(framesById((await ask('threads', jvm.path('snapshot'), '--mixed')).rows)).toEqual(framesById(rows));
  });
});

test('a version 1 snapshot says that it has no unwind tables, and keeps its Java frames', async () => {
  const { status, rows, err } = await json('threads', VERSION_1.after, 'reporter', '--mixed');
  expect([status, err]).toEqual([3, expect.stringContaining('this snapshot has no unwind tables')]);
  expect(namesOf(rows[0].frames)).toContain('lambda$main$1');
});

test.each([
  ...jdksOf(21).map((jdk) => ({ jdk, flags: ['-Xint'], last: { name: 'round' } })),
  ...jdksOf(21).map((jdk) => ({ jdk, flags: [], last: { name: '(others)', missing: 'unknown' } })),
])(
  'a running frame has all its locals if it is interpreted, and otherwise says that it has not: $flags',
  ({ jdk, flags, last }) =>
    withCase(jdk, flags, 'DebugLocals spin', async (jvm) => {
      const lastLocal = async () => {
        await ask('snapshot', jvm.pid, '-o', jvm.path('image'), '--force');
        return (await json('threads', jvm.path('image'), 'spinning', '--locals')).rows[0].frames
          .find(({ method }) => method === 'spin')
          ?.locals?.at(-1);
      };
      await expect.poll(lastLocal, { timeout: 20_000 }).toMatchObject(last);
    }),
);
