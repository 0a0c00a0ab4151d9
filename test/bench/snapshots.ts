import { readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildCases, withCase } from '../support/cases.ts';
import { withJvm } from '../support/jvm.ts';
import { rise, started, untilLooked } from '../support/running.ts';
import { jdk } from './fixtures.ts';
import { coldspot, compare, duration, measure, median, report, reportRun, reportTarget } from './measure.ts';

/** The longest time for which a thread of the JVM did not run, by its own clock. */
async function pauseDuring(jvm, action) {
  await jvm.run('longest-pause');
  action();
  await jvm.run('longest-pause');
  return Number(jvm.log.at(-1));
}

/** The median of three runs of a command that writes this file. */
async function pauseOf(label, jvm, file, command) {
  const runs = [];
  for (let run = 0; run < 3; run++) {
    let ms;
    const pauseMs = await pauseDuring(jvm, () => ({ ms } = measure(command)));
    runs.push({ ms, pauseMs, bytes: statSync(file).size });
    rmSync(file);
  }
  const [ms, pauseMs, bytes] = ['ms', 'pauseMs', 'bytes'].map((key) => median(runs.map((run) => run[key])));
  report(label, `pause ${duration(pauseMs)}, ${duration(ms)} in all, ${Math.round(bytes / 1e6)} MB`);
  return { pauseMs, bytes };
}

const snapshotOf = (label, jvm, name, ...options) =>
  pauseOf(label, jvm, jvm.path(name), coldspot('snapshot', jvm.pid, '-o', jvm.path(name), ...options));

/** A pre-touched heap that is a third full. */
function besideHeapDump(collector, gigabytes, more = async () => {}) {
  const flags = [`-XX:+Use${collector}`, `-Xms${gigabytes}g`, `-Xmx${gigabytes}g`, '-XX:+AlwaysPreTouch'];
  return withJvm(jdk, flags, async (jvm) => {
    await jvm.run(`big ${gigabytes * 1e7}`, 'gc');
    const ours = await snapshotOf(`snapshot, ${collector}, ${gigabytes} GB heap`, jvm, 'plain');
    const dump = jvm.path('dump');
    const peer = await pauseOf('  jcmd GC.heap_dump -all', jvm, dump, [
      jdk.tool('jcmd'),
      `${jvm.pid}`,
      'GC.heap_dump',
      '-all',
      dump,
    ]);
    reportTarget('  times shorter', peer.pauseMs / ours.pauseMs, { atLeast: 12 });
    await more(jvm);
  });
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
  await besideHeapDump('G1GC', 2, async (jvm) => {
    await snapshotOf('  gzipped', jvm, 'packed.gz');
    await snapshotOf('  --full', jvm, 'plain', '--full');
    await snapshotOf('  --no-stop', jvm, 'plain', '--no-stop');
  });
  await besideHeapDump('ParallelGC', 2);
  await besideHeapDump('ZGC', 2);
  await besideHeapDump('G1GC', 8);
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

/** What `snapshot --when` takes of a core while it waits, beside a JVM with 2,000 threads and 10,000 descriptors that allocates. */
export function waiting() {
  buildCases();
  return withCase(jdk, ['-Xmx2g', '-XX:+UseG1GC'], 'Rising', async (jvm) => {
    await rise(jvm, 'threads 2000', 'files 10000', 'churn');
    for (const condition of ['heap>90%', 'rss>9g', 'cpu>190%', 'threads>9000', 'fds>19000']) {
      const watcher = started(['snapshot', jvm.pid, '--when', condition, '-o', jvm.path('image')]);
      const { pid } = watcher.child;
      const nanosOf = (tid) => Number.parseInt(readFileSync(`/proc/${pid}/task/${tid}/schedstat`, 'utf8'), 10);
      const cpuMs = () => readdirSync(`/proc/${pid}/task`).reduce((sum, tid) => sum + nanosOf(tid) / 1e6, 0);
      await untilLooked(watcher, 10);
      const before = cpuMs();
      await sleep(20_000);
      reportTarget(`--when '${condition}', in percent of a core`, (cpuMs() - before) / 200, { atMost: 1 });
      watcher.child.kill();
      await watcher.ended;
    }
  });
}
