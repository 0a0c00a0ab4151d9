import { readFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { collectorCases, jdksOf, RECENT, REQUIRED_MAJORS, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const LOG = 'gc.log';

/** Every card is refined soon. From 26 it is a marking cycle that fills sets, and before that it would only drop them. */
const loggedG1 = ({ major }) => [
  ...[
    '-XX:+UseG1GC',
    '-Xmn12m',
    '-XX:G1HeapRegionSize=1m',
    '-XX:+IgnoreUnrecognizedVMOptions',
    '-XX:G1RSetUpdatingPauseTimePercent=0',
  ],
  ...[
    '-XX:-G1UseAdaptiveIHOP',
    `-XX:InitiatingHeapOccupancyPercent=${major >= 26 ? 5 : 100}`,
    '-XX:G1SummarizeRSetStatsPeriod=1',
  ],
  // A whole cycle on request leaves the sets filled, where one that happens to be under way may not have.
  ...(major >= 26
    ? ['-XX:+ExplicitGCInvokesConcurrent', '-XX:G1HeapWastePercent=0', '-XX:G1MixedGCLiveThresholdPercent=100']
    : []),
  ...(major === 8
    ? ['-XX:+G1SummarizeRSetStats', `-Xloggc:${LOG}`]
    : [`-Xlog:gc+remset*=trace,gc+phases=debug:file=${LOG}`]),
];

/** A snapshot from the start of a pause, when refinement has stopped, and what the JVM logs in that pause. */
async function atPause(jvm) {
  await jvm.run('scavenge-when-told');
  const operation = jvm.jdk.major < 11 ? 'VM_G1IncCollectionPause' : 'VM_G1CollectForAllocation';
  jvm.stopAt([`${operation}::doit`], `touch '${jvm.path('go')}'`);
  const read = () => readFileSync(jvm.path(LOG), 'utf8');
  const seen = read().length;
  await json('snapshot', jvm.pid, '-o', jvm.path('image'));
  jvm.child.kill('SIGCONT');
  while (!/After GC RS summary/.test(read().slice(seen))) await setTimeout(20);
  await jvm.run('ping');
  return { image: jvm.path('image'), log: read().slice(seen) };
}

const MERGED = {
  Sparse: 'sparse',
  Fine: 'fine',
  Coarse: 'coarse',
  Inline: 'inline',
  ArrayOfCards: 'array',
  Howl: 'howl',
  Full: 'full',
  'Howl ArrayOfCards': 'howl array',
  'Howl BitMap': 'howl bitmap',
  'Howl Full': 'howl full',
};

async function snapshotOf(jvm, name) {
  await ask('snapshot', jvm.pid, '-o', jvm.path(name), '--force');
  return jvm.path(name);
}

/** From 21 G1 refines cards only when it expects to need to. */
async function withFilledSets(jvm) {
  for (let round = 0; round < 20; round++) {
    await jvm.run(...(jvm.jdk.major >= 26 ? [`churn ${round}`, 'gc'] : ['coarsen', 'point 200', 'point 64']));
    if ((await json('remsets', await snapshotOf(jvm, 'filling'))).summary.cards > 1000) return jvm;
  }
  throw new Error('G1 never refined the cards.');
}

function expectContainers(rows, log) {
  const young = rows.filter(({ kind }) => /young|survivor|eden/.test(kind));
  const count = (kind) => young.reduce((sum, { containers }) => sum + (containers[kind] ?? 0), 0);
  const merged = Object.keys(MERGED)
    .map((name) => new RegExp(`Merged (${name}):? +Min.*Sum: (\\d+)`).exec(log))
    .filter(Boolean);
  expect(merged.some(([, , sum]) => sum > 0)).toBe(true);
  expect(merged.map(([, name]) => [name, count(MERGED[name])])).toEqual(
    merged.map(([, name, sum]) => [name, Number(sum)]),
  );
}

test.each(sample(jdksOf(...REQUIRED_MAJORS)))("occupancy and containers agree with the JVM's log on $name", (jdk) =>
  withJvm(jdk, loggedG1(jdk), async (jvm) => {
    const { image, log } = await atPause(await withFilledSets(jvm));
    const logged = Number(/(\d+) occupied/.exec(log)[1]);
    const { summary, rows } = await json('remsets', image);
    expect(logged).toBeGreaterThan(1000);
    // The log of 24 divides the young regions' set among them, and drops the remainder.
    const dropped = jdk.major === 24 ? summary.cardsByKind.young % Number(/\((\d+)\) Young regions/.exec(log)[1]) : 0;
    // We count the cards. From 18 the log has G1CardSet::_num_occupied, which g1CardSet.hpp calls a best-effort value: it
    // drifts by a card when two threads add to a container that is being replaced.
    const drift = jdk.major >= 18 ? logged / 10_000 : 0;
    expect(Math.abs(summary.cards - (logged + dropped))).toBeLessThanOrEqual(drift);

    // From 26 a young region has no set, and through 11 the log has no containers.
    if (jdk.major >= 17 && jdk.major <= 25) expectContainers(rows, log);
  }),
);

test.each(sample(jdksOf(8, 17, 25, 27)))('a set names who points into it, and a diff how it grew, on $name', (jdk) =>
  withJvm(jdk, loggedG1(jdk), async (jvm) => {
    const before = await snapshotOf(jvm, 'before');
    const image = await snapshotOf(await withFilledSets(jvm), 'image');
    const {
      summary,
      rows: [largest],
    } = await ask('remsets', image);
    expect(rowsBy((await ask('diff', before, image, '--only', 'remsets')).rows, 'name').cards.after).toBe(
      summary.cards,
    );
    const vm = open(image);
    const set = vm.remsets.find(({ regions }) => regions.includes(largest.region));
    const holders = set.regions.flatMap((region) => set.pointers(region)).filter(({ remembered }) => remembered > 0);
    expect(holders.map((each) => each.class.name)).toContain('[Ljava.lang.Object;');
    expect((await ask('remsets', image, largest.region)).rows.length).toBe(set.pointers().length);
    vm.close();
    const verified = (await ask('verify', image)).summary;
    expect(verified.violations).toBe(0);
    expect(verified.notChecked.join()).not.toContain('refined');
  }),
);

test.each(sample(jdksOf(21, ...RECENT)))(
  '--precise holds after a scavenge of Parallel, and not after a store, on $name',
  (jdk) =>
    withJvm(jdk, ['-XX:+UseParallelGC', '-Xint'], async (jvm) => {
      await jvm.run('populate', 'gc', 'dirty');
      const stored = await json('verify', await snapshotOf(jvm, 'stored'), '--precise');
      expect(stored.status).toBe(1);
      expect(stored.rows).toContainEqual(
        expect.objectContaining({ kind: 'imprecise-card-mark', class: 'Workload$Padded' }),
      );
      await jvm.run('allocate');
      jvm.stopAt(['PSScavenge::invoke', 'SafepointSynchronize::end']);
      const { summary, rows } = await json('verify', await snapshotOf(jvm, 'scavenged'), '--precise');
      expect(rows).toEqual([]);
      expect(summary).toMatchObject({ imprecise: 0, markedWithoutYoung: 0 });
    }),
);

test.each(sample(collectorCases(['generational Shenandoah'], jdksOf(...RECENT))))(
  'both rounds have statistics with $title',
  ({ jdk, flags }) =>
    withJvm(
      jdk,
      [...flags, '-XX:ShenandoahGenerationalMaxTenuringAge=1', '-XX:ShenandoahOldGarbageThreshold=100'],
      async (jvm) => {
        const image = await snapshotOf(await jvm.run('populate', 'gc', 'gc', 'gc', 'gc', 'dirty'), 'image');
        const all = async (...more) =>
          rowsBy(
            (await ask('cards', image, '--stats', ...more)).rows.filter(({ worker }) => worker === 'all'),
            'metric',
          );
        const once = await all();
        expect(once.dirty_cards).toMatchObject({ round: 'update of references' });
        expect(once.dirty_cards.max).toBeGreaterThan(0);
        expect(once.scan_dirty_cards).toMatchObject({
          round: 'remembered-set scan',
          samples: once.dirty_cards.samples,
        });
        expect(once.runs.max).toBe(once.alternations.max + 1);
        expect((await all('--with', image)).scan_runs.samples).toBe(2 * once.scan_runs.samples);
      },
    ),
);
