import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { VISUALVM_READER } from '../support/hprof.ts';
import { ROOT } from '../support/jdks.ts';
import { jcmdWithObjects, jdk } from './fixtures.ts';
import {
  coldspot,
  compare,
  duration,
  expectOutput,
  forgetIndexes,
  report,
  reportRun,
  reportTarget,
} from './measure.ts';

/** Gives the JVM's own dump of a heap to some work, and then deletes it. */
async function withDump([millions, collector], options, work) {
  const folder = mkdtempSync(join(tmpdir(), 'coldspot-dump-'));
  const file = join(folder, 'heap.hprof');
  try {
    const jcmd = await jcmdWithObjects(millions, collector);
    const [program, ...words] = jcmd('GC.heap_dump', ...options, file);
    execFileSync(program, words);
    execFileSync('sync', [file]);
    const label = `${millions} million${collector ? `, ${collector}` : ''}, ${Math.round(statSync(file).size / 1e6)} MB ${options}`;
    work(file, label.trim(), jcmd('GC.class_histogram', '-all'));
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Each first question starts with an empty cache. */
function firstAndSecond(file, label, peerCommand, runs) {
  const [histo, retained] = [coldspot('histo', file, '--json'), coldspot('retained', file, '--limit', 20, '--json')];
  const before = (index) => (index === 1 || index === 3) && forgetIndexes();
  const [peer, counted, recounted, ranked, reranked] = compare([peerCommand, histo, histo, retained, retained], runs, {
    before,
  });
  report('jcmd GC.class_histogram -all', duration(expectOutput(peer, /Total +\d{8}/).ms));
  reportRun(`histo, ${label}`, expectOutput(counted, /Workload\$Node/));
  reportRun('  again', recounted);
  reportRun('retained, first', expectOutput(ranked, /Workload/));
  reportRun('  again', reranked);
  return { peer, counted, ranked };
}

/** It keeps an index of its own beside the dump, which is deleted before each run. */
function visualVm(file) {
  const folder = join(file, '..');
  execFileSync(jdk.tool('javac'), ['-cp', VISUALVM_READER, '-d', folder, join(ROOT, 'test/support/RankHprof.java')]);
  const command = (what) => [jdk.tool('java'), '-cp', `${VISUALVM_READER}:${folder}`, 'RankHprof', file, what];
  const before = () => rmSync(`${file}.hwcache`, { recursive: true, force: true });
  const [histo, retained] = compare([command('histo'), command('retained')], 1, { before });
  reportRun("VisualVM's reader, histogram", expectOutput(histo, /Workload\$Node 50\d{5}/));
  reportRun("VisualVM's reader, largest by retained size", expectOutput(retained, /\d{9}/));
}

export async function dumps() {
  await withDump([20], [], (file, label, peerCommand) => {
    const { peer, counted, ranked } = firstAndSecond(file, label, peerCommand, 5);
    reportTarget("  histo, in jcmd's histograms", counted.ms / peer.ms, { atMost: 1 });
    reportTarget('  histo, MB', counted.mb, { atMost: 100 });
    reportTarget("  retained, in jcmd's histograms", ranked.ms / peer.ms, { atMost: 6 });
    reportTarget('  retained, bytes an object', ranked.mb / 20, { atMost: 32 });
    visualVm(file);
  });
  await withDump([20], ['-gz=1'], (...dump) => firstAndSecond(...dump, 3));
  await withDump([20, 'Z'], [], (...dump) => firstAndSecond(...dump, 3));
}

export const largeDumps = () => withDump([200], [], (...dump) => firstAndSecond(...dump, 1));
