import { execFile } from 'node:child_process';
import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ask, json, PROGRAM, scratchFolder } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';
import { expectAccounted } from '../support/footprint.ts';
import { expectFramesAsGdb } from '../support/gdb-stacks.ts';
import { danglingIds } from '../support/hprof.ts';
import { codeByClass, javap } from '../support/javap.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { Jvm, residentBytes } from '../support/jvm.ts';
import { histogramOf, stacksOf } from '../support/oracles.ts';
import { freePort, SERVERS } from '../support/servers.ts';

const RUNS = [
  ['Tomcat', 27, '-XX:+UseG1GC'],
  ...sample([
    ['Tomcat', 11, '-XX:+UseParallelGC'],
    ['Tomcat', 25, '-XX:+UseG1GC'],
  ]),
  ['ZooKeeper', 21, '-XX:+UseSerialGC'],
  ['OpenSearch', 17, '-XX:+UseG1GC -Xms512m -Xmx512m'],
]
  .filter(([name]) => process.env.CI === 'true' || existsSync(SERVERS[name].home))
  .flatMap(([name, major, flags]) => jdksOf(major).map((jdk) => ({ name, jdk, flags })));

/** Debian's Jasper names it in a manifest, which javap does not follow from a link. */
const JSP_COMPILER = '/usr/share/java/eclipse-jdt-core.jar';
const PRIMITIVE_TYPES = 9;
const MOST_ROUNDS = 200;
const LONGEST_LOAD_MS = 60_000;

describe.each(RUNS)('$name on $jdk.name with $flags', { timeout: 400_000 }, ({ name, jdk, flags }) => {
  const server = SERVERS[name];
  let jvm;
  let port;
  let round = 0;

  async function underLoad(act) {
    // An earlier test can keep this process too busy to notice that the server has closed its idle connections.
    await setTimeout(100);
    let isWanted = true;
    const deadline = Date.now() + LONGEST_LOAD_MS;
    const client = async () => {
      for (let count = 0; isWanted && count < MOST_ROUNDS && Date.now() < deadline; count++)
        await server.work(port, round++, jdk);
    };
    const clients = Promise.all([client(), client(), client()]);
    try {
      await server.work(port, round++, jdk);
      return await act();
    } finally {
      isWanted = false;
      await clients;
    }
  }

  beforeAll(async () => {
    const folder = scratchFolder();
    port = await freePort();
    // Otherwise soft references grow old during these tests, and the next collection would keep less than the last did.
    const keepSoft = '-XX:SoftRefLRUPolicyMSPerMB=1000000';
    jvm = new Jvm(jdk, [...flags.split(' '), keepSoft], { folder, ...(await server.prepare(folder, port, jdk)) });
    await jvm.until(server.ready);
    jvm.until(/(?!)/).catch(() => {});
    for (; round < 4; round++) await server.work(port, round, jdk);
  }, 400_000);
  afterAll(() => jvm?.dispose());

  test('every query answers whole on a snapshot under load, and verify finds no violation', async () => {
    const image = jvm.path('busy');
    await underLoad(() => promisify(execFile)(process.execPath, [PROGRAM, 'snapshot', `${jvm.pid}`, '-o', image]));
    const queries = [
      ...(await everyQuery(image, 'java.lang.System', 'props')),
      ['threads', '--group'],
      ['threads', '--locals'],
      ['why', '--class', 'java.lang.String'],
      ['hprof', '-o', jvm.path('live.hprof'), '--live'],
      ['diff', image],
      ['remsets'],
    ].filter(([query]) => !['coarsening', 'remsets'].includes(query) || flags.includes('G1'));
    for (const [query, ...words] of queries) {
      const { status, problems, err } = await json(query, image, ...words);
      expect({ status, problems, err }, `${query} ${words}`).toEqual({ status: 0, problems: [], err: '' });
    }
    expect(danglingIds(jvm.path('live.hprof'))).toEqual([]);
  });

  test('triage finds nothing above low', async () => {
    const { rows, summary } = await ask('triage', jvm.path('busy'));
    expect(rows.filter(({ severity }) => severity !== 'low')).toEqual([]);
    expect(summary.checked.length).toBeGreaterThan(15);
  });

  test("stacks under load equal jcmd's", async () => {
    const { text, image } = await underLoad(() => jvm.jcmdWithSnapshot('VM_PrintThreads', 'Thread.print', '-l'));
    const expected = stacksOf(text, jdk);
    expect(Object.keys(expected).length).toBeGreaterThan(10);
    await ask('threads', image);
    const { stdout } = await promisify(execFile)(process.execPath, [PROGRAM, 'threads', image], { maxBuffer: 1 << 28 });
    const found = stacksOf(stdout, jdk);
    for (const [thread, lines] of Object.entries(expected)) {
      // jcmd cannot name the object in a compiled call of Object.wait.
      const unnamed = lines.indexOf('\t- waiting on <no object reference available>');
      if (unnamed >= 0) lines[unnamed] = expect.stringMatching(/^\t- waiting (on|to re-lock in wait\(\)) <0x/);
      expect(found[thread], thread).toEqual(lines);
    }
  });

  // The glibc that comes with 26 guards stacks in a way that makes gcore lose some.
  test.skipIf(jdk.major >= 26)("machine frames under load equal gdb's", async () => {
    const image = jvm.path('stopped');
    await underLoad(async () => {
      jvm.child.kill('SIGSTOP');
      await jvm.untilStopped();
      await json('snapshot', jvm.gcore(), '-o', image);
      jvm.child.kill('SIGCONT');
    });
    await expectFramesAsGdb(jdk, image);
  });

  test.runIf(name === 'Tomcat')('every class extracts, and has the code of the original', async () => {
    const image = jvm.path('classes');
    await json('snapshot', jvm.pid, '-o', image);
    const { rows } = await ask('extract', image, '*', '-o', jvm.path('extracted'));
    expect(rows.length).toBe((await ask('classes', image)).rows.filter((row) => !row.class.startsWith('[')).length);
    const jars = ['lib', 'bin']
      .flatMap((folder) => readdirSync(join(server.home, folder)).map((file) => join(server.home, folder, file)))
      .filter((file) => file.endsWith('.jar'));
    const classPath = [...jars, JSP_COMPILER, jvm.path('work/e/h/ROOT')].join(':');
    // The others are made at run time, or changed as the JVM loads or archives them.
    const onDisk = rows.filter(
      (row) => !/\/|\$Proxy\d|\$Holder$|Species_|Generated.*Accessor|\.event\./.test(row.class),
    );
    expect(onDisk.length).toBeGreaterThan(2000);
    const ours = codeByClass(javap(jdk, '-c', ...onDisk.map(({ file }) => file)));
    const theirs = codeByClass(javap(jdk, '-c', '-cp', classPath, ...onDisk.map((row) => row.class)));
    expect(ours.length).toBe(onDisk.length);
    for (const [index, code] of ours.entries()) expect(code).toEqual(theirs[index]);
  });

  test('its memory is accounted for', async () => {
    const image = jvm.path('resting');
    await json('snapshot', jvm.pid, '-o', image);
    await expectAccounted(image, residentBytes(jvm.pid));
    for (const view of ['malloc', 'buffers', 'code']) await ask('footprint', image, '--by', view);
    for (const query of ['loaders', 'process', 'events']) await ask(query, image);
  });

  test('all objects under load are counted as jcmd counts them', async () => {
    const { text, image } = await underLoad(() =>
      jvm.jcmdWithSnapshot('VM_GC_HeapInspection', 'GC.class_histogram', '-all'),
    );
    expect(histogramOf((await ask('histo', image)).rows)).toEqual(histogramOf(text));
  });

  test('what a full collection has just left is live', async () => {
    const { text, image } = await underLoad(() => jvm.jcmdWithSnapshot('VM_GC_HeapInspection', 'GC.class_histogram'));
    const { 'java.lang.Class': ours, ...found } = histogramOf((await ask('histo', image, '--live')).rows);
    const { 'java.lang.Class': theirs, ...expected } = histogramOf(text);
    expect(found).toEqual(expected);
    // A collection frees the classes that lost a race to be defined only after it has marked their mirrors.
    const mirrors = (await ask('objects', image, '--class', 'java.lang.Class')).rows;
    const orphans = mirrors.filter(({ value }) => value === 'class (primitive)').length - PRIMITIVE_TYPES;
    expect(ours[0] + orphans).toBe(theirs[0]);
    expect((await ask('verify', image)).summary.violations).toBe(0);
  });
});
