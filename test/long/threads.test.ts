import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { javaThreads } from '../../agent/hotspot/threads/java-threads.ts';
import { withCase } from '../support/cases.ts';
import { ask, cli, json, rowsBy } from '../support/cli.ts';
import { withDamage, withVm, wordBytes } from '../support/damage.ts';
import { collectorCases, jdks, jdksOf, RECENT, sample, WORKLOAD_JAR } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { stacksOf } from '../support/oracles.ts';

const COMPILING = ['-Xbatch', '-XX:CompileCommand=dontinline,Stacks::rest'];
const methodsOf = ({ frames }) => frames.filter((frame) => frame.class === 'Stacks').map(({ method }) => method);

/** The threads that stand still. */
const comparable = (dump, jdk) =>
  Object.entries(stacksOf(dump, jdk))
    .filter(([name]) => /^(main|Finalizer|interpreted-|compiled-|monitor-|lock-)/.test(name))
    .sort();

test.each(
  sample([
    ...collectorCases(['G1']),
    ...collectorCases(['Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(17, ...RECENT)),
  ]),
)('stacks and locks equal those of jcmd, from a snapshot and from a core: $title', ({ jdk, flags }) =>
  withJvm(jdk, [...flags, ...COMPILING, `-javaagent:${WORKLOAD_JAR}`], async (jvm) => {
    await jvm.run('threads', 'deadlock', 'redefine', 'gc');
    const expected = comparable(jvm.jcmd('Thread.print', '-l'), jdk);
    expect(expected).toHaveLength(14);
    await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
    for (const image of [jvm.path('snapshot'), await jvm.core()]) {
      expect(comparable((await cli(['threads', image])).out, jdk)).toEqual(expected);
      const { rows, summary } = await ask('threads', image);
      const threads = rowsBy(rows, 'name');
      expect(summary.deadlocks.map((names) => names.sort())).toEqual([
        ['monitor-a', 'monitor-b'],
        ['lock-c', 'lock-d'],
      ]);
      expect(threads['compiled-parked'].frames.map(({ kind }) => kind)).toEqual(
        expect.arrayContaining(['inlined', 'compiled', 'interpreted']),
      );
      expect(threads['compiled-blocked'].blockedBy).toBe('compiled-sleeping');
      expect(threads.obsolete.frames.find(({ method }) => method === 'stay')).toMatchObject({
        class: 'Stacks$Redefined',
        line: 15,
        obsolete: true,
      });
    }
  }),
);

test.each(sample(jdks.flatMap((jdk) => ['-Xbatch', '-Xint'].map((mode) => ({ jdk, mode })))))(
  'a spinning thread keeps its outer frames: $jdk.name $mode',
  ({ jdk, mode }) =>
    withJvm(jdk, ['-XX:+UseSerialGC', mode], async (jvm) => {
      await jvm.run('spin');
      await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
      for (const image of [jvm.path('snapshot'), await jvm.core()]) {
        const [spinner] = (await ask('threads', image, 'spinner')).rows;
        expect(methodsOf(spinner).join(' ')).toMatch(/^(mix )?spin lambda\$unchecked\$\d$/);
        expect(spinner.frames.at(-1)).toMatchObject({ class: 'java.lang.Thread', method: 'run' });
      }
    }),
);

test.each(
  sample(
    collectorCases(
      ['G1', 'generational ZGC'],
      jdks.filter(({ major }) => major >= 21),
    ),
  ),
)('virtual threads, mounted and parked: $title', ({ jdk, flags }) =>
  withJvm(jdk, [...flags, ...COMPILING], async (jvm) => {
    await jvm.run('threads', 'virtual', 'gc');
    jvm.jcmd('Thread.dump_to_file', '-format=json', jvm.path('dump.json'));
    const listed = JSON.parse(readFileSync(jvm.path('dump.json'), 'utf8')).threadDump.threadContainers.flatMap(
      ({ threads }) => threads,
    );
    const core = await jvm.core();
    const { rows } = await ask('threads', core);
    const threads = rowsBy(rows, 'name');
    for (const name of ['virtual-parked', 'virtual-deep', 'virtual-locking']) {
      const ours = threads[name].frames
        .filter((frame) => frame.class === 'Stacks')
        .map(({ method, line }) => `Stacks.${method}(Stacks.java:${line})`);
      expect(ours).toEqual(rowsBy(listed, 'name')[name].stack.filter((frame) => frame.startsWith('Stacks.')));
      expect(threads[name]).toMatchObject({ virtual: true, state: 'WAITING' });
      expect(threads[name].frames.at(-1)).toMatchObject({ method: 'enter' });
    }
    expect(threads['virtual-locking'].frames.find(({ method }) => method === 'middle').locks).toMatchObject([
      { class: 'Stacks$Gate' },
    ]);
    const mounted = threads['virtual-mounted'];
    expect(methodsOf(mounted).join(' ')).toMatch(/spin lambda\$virtual\$\d+ lambda\$unchecked/);
    expect(rows.find(({ carries }) => carries === mounted.id).frames[0]).toMatchObject({
      class: 'jdk.internal.vm.Continuation',
      method: 'run',
    });
    // Each frame of parkHolding alone holds one.
    expect(
      rowsBy((await ask('histo', core, '--live')).rows, 'class').Stacks$InVirtual.instances,
    ).toBeGreaterThanOrEqual(304);
  }),
);

test.each(sample(jdksOf(17, 21, 27)))(
  'a thread that handles the signal of a safepoint poll has all its frames, on $name',
  (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC', '-Xbatch', '-XX:-TieredCompilation'], async (jvm) => {
      const [step, name] = jdk.major >= 21 ? ['virtual', 'virtual-mounted'] : ['spin', 'spinner'];
      await jvm.run(step);
      await expect.poll(() => jvm.jcmd('Compiler.codelist'), { timeout: 30_000 }).toContain('Stacks.spin');
      jvm.stopAt(['SharedRuntime::get_poll_stub'], jvm.jcmdLine('GC.run'));
      await json('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
      for (const image of [jvm.path('snapshot'), await jvm.abort()]) {
        const thread = rowsBy((await ask('threads', image)).rows, 'name')[name];
        expect(methodsOf(thread).join(' ')).toMatch(/^spin (lambda\$virtual\$\d+ )?lambda\$unchecked/);
        expect(thread.frames.map(({ gap }) => gap).join()).not.toMatch(/moving|stub|searching/);
      }
    }),
);

test.each(jdksOf(21))(
  'equal stacks fold, a diff shows new threads, and a damaged stack costs only its own thread',
  (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC', '-Xint'], async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('before'));
      const core = await (await jvm.run('many 30')).core();
      expect((await ask('threads', core, '--group')).rows[0]).toMatchObject({ count: 30, state: 'WAITING' });
      const started = (await ask('diff', jvm.path('before'), core, '--only', 'threads')).rows;
      expect(started.filter(({ change }) => change === 'started')).toHaveLength(30);

      const [victim] = (await ask('threads', core, 'pool-7')).rows;
      const anchor = rowsBy((await ask('print', core, 'JavaThread', victim.address)).rows, 'field');
      const { status, rows, problems } = await withDamage(
        core,
        anchor['_anchor._last_Java_fp'].value,
        Buffer.alloc(16, 0x11),
        () => json('threads', core, 'pool-*'),
      );
      expect(status).toBe(3);
      expect(problems).toMatchObject([{ message: expect.stringContaining('"pool-7"') }]);
      expect(rowsBy(rows, 'name')['pool-7'].frames).toMatchObject([{ method: 'park' }, { kind: 'gap' }]);
      expect(rows.filter((row) => methodsOf(row).includes('outer'))).toHaveLength(29);
    }),
);

test.each(sample(jdksOf(...RECENT)))('virtual threads in Object.wait() release only that monitor: $name', (jdk) =>
  withJvm(jdk, ['-Xbatch'], async (jvm) => {
    const { rows, summary } = await ask('threads', await (await jvm.run('virtual-waits')).core());
    const awaited = rows.filter(({ name }) => name === 'waiter').map(({ frames }) => frames[0].locks);
    expect(awaited).toMatchObject(Array(2000).fill([{ how: 'waiting on', class: 'Stacks$Gate' }]));
    expect(rowsBy(rows, 'name').victim.blockedBy).toBe('owner');
    expect(summary.deadlocks.map((names) => names.sort())).toEqual([['notifying', 'relocking']]);
  }),
);

test.each(sample(jdksOf(8, 17, ...RECENT)))(
  'a thread that waits for a class to be initialized names it: $name',
  (jdk) =>
    withJvm(jdk, [], async (jvm) => {
      const line = '\t- waiting on the Class initialization monitor for Stacks$SlowToStart';
      const oracle = stacksOf((await jvm.run('initialize')).jcmd('Thread.print'))['init-waiting'];
      const ours = stacksOf((await cli(['threads', await jvm.core()])).out)['init-waiting'];
      expect(ours).toContain(line);
      // jcmd has that line only in later releases.
      expect(ours.filter((each) => each !== line || jdk.major > 8)).toEqual(oracle);
    }),
);

test.each(
  sample([
    ...jdks.map((jdk) => ({ jdk, flags: [] })),
    ...jdksOf(21).map((jdk) => ({ jdk, flags: ['-XX:LockingMode=2'] })),
    ...jdksOf(25).map((jdk) => ({ jdk, flags: ['-XX:LockingMode=1'] })),
    ...jdksOf(25, 26).map((jdk) => ({ jdk, flags: ['-XX:+UseCompactObjectHeaders'] })),
  ]),
)('owners that no frame shows, and the headers of jstack: $jdk.name $flags', ({ jdk, flags }) =>
  withCase(jdk, flags, 'HiddenOwners', async (jvm) => {
    const oracle = jvm.jcmd('Thread.print');
    const core = await jvm.abort();
    const { rows, summary } = await ask('threads', core);
    const threads = rowsBy(rows, 'name');
    for (const kind of ['native', 'jni', 'compiled']) expect(threads[`${kind}-waiter`].blockedBy).toBe(`${kind}-owner`);
    expect(threads['jni-owner'].otherMonitors).toMatchObject([{ class: 'java.lang.Object' }]);
    expect(summary.deadlocks.map((names) => names.sort())).toEqual([['jni-owner', 'jni-waiter']]);
    const { out } = await cli(['threads', core]);
    expect(stacksOf(out)['native-owner']).toEqual(stacksOf(oracle)['native-owner']);
    const headers = (dump) =>
      dump
        .match(/^(Full thread dump|"(main|Finalizer|\w+-waiter)" ).*/gm)
        .map((line) => line.replace(/cpu=\S+ (elapsed=\S+ )?/, ''))
        .sort();
    expect(headers(out)).toEqual(headers(oracle));
  }),
);

test.each(sample(jdksOf(8, 17, ...RECENT)))('a thread that is leaving a monitor keeps its stack on $name', (jdk) =>
  withCase(jdk, ['-XX:+UseSerialGC', '-XX:TieredStopAtLevel=1'], 'Busy', async (jvm) => {
    jvm.stopAt(['Runtime1::monitorexit']);
    await json('snapshot', jvm.pid, '-o', jvm.path('leaving'));
    const { rows } = await ask('threads', jvm.path('leaving'), 'busy-*', '--quick');
    expect(rows.map(({ frames }) => frames.at(-1).method)).toEqual(Array(7).fill('run'));
  }),
);

test.each(jdksOf(21))('a virtual thread keeps its frames while its carrier is the current thread on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseSerialGC', ...COMPILING], async (jvm) => {
    const core = await (await jvm.run('virtual')).core();
    const threads = (await ask('threads', core)).rows;
    const carrier = threads.find(({ carries }) => carries);
    const slot = withVm(core, (vm) => vm.object('JavaThread', Number(carrier.address)).pointer('_vthread'));
    const switched = await withDamage(core, slot, wordBytes(carrier.object), () => ask('threads', core));
    expect(switched.rows).toEqual(threads);
  }),
);

test.each(sample(jdksOf(...RECENT)))('a virtual thread that waits for a class names it, mounted or not: $name', (jdk) =>
  withCase(jdk, [], 'VirtualClassInit', async (jvm) => {
    const { out } = await cli(['threads', await jvm.restingCore(), 'waiter']);
    expect(out).toContain('- waiting on the Class initialization monitor for VirtualClassInit$Slow');
  }),
);

test.each(jdksOf(17))('a stack that gcore left blank is named as lost on $name', (jdk) =>
  withJvm(jdk, [], async (jvm) => {
    const core = await jvm.restingCore();
    const { stack, lastJavaSp } = withVm(core, (vm) => {
      const thread = javaThreads(vm, new Task())[1];
      return { stack: thread.stack, lastJavaSp: thread.lastJavaSp };
    });
    const blank = Buffer.alloc(stack.end - lastJavaSp);
    const { problems } = await withDamage(core, lastJavaSp, blank, () => json('threads', core));
    expect(problems).toEqual([
      expect.objectContaining({ kind: 'not-dumped', message: expect.stringContaining('gcore') }),
    ]);
  }),
);
