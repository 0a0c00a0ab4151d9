import { execFileSync, spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { cpSync, existsSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, writeFileSync } from 'node:fs';
import { homedir, tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';

export const REQUIRED_MAJORS = [8, 11, 17, 21, 25, 26, 27];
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

function describe(home) {
  if (!existsSync(join(home, 'bin/javac'))) return [];
  const version = /"([\d._]+)/.exec(spawnSync(join(home, 'bin/java'), ['-fullversion']).stderr)[1];
  const major = Number.parseInt(version.replace(/^1\./, ''), 10);
  return major < 8 ? [] : [{ home, major, name: version, tool: (name) => join(home, 'bin', name) }];
}

const homes = SHELVES.filter(existsSync)
  .flatMap((shelf) => readdirSync(shelf).map((name) => join(shelf, name)))
  .map((folder) => (existsSync(join(folder, 'lib/jvm/bin')) ? join(folder, 'lib/jvm') : folder))
  .map((folder) => realpathSync(folder));

/** Every JDK found. */
export const jdks = [...new Set(homes)].flatMap(describe).sort((a, b) => a.major - b.major);
/** The first JDK found of each of these releases, for tests that need not run on every build. */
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

const SAMPLED_SHARE = 1 / 5;
let samplesTaken = 0;

/** All the cases under `npm run test:matrix`, and otherwise a fifth. Each test gets another fifth, and the same on each run. */
export function sample(cases) {
  if (process.env.COLDSPOT_MATRIX) return cases;
  const salt = `${samplesTaken++} ${cases.length}`;
  const rank = (each) =>
    createHash('sha1')
      .update(`${salt} ${cases.indexOf(each)}`)
      .digest('hex');
  const chosen = cases
    .toSorted((a, b) => rank(a).localeCompare(rank(b)))
    .slice(0, Math.ceil(cases.length * SAMPLED_SHARE));
  return cases.filter((each) => chosen.includes(each));
}
