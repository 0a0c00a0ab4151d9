import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { encodeName } from '../../agent/formats/classfile/modified-utf8.ts';
import { chainedBuckets, compactBuckets, concurrentBuckets } from '../../agent/hotspot/hashtables/buckets.ts';
import { halfSipHash, murmurHash, ordinaryHash } from '../../agent/hotspot/hashtables/hashes.ts';
import { SymbolReader } from '../../agent/hotspot/symbols/symbol-reader.ts';
import { SymbolTable } from '../../agent/hotspot/symbols/symbol-table.ts';
import { Arena } from '../support/synthetic.ts';

const readerOf = (memory) => new SymbolReader(memory, { refcount: 0, length: 4, body: 6 });
const CHAINED = { size: 0, buckets: 8, entryCount: 16, hash: 0, next: 8, symbol: 16 };

const chainHeads = (buckets, node) => buckets.map((names) => names.reduce((next, name) => node(name, next), 0));
const innerTable = (arena, heads) =>
  arena.words(arena.words(...heads), Math.log2(heads.length), heads.length, heads.length - 1);
const inlineNode = (arena) => (name, next) =>
  arena.put(Buffer.concat([Buffer.from(BigUint64Array.of(BigInt(next)).buffer), arena.symbolBytes(name)]));

/** Each lays names out by bucket, and gives a function that opens the result. */
const BUILDERS = {
  compact(arena, buckets, hash) {
    const entries = [];
    const headers = buckets.map((names) => {
      const header = entries.length + (names.length === 1 ? 2 ** 30 : 0);
      for (const name of names)
        entries.push(
          ...(names.length === 1 ? [] : [hash.of(name)]),
          arena.put(arena.symbolBytes(name)) - arena.address,
        );
      return header;
    });
    const table = arena.words(
      arena.address,
      buckets.length,
      arena.ints([...headers, 3 * 2 ** 30 + entries.length]),
      arena.ints(entries),
    );
    return (memory) => compactBuckets(memory, table);
  },
  chained(arena, buckets, hash) {
    // Bit 0 of a link marks an archived entry.
    const heads = chainHeads(buckets, (name, next) =>
      arena.words(hash.of(name), next + (name.length & 1), arena.put(arena.symbolBytes(name))),
    );
    const table = arena.words(buckets.length, arena.words(...heads), 0);
    return (memory) => chainedBuckets(memory, table, CHAINED);
  },
  concurrent(arena, buckets) {
    const table = arena.words(innerTable(arena, chainHeads(buckets, inlineNode(arena))), 0);
    return (memory) => concurrentBuckets(memory, table, true);
  },
  'concurrent, while doubling'(arena, buckets, hash) {
    const size = buckets.length;
    const doubled = Array.from({ length: 2 * size }, (_, index) =>
      buckets[index % size].filter((name) => hash.of(name) % (2 * size) === index),
    );
    const heads = chainHeads(buckets, inlineNode(arena)).map((head, index) =>
      index < size / 2 ? 2 : head + (index & 1),
    );
    const table = arena.words(innerTable(arena, heads), innerTable(arena, chainHeads(doubled, inlineNode(arena))));
    return (memory) => concurrentBuckets(memory, table, true);
  },
};

test.each(Object.keys(BUILDERS))('a %s table finds and walks exactly its names', (kind) =>
  fc.assert(
    fc.property(
      fc.uniqueArray(fc.oneof(fc.string({ unit: 'binary' }), fc.stringMatching(/^(Aa|BB){3}$/)), {
        minLength: 1,
        maxLength: 60,
        size: 'max',
      }),
      fc.integer({ min: 1, max: 6 }),
      fc.constantFrom(ordinaryHash, halfSipHash(0x1234_5678_9abcn)),
      ([absent, ...names], log2Size, hash) => {
        const arena = new Arena();
        const byBucket = Array.from({ length: 2 ** log2Size }, (_, index) =>
          names.map(encodeName).filter((name) => hash.of(name) % 2 ** log2Size === index),
        );
        const open = BUILDERS[kind](arena, byBucket, hash);
        const { memory } = arena;
        const table = new SymbolTable('runtime', { buckets: open(memory), hash }, readerOf(memory));
        const walked = [...table.walk(new Task())];
        expect(walked.map(({ name }) => name).sort()).toEqual([...names].sort());
        for (const { name, address } of walked) expect(table.find(encodeName(name))).toBe(address);
        expect(table.find(encodeName(absent))).toBeUndefined();
      },
    ),
    { seed: 3, numRuns: 60 },
  ),
);

test('a chain that runs in a circle is a problem, and the other buckets are still walked', () => {
  const arena = new Arena();
  const symbol = arena.put(arena.symbolBytes(encodeName('a')));
  const circle = arena.words(0, arena.address + arena.used, symbol);
  const address = arena.words(2, arena.words(circle, arena.words(97, 0, symbol)), 2);
  const { memory } = arena;
  const task = new Task();
  const table = new SymbolTable(
    'runtime',
    { buckets: chainedBuckets(memory, address, CHAINED), hash: ordinaryHash },
    readerOf(memory),
  );
  expect([...table.walk(task)]).toMatchObject([{ name: 'a', bucket: 1 }]);
  expect(task.problems).toMatchObject([{ kind: 'corrupt', message: expect.stringContaining('circle') }]);
});

test('the hashes give their published values', () => {
  expect(ordinaryHash.of(Buffer.from('hello'))).toBe(99162322);
  expect(halfSipHash(0x0706050403020100n).of(Buffer.alloc(0))).toBe(0x5b9f35a9);
  expect(murmurHash(0x9747b28c).of(Buffer.from('Hello, world!'))).toBe(0x24884cba);
});
