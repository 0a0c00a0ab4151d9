import { copyFileSync, existsSync, readdirSync, readFileSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { classTable, openImage, Task } from '../../agent/api/index.ts';
import { CASES, withCase } from '../support/cases.ts';
import { ask, cli, json, program, rowsBy, scratchFolder } from '../support/cli.ts';
import { inspect, KEY } from '../support/inspector.tsx';
import { collectorCases, everyBuild, jdks, jdksOf, offers, RECENT, sample } from '../support/jdks.ts';
import { Jvm, withJvm } from '../support/jvm.ts';
import { withImage } from '../support/library.ts';
import { freePort, SERVERS } from '../support/servers.ts';

function dumpOf(jvm, ...options) {
  const path = jvm.path(`${readdirSync(jvm.folder).length}.hprof`);
  jvm.jcmd('GC.heap_dump', ...options, path);
  return path;
}

/** Lambdas lose their addresses, which an old JDK's dump does not have. */
const plainName = (name) => name.replace(/\/(0x)?[\da-f]+;?$/, '').replace(/.*\.Filler(Element|Array);/, 'filler');

function totalsOf(rows) {
  const totals = {};
  for (const [name, instances, bytes] of rows) {
    const [count = 0, size = 0] = totals[plainName(name)] ?? [];
    totals[plainName(name)] = [count + Number(instances), size + Number(bytes)];
  }
  return totals;
}
const ourTotals = async (dump) =>
  totalsOf((await ask('histo', dump)).rows.map((row) => [row.class, row.instances, row.bytes]));
const jcmdTotals = (text) =>
  totalsOf([...text.matchAll(/^ *\d+: +(\d+) +(\d+) +(\S+)/gm)].map(([, count, bytes, name]) => [name, count, bytes]));

/** docs/heap-dumps.md says why a dump cannot have these as jcmd does. */
const INEXACT = ['java.lang.Class', '[I', 'filler', 'jdk.internal.vm.FillerObject', 'java.lang.Object'];
const exactOnly = (totals) => Object.fromEntries(Object.entries(totals).filter(([name]) => !INEXACT.includes(name)));

const LAYOUTS = [
  [],
  ['-XX:-UseCompressedOops'],
  ['-XX:ObjectAlignmentInBytes=32'],
  ['-XX:-UseCompressedClassPointers'],
  ['-XX:+UseCompactObjectHeaders'],
  ['-XX:-UseCompactObjectHeaders'],
];
const SIZE_CASES = [
  ...collectorCases(undefined, everyBuild).filter(({ collector }) => collector !== 'Epsilon'),
  ...jdks.flatMap((jdk) =>
    LAYOUTS.slice(1)
      .filter((flags) => (flags[0].includes('Compact') ? jdk.major >= 24 : true) && offers(jdk, flags))
      .map((flags) => ({ jdk, flags: ['-XX:+UseG1GC', ...flags], title: `${flags} on ${jdk.name}` })),
  ),
];

test.each(sample(SIZE_CASES))("sizes are jcmd's, and offsets the VM's: $title", ({ jdk, flags }) =>
  // Soft references would be cleared between one collection and the next.
  withCase(jdk, [...flags, '-XX:SoftRefLRUPolicyMSPerMB=100000'], 'Shapes', async (jvm) => {
    await jvm.untilIdle();
    // Each collection can set off cleaners, which leave garbage for the next. The heap is at rest once two agree.
    let [before, dump, after] = [{}, '', jcmdTotals(jvm.jcmd('GC.class_histogram'))];
    for (let round = 0; round < 5 && JSON.stringify(exactOnly(before)) !== JSON.stringify(exactOnly(after)); round++)
      [before, dump, after] = [after, dumpOf(jvm), jcmdTotals(jvm.jcmd('GC.class_histogram'))];
    const ours = await ourTotals(dump);
    expect(exactOnly(ours)).toEqual(exactOnly(after));
    expect(after['java.lang.Object'][0] - ours['java.lang.Object'][0]).toBeLessThanOrEqual(jdk.major < 11 ? 1 : 0);

    const [core, ofDump] = [await jvm.abort(), dump].map((path) => {
      const vm = openImage(path);
      const layouts = classTable(vm, new Task()).loaded.map(({ name, baseSize, fields }) => [
        name,
        `${baseSize} ${fields.flatMap((field) => (field.isInjected ? [] : `${field.name}@${field.offset}`)).sort()}`,
      ]);
      vm.close();
      return new Map(layouts);
    });
    const shared = [...ofDump].filter(([name]) => core.has(name));
    expect(shared.length).toBeGreaterThan(400);
    expect(shared).toEqual(shared.map(([name]) => [name, core.get(name)]));
  }),
);

test.each(sample(jdksOf(21, ...RECENT)))('fillers are not int[] on $name', (jdk) =>
  withCase(jdk, ['-XX:+UseG1GC', '-XX:G1HeapRegionSize=1m'], 'Shapes', async (jvm) => {
    const dump = dumpOf(jvm);
    const [ours, theirs] = [await ourTotals(dump), jcmdTotals(jvm.jcmd('GC.class_histogram'))];
    expect(ours.filler[1]).toBeGreaterThan(8 * 440_000);
    // Only empty arrays are left in doubt.
    for (const name of ['[I', 'filler']) expect(Math.abs(ours[name][1] - theirs[name][1])).toBeLessThan(20_000);
    const { rows } = await ask('objects', dump, '--class', 'int[]', '--where', 'o.length > 50000');
    expect(rows).toEqual([]);
  }),
);

test.each(sample(collectorCases(['G1', 'Parallel', 'ZGC', 'generational ZGC', 'Shenandoah'])))(
  'a dump and a core of one heap give the same answers: $title',
  ({ jdk, flags }) =>
    withJvm(jdk, flags, async (jvm) => {
      await jvm.run('populate', 'big 40000', 'unloadable', 'gc');
      const dump = dumpOf(jvm);
      const core = await jvm.core();
      const same = async (pick, name, ...rest) => {
        const [ofCore, ofDump] = [pick(await ask(name, core, ...rest)), pick(await ask(name, dump, ...rest))];
        expect(JSON.stringify(ofCore).length, name).toBeGreaterThan(10);
        expect(ofDump, `${name} ${rest}`).toEqual(ofCore);
      };
      const ofWorkload = ({ rows }) =>
        rows
          .filter((row) => /^(\[L)?Workload\$(Node|Holder)/.test(row.class))
          .map(({ percent: _, klass: __, ...row }) => row);
      await same(ofWorkload, 'retained', '--by-class');
      await same(
        ({ rows }) => rows.map(({ path, instances, bytes }) => [path, instances, bytes]),
        'why',
        '--class',
        'Workload$Node',
      );
      // JDK 9's dumps lack the constants of classes, so the map and the sample seem to be the only holders of their strings.
      for (const field of ['wide', ...(jdk.major === 9 ? [] : ['map', 'sample'])]) {
        const object = `vm.class('Workload').statics.${field}`;
        await same(
          ({ rows, summary }) => [rows, summary],
          'eval',
          `[${object}.$retained, ${object}.$via, ${object}.$size].join()`,
        );
      }
      await same(({ rows }) => rows, 'process', '--only', 'properties');
      await same(({ rows }) => rows.map((row) => row.class).sort(), 'find', 'java.vm.spec.*vendor', '--regex');
      const callsOf = ({ rows }) =>
        rows.map(({ state, frames }) => [state, frames.map((frame) => [frame.class, frame.method, frame.line])]);
      await same(callsOf, 'threads', 'main');

      const { summary, rows } = await ask('diff', dump, core, '--live');
      expect(summary.sameProcess).toBe(true);
      expect(rows.filter(({ name, section }) => section === 'threads' || name.startsWith('Workload'))).toEqual([]);
    }),
);

test.each(sample(jdks))('each value and collection reads as Java shows it, on $name', (jdk) =>
  withCase(jdk, ['-XX:+UseSerialGC'], 'Values 1', async (jvm) =>
    withImage(dumpOf(jvm), (vm) => {
      const { texts, collections } = vm.class('Values').statics;
      const pairsIn = (list) =>
        [...list].flatMap((value, index, all) => (index % 2 === 0 ? [[value, all[index + 1]]] : []));
      expect(pairsIn(texts).length).toBeGreaterThan(2000);
      expect(
        pairsIn(texts)
          .filter(([value, text]) => `${value}` !== text)
          .map(([, text]) => text),
      ).toEqual([]);
      const identity = (part) => part?.$address ?? part;
      for (const [collection, parts] of pairsIn(collections))
        expect([...collection].flat().map(identity), collection.$class.name).toEqual([...parts].map(identity));
    }),
  ),
);

const DUMP_ON_ERROR = ['-XX:+HeapDumpOnOutOfMemoryError', '-XX:HeapDumpPath=oom.hprof', '-XX:+ExitOnOutOfMemoryError'];

async function withExhausted(jdk, flags, mode, use) {
  const jvm = new Jvm(jdk, ['-Xms48m', '-Xmx48m', ...DUMP_ON_ERROR, ...flags], {
    program: ['-cp', CASES, 'Exhausted', mode],
  });
  try {
    await jvm.exited;
    await use(jvm.path('oom.hprof'));
  } finally {
    await jvm.dispose();
  }
}

function cutTo(share, dump) {
  copyFileSync(dump, `${dump}.cut`);
  truncateSync(`${dump}.cut`, Math.floor(share * statSync(dump).size));
  return `${dump}.cut`;
}

const THROWN = /^Thread "importer" threw OutOfMemoryError in Exhausted\S+ \(Exhausted\.java:\d+\); /;

describe.each(sample(collectorCases(['G1', 'Serial', 'Parallel'])))(
  'an OutOfMemoryError with $title',
  ({ jdk, flags }) => {
    test('comes first, with its holder, even if the dump is cut', () =>
      withExhausted(jdk, flags, 'static', async (dump) => {
        const { rows, summary } = await ask('triage', dump);
        expect(rows[0]).toMatchObject({
          severity: 'high',
          kind: 'out-of-memory',
          finding: expect.stringMatching(THROWN),
        });
        expect(rows[0].finding).toMatch(
          /; Exhausted\.orders retains .* 9\d% of the live heap, with [\d,]+ Exhausted\$Order objects\.$/,
        );
        expect(summary.notChecked.malloc).toBe('does not apply to a heap dump');
        expect((await cli(rows[0].next.split(' ').slice(1))).out).toContain('at Exhausted.load');
        for (const share of [0.4, 0.7, 0.99]) {
          const cut = await json('triage', cutTo(share, dump));
          expect([cut.status, cut.problems[0].kind]).toEqual([3, 'truncated']);
          expect(cut.rows[0].finding, `${share}`).toMatch(
            /threw OutOfMemoryError in Exhausted.*; (probably )?Exhausted\.orders/,
          );
        }
      }));

    test('names the frame that holds the heap', () =>
      withExhausted(jdk, flags, 'local', async (dump) => {
        const [{ finding }] = (await ask('triage', dump)).rows;
        expect(finding).toMatch(THROWN);
        expect(finding).toMatch(/thread "importer", frame Exhausted\.load.* with [\d,]+ Exhausted\$Order objects/);
        expect((await json('triage', cutTo(0.8, dump))).rows[0].finding).toMatch(
          /retains .*(Exhausted\$Order|LinkedList)/,
        );
      }));
  },
);

test.each(jdksOf(21))('what a dump has no root for is not passed over', (jdk) =>
  withExhausted(jdk, [], 'class-value', async (dump) => {
    const { rows } = await ask('triage', dump);
    expect(rows.map(({ finding }) => finding)).toEqual([
      expect.stringMatching(/threw OutOfMemoryError .* nothing stands out in the live heap of [\d.]+ .iB\.$/),
      expect.stringMatching(/^No root in the dump leads to .* 9\d% of it, mostly byte\[\]; .*ClassValue/),
    ]);
  }),
);

const { Tomcat } = SERVERS;

test.each(process.env.CI === 'true' || existsSync(Tomcat.home) ? sample(jdksOf(11, 17, 25, 27)) : [])(
  'Tomcat on $name runs out of memory through its sessions',
  async (jdk) => {
    const [folder, port] = [scratchFolder(), await freePort()];
    const options = { folder, ...(await Tomcat.prepare(folder, port, jdk)) };
    const page = '<% session.setAttribute("upload", new byte[100_000]); %>';
    writeFileSync(join(folder, 'webapps/ROOT/upload.jsp'), page);
    const jvm = new Jvm(jdk, ['-Xms64m', '-Xmx64m', ...DUMP_ON_ERROR], options);
    try {
      await jvm.until(Tomcat.ready);
      const upload = () =>
        fetch(`http://127.0.0.1:${port}/upload.jsp`, { signal: AbortSignal.timeout(60_000) }).then((response) =>
          response.text(),
        );
      for (let count = 0; count < 2000 && (await upload().catch(() => undefined)) !== undefined; count++);
      await jvm.exited;
      const report = jvm.path('report.html');
      const { rows } = await ask('triage', jvm.path('oom.hprof'), '--html', report);
      expect(rows[0]).toMatchObject({
        kind: 'out-of-memory',
        finding: expect.stringMatching(/threw OutOfMemoryError in .*\.sessions retains .* [78]\d% of the live heap/),
      });
      expect(readFileSync(report, 'utf8')).toMatch(
        /threw OutOfMemoryError.*>Threads<.*>What retains the heap<.*sessions/s,
      );
    } finally {
      await jvm.dispose();
    }
  },
);

test.each(sample(jdksOf(21, ...RECENT)))('virtual threads on $name', (jdk) =>
  withCase(jdk, ['-XX:+UseSerialGC'], 'ParkedVirtual', async (jvm) => {
    await jvm.untilIdle();
    const dump = dumpOf(jvm);
    const chunks = 'jdk.internal.vm.StackChunk';
    expect((await ourTotals(dump))[chunks]).toEqual(jcmdTotals(jvm.jcmd('GC.class_histogram'))[chunks]);
    const { rows, summary } = await ask('threads', dump, '--no-group');
    expect(summary.virtualThreads).toBe(200);
    const hasFrames = rows.find(({ virtual }) => virtual).frames.some(({ method }) => method);
    expect(hasFrames || jdk.major === 21).toBe(true);
    const live = await json('histo', dump, '--live');
    expect(live.problems.map(({ message }) => message)).toEqual(
      hasFrames ? [] : [expect.stringContaining('frames of virtual threads')],
    );
    const ofCase = (answer) =>
      answer.rows.filter((row) => /^ParkedVirtual\$\w+$/.test(row.class)).map((row) => [row.class, row.instances]);
    expect(ofCase(live)).toEqual(ofCase(await ask('histo', await jvm.abort(), '--live')));
  }),
);

test.each(jdksOf(17))('locks, loaders and buffers on $name', async (jdk) => {
  await withCase(jdk, [], 'LoaderLeak', async (jvm) => {
    const dump = dumpOf(jvm);
    expect((await ask('triage', dump)).rows).toContainEqual(
      expect.objectContaining({
        kind: 'loader-leak',
        finding: expect.stringMatching(/^300 live .*Plugin; one is held by .*threadLocals/),
      }),
    );
    expect((await ask('loaders', dump, '--group')).rows[0]).toMatchObject({ loaders: 300, live: 300, metaspace: null });
  });
  await withCase(jdk, ['-XX:MaxDirectMemorySize=210m'], 'DirectBufferPool', async (jvm) => {
    const dump = dumpOf(jvm);
    expect((await ask('footprint', dump, '--by', 'buffers')).rows[0]).toMatchObject({ bytes: 209_715_200, count: 200 });
    const { rows, summary } = await ask('triage', dump);
    expect(rows[0]).toMatchObject({ kind: 'direct-buffers', severity: 'high' });
    expect(summary.notChecked['heap limit']).toBe('this dump does not have it');
  });
  await withCase(jdk, [], 'LockKnots', async (jvm) => {
    await jvm.untilIdle();
    const dump = dumpOf(jvm);
    const [ofDump, ofCore] = [await ask('threads', dump), await ask('threads', await jvm.abort())];
    const onLocks = ({ rows }) =>
      rows
        .filter(({ waitsFor }) => /lock$/.test(waitsFor?.kind))
        .map(({ name, waitsFor }) => [name, waitsFor.holders.sort()])
        .sort();
    expect(onLocks(ofCore).length).toBeGreaterThan(1);
    expect(onLocks(ofDump)).toEqual(onLocks(ofCore));
    const blocked = ofCore.rows.filter(({ state }) => state === 'BLOCKED').length;
    expect(ofDump.summary.blockedByUnknown).toBe(blocked);
    expect((await ask('triage', dump)).summary.notChecked.monitors).toMatch(new RegExp(`^${blocked} thread`));
  });
});

test.each(jdksOf(25))('helpers, gzip members and the index change no answer, on $name', (jdk) =>
  withJvm(jdk, ['-XX:+UseZGC', '-Xmx400m'], async (jvm) => {
    await jvm.run('populate', 'big 1500000', 'gc');
    const [plain, packed] = [dumpOf(jvm, '-parallel=2'), dumpOf(jvm, '-gz=1')];
    const files = readdirSync(jvm.folder);
    const env = { ...process.env, XDG_CACHE_HOME: scratchFolder() };
    const lines = [
      'histo',
      'retained --by-class',
      'why --class Workload$Node',
      'find ^java.vm.name$ --regex',
      'eval "vm.class(\'Workload\').statics.map.$retained"',
    ];
    const answers = (dump, ...options) => {
      const { status, stdout, stderr } = program(['batch', dump, '--json', ...options], {
        env,
        input: lines.join('\n'),
      });
      expect([status, stderr]).toEqual([0, '']);
      return stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line).rows);
    };
    const alone = answers(plain, '--jobs', 1, '--no-index');
    expect(answers(plain, '--jobs', 3)).toEqual(alone);
    const cache = join(env.XDG_CACHE_HOME, 'coldspot');
    const entries = () => readdirSync(cache).map((name) => `${name} ${statSync(join(cache, name)).ino}`);
    const written = entries();
    for (const name of ['survey', 'graph', 'dominators']) expect(written.join()).toContain(`.${name}.sealed.index `);
    expect(answers(plain)).toEqual(alone);
    expect(entries()).toEqual(expect.arrayContaining(written));
    const nodes = (rows) => rowsBy(rows, 'class').Workload$Node;
    expect(answers(packed, '--jobs', 2).slice(0, 2).map(nodes)).toMatchObject(
      alone.slice(0, 2).map((rows) => ({ bytes: nodes(rows).bytes })),
    );
    expect(entries().filter((name) => /members|sealed\.core/.test(name))).toEqual([]);
    expect(readdirSync(jvm.folder)).toEqual(files);

    // In a dump that is in no order of address, so many lookups make the table of positions.
    const sum = 'eval "[...vm.instances(\'Workload$Node\')].reduce((sum, node) => sum + (node.next?.id ?? 0), 0)"';
    const [ofDump, ofCore] = [plain, await jvm.core()].map(
      (image) => program(['batch', image], { env, input: sum }).stdout,
    );
    expect([ofDump, ofDump]).toEqual([ofCore, expect.stringMatching(/\d{7}/)]);
    expect(entries().join()).toContain('.positions.');
  }),
);

test.each(jdksOf(21))('the inspector opens a dump', (jdk) =>
  withExhausted(jdk, [], 'static', async (dump) => {
    const { press } = inspect({ current: dump });
    expect(await press()).toContain('threw OutOfMemoryError');
    const go = (name) => press(':', ...name, KEY.enter);
    expect(await go('summary')).toMatch(/hprof 1\.0\.2.*12-byte headers/s);
    expect(await go('threads')).toContain('importer');
    expect(await press('/', ...'importer', KEY.enter, KEY.enter)).toContain('at Exhausted.load');
    expect(await go('retained')).toContain('class Exhausted');
    expect(await go('loaders')).toContain('AppClassLoader');
    expect(await go('cards')).toContain('a heap dump lacks');
    const { address } = rowsBy((await ask('statics', dump, 'Exhausted', '--limit', 1)).rows, 'field').orders;
    expect(await go(address)).toContain('java.util.HashMap');
  }),
);
