import { rmSync } from 'node:fs';
import { buildCases, withCase } from '../support/cases.ts';
import { coreWithObjects, jdk } from './fixtures.ts';
import {
  coldspot,
  compare,
  expectOutput,
  forgetIndexes,
  measure,
  report,
  reportRun,
  reportTarget,
  summaryOf,
} from './measure.ts';

const histoOf = (core) => coldspot('histo', core, '--json');

export async function verify() {
  const core = await coreWithObjects(20);
  const [walk, ours] = compare([histoOf(core), coldspot('verify', core)], 3);
  reportRun('verify, 20 million', ours);
  reportTarget('  in histograms', ours.ms / walk.ms, { atMost: 6 });
  reportTarget('  MB', ours.mb, { atMost: 400 });
}

export async function index() {
  const core = await coreWithObjects(20);
  const [{ address }] = JSON.parse(
    measure(coldspot('objects', core, '--class', 'Workload$Node', '--limit', 1, '--json')).output,
  ).rows;
  for (const [name, ...rest] of [['histo', '--live'], ['why', address], ['retained']]) {
    const command = coldspot(name, core, ...rest);
    const [first, again] = compare([command, command], 3, { before: (index) => index === 0 && forgetIndexes() });
    reportRun(`${name} ${rest}, 20 million, first`, first);
    reportRun('  again', again);
    reportTarget('  times faster', first.ms / again.ms, { atLeast: 5 });
  }
  report('the index', `${Math.round(summaryOf(measure(coldspot('cache', '--json'))).bytes / 1e6)} MB`);
}

export async function redact() {
  const core = await coreWithObjects(20);
  const dump = `${core}.hprof`;
  measure(coldspot('hprof', core, '-o', dump));
  for (const [label, image] of Object.entries({ core, dump })) {
    const commands = [coldspot('redact', image, '-o', `${core}.redacted`), coldspot('triage', image)];
    const before = () => {
      forgetIndexes();
      rmSync(`${core}.redacted`, { force: true });
    };
    const [ours, peer] = compare(commands, 3, { before });
    reportRun(`redact, a ${label} of 20 million`, ours);
    reportRun('  triage, first', peer);
    reportTarget('  in runs of triage', ours.ms / peer.ms, { atMost: 2 });
  }
  rmSync(dump);
}

export async function triage() {
  const core = await coreWithObjects(20);
  const [first, ours] = compare([coldspot('retained', core), coldspot('triage', core)], 3, { before: forgetIndexes });
  reportRun('retained, 20 million, first', first);
  reportRun('triage, first', expectOutput(ours, /Workload\.keep.* 5,000,000 Workload\$Node/));
  reportTarget('  in runs of retained', ours.ms / first.ms, { atMost: 2 });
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
