import { describe, expect, test } from 'vitest';
import { open } from '../../agent/api/open.ts';
import { withCase, withCoreOf, withCrashOf } from '../support/cases.ts';
import { ask, cli, DEMO, json, rowsBy } from '../support/cli.ts';
import { overwrite } from '../support/damage.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { expectCause, snapshotOfCase } from '../support/triage.ts';

const STALL_FLAGS = ['-XX:+UseSerialGC', '-XX:-UseCountedLoopSafepoints', '-XX:-TieredCompilation', '-Xbatch'];
const COMPILER_FLAGS = [
  '-XX:-TieredCompilation',
  '-XX:CompileCommand=compileonly,CompilerCrash::checksum',
  '-XX:RepeatCompilation=100000',
];
const WORKER_FLAGS = ['-XX:+UseG1GC', '-XX:ParallelGCThreads=2', '-Xms256m', '-Xmx256m', '-Xmn96m'];

/** Each case on one release, or under test:matrix on all that it runs on. */
const onJdks = (cases) =>
  cases.flatMap(([command, flags, kind, finding, evidence, majors = [8, 21, 25]]) =>
    sample(jdksOf(...majors)).map((jdk) => ({ jdk, command, flags, expected: [kind, finding, evidence] })),
  );

test.each(
  onJdks([
    [
      'DeepNativeCrash',
      [],
      'crash',
      /SIGSEGV at address 0x10.*read_field.*libincidents\.so, under DeepNativeCrash\.inner/,
      /parse_record/,
    ],
    [
      'DoubleFree',
      [],
      'crash',
      /double free detected.*release_buffer in libincidents\.so, under DoubleFree\.close/,
      /Java_DoubleFree_close/,
    ],
    ['NativeRecursion', [], 'crash', /native stack overflow in thread "parser", in descend/, /descend/],
    [
      'JniFatalError',
      [],
      'crash',
      /ledger checksum mismatch in block 42.*Java_JniFatalError_check in libincidents/,
      /jni_FatalError/,
    ],
    [
      'CompilerCrash',
      COMPILER_FLAGS,
      'crash',
      /it was compiling CompilerCrash::checksum/,
      /C2 CompilerThread/,
      [17, 21, 25],
    ],
    ['GcWorkerCrash', WORKER_FLAGS, 'crash', /"GC Thread#\d".*G1 was in a/, /G1CollectForAllocation/, [17, 21, 25]],
    [
      'Ailments exhaust',
      ['-XX:+CrashOnOutOfMemoryError', '-Xmx64m', '-Xms64m'],
      'crash',
      /OutOfMemoryError/,
      /Ailments\.leak/,
    ],
  ]),
)('the crash of $command is first, on $jdk.name', ({ jdk, command, flags, expected }) =>
  withCrashOf(jdk, flags, command, async (core) => {
    const rows = await expectCause(core, ...expected, command === 'GcWorkerCrash' ? ['in-collection'] : []);
    if (command.includes('exhaust'))
      expect(rows[1]).toMatchObject({
        severity: 'high',
        finding: expect.stringMatching(/^Ailments\.registries\[\*\]\.byCustomer/),
      });
  }),
);

test.each(
  onJdks([
    [
      'ClassInitDeadlock',
      [],
      'deadlock',
      /"init-\w+".* waits for a class being initialized by "init-/,
      /Found 1 deadlock/,
    ],
    [
      'ShutdownHookJoin',
      [],
      'deadlock',
      /waits for the end of "(hook|worker)", which waits for the end of/,
      /Found 1 deadlock/,
    ],
    ['MutexDeadlock', [], 'deadlock', /lockBoth waits for a pthread mutex/, /pthread_mutex_lock/],
    [
      'LeakedReadLock',
      [],
      'stall',
      /"writer".*write lock blocked by "reader", which is idle in LeakedReadLock\.readThenIdle/,
      /"reader"[\s\S]*Holds up "writer", which waits for the write lock/,
    ],
    [
      'SafepointStall',
      STALL_FLAGS,
      'stall',
      /waits for "spinner" in SafepointStall\.spin to reach a safepoint/,
      /Stall: .*"spinner"/,
    ],
    [
      'CriticalArrayStall',
      ['-XX:+UseParallelGC'],
      'stall',
      /waits for "holder".* to leave a JNI critical region/,
      /Stall: .*"holder"/,
    ],
    [
      'Ailments crowd',
      [],
      'contention',
      /^30 threads in Ailments\.serve wait for a monitor/,
      /30 threads have this stack/,
    ],
    [
      'Ailments threads',
      [],
      'thread-leak',
      /^520 of the \d+ threads are named "pool-\*-thread-\*"/,
      /520 threads have this stack/,
    ],
    [
      'Ailments finalizers',
      [],
      'finalizer-backlog',
      /^(19|20),\d+ objects wait.*Ailments\$Slow\.finalize/,
      /Slow\.finalize/,
    ],
  ]),
)('the hang of $command is first, on $jdk.name', ({ jdk, command, flags, expected }) =>
  withCase(jdk, flags, command, async (jvm) => {
    const kindNow = async () => (await json('triage', await snapshotOfCase(jvm), '--quick')).rows[0]?.kind;
    await expect.poll(kindNow, { timeout: 30_000 }).toBe(expected[0]);
    await expectCause(jvm.path('image'), ...expected);
  }),
);

test.each(
  onJdks([
    [
      'DirectBufferPool',
      ['-XX:MaxDirectMemorySize=256m'],
      'direct-buffers',
      /200\.0 MiB, 78% of.*200 of them.*DirectBufferPool\.pool/,
      /DirectBufferPool\.pool/,
    ],
    [
      'MallocLeak',
      [],
      'native-memory',
      /200,0\d\d blocks of 1,008 bytes, and one starts with "leaked request/,
      /1008 .*leaked request/,
    ],
    [
      'DeflaterLeak',
      [],
      'native-memory',
      /java\.util\.zip\.Deflater objects, of which 800 are held by DeflaterLeak\.open/,
      /Deflater/,
    ],
    [
      'LoaderLeak',
      [],
      'loader-leak',
      /^300 live java\.net\.URLClassLoader .*LoaderLeak\$Plugin.*thread "main"\.threadLocals/,
      /threadLocals/,
    ],
    [
      'Ailments leak',
      [],
      'heap-holder',
      /^Ailments\.registries\[\*\]\.byCustomer retains 2\d\.\d MiB, 9\d%.* 50,000 Ailments\$Order objects/,
      /Ailments\$Order/,
    ],
    [
      'Ailments chain',
      [],
      'heap-holder',
      /^Ailments\.backlog retains .* 49,999 Ailments\$Order objects/,
      /Ailments\$Order/,
    ],
    [
      'Ailments collections',
      // Without the second, a core of 8 lacks the counters.
      ['-XX:+UseSerialGC', '-XX:+PerfDisableSharedMem'],
      'collection-time',
      /collections have paused the JVM for \d+\.\d s/,
      /GC|Heap/,
    ],
  ]),
)('the memory of $command is first, in a core of $jdk.name', ({ jdk, command, flags, expected }) =>
  withCoreOf(jdk, flags, command, (core) => expectCause(core, ...expected)),
);

test.each(sample(collectorCases(['Serial', 'G1', 'Shenandoah', 'generational ZGC'], jdksOf(8, 21, 27))))(
  'a healthy JVM gets an all-clear: $title',
  ({ jdk, flags }) =>
    withCoreOf(jdk, flags, 'Ailments none', async (core) => {
      const { rows, summary } = await ask('triage', core);
      expect(rows).toEqual([]);
      expect(summary.checked).toEqual(
        expect.arrayContaining(['crash', 'deadlocks', 'heap holders', 'malloc', 'heap corruption']),
      );
      expect((await cli(['triage', core])).out).toMatch(
        /^Nothing is wrong in what was checked\.\nChecked: crash, .*\nNot checked: /,
      );
    }),
);

test.each(sample(jdksOf(8, 17, 25)))('a class space that loaders have filled, on $name', (jdk) =>
  withCoreOf(jdk, ['-XX:CompressedClassSpaceSize=16m', '-Xshare:off'], 'Ailments proxies', async (core) => {
    const rows = rowsBy((await ask('triage', core)).rows, 'kind');
    expect(rows['metaspace-limit'].finding).toMatch(/^The compressed class space is (9\d|100)% full: .* of 16\.0 MiB/);
    expect(rows['loader-leak']).toMatchObject({
      severity: 'medium',
      finding: expect.stringMatching(/live Ailments\$1 loaders have .* held by Ailments\.kept/),
    });
  }),
);

describe.each(jdksOf(21))('on $name', (jdk) => {
  test('a holder that sleeps is a stall only if it lasts', () =>
    withCase(jdk, [], 'Ailments turns', async (jvm) => {
      const images = [await snapshotOfCase(jvm, 'before'), await snapshotOfCase(jvm, 'after')];
      expect((await ask('triage', images[1])).rows).toMatchObject([
        { severity: 'low', finding: expect.stringMatching(/asleep.*a second image/) },
      ]);
      expect((await cli(['triage', images[1]])).out).toContain('This wait is grave if it lasts');
      await expectCause(images, 'stall', /which is asleep in Ailments\.nap\.$/, /Ailments\.nap/);
      expect((await cli(['triage', DEMO.before, images[1]])).out).toContain('The images are of different processes');
    }));

  test('what was read only in part, or not at all, is not called checked', () =>
    withCoreOf(jdk, [], 'Ailments none', async (core) => {
      expect((await ask('triage', core, '--quick')).summary.notChecked).toHaveProperty(['heap holders']);
      const [{ address }] = (await ask('threads', core, 'Finalizer')).rows;
      overwrite(core, Number(address), Buffer.alloc(1024, 0x5a));
      const { status, summary } = await json('triage', core);
      expect(status).toBe(3);
      expect(summary.checked).not.toContain('deadlocks');
      expect(summary.notChecked.deadlocks).toMatch(/the problems say why/);
    }));

  test('what grew is first, and the images must be in order', () =>
    withCase(jdk, [], 'Ailments leak', async (jvm) => {
      const before = await snapshotOfCase(jvm, "it's -before");
      jvm.child.stdin.write('\n');
      const after = await snapshotOfCase(await jvm.until(/^ready/), 'after $(x)\n');
      await expectCause(
        [before, after],
        'growth',
        /^Ailments\.registries\[\*\]\.byCustomer grew by 1\d\.\d MiB/,
        /byCustomer/,
      );
      expect((await cli(['triage', after, before])).err).toMatch(/was taken before/);
      const [earlier, vm] = [open(before), open(after)];
      expect(vm.triage({ earlier }).findings).toEqual((await ask('triage', before, after)).rows);
      for (const each of [earlier, vm]) each.close();
    }));

  test('damage is first', () =>
    withCoreOf(jdk, [], 'Ailments leak', async (core) => {
      const [{ address }] = (await ask('objects', core, '--class', 'Ailments$Order', '--limit', 1)).rows;
      overwrite(core, Number(address) + 8, Buffer.alloc(4, 0x5a));
      await expectCause(core, 'corruption', /damaged in \d+ places?; in the first at 0x/, /bad-header/, ['bad-header']);
    }));

  test.each([
    ['metaspace-limit', ['-XX:MaxMetaspaceSize=2688k'], 'LoaderLeak', /^Metaspace is (8|9)\d% full/],
    [
      'code-cache-limit',
      ['-Xcomp', '-XX:ReservedCodeCacheSize=3m', '-XX:-UseCodeCacheFlushing'],
      'Ailments none',
      /^The code cache is \d+% full.* has stopped the compilers/,
    ],
    ['heap-limit', ['-Xmx32m', '-Xms32m', '-XX:+UseG1GC'], 'Ailments leak', /^Live objects fill [789]\d% of the heap/],
  ])('%s', (kind, flags, command, finding) =>
    withCoreOf(jdk, flags, command, async (core) => {
      expect(rowsBy((await ask('triage', core)).rows, 'kind')[kind]?.finding).toMatch(finding);
    }),
  );

  test('the text fits a screen, and says when it leaves findings out', async () => {
    const { out } = await cli(['triage', DEMO.before, DEMO.after]);
    const heightOf = (text) =>
      text
        .trimEnd()
        .split('\n')
        .reduce((sum, line) => sum + Math.max(1, Math.ceil(line.length / 80)), 0);
    expect(heightOf(out)).toBeLessThanOrEqual(22);
    const { rows } = await ask('triage', DEMO.before, DEMO.after);
    const listed = rows.filter(({ finding }) => out.includes(finding)).length;
    expect(listed + Number(/and (\d+) more; --all/.exec(out)?.[1] ?? 0)).toBe(rows.length);
    const all = (await cli(['triage', DEMO.before, DEMO.after, '--all'])).out;
    expect(rows.filter(({ finding }) => !all.includes(finding))).toEqual([]);
  });
});
