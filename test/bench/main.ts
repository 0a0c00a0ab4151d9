// `npm run bench [-- SECTION...]` measures the built program beside its peers. docs/performance.md has the results.

import { mkdtempSync, rmSync } from 'node:fs';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildWorkload } from '../support/jdks.ts';
import { dumps, largeDumps } from './dumps.ts';
import { deleteCores, jdk } from './fixtures.ts';
import { hits, index, malloc, questions, redact, triage, verify } from './heap.ts';
import { inspector } from './inspector.ts';
import { symbols, threads } from './lookups.ts';
import { ofMesh, ofServer, ofTree, scale, traced } from './peers.ts';
import { diff, snapshot, waiting } from './snapshots.ts';

const SECTIONS = {
  symbols,
  tree: ofTree,
  mesh: ofMesh,
  server: ofServer,
  verify,
  diff,
  traced,
  index,
  triage,
  redact,
  questions,
  hits,
  dumps,
  malloc,
  threads,
  snapshot,
  waiting,
  inspector,
  scale,
  'large-dumps': largeDumps,
};

export default async function main(chosen) {
  const names = Object.keys(SECTIONS);
  if (!chosen.every((name) => names.includes(name))) throw new Error(`The sections are ${names.join(', ')}.`);
  if (!jdk) throw new Error('The benchmark needs a JDK; install Temurin 25 under /usr/lib/jvm.');
  console.log(`${cpus().length} x ${cpus()[0].model}, Node ${process.version}, JDK ${jdk.name} in ${jdk.home}`);
  // Node loads these at every start, which would make a bare start look slower than it is.
  delete process.env.NODE_EXTRA_CA_CERTS;
  buildWorkload();
  process.env.XDG_CACHE_HOME = mkdtempSync(join(tmpdir(), 'coldspot-bench-'));
  try {
    for (const name of chosen.length > 0 ? chosen : names) {
      console.log(name);
      await SECTIONS[name]();
    }
  } finally {
    await deleteCores();
    rmSync(process.env.XDG_CACHE_HOME, { recursive: true });
  }
}
