import { writeFileSync } from 'node:fs';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { completeJava } from '../../src/cli/repl.ts';
import { CASES } from '../support/cases.ts';
import { ask, cli, json, program, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

describe.each(sample(jdksOf(8, 17, 27)))('on $name', (jdk) => {
  let jvm;
  let image;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-XX:+UseSerialGC', '-Xint'], { program: ['-cp', CASES, 'Questions'] }).until(/^ready/);
    image = await jvm.restingCore();
  });
  afterAll(() => jvm.dispose());
  const orders = (...words) => ask('objects', image, '--class', 'Questions$Priced', '--subclasses', ...words);
  const idsWhere = async (code) => (await orders('--where', code, '--select', 'o.id')).rows.map((row) => row['o.id']);

  test('subtypes, liveness and groups', async () => {
    expect([(await orders()).rows.length, (await orders('--live')).rows.length]).toEqual([31, 30]);
    expect(await orders('--live', '--group-by', 'o.user.name')).toMatchObject({
      summary: { skippedAtNull: 3 },
      rows: [
        { key: 'process.exit(9)', instances: 18 },
        { key: 'ann', instances: 9 },
      ],
    });
    expect((await orders('--where', 'o.hours == 2')).summary).toMatchObject({ skippedLackingField: 26 });
  });

  test('longs compare as they are written', async () => {
    expect(await idsWhere('o.id == 9007199254740993')).toEqual(['9007199254740993']);
    for (const literal of ['5', '5n', '5L']) expect(await idsWhere(`o.id === ${literal}`)).toEqual(['5']);
    expect(await idsWhere('o.id > 28 && o.id < 50 && "9007199254740993".length == 16')).toEqual(['29']);
  });

  test.each([
    ['o.figures.hits + 1 == 7', [6]],
    ['o.figures.amount > vm.class("Questions").statics.orders.elementData[28].figures.amount', [29]],
    ['o.figures.isOn', [4]],
    ['!o.figures.isOn && o.id > 2 && o.id < 6', [3, 5]],
    ['o.figures.date < new Date(2000)', [0, 1]],
    ['o.figures.unit === "DAYS"', [2]],
    ['o.figures.unit == vm.class("java.util.concurrent.TimeUnit").statics.DAYS', [2]],
    ['o.figures.key === vm.class("Questions").statics.orders.elementData[1].figures.key', [1, 29]],
    ['o.figures.tags.$get("k").length > 0', [3]],
    ['o.figures?.tags.$length == 1', [3]],
  ])('%s means what it would in Java', async (code, ids) => {
    expect((await idsWhere(code)).map(Number).sort((a, b) => a - b)).toEqual(ids);
  });

  test('each --where must hold, and a map that cannot be listed is counted', async () => {
    expect((await orders('--where', 'o.id > 27', '--where', 'o.id < 29')).rows).toHaveLength(1);
    const { rows, summary } = await ask(
      'objects',
      image,
      '--class',
      'java.util.Map',
      '--subclasses',
      '--where',
      'o.$length == 1 && o.$get("k")',
    );
    expect(rows.map((row) => row.class)).toContain('java.util.concurrent.ConcurrentHashMap');
    if (jdk.major === 8) expect(summary.skippedUnlisted).toBeGreaterThan(0);
  });

  test.each([
    ['false && o.usr', /no field named usr; it has id, user, figures, hours/],
    ['o.user.nam', /no field named nam; it has name/],
    ['o.user.name.lenght > 1', /a string has no member named lenght/],
    ['o.$class.nmae == 1', /a class has no member named nmae/],
    ['o => o.id > 1', /gives a function/],
    ['o.id ==', /not a JavaScript expression/],
    ['user.name', /user is not defined/],
  ])('%s is an error', async (code, message) => {
    const answer = await cli([
      'objects',
      image,
      '--class',
      'Questions$Order',
      '--subclasses',
      '--where',
      code,
      '--json',
    ]);
    expect(answer).toMatchObject({ status: 2, out: '', err: expect.stringMatching(message) });
  });

  test('find gives each kind of text once, with its holder', async () => {
    const live = async (...words) =>
      Object.fromEntries(
        (await ask('find', image, ...words)).rows.filter((row) => row.live).map(({ via, value }) => [via, value]),
      );
    expect(await live('needle-')).toEqual({
      'Questions.latin': 'needle-é',
      'Questions.wide': 'needle-日本',
      'Questions.builder': 'needle-builder',
      'Questions.emptied.value': expect.stringContaining('needle-emptied'),
      'Questions.bigEndian': 'needle-big',
      'Questions.chars': 'needle-chars',
      'Questions.bytes': 'needle-ü',
      'Questions.large': expect.stringContaining('needle-large'),
    });
    expect(await live('needle-日')).toEqual({ 'Questions.wide': 'needle-日本' });
    expect(Object.keys(await live('needle-[éü]', '--regex')).sort()).toEqual(['Questions.bytes', 'Questions.latin']);
    expect((await json('find', image, 'needle-absent')).status).toBe(1);
  });
});

test('eval runs an expression, statements or a file', async () => {
  const valueFor = async (...words) => (await ask('eval', VERSION_1.after, ...words)).summary.value;
  expect(await valueFor('vm.class("Shop").statics.sessions.size')).toBe(62_000);
  expect(await valueFor('{ big: 2n ** 63n, type: vm.class("Shop"), names: new Set(["a"]) }')).toEqual({
    big: '9223372036854775808',
    type: 'Shop',
    names: ['a'],
  });
  expect(await valueFor('const [first] = vm.class("Shop").statics.sessions; first.product')).toMatch(
    /^Shop\$Product@0x/,
  );
  const file = `${scratchFolder()}/question.js`;
  writeFileSync(file, '\ufeff// The threads.\r\nif (vm.threads.length > 0) return "some";\r\n');
  expect(await valueFor('--file', file)).toBe('some');
  expect((await cli(['eval', VERSION_1.after, 'vm.class("Shop").statics.sessions'])).out).toMatch(
    /^java.util.ArrayList@0x\w+ = \[Shop\$Session@0x.*size: 62000/s,
  );
  expect(await cli(['eval', VERSION_1.after, 'vm.nothing()'])).toMatchObject({
    status: 2,
    err: expect.stringContaining('the image has no member named nothing'),
  });
});

test('repl keeps its variables, and completes classes and fields', () => {
  const input =
    'const shop = vm.class("Shop").statics\nshop.sessions.size\n[5L, shop.sessions == shop.sessions]\nshop.nothing\n"\\x1b[31m"\n';
  expect(program(['repl', VERSION_1.after], { input })).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/^62000\n\[ 5, true \]\n.*no field named nothing.*\n\\u001b\[31m\n$/),
  });
  const vm = open(VERSION_1.after);
  const complete = (line) => completeJava(line, vm, (code) => new Function('vm', `return ${code}`)(vm));
  expect(complete('vm.class("Shop$Se')).toEqual([['Shop$Session'], 'Shop$Se']);
  expect(complete('x = vm.class("Shop").statics.sessions.el')).toEqual([['elementData'], 'el']);
  expect(complete('vm.thr')).toBeUndefined();
  vm.close();
});
