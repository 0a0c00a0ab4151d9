import { copyFileSync, readFileSync, rmSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { withCase, withCrashOf } from '../support/cases.ts';
import { ask, cli, DEMO, json, rowsBy } from '../support/cli.ts';
import { askGdb, expectCrashAsGdb } from '../support/gdb-code.ts';
import { inspect, KEY } from '../support/inspector.tsx';
import { collectorCases, copyOf, jdks, jdksOf, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { withMcp } from '../support/mcp.ts';

describe.each(sample(jdks))('a crash on $name', (jdk) => {
  const java = jdk.tool('java');

  test('inlined C, in the command, the library and the inspector', () =>
    withCrashOf(jdk, [], 'NativeMishaps readInlined', async (core) => {
      const { summary, rows, code } = await expectCrashAsGdb(java, core);
      expect(rows.slice(0, 3)).toMatchObject([
        {
          function: 'cell_of',
          inlined: true,
          file: 'incidents.c',
          path: expect.stringMatching(/^\/.*cases\/incidents.c$/),
        },
        { function: 'sum_of', inlined: true, line: rows[0].line + 1 },
        { function: 'Java_NativeMishaps_readInlined', line: rows[0].line + 3, pc: rows[0].pc },
      ]);
      expect(summary.badAccess).toMatch(new RegExp(`^\\[.*\\] is 0xc, where ${summary.faultRegister} is `));
      expect(code.find(({ current }) => current).source).toMatch(/^cell_of \(incidents.c:\d+\), inlined in sum_of /);
      expect(code.map(({ comment }) => comment)).toContain('no_row');
      const { out } = await cli(['crash', core]);
      expect(out).toMatch(/\tin cell_of \(incidents.c:\d+\) \[inlined\]\n/);
      expect(out).toMatch(new RegExp(`^=> ${summary.pc} `, 'm'));

      const vm = open(core);
      expect(vm.crash.instruction).toBe(summary.instruction);
      expect(vm.disassemble().map(({ text }) => text)).toEqual(code.map(({ instruction }) => instruction));
      expect(
        vm.threads.find(({ name }) => name === 'main').mixedFrames.find((frame) => frame.function === 'cell_of'),
      ).toMatchObject({
        isInlined: true,
        line: rows[0].line,
      });
      expect(() => vm.crash.badAcess).toThrow('no member named badAcess');
      expect(() => vm.disassemble(summary.pc, { cout: 2 })).toThrow('no option named cout');
      vm.close();

      const { press } = inspect({ current: core });
      expect(await press(':', 'crash', KEY.enter)).toContain('in cell_of (incidents.c:');
      const listing = await press('d');
      expect(listing).toMatch(new RegExp(`^› ${summary.pc} `, 'm'));
      expect(listing).toContain('inlined in sum_of');
      expect(await press(':', summary.pc, KEY.enter)).toContain('is Java_NativeMishaps_readInlined+');
      const [mapping] = (await ask('whatis', core, summary.pc)).rows;
      // The library's code starts with parts that the linker made, and that have no symbol.
      const inPlt = `0x${(Number(mapping.address) + 0x30).toString(16)}`;
      expect(await ask('whatis', core, inPlt)).toMatchObject({
        summary: { executable: true },
        rows: [{ name: mapping.name }],
      });
      expect(await press(':', inPlt, KEY.enter)).toMatch(new RegExp(`^› ${inPlt} .* jmp `, 'm'));
    }));

  test('a call through a null pointer shows that call', () =>
    withCrashOf(jdk, [], 'NativeMishaps callNull', async (core) => {
      const { summary } = await ask('crash', core);
      expect(summary).toMatchObject({ instruction: null, missingInstruction: '0x0 is in no code' });
      expect(summary.badAccess).toBe(`${summary.faultRegister} is 0x0 (null)`);
      const { rows } = await ask('disassemble', core);
      expect(rows.find(({ current }) => current).instruction).toBe(`call ${summary.faultRegister}`);
    }));

  test('a call through the PLT is named by its target', () =>
    withCrashOf(jdk, [], 'DoubleFree', async (core) => {
      const { pc } = (await ask('crash', core, '--mixed')).rows.find((frame) => frame.function === 'release_buffer');
      const { rows } = await ask('disassemble', core, pc, '--function');
      expect(rows.find(({ instruction }) => instruction.startsWith('call')).comment).toMatch(/^c?free$/);
      expect(rows.at(-1).instruction).toBe('ret');
    }));

  test.each([
    ['segv', [], /is 0x1230, where/],
    ['hot-segv', ['-Xbatch', '-XX:CompileCommand=dontinline,Workload::poke'], /is 0x1230/],
    ['wild-segv', [], /is 0x[0-9a-f]{13,16}, where/],
  ])('%s names the register', (step, flags, pattern) =>
    withJvm(jdk, ['-XX:+UseSerialGC', ...flags], async (jvm) => {
      const { summary } = await expectCrashAsGdb(java, await jvm.core(step));
      expect(summary.badAccess).toMatch(pattern);
      expect(summary.instruction).toContain(summary.faultRegister);
    }),
  );
});

const COMPILED = [
  '-Xbatch',
  '-XX:CompileCommand=quiet',
  '-XX:CompileCommand=dontinline,Listed::rest',
  '-XX:CompileCommand=dontinline,Listed::outer',
];
const tiers = collectorCases(['Serial', 'G1', 'Shenandoah', 'ZGC', 'generational ZGC']).flatMap((each) =>
  ['-XX:TieredStopAtLevel=1', '-XX:-TieredCompilation'].map((tier) => ({ ...each, tier })),
);

test.each(sample(tiers))('compiled Java has its lines, calls and objects: $title, $tier', ({ jdk, flags, tier }) =>
  withCase(jdk, [...flags, tier, ...COMPILED], 'Listed', async (jvm) => {
    const core = await jvm.restingCore();
    const { rows } = await ask('disassemble', core, await compiledPc(core), '--function');
    const call = rows.find(({ comment }) => comment === 'Listed.rest');
    expect(call.frames).toEqual([
      { function: 'Listed.inner', file: 'Listed.java', line: 16 },
      { function: 'Listed.outer', file: 'Listed.java', line: 20 },
    ]);
    const { address } = rowsBy((await ask('statics', core, 'Listed')).rows, 'field').CONSTANT;
    expect(rows).toContainEqual(expect.objectContaining({ comment: `Listed$Constant@${address}`, target: address }));
    const upToCall = rows.slice(0, rows.indexOf(call) + 1);
    const [expected] = askGdb([jdk.tool('java'), core], {
      listings: [[Number(rows[0].address), upToCall.length]],
    }).listings;
    expect(upToCall.map((row) => Number(row.address))).toEqual(expected.map((each) => each.address));
  }),
);

/** The inspector's way from a frame to its code. */
async function compiledPc(core) {
  const { press } = inspect({ current: core });
  let screen = await press(':', 'threads sleeper', KEY.enter);
  while (!/^› at Listed.outer/m.test(screen)) screen = await press(KEY.down);
  return /(0x\w+) is Listed.outer \(compiled code\)/.exec(await press('d'))[1];
}

test.each(jdksOf(21))(
  "a snapshot's library code comes from the matching file, or is said to be missing: $name",
  (original) => {
    const jdk = copyOf(original);
    return withJvm(jdk, [], async (jvm) => {
      const image = jvm.path('image');
      await ask('snapshot', jvm.pid, '-o', image);
      const [{ frames }] = (await ask('threads', image, 'VM Thread', '--mixed')).rows;
      const { pc } = frames.find(({ library }) => library === 'libjvm.so');
      const { rows } = await ask('disassemble', image, pc);
      expect(rows).toEqual((await ask('disassemble', await jvm.core(), pc)).rows);
      expect(rows[rows.findIndex(({ current }) => current) - 1].instruction).toMatch(/^call /);
      const libjvm = `${jdk.home}/lib/server/libjvm.so`;
      rmSync(libjvm);
      copyFileSync(`${jdk.home}/lib/libjava.so`, libjvm);
      expect(await json('disassemble', image, pc)).toMatchObject({
        status: 3,
        rows: [],
        problems: [{ kind: 'file-missing', message: expect.stringContaining('is another build') }],
      });
    });
  },
);

test.each([
  [[], /no code crashed/],
  [['0x10'], /not mapped/],
  [['HEAP', '--count', '0'], /ask for 1 to/],
  [['HEAP', '--count', '10000000'], /ask for 1 to/],
  [['HEAP', '--function'], /no known function/],
])('%j is refused', async (words, pattern) => {
  const [{ address }] = (await ask('objects', DEMO.after, '--class', 'java.lang.Thread')).rows;
  const { status, err } = await cli(['disassemble', DEMO.after, ...words.map((word) => word.replace('HEAP', address))]);
  expect([status, err]).toEqual([2, expect.stringMatching(pattern)]);
});

describe.each(jdksOf(21))('the bad operand on $name', (jdk) => {
  test.each([
    ['copy', /^\[rsi\] is 0x\w+000, where rsi /],
    ['indexed', /^\[rdx \+ rcx\*4 \+ 8\] is 0x14, where rdx is 0x0 \(null\) and rcx is 0x3$/],
    ['crossing', /^\[rdx\] is 0x\w+ffc, where rdx /],
    ['slot', /^\[rbx \+ 8\] is 0x\w+ and holds 0x0, where rbx is 0x\w+ \(table\)$/],
    ['jump', /^rcx is 0xdeadbeefdeadbeef \(no memory of the process\)$/],
    ['misaligned', /^\[rdx\] is 0x\w+001 and is not aligned for a vector/],
    ['segment', /^fs:\[rdx\] is 0x\w+000, where rdx .* and fs_base /],
  ])('%s', (how, pattern) =>
    withCrashOf(jdk, [], `BadOperands ${how}`, async (core) => {
      expect((await ask('crash', core)).summary.badAccess).toMatch(pattern);
    }),
  );

  test.each([
    ['wide-text', 'rdx is <redacted>'],
    ['short-text', 'rdx is <redacted>'],
    // Without the VM's handler, the fault is in the core's notes, and not on the stack.
    ['unhandled-text', 'rdx is <redacted>'],
    ['called-text', '<redacted> is in no code'],
    ['returned-text', 'the return address <redacted> is in no code'],
  ])('%s in a pointer goes neither to an assistant nor into a redacted image', (how, expected) =>
    withCrashOf(jdk, [], `BadOperands ${how}`, async (core, jvm) => {
      const secret = Buffer.from('SECRET').reverse().toString('hex');
      // A return has no operand, so its bad address shows only as the pc.
      const field = how === 'returned-text' ? 'pc' : 'badAccess';
      expect((await ask('crash', core)).summary[field]).toContain(secret);
      await withMcp([core], async (call, client) => {
        // An overwritten stack makes these partial.
        const mixed = (name) => client.callTool({ name, arguments: { mixed: true } });
        const answers = JSON.stringify([
          await call('crash'),
          await mixed('crash'),
          await mixed('threads'),
          await call('info'),
          await call('triage', { quick: true }),
        ]);
        expect(answers).toContain(expected);
        expect(answers).not.toContain(secret);
      });
      const redacted = jvm.path('redacted');
      await ask('redact', core, '-o', redacted);
      expect(readFileSync(redacted).includes('SECRET')).toBe(false);
      const { out } = await cli(['crash', redacted]);
      expect(out).toMatch(field === 'pc' ? /^pc: +<redacted>/m : /^badAccess: .*<redacted>/m);
      expect(out).not.toMatch(/deaddead|address 0x0\b/);
    }),
  );

  test("a stub's listing is of that stub alone", () =>
    withCrashOf(jdk, [], 'DeepNativeCrash', async (core) => {
      const { pc } = (await ask('crash', core, '--mixed')).rows.find(
        (row) => row.function === 'StubRoutines::call_stub',
      );
      const { rows } = await ask('disassemble', core, pc, '--function');
      expect([rows[0].instruction, rows.length < 200]).toEqual(['push rbp', true]);
    }));
});
