import { execFileSync } from 'node:child_process';
import { readFileSync, symlinkSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, test } from 'vitest';
import { CASES, withCase } from '../support/cases.ts';
import { ask, json, rowsBy, scratchFolder, workloadStatics } from '../support/cli.ts';
import { withCoreWhere } from '../support/collecting.ts';
import { headerOf, withDamage, withVm } from '../support/damage.ts';
import { collectorCases, jdksOf, RECENT, REQUIRED_MAJORS, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { histogramOf, workloadOnly } from '../support/oracles.ts';

const required = jdksOf(...REQUIRED_MAJORS);

const VARIANTS = [
  [REQUIRED_MAJORS, '-XX:-UseCompressedOops -XX:+UseParallelGC'],
  [[8, 11], '-XX:-UseCompressedOops -XX:+UseConcMarkSweepGC'],
  [[11, 17, 25, 26], '-XX:-UseCompressedClassPointers -XX:+UseG1GC'],
  [[8, 21, 27], '-XX:ObjectAlignmentInBytes=64 -XX:+UseSerialGC'],
  [[11, 25, 27], '-XX:HeapBaseMinAddress=64g -XX:+UseG1GC'],
  [[17], '-XX:HeapBaseMinAddress=8g -XX:+UseSerialGC'],
  [[8, 17, 21, 25], '-Xint -XX:+UseSerialGC'],
  [[21], '-XX:-UseTLAB -XX:+UseG1GC'],
  ...['Serial', 'Parallel', 'G1', 'Shenandoah', 'Z'].map((name) => [
    [25, 26],
    `-XX:+UseCompactObjectHeaders -XX:+Use${name}GC`,
  ]),
  ...['G1', 'Z'].map((name) => [[27], `-XX:-UseCompactObjectHeaders -XX:+Use${name}GC`]),
].flatMap(([majors, flags]) => jdksOf(...majors).map((jdk) => ({ jdk, flags, title: `${flags} on ${jdk.name}` })));

test.each(sample(VARIANTS))('$title', ({ jdk, flags }) =>
  withJvm(jdk, flags.split(' '), async (jvm) => {
    await jvm.run('populate', 'threads', ...(jdk.major >= 21 ? ['virtual'] : []), 'gc', 'dirty');
    const oracle = histogramOf(jvm.jcmd('GC.class_histogram', '-all'));
    const core = await jvm.core();
    const found = histogramOf((await ask('histo', core)).rows);
    const comparable = /Shenandoah|UseZ/.test(flags) ? workloadOnly : (all) => all;
    expect(comparable(found)).toEqual(comparable(oracle));
    expect(await workloadStatics(core)).toMatchObject({
      map: { value: '{"one"=1, "two"=2, "three"=3}' },
      minusZero: { value: '-0.0' },
    });
  }),
);

test.each(
  sample(
    [
      [21, 'G1', 128],
      [25, 'Serial', 256],
      [21, 'Parallel', 1024],
    ].flatMap(([major, collector, size]) => jdksOf(major).map((jdk) => ({ jdk, collector, size }))),
  ),
)('cards of $size bytes with $collector', ({ jdk, collector, size }) =>
  withJvm(jdk, [`-XX:+Use${collector}GC`, `-XX:GCCardSizeInBytes=${size}`], async (jvm) => {
    const { summary, rows } = await ask('cards', await jvm.core());
    expect(summary.cardSize).toBe(size);
    expect(rows.reduce((sum, { cards }) => sum + cards, 0)).toBe((128 << 20) / size);
  }),
);

// ZGC does not unload classes on 11.
test.each(
  sample(
    collectorCases(['CMS', 'G1', 'Shenandoah', 'generational Shenandoah', 'ZGC', 'generational ZGC'], required).filter(
      ({ title }) => !title.startsWith('ZGC on 11'),
    ),
  ),
)('after concurrent class unloading with $title', ({ jdk, collector, flags }) => {
  const logging = jdk.major > 8 ? '-Xlog:class+unload' : '-XX:+TraceClassUnloading';
  return withJvm(jdk, [...flags, '-XX:+ExplicitGCInvokesConcurrent', '-Xmn8m', logging], async (jvm) => {
    await jvm.run('unloadable', 'drop', 'gc', 'gc', 'gc', 'ping');
    expect(jvm.log.join('\n')).toMatch(/nloading class Workload\$Unloadable/);
    const oracle = histogramOf(jvm.jcmd('GC.class_histogram', '-all'));
    const found = histogramOf((await ask('histo', await jvm.core())).rows);
    expect(found.Workload$Holder[0]).toBe(20_000);
    expect(found.Workload$Unloadable).toBeUndefined();
    if (/CMS|G1/.test(collector)) expect(found).toEqual(oracle);
  });
});

test.each(sample(collectorCases(['Serial', 'G1', 'generational ZGC'], jdksOf(8, 17, ...RECENT))))(
  'while threads allocate with $title',
  ({ jdk, flags }) =>
    withCoreWhere(
      { jdk, flags: [...flags, '-Xint'], steps: ['populate', 'gc', 'allocate', 'allocate'], isCollecting: false },
      async (core) =>
        expect(rowsBy((await ask('histo', core)).rows, 'class')).toMatchObject({
          Workload$Node: { instances: 10_000 },
          Workload$Holder: { instances: 5001 },
        }),
    ),
);

test.each(sample(collectorCases(['Serial', 'CMS', 'G1', 'Shenandoah'], jdksOf(11, ...RECENT))))(
  'a bad header costs one object with $title',
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      const core = await (await jvm.run('populate', 'gc')).core();
      const before = await ask('histo', core);
      const victim = (await ask('objects', core, '--class', 'Workload$Holder')).rows[2000];
      const after = await withDamage(
        core,
        Number(victim.address) + headerOf(core).klassOffset,
        [0xef, 0xbe, 0xad, 0x7e],
        () => json('histo', core),
      );
      expect(after).toMatchObject({
        status: 3,
        complete: false,
        problems: [{ kind: 'bad-header', address: victim.address }],
      });
      expect(after.summary.instances).toBe(before.summary.instances - 1);
      expect(after.summary.unparsedBytes).toBeGreaterThanOrEqual(victim.bytes);
    }),
);

test.each(jdksOf(17))('a core taken during a collection says so on $name', (jdk) =>
  withCoreWhere(
    { jdk, flags: ['-XX:+UseSerialGC'], steps: ['chain 2000000', 'collect-forever'], isCollecting: true },
    async (core) => {
      expect((await json('histo', core)).status).toBe(3);
      expect((await ask('info', core)).summary.collecting).toMatch(/pause/);
    },
  ),
);

test.each(jdksOf(21))('a humongous object without a header is damage, unless a thread is in VM code, on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseG1GC', '-Xbatch'], async (jvm) => {
    const core = await (await jvm.run('populate', 'spin')).core();
    const { address } = (await workloadStatics(core)).humongous;
    const [spinner] = (await ask('threads', core, 'spinner')).rows;
    const [state, inVm] = withVm(core, (vm) => [
      vm.object('JavaThread', Number(spinner.address)).addressOf('_thread_state'),
      vm.types.constant('_thread_in_vm'),
    ]);
    await withDamage(core, Number(address) + 8, [0, 0, 0, 0], async () => {
      expect(await json('histo', core)).toMatchObject({ status: 3, problems: [{ kind: 'bad-header', address }] });
      await withDamage(core, state, [inVm], async () => {
        expect((await ask('histo', core)).summary).toMatchObject({ unparsedBytes: 0, unfinishedBytes: 4 << 20 });
        // That a field refers to it shows that it was finished.
        expect(await json('verify', core)).toMatchObject({
          rows: [{ kind: 'bad-reference', target: address }],
          summary: { notChecked: expect.arrayContaining([expect.stringMatching(/^4194304 bytes without a header/)]) },
        });
      });
    });
  }),
);

test.each(sample(collectorCases(['CMS', 'G1', 'Parallel', 'generational Shenandoah', 'ZGC'], jdksOf(11, ...RECENT))))(
  'objects of all sizes and ages are walked whole and verify cleanly with $title',
  ({ jdk, collector, flags }) =>
    withJvm(jdk, [...flags, '-Xmx256m'], async (jvm) => {
      await jvm.run('churn 0', 'churn 1', 'churn 2');
      const image = jvm.path('churned');
      const histogram = () => histogramOf(jvm.jcmd('GC.class_histogram', '-all'));
      // A concurrent cycle may still free memory, so the JVM must count the same before and after the snapshot.
      let oracle = histogram();
      for (let before; !isDeepStrictEqual(before, oracle); [before, oracle] = [oracle, histogram()])
        await ask('snapshot', jvm.pid, '-o', image, '--force');
      expect((await ask('verify', image)).rows).toEqual([]);
      expect((await ask('retained', image)).summary.liveObjects).toBeGreaterThan(20_000);
      const found = histogramOf((await ask('histo', image)).rows);
      if (/G1|Parallel/.test(collector)) expect(found).toEqual(oracle);
    }),
);

test.runIf(availableParallelism() > 1).each(jdksOf(8, 17, ...RECENT))(
  'eden is read in its part for each NUMA node on $name',
  (jdk) => {
    const folder = scratchFolder();
    symlinkSync(join(CASES, 'libfakenuma.so'), join(folder, 'libnuma.so.1'));
    const processors = /Cpus_allowed:\s*(\S+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1].replaceAll(',', '');
    const launcher = ['/usr/bin/env', `LD_PRELOAD=${join(folder, 'libnuma.so.1')}`, `LD_LIBRARY_PATH=${folder}`];
    const check = async (jvm) => {
      for (const node of ['5', 'a']) {
        const mask = BigInt(`0x${processors}`) & BigInt(`0x${node.repeat(processors.length)}`);
        execFileSync('taskset', ['--all-tasks', '--pid', mask.toString(16), `${jvm.pid}`]);
        jvm.child.stdin.write('\n');
        await jvm.until(/^ready/);
      }
      const core = await jvm.restingCore();
      const edens = (await ask('regions', core)).rows.filter(({ role }) => role === 'eden');
      expect(edens.map(({ used, bytes }) => used > 0 && used < bytes)).toEqual([true, true]);
      expect(rowsBy((await ask('histo', core)).rows, 'class').OnEachProcessor$Item.instances).toBe(150_000);
      expect((await ask('verify', core)).rows).toEqual([]);
    };
    return withCase(
      jdk,
      ['-XX:+UseParallelGC', '-XX:+UseNUMA', '-XX:TLABSize=64k', '-XX:-ResizeTLAB'],
      'OnEachProcessor',
      check,
      { launcher },
    );
  },
);

test.each(jdksOf(17))(
  'a header that is not yet written is stated while a thread runs, and is damage otherwise, on $name',
  (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC', '-Xbatch'], async (jvm) => {
      await jvm.run('populate');
      await ask('snapshot', jvm.pid, '-o', jvm.path('resting'));
      const busy = await (await jvm.run('spin')).core();
      const { address, bytes } = (await ask('objects', busy, '--class', 'Workload$Holder')).rows[2000];
      const without = (image, ...words) =>
        withDamage(image, Number(address) + 8, [0, 0, 0, 0], () => json(...words, image));
      expect(await without(busy, 'histo')).toMatchObject({ status: 0, summary: { unfinishedBytes: bytes } });
      expect(await without(jvm.path('resting'), 'histo')).toMatchObject({
        status: 3,
        summary: { unparsedBytes: bytes },
      });
      // That a live object refers to it shows that it was finished.
      expect(await without(busy, 'retained')).toMatchObject({ status: 3, problems: [{ kind: 'bad-reference' }] });
    }),
);

test.each(
  sample([
    ...collectorCases(['G1'], jdksOf(8)).map((each) => ({
      ...each,
      stops: ['ConcurrentMark::checkpointRootsFinal', 'VM_CGC_Operation::doit_prologue'],
    })),
    ...collectorCases(['CMS'], jdksOf(8, 11)).flatMap((each) =>
      ['CMSCollector::sweep', 'CMSCollector::sweepWork'].map((stop) => ({ ...each, stops: [stop] })),
    ),
  ]),
)('dead objects of classes that are being unloaded are no damage: $title at $stops', ({ jdk, flags, stops }) =>
  withJvm(jdk, [...flags, '-XX:+ExplicitGCInvokesConcurrent', '-Xmn8m'], async (jvm) => {
    await jvm.run('unloadable', 'drop');
    const image = jvm.path('unloading');
    // The workload's own copy of the class stays. The other can outlive a cycle or two.
    for (let cycle = 0, copies = 2; copies > 1; cycle++) {
      expect(cycle).toBeLessThan(6);
      jvm.child.kill('SIGCONT');
      await jvm.run('scavenge');
      jvm.stopAt(stops, jvm.jcmdLine('GC.run'));
      await ask('snapshot', jvm.pid, '-o', image, '--force');
      copies = (await ask('classes', image, 'Workload$Unloadable')).rows.length;
    }
    expect(rowsBy((await ask('histo', image)).rows, 'class').Workload$Holder.instances).toBe(20_000);
    expect((await ask('verify', image)).rows).toEqual([]);
  }),
);
