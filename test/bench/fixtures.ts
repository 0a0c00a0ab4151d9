import { execFileSync } from 'node:child_process';
import { jdks } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

/** Temurin 25 has the fastest jhsdb, and conda-forge's cannot read a heap. */
export const jdk = jdks.findLast(({ home }) => /temurin/i.test(home)) ?? jdks.at(-1);

const made = new Map();

/** The kernel core of a G1 JVM that took these steps. It is made once, and is in the page cache. */
export async function coreAfter(heapSize, ...steps) {
  const key = `${heapSize} ${steps}`;
  if (!made.has(key)) {
    const jvm = new Jvm(jdk, ['-XX:+UseG1GC', `-Xmx${heapSize}`]);
    made.set(key, { jvm });
    made.get(key).core = await (await jvm.run('populate', ...steps)).core();
    // Writing it back to the disk would take a processor from what is measured next.
    execFileSync('sync', [made.get(key).core]);
  }
  return made.get(key).core;
}

export const coreWithObjects = (millions) => coreAfter('1500m', `big ${millions * 1e6}`, 'gc', 'dirty');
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
