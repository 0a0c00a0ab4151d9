import { execFileSync, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { attemptCall } from '../../agent/base/errors.ts';
import { ask, cli, json, PROGRAM, rowsBy, scratchFolder } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';
import { collectorCases, copyOf, jdksOf, REQUIRED_MAJORS, sample } from '../support/jdks.ts';
import { childOf, Jvm, stateOf, withJvm } from '../support/jvm.ts';
import { blockUntilPaused } from '../support/pauses.ts';

const required = jdksOf(...REQUIRED_MAJORS);

test.each(sample([...collectorCases(['G1'], required), ...collectorCases(['ZGC'], jdksOf(17))]))(
  'a shrunk core answers alike with the JDK gone: $title',
  ({ jdk, flags }) => {
    const copy = copyOf(jdk);
    return withJvm(copy, flags, async (jvm) => {
      const core = await (await jvm.run('populate', 'threads', 'gc', 'dirty')).core();
      const snapshot = jvm.path('small.gz');
      // A snapshot of a snapshot must lose nothing more.
      await ask('snapshot', core, '-o', jvm.path('first'));
      await ask('snapshot', jvm.path('first'), '-o', snapshot);
      const questions = await everyQuery(core);
      // A finding's command names its image.
      const answerOf = async (image, name, rest) => {
        const answer = await cli([name, image, ...rest, '--json']);
        return { ...answer, out: answer.out.replaceAll(image, 'IMAGE') };
      };
      const expected = [];
      for (const [name, ...rest] of questions) expected.push(await answerOf(core, name, rest));
      rmSync(copy.home, { recursive: true });
      for (const [index, [name, ...rest]] of questions.entries())
        expect(await answerOf(snapshot, name, rest), name).toEqual(expected[index]);
      expect(statSync(snapshot).size).toBeLessThan(statSync(core).size / 8);
    });
  },
);

test.each(
  sample([
    ...collectorCases(['Serial'], required),
    ...collectorCases(['G1', 'Shenandoah', 'ZGC', 'generational ZGC'], jdksOf(21)),
  ]),
)('a diff shows what the workload added: $title', ({ jdk, collector, flags }) =>
  withJvm(jdk, [...flags, '-Xms8m'], async (jvm) => {
    const [before, after] = ['before', 'after'].map((name) => jvm.path(name));
    await jvm.run('populate', 'leak 10', 'define 1', 'gc', 'gc');
    await ask('snapshot', jvm.pid, '-o', before);
    await jvm.run('leak 200000', 'define 2', 'gc', 'dirty');
    await ask('snapshot', jvm.pid, '-o', after);
    const { rows, summary } = await ask('diff', before, after);
    const section = (name) => rows.filter((row) => row.section === name);
    const classes = rowsBy(section('classes'), 'name');
    expect(classes.Workload$Leak).toMatchObject({ before: 10, after: 200_010, delta: 200_000, change: 'grown' });
    expect(classes.Added2).toMatchObject({ change: 'loaded', delta: 0 });
    expect(
      Object.keys(classes)
        .filter((name) => /^(Workload|Added)/.test(name))
        .sort(),
    ).toEqual(['Added2', 'Workload$Leak', 'Workload$Young']);
    expect(section('classes')[0].name).toBe('[B');
    expect(section('symbols').filter(({ name }) => /^added/i.test(name))).toMatchObject([
      { name: 'Added2', delta: 1 },
      { name: 'addedField2', delta: 1 },
    ]);
    expect(section('flags')).toEqual([]);
    if (collector === 'Serial') {
      const old = (image) =>
        ask('regions', image).then(
          (answer) => answer.rows.find(({ kind, name }) => kind === 'covered' && name === 'old').bytes,
        );
      const delta = (await old(after)) - (await old(before));
      expect(section('regions')).toContainEqual(
        expect.objectContaining({ kind: 'covered', name: 'old', change: 'grown at its high end', delta }),
      );
      expect(
        section('cards').find(({ name, after: state }) => name === 'old' && state === 'dirty').delta,
      ).toBeGreaterThan(100);
      expect(summary.leftOut.coarsening).toMatch(/only G1/);
    }
    expect((await ask('diff', after, after)).rows).toEqual([]);
    expect((await cli(['diff', before, after, '--only', 'classes', '--fail-over', '20m'])).status).toBe(1);
    expect((await cli(['diff', before, after, '--only', 'classes', '--fail-over', '30M'])).status).toBe(0);
  }),
);

test.runIf(jdksOf(8, 25).length === 2)('a diff of two JDKs leaves out what is matched by address', () =>
  withJvm(jdksOf(8)[0], [], (older) =>
    withJvm(jdksOf(25)[0], ['-Xmx200m'], async (newer) => {
      const { rows, summary } = await ask(
        'diff',
        await (await older.run('leak 5')).core(),
        await (await newer.run('leak 12')).core(),
      );
      expect(Object.keys(summary.leftOut)).toEqual(['regions', 'cards', 'coarsening', 'remsets']);
      expect(rowsBy(rows, 'name')).toMatchObject({
        Workload$Leak: { delta: 7 },
        MaxHeapSize: { section: 'flags', after: 200 << 20 },
      });
    }),
  ),
);

describe.each(jdksOf(21))('capturing a running $name', (jdk) => {
  let jvm;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-Xmx600m']).run('ballast 200');
  });
  afterAll(() => jvm.dispose());

  test.each(['SIGKILL', 'SIGINT'])('%s in mid-capture leaves the JVM running and no file', async (signal) => {
    const folder = scratchFolder();
    const capture = spawn(process.execPath, [PROGRAM, 'snapshot', `${jvm.pid}`, '-o', `${folder}/out`]);
    expect(blockUntilPaused(jvm.pid, capture)).toBe(true);
    capture.kill(signal);
    expect((await once(capture, 'exit'))[1]).toBe(signal);
    await jvm.run('ping');
    expect(readdirSync(folder)).toEqual([]);
  });

  test('a kill while the file is being written leaves no temporary file', async () => {
    const folder = scratchFolder();
    const capture = spawn(process.execPath, [PROGRAM, 'snapshot', `${jvm.pid}`, '-o', `${folder}/out.gz`]);
    // The output is opened twice, and the spool once.
    const isWriting = () => {
      const links = readdirSync(`/proc/${capture.pid}/fd`)
        .map((fd) => attemptCall(() => readlinkSync(`/proc/${capture.pid}/fd/${fd}`)))
        .filter((link) => link?.startsWith(folder));
      return new Set(links).size < links.length;
    };
    await expect.poll(isWriting, { timeout: 60_000, interval: 5 }).toBe(true);
    capture.kill('SIGKILL');
    await once(capture, 'exit');
    expect(readdirSync(folder)).toEqual([]);
  });

  test.runIf(spawnSync('unshare', ['-rm', 'true']).status === 0)(
    'a full disk is named, and leaves the JVM running and no file',
    async () => {
      const folder = scratchFolder();
      const script = 'mount -t tmpfs -o size=40m none "$1" && "$2" "$3" snapshot "$4" -o "$1/out"; echo $?; ls -A "$1"';
      const namespace = process.getuid() === 0 ? '-m' : '-rm';
      const { stdout, stderr } = spawnSync(
        'unshare',
        [namespace, 'sh', '-c', script, 'sh', folder, process.execPath, PROGRAM, `${jvm.pid}`],
        { encoding: 'utf8' },
      );
      expect([stdout, stderr]).toEqual(['2\n', expect.stringContaining('the disk is full')]);
      await jvm.run('ping');
    },
  );

  test('a stopped JVM stays stopped; the file is private, standard, and not replaced', async () => {
    const file = jvm.path('stopped');
    jvm.child.kill('SIGSTOP');
    await expect.poll(() => stateOf(jvm.pid)).toBe('T');
    await ask('snapshot', jvm.pid, '-o', file);
    expect(stateOf(jvm.pid)).toBe('T');
    jvm.child.kill('SIGCONT');
    expect(statSync(file).mode & 0o777).toBe(0o600);
    expect(execFileSync('readelf', ['-hn', file], { encoding: 'utf8', maxBuffer: 1 << 28 })).toMatch(
      /CORE \(Core file\).*NT_FILE.*COLDSPOT/s,
    );
    const [{ address }] = (await ask('symbol', file, 'ballast')).rows;
    const gdb = ['-batch', '-nx', '-c', file, '-ex', `x/7c ${address}+6`, '-ex', 'info threads'];
    expect(execFileSync('gdb', gdb, { encoding: 'utf8', stdio: 'pipe' })).toMatch(
      new RegExp(`98 'b'\\s+97 'a'.*LWP ${jvm.pid}`, 's'),
    );

    writeFileSync(jvm.path('mine'), 'precious');
    expect(await cli(['snapshot', jvm.pid, '-o', jvm.path('mine')])).toMatchObject({
      status: 2,
      err: expect.stringContaining('--force'),
    });
    expect(readFileSync(jvm.path('mine'), 'utf8')).toBe('precious');
    expect((await cli(['snapshot', file, '-o', file, '--force'])).err).toMatch(/is the image being read/);
    await ask('snapshot', file, '-o', jvm.path('mine'), '--force');
    expect((await ask('diff', file, jvm.path('mine'))).rows).toEqual([]);
  });

  test.runIf(process.getuid() === 0)('another user is told what is needed', () => {
    const asNobody = `import { captureProcess, Task } from '${PROGRAM.replace('coldspot.cjs', 'index.js')}'; process.setuid(65534);
      try { captureProcess(${jvm.pid}, { path: '/nonexistent/out' }, new Task()); } catch (error) { console.log(error.message); }`;
    expect(execFileSync(process.execPath, ['--input-type=module', '-e', asNobody], { encoding: 'utf8' })).toMatch(
      /no permission.*run as root/,
    );
  });
});

test('a process that is not a JVM is not stopped', async () => {
  const child = spawn('sleep', ['60']);
  const output = `${scratchFolder()}/out`;
  expect(await cli(['snapshot', child.pid, '-o', output])).toMatchObject({
    status: 2,
    err: expect.stringContaining('has no libjvm.so'),
  });
  expect([stateOf(child.pid), existsSync(output)]).toEqual([expect.stringMatching(/[SRD]/), false]);
  child.kill();
});

test.each(jdksOf(17))('a JVM that is always collecting is retried, and then the answer says so, on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
    await jvm.run('chain 2000000', 'collect-forever');
    let answer;
    // Held still, it stays in whichever state it was in, which is nearly always a collection.
    for (let round = 0; round < 10 && answer?.status !== 3; round++) {
      await setTimeout(100);
      jvm.child.kill('SIGSTOP');
      while (stateOf(jvm.pid) !== 'T') await setTimeout(2);
      answer = await json('snapshot', jvm.pid, '-o', jvm.path('out'), '--force');
      jvm.child.kill('SIGCONT');
    }
    expect(answer).toMatchObject({ status: 3, summary: { attempts: 8 }, problems: [{ kind: 'in-collection' }] });
  }),
);

test.runIf(process.getuid() === 0).each(jdksOf(17))('a JVM with its own root and process ids, on $name', (jdk) => {
  // The JDK is at this path only inside the JVM's own mount namespace.
  const inside = scratchFolder();
  const launcher = [
    'unshare',
    '-mpf',
    '--kill-child',
    '--mount-proc',
    'sh',
    '-c',
    'mount --bind "$1" "$2" && shift 2 && exec "$@"',
    'sh',
    jdk.home,
    inside,
  ];
  const contained = { ...jdk, tool: (name) => `${inside}/bin/${name}` };
  return withJvm(
    contained,
    [],
    async (jvm) => {
      const pid = childOf(jvm.pid);
      await jvm.run('populate');
      const inItsNamespaces = ['-t', `${pid}`, '-p', '-m', process.execPath, PROGRAM];
      const fromInside = () =>
        spawnSync('nsenter', [...inItsNamespaces, 'snapshot', '1', '-o', jvm.path('inside')], { encoding: 'utf8' });
      expect(fromInside()).toMatchObject({ status: 0, stderr: '' });
      expect((await ask('info', jvm.path('inside'))).summary).toMatchObject({ pid: 1, paused: true });
      await ask('snapshot', pid, '-o', jvm.path('out'));
      const { summary, rows } = await ask('info', jvm.path('out'));
      expect(summary.pid).toBe(1);
      expect((await ask('threads', jvm.path('out'), 'main')).rows).toMatchObject([{ cpuMs: expect.any(Number) }]);
      expect(rowsBy(rows, 'name')['libjvm symbols'].available).toBe(true);
    },
    { launcher },
  );
});
