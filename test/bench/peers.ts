// The jobs that the live JVM can do too, each run in turn with jcmd on the same heap.
import { execFileSync } from 'node:child_process';
import { closeSync, fsyncSync, openSync, rmSync, writeSync } from 'node:fs';
import { Task } from '../../agent/api/index.ts';
import { walkRanges } from '../../agent/hotspot/heap/walk/walk-ranges.ts';
import { bufferForPages } from '../../agent/io/copy-speed.ts';
import { withVm } from '../support/damage.ts';
import { coreOf, deleteCores, jcmdOf, mesh, tomcat, tree } from './fixtures.ts';
import {
  coldspot,
  compare,
  duration,
  expectOutput,
  forgetIndexes,
  report,
  reportRun,
  reportTarget,
  summaryOf,
} from './measure.ts';

/** Reads the used heap through the same windows as a walk, and parses nothing. */
const readingMs = (core) =>
  withVm(core, (vm) => {
    const window = bufferForPages(1 << 18);
    const ranges = walkRanges(vm, new Task());
    const began = performance.now();
    for (const { start, end } of ranges)
      for (let at = start; at < end; at += window.length) vm.memory.readInto(at, window.subarray(0, end - at));
    return performance.now() - began;
  });

/** Writes so many bytes, and waits for the disk if asked. */
function writingMs(path, bytes, waits) {
  const piece = Buffer.alloc(1 << 22, 1);
  const began = performance.now();
  const fd = openSync(path, 'w');
  for (let done = 0; done < bytes; done += piece.length) writeSync(fd, piece);
  if (waits) fsyncSync(fd);
  closeSync(fd);
  const ms = performance.now() - began;
  rmSync(path);
  return ms;
}

const HISTOGRAM = ['GC.class_histogram', '-all'];

/** Each of these gives our run and jcmd's. */
async function histograms(heap, runs) {
  const core = await coreOf(heap);
  const [ours, peer] = compare([coldspot('histo', core, '--json'), (await jcmdOf(heap))(...HISTOGRAM)], runs);
  const { instances, bytes } = summaryOf(ours);
  reportRun(`histo, ${heap.label}`, ours);
  report(`  reading its ${instances} objects, ${Math.round(bytes / 1e6)} MB`, duration(readingMs(core)));
  report('  jcmd GC.class_histogram -all', duration(expectOutput(peer, /Total +\d{7}/).ms));
  return { ours, peer };
}

async function firstRetained(heap, runs) {
  const commands = [
    coldspot('retained', await coreOf(heap), '--limit', 100, '--json'),
    (await jcmdOf(heap))(...HISTOGRAM),
  ];
  const [ours, peer] = compare(commands, runs, { before: forgetIndexes });
  reportRun(`first retained, ${heap.label}`, expectOutput(ours, /"liveObjects":\d{7}/));
  report('  jcmd GC.class_histogram -all', duration(expectOutput(peer, /Total +\d{7}/).ms));
  return { ours, peer };
}

async function heapDumps(heap, runs) {
  const core = await coreOf(heap);
  const files = [`${core}.hprof`, `${core}.peer.hprof`];
  const commands = [
    coldspot('hprof', core, '-o', files[0], '--json'),
    (await jcmdOf(heap))('GC.heap_dump', '-all', files[1]),
  ];
  // jcmd does not wait for the disk, which would then slow the next run.
  const before = () => {
    for (const file of files) rmSync(file, { force: true });
    execFileSync('sync');
  };
  const [ours, peer] = compare(commands, runs, { before });
  before();
  const { bytes } = summaryOf(ours);
  reportRun(`hprof, ${heap.label}`, ours);
  report(`  writing its ${Math.round(bytes / 1e6)} MB`, duration(writingMs(files[0], bytes, false)));
  report('  and waiting for the disk', duration(writingMs(files[0], bytes, true)));
  report('  jcmd GC.heap_dump -all', duration(expectOutput(peer, /Heap dump file created/).ms));
  return { ours, peer };
}

const timesFaster = ({ ours, peer }, atLeast) => reportTarget('  times faster', peer.ms / ours.ms, { atLeast });
const inHistograms = ({ ours, peer }, atMost) => reportTarget("  in jcmd's histograms", ours.ms / peer.ms, { atMost });

async function everyJob(heap, most = {}) {
  const jobs = { histo: await histograms(heap, 9) };
  timesFaster(jobs.histo, 1.2);
  jobs.hprof = await heapDumps(heap, 5);
  timesFaster(jobs.hprof, 1.5);
  jobs.retained = await firstRetained(heap, 5);
  inHistograms(jobs.retained, most.histograms ?? 15);
  for (const [job, atMost] of Object.entries(most.mb ?? {})) reportTarget(`${job}, MB`, jobs[job].ours.mb, { atMost });
}

export const ofTree = () => everyJob(tree(20), { histograms: 5, mb: { histo: 110, hprof: 238, retained: 659 } });
export const ofMesh = () => everyJob(mesh(20));
export const ofServer = () => everyJob(tomcat);

export async function traced() {
  for (const collector of ['Z', 'Shenandoah'])
    timesFaster(await histograms({ ...tree(20, collector), label: `20 million, ${collector}` }, 5), 1);
}

/** The core and the JVM of the larger heap need the memory that the others hold. */
export async function scale() {
  const jobs = { histo: histograms, hprof: heapDumps, retained: firstRetained };
  const times = {};
  for (const millions of [20, 200]) {
    await deleteCores();
    for (const [job, run] of Object.entries(jobs))
      times[job] = [...(times[job] ?? []), (await run(tree(millions), 3)).ours.ms / millions];
  }
  await deleteCores();
  for (const [job, [small, large]] of Object.entries(times))
    reportTarget(`${job}: the time for each object, 200 million to 20`, large / small, { atMost: 1.3 });
}
