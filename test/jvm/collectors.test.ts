import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { ask, cli, hex, rowsBy, workloadStatics } from '../support/cli.ts';
import { collectorCases, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';
import { histogramOf, workloadOnly } from '../support/oracles.ts';

// CI has every collector on each long-term release.
const isAlwaysRun = ({ jdk }) => process.env.CI === 'true' && [8, 11, 17, 21, 25].includes(jdk.major);
const CASES = [
  ...collectorCases().filter(isAlwaysRun),
  ...sample(collectorCases().filter((each) => !isAlwaysRun(each))),
];

describe.each(CASES)('$title', ({ jdk, collector, flags }) => {
  const isTraced = /Shenandoah|ZGC/.test(collector);
  const hasCards = /Serial|Parallel|CMS|G1|generational Shenandoah/.test(collector);
  let jvm;
  let core;
  let oracle;

  beforeAll(async () => {
    jvm = await new Jvm(jdk, flags).run('populate', 'gc', 'dirty');
    oracle = histogramOf(jvm.jcmd('GC.class_histogram', '-all'));
    core = await jvm.core();
  });
  afterAll(() => jvm.dispose());

  test('the collector is named', async () => {
    const { summary } = await ask('info', core);
    expect(summary).toMatchObject({
      collector: collector.replace('generational ', ''),
      major: jdk.major,
      pid: jvm.pid,
    });
    expect(rowsBy((await ask('flags', core, 'MaxHeapSize')).rows, 'name').MaxHeapSize.value).toBe(128 << 20);
  });

  test("the histogram equals the JVM's", async () => {
    const found = histogramOf((await ask('histo', core)).rows);
    expect([found.Workload$Node[0], found.Workload$Holder[0], found.Workload$Young[0]]).toEqual([10_000, 5001, 800]);
    if (isTraced) expect(workloadOnly(found)).toEqual(workloadOnly(oracle));
    else expect(found).toEqual(oracle);
  });

  test('fields and collections are shown as values', async () => {
    const statics = await workloadStatics(core);
    expect(statics.map.value).toBe('{"one"=1, "two"=2, "three"=3}');
    expect(statics.list.value).toBe('["a", 2, DAYS, null]');
    const fields = (await ask('object', core, statics.sample.address)).rows.map(({ field, value }) => [field, value]);
    expect(Object.fromEntries(fields)).toEqual({
      ...{ b: -7, s: -300, c: 'é', z: true, i: -123456, j: '9007199254740993', f: 1.5, d: -2.25 },
      ...{ text: 'plain', unit: 'SECONDS', boxed: 42, nothing: null },
    });
    const entries = (await ask('object', core, statics.concurrent.address)).rows.filter(({ kind }) => kind === 'entry');
    expect(entries).toHaveLength(80);
    expect(rowsBy(entries, 'key')).toMatchObject({ k7: { value: 'v7' }, AaBBAaBB: { value: 'v' } });
    expect((await ask('object', core, statics.humongous.address, '--offset', 399_999)).rows).toMatchObject([
      { field: '[399999]', value: '-5' },
    ]);
  });

  test('whatis names an object, its field and its class', async () => {
    const { rows } = await ask('objects', core, '--class', 'Workload$Sample');
    expect(rows).toHaveLength(1);
    const { slot } = rowsBy((await ask('object', core, rows[0].address)).rows, 'field').j;
    expect(rowsBy((await ask('whatis', core, slot)).rows, 'kind')).toMatchObject({
      object: { name: 'Workload$Sample', address: rows[0].address },
      field: { name: 'j' },
    });
    const [type] = (await ask('classes', core, 'Workload$Sample')).rows;
    expect(type).toMatchObject({
      superclass: 'Workload$Base',
      instanceBytes: rows[0].bytes,
      loader: expect.stringContaining('AppClassLoader'),
    });
    expect((await ask('whatis', core, type.klass)).rows.at(-1)).toMatchObject({
      kind: 'klass',
      name: 'Workload$Sample',
    });
  });

  test.runIf(hasCards)('the covered regions are the generations, and cards map both ways', async () => {
    const { rows } = await ask('regions', core);
    const bounds = (regions) => [
      Math.min(...regions.map(({ start }) => +start)),
      Math.max(...regions.map(({ end }) => +end)),
    ];
    const spaces = rows.filter(({ kind }) => kind === 'space');
    const covered = rows.filter(({ kind }) => kind === 'covered');
    expect(covered.map(({ name }) => name).sort()).toEqual(
      /G1|Shenandoah/.test(collector) ? ['heap'] : ['old', 'young'],
    );
    for (const region of covered) {
      expect(bounds([region])).toEqual(
        bounds(spaces.filter(({ role }) => region.name === 'heap' || (role === 'old') === (region.name === 'old'))),
      );
    }
    const counts = await ask('cards', core);
    expect(counts.rows.reduce((sum, { cards }) => sum + cards, 0)).toBe((128 << 20) / 512);
    expect(counts.rows.filter(({ state }) => state.startsWith('unknown'))).toEqual([]);
    const [{ slot }] = (
      await ask('object', core, (await workloadStatics(core)).wide.address, '--offset', 5000, '--limit', 1)
    ).rows;
    const { summary } = await ask('cards', core, slot);
    expect(summary).toMatchObject({ cardSize: 512, start: hex(slot - (slot % 512)) });
    if (collector !== 'G1') expect(summary.state).toBe('dirty');
    expect((await ask('cards', core, summary.card)).summary).toEqual(summary);
  });

  test.runIf(!hasCards)('there is no card table, and it says so', async () => {
    expect(await cli(['cards', core])).toMatchObject({ status: 2, err: expect.stringContaining('has no card table') });
  });
});
