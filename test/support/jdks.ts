import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  writeFileSync,
} from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';

export const REQUIRED_MAJORS = [8, 9, 10, 11, 17, 20, 21, 22, 23, 24, 25, 26, 27];
/** The last long-term release, and all that are newer. */
export const RECENT = [25, 26, 27];
export const ROOT = resolve(import.meta.dirname, '../..');
export const PROGRAM = join(ROOT, 'dist/coldspot.cjs');
export const WORKLOAD_JAR = join(ROOT, 'node_modules/.cache/workload/workload.jar');

/** Folders whose children are JDKs. */
const SHELVES = process.env.COLDSPOT_JDKS?.split(delimiter) ?? [
  join(homedir(), '.cache/coldspot-jdks'),
  '/usr/lib/jvm',
];

function describe(folder) {
  const home = realpathSync(existsSync(join(folder, 'lib/jvm/bin')) ? join(folder, 'lib/jvm') : folder);
  if (!existsSync(join(home, 'bin/javac'))) return [];
  const version = /"([\d._]+)/.exec(spawnSync(join(home, 'bin/java'), ['-fullversion']).stderr)[1];
  const major = Number.parseInt(version.replace(/^1\./, ''), 10);
  const isUsual = basename(folder) === `${major}`;
  return major < 8 ? [] : [{ home, major, isUsual, name: version, tool: (name) => join(home, 'bin', name) }];
}

const found = SHELVES.filter(existsSync)
  .flatMap((shelf) => readdirSync(shelf).map((name) => join(shelf, name)))
  .flatMap(describe);

/** Every JDK found, early and late updates too. Of one release, that in a folder named for the release comes first. */
export const everyBuild = [...new Map(found.map((jdk) => [jdk.home, jdk])).values()].sort(
  (a, b) => a.major - b.major || b.isUsual - a.isUsual,
);
/** One of each release. */
export const jdks = everyBuild.filter(({ major }, index) => everyBuild[index - 1]?.major !== major);
/** For tests that need not run on every release. */
export const jdksOf = (...majors) => majors.flatMap((major) => jdks.find((jdk) => jdk.major === major) ?? []);

const offered = new Map();
export function offers(jdk, flags) {
  const key = `${jdk.home} ${flags}`;
  if (!offered.has(key)) {
    try {
      const options = ['-XX:+UnlockExperimentalVMOptions', '-Xmx128m', ...flags, '-version'];
      execFileSync(jdk.tool('java'), options, { stdio: 'ignore' });
      offered.set(key, true);
    } catch {
      offered.set(key, false);
    }
  }
  return offered.get(key);
}

/** Early updates of 11 lack this flag, and leave libjvm's pages out of a core as 8 does. */
export const dumpsLibjvm = (jdk) => offers(jdk, ['-XX:+UnlockDiagnosticVMOptions', '-XX:+DumpPrivateMappingsInCore']);

const COLLECTORS = {
  Serial: ['-XX:+UseSerialGC'],
  Parallel: ['-XX:+UseParallelGC'],
  CMS: ['-XX:+UseConcMarkSweepGC'],
  G1: ['-XX:+UseG1GC'],
  Epsilon: ['-XX:+UseEpsilonGC'],
  Shenandoah: ['-XX:+UseShenandoahGC'],
  'generational Shenandoah': ['-XX:+UseShenandoahGC', '-XX:ShenandoahGCMode=generational'],
  ZGC: ['-XX:+UseZGC'],
  'generational ZGC': ['-XX:+UseZGC', '-XX:+ZGenerational'],
};

/** From 24 the only ZGC is generational, and the flag that chose it is gone. */
const flagsOf = (collector, jdk) =>
  COLLECTORS[collector].filter((flag) => jdk.major < 24 || !flag.includes('ZGenerational'));

/** One case for each of the named collectors that each JDK offers. */
export function collectorCases(names = Object.keys(COLLECTORS), among = jdks) {
  return among.flatMap((jdk) =>
    names
      // Later releases accept these flags and ignore them.
      .filter((name) => !(name === 'CMS' && jdk.major > 13) && !(name === 'ZGC' && jdk.major > 23))
      .filter((name) => offers(jdk, flagsOf(name, jdk)))
      .map((collector) => ({ jdk, collector, flags: flagsOf(collector, jdk), title: `${collector} on ${jdk.name}` })),
  );
}

/** Compiles with the oldest JDK, so that every other one runs the result. */
export function buildWorkload() {
  const [oldest] = jdks;
  const sources = join(ROOT, 'test/support/java');
  const classes = join(WORKLOAD_JAR, '../classes');
  const manifest = join(classes, '../manifest');
  mkdirSync(classes, { recursive: true });
  writeFileSync(manifest, 'Premain-Class: Stacks\nCan-Redefine-Classes: true\n');
  const files = readdirSync(sources).map((name) => join(sources, name));
  execFileSync(oldest.tool('javac'), ['-encoding', 'UTF-8', '-nowarn', '-d', classes, ...files], { stdio: 'pipe' });
  execFileSync(oldest.tool('jar'), ['cfm', WORKLOAD_JAR, manifest, '-C', classes, '.']);
}

/** A copy of a JDK that a test may move, change or delete. */
export function copyOf(jdk, name = 'jdk') {
  const home = join(mkdtempSync(join(tmpdir(), 'copy-')), name);
  const bulky = /\/(jmods|src\.zip|man|include|legal|ct\.sym|conda-meta)$/;
  cpSync(jdk.home, home, {
    recursive: true,
    dereference: true,
    filter: (path) => !bulky.test(path) && existsSync(path),
  });
  // conda-forge's builds find zlib two folders up.
  const zlib = join(jdk.home, '../libz.so.1');
  if (existsSync(zlib)) cpSync(zlib, join(home, 'lib/libz.so.1'), { dereference: true });
  return { ...jdk, home, tool: (tool) => join(home, 'bin', tool) };
}

/** A digest of the product's source, so that each change of it tests other cases, and a failed run can be repeated. */
function sourceDigest() {
  const hash = createHash('sha1');
  for (const folder of ['agent', 'src'].map((name) => join(ROOT, name)))
    for (const name of readdirSync(folder, { recursive: true }).sort())
      if (/\.c?tsx?$/.test(name)) hash.update(readFileSync(join(folder, name)));
  return hash.digest('hex').slice(0, 8);
}

export const SAMPLE_SEED = process.env.COLDSPOT_SAMPLE ?? sourceDigest();
const SAMPLED_SHARE = 1 / 8;
let samplesTaken = 0;

/** All the cases under `npm run test:matrix`, and otherwise an eighth. Each test gets another eighth. */
export function sample(cases) {
  if (process.env.COLDSPOT_MATRIX) return cases;
  const salt = `${SAMPLE_SEED} ${samplesTaken++} ${cases.length}`;
  const rank = (each) =>
    createHash('sha1')
      .update(`${salt} ${cases.indexOf(each)}`)
      .digest('hex');
  const chosen = cases
    .toSorted((a, b) => rank(a).localeCompare(rank(b)))
    .slice(0, Math.ceil(cases.length * SAMPLED_SHARE));
  return cases.filter((each) => chosen.includes(each));
}
