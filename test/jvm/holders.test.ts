import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CASES } from '../support/cases.ts';
import { ask, cli, json, rowsBy } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

describe.each(sample(jdksOf(8, 17, 27)))('on $name', (jdk) => {
  let jvm, image, statics;
  const series = [];
  const WAYS = ['slow', 'plain', 'shared', 'history', 'nested', 'local'];
  beforeAll(async () => {
    jvm = new Jvm(jdk, ['-XX:+UseSerialGC', '-Xint'], { program: ['-cp', CASES, 'Holders'] });
    for (const way of ['', ...WAYS]) {
      if (way) jvm.child.stdin.write(`${way}\n`);
      await jvm.until(/^ready/);
      series.push(jvm.path(`image${series.length}`));
      await ask('snapshot', jvm.pid, '-o', series.at(-1));
    }
    [image] = series;
    statics = rowsBy((await ask('statics', image, 'Holders')).rows, 'field');
  });
  afterAll(() => jvm.dispose());
  const table = async (...words) => (await cli(words)).out;

  test('a path names keys and indexes', async () => {
    const rows = (await ask('find', image, '^mark-\\w+$', '--regex')).rows.filter(
      (row) => row.live && row.class === 'java.lang.String',
    );
    expect(Object.fromEntries(rows.map(({ value, via }) => [value.slice('mark-'.length), via]))).toEqual({
      session: 'Holders.sessions["k17"].note',
      list: 'Holders.kinds["list"][42]',
      linked: 'Holders.kinds["linked"][70]',
      queue: 'Holders.kinds["queue"][3]',
      set: 'Holders.kinds["set"]{"mark-set"}',
      array: 'Holders.kinds["array"][1][2]',
      enum: 'Holders.kinds["enum"][DAYS]',
      identity: 'Holders.kinds["identity"][7]',
      local: 'thread "main".threadLocals[Holders.local]',
      unnamed: expect.stringMatching(/^thread "main".threadLocals\[java.lang.ThreadLocal@0x\w+\]$/),
    });
    expect(statics.local.value).toBe(`java.lang.ThreadLocal@${statics.local.address} (Holders.local)`);
    expect((await ask('find', image, 'mark-session', '--no-paths')).rows).toContainEqual(
      expect.objectContaining({ via: 'Holders$Session.note', holder: expect.stringMatching(/^0x/) }),
    );
  });

  test('why folds in a table, and keeps every step in JSON', async () => {
    const [{ address }] = (await ask('find', image, 'mark-session')).rows;
    const { rows, summary } = await ask('why', image, address);
    expect(summary.path).toBe('Holders.sessions["k17"].note');
    expect(rows.map(({ via }) => via)).toEqual(
      expect.arrayContaining(['static Holders.sessions', 'table', 'val', 'note']),
    );
    expect(
      rows
        .filter(({ inside }) => !inside)
        .map(({ step }) => step)
        .slice(-3),
    ).toEqual(['Holders.sessions', '["k17"]', '.note']);
    expect(await table('why', image, address)).toMatch(
      /Map +Holders.sessions\n\S+ +Holders\$Session +\["k17"\]\n\S+ +java.lang.String +\.note\n$/,
    );
    expect(await table('why', image, address, '--no-fold')).toMatch(/\$Node/);
    const [mark] = (await ask('objects', image, '--class', 'Holders$Mark')).rows;
    expect((await ask('why', image, mark.address, '--fold')).summary.path).toBe('Holders.chain.next×4999.load');
    const merged = (await ask('why', image, '--class', 'Holders$Cart', '--fold')).rows.slice(-3);
    expect(merged.map(({ step, instances }) => [step, instances])).toEqual([
      ['static Holders.sessions', 2000],
      ['[*]', 2000],
      ['cart', 2000],
    ]);
  });

  test('retained lists a map by its keys, and offers the several holders of what is shared', async () => {
    const { rows, summary } = await ask('retained', image, statics.sessions.address, '--fold');
    expect(rows[0]).toMatchObject({ holder: '["k17"]', class: 'Holders$Session' });
    expect(rows.reduce((sum, row) => sum + row.retained, summary.insideBytes)).toBe(summary.retained - 64);
    const plain = (await ask('retained', image, statics.sessions.address)).rows;
    expect(plain).toMatchObject([{ via: 'table', holder: '.table' }]);
    expect((await ask('retained', image, plain[0].address)).rows.every(({ via }) => /^\[\d+\]$/.test(via))).toBe(true);
    const top = (await ask('retained', image)).rows;
    expect(top.filter(({ holder }) => !holder || holder === 'several: ')).toEqual([]);
    const { holders } = rowsBy(top, 'address')[statics.left.address];
    expect(holders.map(({ path }) => path).sort()).toEqual(['Holders$Other.right', 'Holders.left']);
  });

  test.each([
    ['slow', /^Holders.sessions$/],
    ['plain', /^Holders.sessions$/],
    ['shared', /^Holders.(sessions|byNumber)$/],
    ['nested', /^Holders.kinds$/],
    ['local', /^thread "main".threadLocals\[Holders.scratch\]$/],
    ['history', /^Holders.users\[\*\].history$/],
  ])('the first row of diff names the %s leak', async (way, name) => {
    const step = WAYS.indexOf(way);
    const { rows, summary } = await ask('diff', series[step], series[step + 1], '--only', 'holders');
    const leak = rows.find((row) => row.name !== 'Holders$Other.moved');
    expect(leak.name).toMatch(name);
    expect(leak.delta).toBeGreaterThan(100_000);
    expect(leak.mostly).toBe(way === 'nested' ? 'Holders.kinds["cache"]' : undefined);
    if (way === 'plain')
      expect(leak.after).toBe((await ask('retained', series[step + 1], leak.address)).summary.retained);
    const live = await Promise.all(
      [step, step + 1].map(async (index) => (await ask('histo', series[index], '--live')).summary.bytes),
    );
    expect(rows.reduce((sum, row) => sum + row.ownDelta, 0)).toBe(live[1] - live[0]);
    expect(summary.bytesDelta).toBe(live[1] - live[0]);
    expect(rows.slice(0, 3).map((row) => row.name)).not.toContain('Holders$Other.moved.load');
  });

  test('a series keeps only what grows throughout', async () => {
    const { rows } = await ask('diff', ...series.slice(0, 3), '--only', 'holders');
    expect(rows[0]).toMatchObject({ name: 'Holders.sessions', growth: [expect.any(Number), expect.any(Number)] });
    expect(rows.map(({ name }) => name)).not.toContain('Holders.flicker');
    expect(rowsBy((await ask('diff', ...series.slice(0, 3))).rows, 'name').Holders$Session.delta).toBe(3100);
    expect((await cli(['diff', series[0], series[2], series[1]])).err).toMatch(/oldest first/);
    expect((await cli(['diff', ...series, '--only', 'flags'])).err).toMatch(/a series has no flags section/);
  });

  test('waste gives the bytes that could be saved, and the main holder', async () => {
    const { rows, summary } = await json('waste', image);
    const sizeOf = async (address) => (await ask('object', image, address)).summary.bytes;
    const rowOf = (example) => rows.find((row) => row.example.startsWith(example));
    const strings = rowOf('twenty-four');
    const array = rowsBy((await ask('object', image, strings.address)).rows, 'field').value.address;
    // The constant is one more.
    expect(strings).toMatchObject({ kind: 'duplicate-strings', instances: 5001, holder: 'Holders.copies' });
    expect(strings.wasted).toBe(5000 * ((await sizeOf(strings.address)) + (await sizeOf(array))));
    expect(rowOf('long[10] {1, 2')).toMatchObject({ kind: 'duplicate-arrays', instances: 300, wasted: 299 * 96 });
    expect(rowOf('int[200000]')).toMatchObject({ instances: 2, wasted: 800_016 });
    expect(
      rows.filter(({ example }) => /^(AAAAAA|\u4141+)$/.test(example)).every(({ instances }) => instances <= 2),
    ).toBe(true);
    const held = (holder) => rows.find((row) => row.holder === holder && row.kind.endsWith('collections'));
    const set = (await ask('retained', image, held('Holders.empties').address)).summary.retained;
    expect(held('Holders.empties')).toMatchObject({
      example: 'java.util.HashSet',
      instances: 2000,
      wasted: 2000 * set,
    });
    expect(held('Holders.roomy')).toMatchObject({ kind: 'sparse-collections', instances: 50, wasted: 50 * 4000 });
    expect(held('Holders.queues').wasted).toBeGreaterThan(100 * 4000);
    expect(held('Holders.airy')).toBeUndefined();
    // The finalizer thread holds one on its stack.
    expect(rowOf('Holders$Doomed')).toMatchObject({
      kind: 'awaiting-finalization',
      instances: 20,
      wasted: 20 * 10_032,
    });
    expect(summary.wasted).toBe(Object.values(summary.byKind).reduce((sum, bytes) => sum + bytes));
  });
});
