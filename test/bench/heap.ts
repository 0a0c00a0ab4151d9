import { rmSync, statSync } from 'node:fs';
import { Task } from '../../agent/api/index.ts';
import { walkRanges } from '../../agent/hotspot/oops/walk/walk-ranges.ts';
import { buildCases, withCase } from '../support/cases.ts';
import { withVm } from '../support/damage.ts';
import { coreWithObjects, jdk, jhsdb } from './fixtures.ts';
import { coldspot, compare, duration, expectOutput, measure, report, reportRun, reportTarget } from './measure.ts';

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

export async function histo() {
  let ours;
  for (const millions of [2, 5, 10, 20]) {
    const core = await coreWithObjects(millions);
    ours = measure(histoOf(core), 9);
    const { instances, bytes } = summaryOf(ours);
    reportRun(`histo, ${instances} objects in ${Math.round(bytes / 1e6)} MB`, ours);
    report('  reading those bytes alone', duration(readingMs(core)));
  }
  const peer = expectOutput(measure(jhsdb('jmap', await coreWithObjects(20), '--histo')), /Total :\s+20\d{6}/);
  reportRun('jhsdb jmap --histo, 20 million', peer);
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 75 });
  reportTarget('  MB', ours.mb, { atMost: 200 });
}

export async function verify() {
  const core = await coreWithObjects(20);
  const [walk, ours] = compare([histoOf(core), coldspot('verify', core)], 5);
  reportRun('verify, 20 million', ours);
  reportTarget('  in histograms', ours.ms / walk.ms, { atMost: 6 });
  reportTarget('  MB', ours.mb, { atMost: 400 });
}

export async function retained() {
  const core = await coreWithObjects(20);
  const [walk, ours] = compare([histoOf(core), coldspot('retained', core)], 3);
  reportRun('retained, 20 million', ours);
  reportTarget('  in histograms', ours.ms / walk.ms, { atMost: 40 });
  reportTarget('  bytes an object', (1e6 * ours.mb) / summaryOf(walk).instances, { atMost: 60 });
}

export async function why() {
  const core = await coreWithObjects(3);
  const [{ address }] = JSON.parse(
    measure(coldspot('objects', core, '--class', 'Workload$Node', '--limit', 1, '--json')).output,
  ).rows;
  const ours = measure(coldspot('why', core, address), 5);
  const peer = expectOutput(measure(jhsdb('clhsdb', core), 1, `revptrs ${address}\nquit\n`), /Oop for /);
  reportRun('why, 3 million', ours);
  reportRun('jhsdb revptrs', peer);
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 20 });
}

export async function hprof() {
  const core = await coreWithObjects(20);
  const file = `${core}.hprof`;
  const writing = (label, command) => {
    const result = measure(command);
    reportRun(`${label}, ${Math.round(statSync(file).size / 1e6)} MB written`, result);
    rmSync(file);
    return result;
  };
  const [, ours] = [1, 2, 3]
    .map(() => writing('hprof, 20 million', coldspot('hprof', core, '-o', file)))
    .sort((a, b) => a.ms - b.ms);
  const peer = expectOutput(
    writing('jhsdb jmap --binaryheap', jhsdb('jmap', core, '--binaryheap', '--dumpfile', file)),
    /heap written/,
  );
  reportTarget('  times faster', peer.ms / ours.ms, { atLeast: 25 });
  reportTarget('  MB', ours.mb, { atMost: 300 });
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
  const [walk, ...runs] = compare([histoOf(core), ...jobs.map(([, words]) => coldspot(...words))], 5);
  for (const [index, [label, , expected, atMost]] of jobs.entries()) {
    reportRun(`${label}, 20 million`, expectOutput(runs[index], expected));
    reportTarget('  in histograms', runs[index].ms / walk.ms, { atMost });
  }
}
