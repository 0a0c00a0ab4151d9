import { execFileSync } from 'node:child_process';
import { closeSync, fsyncSync, openSync, rmSync, writeSync } from 'node:fs';
import { Task } from '../../agent/api/index.ts';
import { walkRanges } from '../../agent/hotspot/heap/walk/walk-ranges.ts';
import { buildCases, withCase } from '../support/cases.ts';
import { withVm } from '../support/damage.ts';
import { coreWithObjects, jcmdWithObjects, jdk } from './fixtures.ts';
import {
  coldspot,
  compare,
  duration,
  expectOutput,
  forgetIndexes,
  measure,
  report,
  reportRun,
  reportTarget,
} from './measure.ts';

const summaryOf = ({ output }) => JSON.parse(output).summary;
const histoOf = (core) => coldspot('histo', core, '--json');

/** Reads the used heap through the same windows as a walk, and parses nothing. */
const readingMs = (core) =>
  withVm(core, (vm) => {
    const window = Buffer.alloc(1 << 18);
    const ranges = walkRanges(vm, new Task());
    const began = performance.now();
    for (const { start, end } of ranges)
      for (let at = start; at < end; at += window.length) vm.memory.readInto(at, window.subarray(0, end - at));
    return performance.now() - began;
  });

const peerHistogram = async (...heap) => (await jcmdWithObjects(...heap))('GC.class_histogram', '-all');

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

export async function histo() {
  const core = await coreWithObjects(20);
  const [ours, peer] = compare([histoOf(core), await peerHistogram(20)], 7);
  const { instances, bytes } = summaryOf(ours);
  reportRun(`histo, ${instances} objects in ${Math.round(bytes / 1e6)} MB`, ours);
  report('  reading those bytes alone', duration(readingMs(core)));
  report('jcmd GC.class_histogram -all', duration(expectOutput(peer, /Total +20\d{6}/).ms));
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 1.5 });
  const large = await coreWithObjects(60);
  const [one, two] = compare(
    [1, 2].map((jobs) => [...histoOf(large), '--jobs', `${jobs}`]),
    5,
  );
  reportRun('histo, 60 million, one thread', one);
  reportRun('histo, 60 million, two threads', two);
  report('  reading those bytes alone', duration(readingMs(large)));
  reportTarget('  times faster', one.ms / two.ms, { atLeast: 1.7 });
}

export async function traced() {
  for (const collector of ['Z', 'Shenandoah']) {
    const [walk, ours, peer] = compare(
      [
        histoOf(await coreWithObjects(20)),
        histoOf(await coreWithObjects(20, collector)),
        await peerHistogram(20, collector),
      ],
      3,
    );
    reportRun(`histo, 20 million, ${collector}`, expectOutput(ours, /"instances":20\d{6}/));
    report('jcmd GC.class_histogram -all', duration(expectOutput(peer, /Total +20\d{6}/).ms));
    reportTarget("  in G1's", ours.ms / walk.ms, { atMost: 4 });
  }
}

export async function verify() {
  const core = await coreWithObjects(20);
  const [walk, ours] = compare([histoOf(core), coldspot('verify', core)], 3);
  reportRun('verify, 20 million', ours);
  reportTarget('  in histograms', ours.ms / walk.ms, { atMost: 6 });
  reportTarget('  MB', ours.mb, { atMost: 400 });
}

export async function retained() {
  const core = await coreWithObjects(20);
  const [{ address }] = JSON.parse(
    measure(coldspot('objects', core, '--class', 'Workload$Node', '--limit', 1, '--json')).output,
  ).rows;
  for (const [name, ...rest] of [['histo', '--live'], ['why', address], ['retained']]) {
    const command = coldspot(name, core, ...rest);
    const before = (index) => index === 1 && forgetIndexes();
    const [peer, first, again] = compare([await peerHistogram(20), command, command], 3, { before });
    reportRun(`${name} ${rest}, 20 million, first`, first);
    reportRun('  again', again);
    reportTarget('  times faster', first.ms / again.ms, { atLeast: 5 });
    if (name !== 'retained') continue;
    reportTarget("  first, in jcmd's histograms", first.ms / peer.ms, { atMost: 4.5 });
    reportTarget('  bytes an object', (1e6 * first.mb) / 20e6, { atMost: 32 });
  }
  const { bytes } = summaryOf(measure(coldspot('cache', '--json')));
  report(
    `  writing the index's ${Math.round(bytes / 1e6)} MB alone`,
    duration(writingMs(`${core}.bytes`, bytes, false)),
  );
}

export async function triage() {
  const core = await coreWithObjects(20);
  const [first, ours] = compare([coldspot('retained', core), coldspot('triage', core)], 3, { before: forgetIndexes });
  reportRun('retained, 20 million, first', first);
  reportRun('triage, first', expectOutput(ours, /Workload\.keep.* 5,000,000 Workload\$Node/));
  reportTarget('  in runs of retained', ours.ms / first.ms, { atMost: 2 });
}

export async function scale() {
  for (const millions of [20, 60, 200]) {
    const ours = measure(coldspot('retained', await coreWithObjects(millions), '--no-index', '--limit', 1, '--json'));
    const { liveObjects } = summaryOf(ours);
    reportRun(`retained --no-index, ${liveObjects} objects`, ours);
    report(
      '  for each',
      `${Math.round((1e6 * ours.ms) / liveObjects)} ns, ${Math.round((1e6 * ours.mb) / liveObjects)} bytes`,
    );
  }
}

export async function hprof() {
  const core = await coreWithObjects(20);
  const files = [`${core}.hprof`, `${core}.peer.hprof`];
  const commands = [
    coldspot('hprof', core, '-o', files[0], '--json'),
    (await jcmdWithObjects(20))('GC.heap_dump', '-all', files[1]),
  ];
  // jcmd does not wait for the disk, which would then slow the next run.
  const before = () => {
    for (const file of files) rmSync(file, { force: true });
    execFileSync('sync');
  };
  const [ours, peer] = compare(commands, 3, { before });
  before();
  const { bytes } = summaryOf(ours);
  reportRun(`hprof, 20 million, ${Math.round(bytes / 1e6)} MB written`, ours);
  report('  writing those bytes alone', duration(writingMs(files[0], bytes, true)));
  report('jcmd GC.heap_dump -all', duration(expectOutput(peer, /Heap dump file created/).ms));
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 1.5 });
}

export async function malloc() {
  buildCases();
  const core = await coreWithObjects(20);
  await withCase(jdk, [], 'NativeMemory many', async (jvm) => {
    const [walk, ours] = compare([histoOf(core), coldspot('footprint', await jvm.abort(), '--by', 'malloc')], 5);
    reportRun('footprint --by malloc, 10 million chunks', expectOutput(ours, / 100\d{5} +48 /));
    reportTarget('  in histograms of 20 million', ours.ms / walk.ms, { atMost: 3 });
    reportTarget('  MB', ours.mb, { atMost: 200 });
  });
}

export async function questions() {
  const core = await coreWithObjects(20);
  const jobs = [
    ['find', ['find', core, 'java.vm.specification.vendor'], /vendor/, 4],
    ['find --regex', ['find', core, 'java.vm.spec.*vendor', '--regex'], /vendor/, 4],
    [
      '--where, 5 million instances',
      ['objects', core, '--class', 'Workload$Node', '--where', 'o.id == 77 && o.next'],
      /Node/,
      4,
    ],
    ['waste', ['waste', core], /duplicate-arrays/, 10],
  ];
  const [walk, ...runs] = compare([histoOf(core), ...jobs.map(([, words]) => coldspot(...words, '--no-index'))], 3);
  for (const [index, [label, , expected, atMost]] of jobs.entries()) {
    reportRun(`${label}, 20 million`, expectOutput(runs[index], expected));
    reportTarget('  in histograms', runs[index].ms / walk.ms, { atMost });
  }
}

/** Every row is written, in a JavaScript heap that could not hold even a number for each. */
export async function hits() {
  const core = await coreWithObjects(20);
  const jobs = {
    find: ['find', core, '^', '--regex'],
    '--where': ['objects', core, '--class', 'Workload$Node', '--where', 'o.id >= 0'],
  };
  for (const [label, words] of Object.entries(jobs)) {
    const command = ['env', 'NODE_OPTIONS=--max-old-space-size=32', ...coldspot(...words, '--format', 'jsonl')];
    const counted = measure(['sh', '-c', '"$@" | wc -l', 'sh', ...command]);
    reportRun(`${label}, 5 million hits`, expectOutput(counted, /^50\d{5}$/m));
  }
}
