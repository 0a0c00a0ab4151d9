import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { buildCases, CASES } from '../support/cases.ts';
import { jdks } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';
import { freePort, SERVERS } from '../support/servers.ts';

/** Temurin 25 has the fastest jhsdb, and conda-forge's cannot read a heap. */
export const jdk = jdks.findLast(({ home }) => /temurin/i.test(home)) ?? jdks.at(-1);

const made = new Map();

/** A heap is a name, and a way to start a JVM that has it. */
const workload = (flags, steps) => ({
  name: `${flags} ${steps}`,
  start: () => new Jvm(jdk, flags).run('populate', ...steps),
});

const flagsFor = (millions, collector) => [
  `-XX:+Use${collector}GC`,
  `-Xmx${Math.max(1500, (collector === 'G1' ? 55 : 150) * millions)}m`,
];

/** A HashMap, in which each object has one holder. */
export const tree = (millions, collector = 'G1', ...steps) => ({
  ...workload(flagsFor(millions, collector), [`big ${millions * 1e6}`, 'gc', 'dirty', ...steps]),
  label: `a tree of ${millions} million`,
});

export const mesh = (millions) => ({
  name: `mesh ${millions}`,
  label: `a mesh of ${millions} million`,
  start() {
    buildCases();
    const program = ['-cp', CASES, 'Mesh', `${millions * 1e6}`];
    return new Jvm(jdk, ['-XX:+UseG1GC', `-Xmx${Math.max(2000, 60 * millions)}m`], { program }).until(/^ready/);
  },
});

const SESSIONS = 400_000;
const CLIENTS = 8;

export const tomcat = {
  name: 'tomcat',
  label: `Tomcat with ${SESSIONS.toLocaleString('en')} sessions`,
  async start() {
    const [folder, port] = [mkdtempSync(join(tmpdir(), 'server-')), await freePort()];
    const jvm = new Jvm(jdk, ['-XX:+UseG1GC', '-Xmx2g'], {
      folder,
      ...(await SERVERS.Tomcat.prepare(folder, port, jdk)),
    });
    await jvm.until(SERVERS.Tomcat.ready);
    let round = 0;
    const client = async () => {
      // A round makes 50 sessions.
      while (50 * round < SESSIONS) await SERVERS.Tomcat.work(port, round++);
    };
    await Promise.all(Array.from({ length: CLIENTS }, client));
    jvm.jcmd('GC.run');
    return jvm;
  },
};

async function jvmWith(heap, key) {
  if (!made.has(key)) made.set(key, { jvm: await heap.start() });
  return made.get(key);
}

/** The kernel core of a JVM with this heap. It is made once, and is in the page cache. */
export async function coreOf(heap) {
  const entry = await jvmWith(heap, heap.name);
  if (!entry.core) {
    await entry.jvm.untilIdle();
    entry.core = await entry.jvm.abort();
    // Writing it back to the disk would take a processor from what is measured next.
    execFileSync('sync', [entry.core]);
  }
  return entry.core;
}

/** Gives a function that makes a jcmd command line for a running JVM with this heap. */
export async function jcmdOf(heap) {
  const { jvm } = await jvmWith(heap, `running ${heap.name}`);
  return (...words) => [jdk.tool('jcmd'), `${jvm.pid}`, ...words];
}

export const coreAfter = (heapSize, ...steps) => coreOf(workload(['-XX:+UseG1GC', `-Xmx${heapSize}`], steps));
export const coreWithObjects = (...heap) => coreOf(tree(...heap));
export const jcmdWithObjects = (...heap) => jcmdOf(tree(...heap));

export const jhsdb = (tool, core, ...options) => [
  jdk.tool('jhsdb'),
  tool,
  '--exe',
  jdk.tool('java'),
  '--core',
  core,
  ...options,
];

/** Ends the JVMs, and deletes their cores. */
export async function deleteCores() {
  await Promise.all([...made.values()].map(({ jvm }) => jvm.dispose()));
  made.clear();
}
