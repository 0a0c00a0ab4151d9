import fc from 'fast-check';
import { expect, test } from 'vitest';
import { compareRegions } from '../../agent/analysis/diff/regions.ts';
import { MarkedCardCursor } from '../../agent/analysis/vm/cards/marked-objects.ts';
import {
  CardStatistics,
  Distribution,
  emptyDistributions,
  measureChunk,
} from '../../agent/analysis/vm/cards/statistics.ts';
import { StripeModel } from '../../agent/analysis/vm/cards/stripes.ts';

const SEEDED = { seed: 4, numRuns: 200 };
const [START, CARD] = [0x7_0000_0000, 512];
const cardValues = fc.array(fc.constantFrom(0xff, 0xff, 0, 0x11), { minLength: 1, maxLength: 300, size: 'max' });

test('for any number of workers, each object with a marked card is scanned once, by the worker of its head', () =>
  fc.assert(
    fc.property(
      fc.array(fc.oneof(fc.integer({ min: 2, max: 100 }), fc.integer({ min: 2, max: 30_000 })), {
        minLength: 1,
        maxLength: 80,
        size: 'max',
      }),
      fc.array(fc.nat(), { maxLength: 60, size: 'max' }),
      fc.integer({ min: 1, max: 17 }),
      (words, marks, workers) => {
        let top = START;
        const objects = words.map((count) => {
          top += 8 * count;
          return { address: top - 8 * count, size: 8 * count };
        });
        const values = new Uint8Array(Math.ceil((top - START) / CARD)).fill(0xff);
        for (const mark of marks) values[mark % values.length] = 0;
        const cursor = new MarkedCardCursor([{ start: START, values }], CARD);
        const model = new StripeModel(START, CARD, workers);
        const scanned = objects.flatMap(({ address, size }) => {
          const marked = cursor.firstMarked(address, size);
          return marked < 0 ? [] : [{ address, size, worker: model.add(address, size, marked) }];
        });
        const expected = objects
          .filter(({ address, size }) =>
            values.some(
              (value, card) =>
                value === 0 && START + card * CARD < address + size && START + (card + 1) * CARD > address,
            ),
          )
          .map((object) => ({ ...object, worker: Math.floor((object.address - START) / (128 * CARD)) % workers }));
        expect(scanned).toEqual(expected);
        model.workers.forEach(({ objects: count, bytes }, worker) => {
          const own = expected.filter((object) => object.worker === worker);
          expect([count, bytes]).toEqual([own.length, own.reduce((sum, { size }) => sum + size, 0)]);
        });
        expect(model.workers.reduce((sum, { cards }) => sum + cards, 0)).toBeGreaterThanOrEqual(
          values.filter((value) => value === 0).length,
        );
      },
    ),
    SEEDED,
  ));

test('a run of cards goes on to the end of its last object', () => {
  const model = new StripeModel(START, CARD, 2);
  model.add(START, 300 * CARD, START + 10 * CARD);
  expect(model.workers).toMatchObject([{ cards: 290, objects: 1 }, { cards: 0 }]);
  expect(model.imbalance).toBe(2);
});

test('run statistics equal a naive count', () =>
  fc.assert(
    fc.property(
      cardValues,
      fc.integer({ min: 1, max: 64 }),
      fc.integer({ min: 1, max: 5 }),
      (values, chunk, workers) => {
        const text = values.map((value) => (value === 0xff ? 'c' : 'd')).join('');
        const runs = (letter, part) => (part.match(new RegExp(`${letter}+`, 'g')) ?? []).map((run) => run.length);
        const share = (count) => [(100 * count) / text.length];
        expect(measureChunk(Uint8Array.from(values), 3)).toEqual({
          dirty_run: runs('d', text),
          clean_run: runs('c', text),
          dirty_cards: share(text.split('d').length - 1),
          clean_cards: share(text.split('c').length - 1),
          max_dirty_run: share(Math.max(0, ...runs('d', text))),
          max_clean_run: share(Math.max(0, ...runs('c', text))),
          dirty_scan_objs: [3],
          alternations: [text.match(/c(?=d)|d(?=c)/g)?.length ?? 0],
          dirty_run_share: runs('d', text).flatMap(share),
          clean_run_share: runs('c', text).flatMap(share),
          runs: [text.match(/c+|d+/g).length],
        });
        const chunks = text.match(new RegExp(`.{1,${chunk}}`, 'g'));
        const found = emptyDistributions(workers);
        new CardStatistics([{ start: START, values: Uint8Array.from(values) }], CARD, chunk).addTo(found);
        expect(found.all.dirty_run.size).toBe(chunks.flatMap((part) => runs('d', part)).length);
        found.workers.forEach((metrics, worker) => {
          const own = chunks.filter((_, index) => index % workers === worker).flatMap((part) => runs('c', part));
          expect(metrics.clean_run.quartiles.at(-1)).toBe(own.length > 0 ? Math.max(...own) : undefined);
        });
      },
    ),
    SEEDED,
  ));

test('quartiles are by nearest rank', () => {
  const distribution = new Distribution();
  for (const value of [8, 1, 5, 5, 2, 7, 3, 4]) distribution.add(value);
  expect(distribution.quartiles).toEqual([1, 2, 4, 5, 8]);
});

test('a region grows or shrinks at either end, comes or goes', () => {
  const covered = (name, start, end) => ({ kind: 'covered', name, start, end });
  const before = [
    covered('a', 0, 100),
    covered('b', 200, 300),
    covered('c', 400, 500),
    covered('same', 600, 700),
    covered('gone', 800, 900),
  ];
  const after = [
    covered('a', 0, 50),
    covered('b', 150, 300),
    covered('c', 420, 550),
    covered('same', 600, 700),
    covered('new', 1000, 1100),
  ];
  expect(compareRegions(before, after).map(({ name, change, delta }) => [name, change, delta])).toEqual([
    ['a', 'shrunk at its high end', -50],
    ['b', 'grown at its low end', 50],
    ['c', 'shrunk at its low end, grown at its high end', 30],
    ['new', 'added', 100],
    ['gone', 'removed', -100],
  ]);
});
