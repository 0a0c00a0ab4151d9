import { rmSync, statSync } from 'node:fs';
import { withJvm } from '../support/jvm.ts';
import { jdk } from './fixtures.ts';
import { coldspot, compare, duration, measure, median, report, reportRun, reportTarget } from './measure.ts';

/** The longest time for which a thread of the JVM did not run, by its own clock. */
async function pauseDuring(jvm, action) {
  await jvm.run('longest-pause');
  action();
  await jvm.run('longest-pause');
  return Number(jvm.log.at(-1));
}

async function snapshotOf(label, jvm, name) {
  const pauses = [];
  for (let run = 0; run < 3; run++)
    pauses.push(await pauseDuring(jvm, () => measure(coldspot('snapshot', jvm.pid, '-o', jvm.path(name), '--force'))));
  const result = { pauseMs: median(pauses), bytes: statSync(jvm.path(name)).size };
  report(label, `pause ${duration(result.pauseMs)}, ${Math.round(result.bytes / 1e6)} MB`);
  return result;
}

export async function snapshot() {
  await withJvm(jdk, ['-XX:+UseG1GC'], async (jvm) => {
    await jvm.run('populate');
    const ours = await snapshotOf('snapshot, 128 MB heap', jvm, 'plain');
    await snapshotOf('snapshot, gzipped', jvm, 'packed.gz');
    const pauseMs = await pauseDuring(jvm, () => jvm.gcore());
    const { size } = statSync(jvm.path(`gcore.${jvm.pid}`));
    rmSync(jvm.path(`gcore.${jvm.pid}`));
    report('gcore', `pause ${duration(pauseMs)}, ${Math.round(size / 1e6)} MB`);
    reportTarget('  times shorter', pauseMs / ours.pauseMs, { atLeast: 20 });
    reportTarget('  times smaller', size / ours.bytes, { atLeast: 20 });
  });
  await withJvm(
    jdk,
    ['-XX:+UseG1GC', '-Xms2g', '-Xmx2g', '-XX:G1HeapRegionSize=16m', '-XX:+AlwaysPreTouch'],
    async (jvm) => snapshotOf('snapshot, 2 GB heap, all resident', await jvm.run('ballast 1600'), 'plain'),
  );
}

export async function diff() {
  await withJvm(jdk, ['-XX:+UseG1GC', '-Xmx1500m'], async (jvm) => {
    const images = [jvm.path('before'), jvm.path('after')];
    for (const image of images) {
      await jvm.run('big 10000000', 'gc');
      measure(coldspot('snapshot', jvm.pid, '-o', image));
    }
    const [first, second, ours] = compare(
      [...images.map((image) => coldspot('histo', image)), coldspot('diff', ...images)],
      7,
    );
    reportRun('diff, snapshots of 10 and 20 million', ours);
    report('  its two histograms', duration(first.ms + second.ms));
  });
}
