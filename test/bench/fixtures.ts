import { execFileSync } from 'node:child_process';
import { jdks } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

/** Temurin 25 has the fastest jhsdb, and conda-forge's cannot read a heap. */
export const jdk = jdks.findLast(({ home }) => /temurin/i.test(home)) ?? jdks.at(-1);

const made = new Map();

/** The kernel core of a JVM that took these steps. It is made once, and is in the page cache. */
async function coreOf(flags, steps) {
  const key = `${flags} ${steps}`;
  if (!made.has(key)) {
    const jvm = new Jvm(jdk, flags);
    made.set(key, { jvm });
    made.get(key).core = await (await jvm.run('populate', ...steps)).core();
    // Writing it back to the disk would take a processor from what is measured next.
    execFileSync('sync', [made.get(key).core]);
  }
  return made.get(key).core;
}

export const coreAfter = (heapSize, ...steps) => coreOf(['-XX:+UseG1GC', `-Xmx${heapSize}`], steps);

const flagsFor = (millions, collector) => [
  `-XX:+Use${collector}GC`,
  `-Xmx${Math.max(1500, (collector === 'G1' ? 55 : 150) * millions)}m`,
];
const stepsFor = (millions) => [`big ${millions * 1e6}`, 'gc', 'dirty'];

export const coreWithObjects = (millions, collector = 'G1', ...steps) =>
  coreOf(flagsFor(millions, collector), [...stepsFor(millions), ...steps]);

/** Gives a function that makes a jcmd command line for a running JVM with the same heap. */
export async function jcmdWithObjects(millions, collector = 'G1') {
  const key = `running ${millions} ${collector}`;
  if (!made.has(key)) {
    const jvm = new Jvm(jdk, flagsFor(millions, collector));
    made.set(key, { jvm });
    await jvm.run('populate', ...stepsFor(millions));
  }
  return (...words) => [jdk.tool('jcmd'), `${made.get(key).jvm.pid}`, ...words];
}
export const jhsdb = (tool, core, ...options) => [
  jdk.tool('jhsdb'),
  tool,
  '--exe',
  jdk.tool('java'),
  '--core',
  core,
  ...options,
];
export const deleteCores = () => Promise.all([...made.values()].map(({ jvm }) => jvm.dispose()));
