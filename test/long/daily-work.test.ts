// Grouping, searching stacks, tables and the library's views, on a snapshot and a heap dump of one JVM.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inspect as printed } from 'node:util';
import { parseArgsStringToArgv } from 'string-argv';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { CASES, withCase } from '../support/cases.ts';
import { ask, cli, hex, json, rowsBy } from '../support/cli.ts';
import { inspect, KEY, selectedLine } from '../support/inspector.tsx';
import { jdksOf, ROOT, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

const sum = (rows, key) => rows.reduce((total, row) => total + row[key], 0);

describe.each([...sample(jdksOf(8, 11, 17)), ...sample(jdksOf(25, 27))])('on $name', (jdk) => {
  let jvm;
  beforeAll(async () => {
    jvm = new Jvm(jdk, ['-Xmx128m', '-XX:+UseSerialGC'], { program: ['-cp', CASES, 'Daily'] });
    await jvm.until(/^ready/);
    jvm.jcmd('GC.heap_dump', jvm.path('dump'));
    await ask('snapshot', jvm.pid, '--sample', 0.3, '-o', jvm.path('snapshot'));
    jvm.child.kill('SIGKILL');
  });
  afterAll(() => jvm?.dispose());

  describe.each(['snapshot', 'dump'])('a %s', (kind) => {
    let image;
    let vm;
    beforeAll(() => {
      image = jvm.path(kind);
      vm = open(image);
    });
    afterAll(() => vm?.close());
    const table = async (command, ...words) => (await cli([command, image, ...words])).out;
    const names = async (...words) => (await ask('threads', image, ...words)).rows.map(({ name }) => name);

    test('packages, loaders and patterns add up to the classes', async () => {
      const { rows, summary } = await ask('histo', image);
      const packages = (await ask('histo', image, '--by', 'Package')).rows;
      const inUtil = rows.filter((row) => /^(\[+L)?java\.util\.[^.]+$/.test(row.class));
      expect(rowsBy(packages, 'package')['java.util']).toMatchObject({
        bytes: sum(inUtil, 'bytes'),
        classes: inUtil.length,
      });
      const loaders = (await ask('histo', image, '--by', 'loader')).rows;
      const top = (await ask('histo', image, '--under')).rows;
      expect([packages, loaders, top].map((each) => sum(each, 'bytes'))).toEqual(Array(3).fill(summary.bytes));
      const { loaderAddress, instances } = loaders.find(({ loader }) => loader.endsWith('AppClassLoader'));
      const own = await ask('histo', image, '--loader', loaderAddress.toUpperCase().replace('X', 'x'));
      expect(own.rows.map((row) => row.class)).toEqual(expect.arrayContaining(['Daily$Order', 'Daily$Folder']));
      expect(own.summary).toMatchObject({ instances, heapBytes: summary.bytes });
      const matched = await ask('histo', image, 'java/util/*');
      expect(matched.summary.bytes).toBe(
        sum(
          packages.filter((row) => /^java\.util\b/.test(row.package)),
          'bytes',
        ),
      );
      const level = (await ask('histo', image, '--under', 'java.util')).rows;
      expect(level.map((row) => row.package ?? row.class)).toEqual(
        expect.arrayContaining(['java.util.concurrent', 'java.util.TreeMap']),
      );
      expect(sum(level, 'bytes')).toBe(matched.summary.bytes);
      expect((await json('histo', image, '--by', 'module')).err).toMatch(
        /no way to group classes; use class, package, loader/,
      );
      expect((await json('histo', image, '--loader', hex(vm.class('Daily').statics.tree.$address))).err).toMatch(
        /no class loader is at/,
      );
    });

    test('a choice of no objects says whether its name is wrong', async () => {
      for (const words of [
        ['histo', image, 'nope.*'],
        ['histo', image, '--under', 'nope'],
        ['retained', image, '--match', 'nope.*'],
      ])
        expect((await ask(...words)).summary.none).toMatch(/^no loaded class matches/);
      expect((await ask('histo', image, 'java.lang.Runnab?e')).summary.none).toBe(
        '1 class matches, with no instances to count',
      );
      expect((await ask('histo', image, 'java.lang.Str?ng')).summary.none).toBeUndefined();
    });

    test('a set retains what its members share', async () => {
      const { orders } = vm.class('Daily').statics;
      const [order, attachment] = [orders[0].$size, orders[0].attachment.$size];
      const { summary, rows } = await ask(
        'objects',
        image,
        '--class',
        'Order',
        '--where',
        'o.id < 11',
        '--retained',
        '--limit',
        2,
      );
      expect(summary).toMatchObject({ instances: 11, retained: 11 * order + 5 * attachment, retainedObjects: 16 });
      expect(rows.map(({ retained }) => retained)).toEqual([order, order]);
      expect(vm.retained(orders.$items.take(11))).toBe(summary.retained);
      const all = await ask('retained', image, '--match', 'Daily$Order');
      expect(all.summary.retained).toBe(100 * order + 50 * attachment);
      expect(all.rows).toMatchObject([{ class: 'Daily$Order', retained: 100 * order }]);
      const folders = vm.class('Daily').statics.tree.$retained;
      const own = rowsBy((await ask('retained', image, '--by', 'package', '--match', 'Daily$*er')).rows, 'package');
      expect(own['(default)'].retained).toBe(100 * order + folders);
      const { rows: loaders } = await ask('retained', image, '--by', 'loader', '--match', 'Daily$*er');
      expect(loaders).toMatchObject([
        { loader: expect.stringMatching(/AppClassLoader$/), retained: 100 * order + folders },
      ]);
    });

    test('a simple name is enough where only one class has it', async () => {
      expect(['Order', 'TreeMap', 'TreeMap$Entry', 'String[]'].map((name) => vm.class(name).name)).toEqual([
        'Daily$Order',
        'java.util.TreeMap',
        'java.util.TreeMap$Entry',
        '[Ljava.lang.String;',
      ]);
      expect((await json('why', image, '--class', 'Node')).err).toMatch(
        /^\d+ classes have the name Node; give one in full: java/,
      );
      expect(() => vm.class('reeMap')).toThrow(/no class named/);
    });

    test('threads are found by their stack and their state', async () => {
      expect(await names('--stack', 'daily.through')).toEqual(['handler', 'handler', 'handler']);
      expect(await names('--stack', 'at Daily.through(Daily.java:25)', '--state', 'waiting')).toHaveLength(3);
      expect(await names('--stack', 'Daily.through', '--stack', 'java.lang.Thread.run')).toHaveLength(3);
      expect((await json('threads', image, '--stack', 'Nowhere', '--stack', 'Daily.through')).status).toBe(1);
      expect((await names('--state', 'io')).sort()).toEqual(
        expect.arrayContaining(['acceptor', 'main', 'reader', 'selector']),
      );
      expect(await names('--state', 'running')).toEqual(['spinner']);
      expect(await names('--state', 'Runnable', '--state', 'timed-waiting')).toEqual(
        expect.arrayContaining(['reader', 'spinner']),
      );
      expect(await table('threads', 'reader')).toMatch(/State: RUNNABLE\n[\s\S]*\n {3}Waits for I\/O\n/);
      for (const words of [
        ['--stack', 'Nowhere'],
        ['--state', 'BLOCKED'],
        ['spinner', '--state', 'io'],
      ])
        expect(await json('threads', image, ...words)).toMatchObject({ status: 1, rows: [] });
      expect((await json('threads', image, '--state', 'busy')).err).toMatch(
        /"busy" is no state of a thread; use RUNNABLE/,
      );
      if (kind === 'dump')
        expect(await json('threads', image, '--sort', 'cpu')).toMatchObject({
          status: 2,
          err: expect.stringContaining('no CPU times'),
        });
      else for (const more of [[], ['--group']]) expect((await names('--sort', 'cpu', ...more))[0]).toBe('spinner');
    });

    test('groups see through method handles, and name virtual threads by id', async () => {
      const handlers = (await ask('threads', image, 'handler')).rows.filter(({ name }) => name === 'handler');
      if (jdk.major >= 21) expect(new Set(handlers.map(({ frames }) => frames.length)).size).toBeGreaterThan(1);
      expect(handlers[0].applicationFrame).toBe('Daily.rest(Daily.java:22)');
      const { rows } = await ask('threads', image, '--group', '--stack', 'Daily.rest');
      const ids = vm.threads.filter(({ isVirtual }) => isVirtual).map(({ id }) => `#${id}`);
      expect(ids).toHaveLength(jdk.major >= 21 ? 3 : 0);
      expect(rows.map((row) => row.names)).toEqual([Array(3).fill('handler'), ids].filter((each) => each.length > 0));
      for (const id of ids.slice(0, 1)) expect((await ask('threads', image, id)).rows).toMatchObject([{ label: id }]);
    });

    test('tables are for people, and JSON and CSV for programs', async () => {
      expect(await table('histo', 'byte[]')).toMatch(/^bytes: +[\d.]+ [KM]iB$[\s\S]* [\d.]+ [KM]iB {2}byte\[\] /m);
      expect(await table('histo', 'byte[]', '--format', 'csv')).toMatch(/^\d+,\d{6,},\[B,bootstrap$/m);
      const values = hex(vm.class('Daily').statics.values.$address);
      const shown = await table('object', values);
      expect(shown).toMatch(/\[arrays\] .* \[byte\[\]@0x\w+ \(length 3\), int\[\]\[\]@/);
      expect(shown).toMatch(/\[lookalike\] .* \[B +0x/);
      expect(shown).toMatch(/\[long\] .* 0123\d+…\d+… \(1000 characters\)/);
      expect(shown).toContain('cells are cut to 120 characters');
      expect(rowsBy((await ask('object', image, values)).rows, 'field')['[arrays]'].value).toMatch(/^\[\[B@0x/);
      expect(await table('find', 'needle')).toMatch(/byte\[\] +Daily\.packet +…needle…$/m);
      expect((await ask('why', image, '--class', 'StringJoiner')).rows.map(({ instances }) => instances)).toContain(0);
      const why = await table('why', '--class', 'StringJoiner');
      expect(why).toContain('(repeated)');
      expect(why).not.toMatch(/^ +0 /m);
      for (const words of [['retained'], ['waste'], ['classes'], ['why', '--class', 'byte[]'], ['process']]) {
        const text = await table(...words, '--limit', 'all');
        expect(text, words[0]).not.toMatch(/\[+(L[\w.$]+;|[BCI]\b)|\S{130}/);
      }
    });

    test('lists take an index, and objects know who refers to them and what they dominate', () => {
      const { orders, linked, favourite, tree, values } = vm.class('Daily').statics;
      expect([orders[7].$address, orders[100], linked[69_999], linked[3]]).toEqual([
        favourite.$address,
        undefined,
        69_999,
        3,
      ]);
      let total = 0;
      for (let index = 0; index < linked.$length; index++) total += linked[index];
      expect(total).toBe((70_000 * 69_999) / 2);
      expect(() => values[0]).toThrow(/\$get\(key\)/);
      expect(
        favourite.$referrers
          .map((each) => each.$class.name)
          .toArray()
          .sort(),
      ).toEqual(['[Ljava.lang.Object;', 'java.lang.Class']);
      expect(
        favourite.attachment.$referrers
          .map(({ id }) => id)
          .toArray()
          .sort(),
      ).toEqual([6, 7]);
      expect([...tree.$dominated].map(({ $address }) => $address)).toEqual([tree.children.$address]);
      expect(tree.children.$dominator.$address).toBe(tree.$address);
      const elements = orders.elementData;
      expect(elements.$dominated.reduce((bytes, each) => bytes + each.$retained, elements.$size)).toBe(
        elements.$retained,
      );
    });

    test('a sequence has the iterator helpers, and stops reading when they are done', () => {
      const ids = () => vm.instances('Order').map(({ id }) => id);
      expect(
        ids()
          .filter((id) => id < 10)
          .toArray()
          .sort(),
      ).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
      const { linked } = vm.class('Daily').statics;
      let read = 0;
      const numbers = () => linked.$items.map((each) => (read++ >= 0 ? each : 0));
      expect(
        numbers()
          .drop(2)
          .flatMap((each, index) => [each, index])
          .take(3)
          .toArray(),
      ).toEqual([2, 0, 3]);
      expect(read).toBe(4);
      expect([
        numbers().find((each) => each > 4),
        numbers().some((each) => each === 0),
        numbers().every((each) => each < 9),
      ]).toEqual([5, true, false]);
      expect([ids().reduce((a, b) => a + b), ids().reduce((count) => count + 1, 0), ids().take(0).toArray()]).toEqual([
        4950,
        100,
        [],
      ]);
      expect(() => ids().map(3)).toThrow(/map takes a function/);
    });

    test('a misspelt member of any view throws, and no error has a name of ours', async () => {
      const thread = vm.threads.find(({ name }) => name === 'handler');
      const { favourite } = vm.class('Daily').statics;
      const views = [
        vm,
        vm.class('Daily'),
        vm.instances('Order'),
        thread,
        thread.frames[0],
        favourite.$path[0],
        vm.loaders[0],
        vm.footprint,
        vm.histogram()[0],
      ];
      for (const view of views) expect(() => view.length).toThrow(/^(an?|the) [\w ]+ has no member named length; it /);
      expect(() => favourite.$retaind).toThrow(/no member named \$retaind; it has .*\$retained/);
      expect([thread.frames[0].gap, typeof thread.nativeId]).toEqual([
        undefined,
        kind === 'dump' ? 'undefined' : 'number',
      ]);
      const { class: classNamed } = vm;
      expect(classNamed('Daily')).toBe(vm.class('Daily'));
      for (const code of [
        'vm.threads.nothing()',
        '[...vm.release.major]',
        'vm.triage({ earlier: "a" })',
        '(0, vm.find)()',
        'vm.retained(["a"])',
      ]) {
        const { status, err } = await cli(['eval', image, code]);
        expect([status, err]).toEqual([
          2,
          expect.not.stringMatching(/\$java|#\w|JvmImage|LoadedClass|Sequence|internal/),
        ]);
      }
    });

    test.runIf(kind === 'dump')("each command on the page for MAT's users answers", async () => {
      const page = readFileSync(join(ROOT, 'docs/mat.md'), 'utf8').replaceAll('\\|', '|');
      const address = hex(vm.class('Daily').statics.orders.$address);
      const lines = [...page.matchAll(/`([a-z]+ (?:DUMP|BEFORE)[^`]*)`/g)].map(([, line]) => line);
      expect(lines.length).toBeGreaterThan(30);
      const filled = {
        DUMP: image,
        BEFORE: image,
        AFTER: image,
        ADDRESS: address,
        CLASS: 'Daily$Order',
        TEXT: 'needle',
      };
      for (const line of new Set(lines)) {
        // An order has no static fields.
        const words = parseArgsStringToArgv(line.replace('statics DUMP CLASS', 'statics DUMP Daily')).map((word) =>
          word.replace(/\b[A-Z]{4,}\b/g, (name) => filled[name]),
        );
        const { rows } = await ask(...words);
        if (!/^(diff|triage)/.test(line)) expect(rows.length, line).toBeGreaterThan(0);
      }
    });

    test('vm prints all that can be asked of it', () => {
      const members = Object.getOwnPropertyNames(Object.getPrototypeOf(vm)).filter((name) => name !== 'constructor');
      const listed = [...printed(vm).matchAll(/(?: {2}|, )([a-z]\w*)(?:\(.*?\))?(?=,|$)/gm)].map(([, name]) => name);
      if (kind === 'dump') expect(['threads', 'cards'].map((name) => listed.includes(name))).toEqual([true, false]);
      else expect(listed.sort()).toEqual(members.sort());
    });

    test('the inspector has the trees, the subtotal and the stacks', async () => {
      const { press } = inspect({ current: image });
      await press(...':histo', KEY.enter);
      expect(await press(...'/Daily$Order', KEY.enter)).toMatch(/The filter has 100 objects in (2\.3|1\.6) KiB/);
      await press(KEY.escape, 'b');
      expect(await press(...'/java', KEY.enter, KEY.enter)).toMatch(/java\.lang +█/);
      await press(...'/util', KEY.enter);
      expect(selectedLine(await press(KEY.enter))).toMatch(/70,0\d\d .*\bLinkedList\$Node/);
      await press(...':retained', KEY.enter, 'b', 'b', 'b');
      expect(await press(...'/AppClassLoader', KEY.enter, KEY.enter)).toMatch(
        /Together they retain[\s\S]*Daily\$Order/,
      );
      await press(...':threads', KEY.enter);
      const found = await press(...'/Daily.through', KEY.enter);
      expect(found.match(/handler +WAITING .*Daily\.rest\(Daily\.java:22\)/g)).toHaveLength(3);
      expect(await press(...':threads reader', KEY.enter)).toMatch(
        /"reader" #\d+[\s\S]*Waits for I\/O[\s\S]*\b(at|in) /,
      );
      expect(await press(...':threads handler', KEY.enter)).toMatch(/handler +WAITING[\s\S]*handler +WAITING/);
    });
  });
});

test.each(jdksOf(21))('a search says if a dump lacks the frames of virtual threads, as on $name', (jdk) =>
  withCase(jdk, [], 'Daily', async (jvm) => {
    jvm.jcmd('GC.heap_dump', jvm.path('dump'));
    expect(await json('threads', jvm.path('dump'), '--stack', 'Nowhere')).toMatchObject({
      status: 3,
      problems: [{ kind: 'not-dumped' }],
    });
  }),
);
