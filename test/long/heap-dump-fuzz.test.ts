import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ImageError } from '../../agent/api/index.ts';
import { inMemory, plainParts, segment, shopDump, whole } from '../support/synthetic-dump.ts';

const dump = shopDump({ count: 6 });
const bytes = whole(plainParts(dump));
/** Reads all that it can. Gives the nodes that it found, and whether the answer claims to be whole. */
function readAll(contents) {
  const attempt = (step) => {
    try {
      return step();
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
    }
  };
  const vm = attempt(() => inMemory(contents));
  if (!vm) return { nodes: 0, isWhole: false };
  const nodes = attempt(() =>
    vm.histogram().reduce((sum, row) => sum + (row.class.name === 'Shop$Node' ? row.instances : 0), 0),
  );
  const isWhole = vm.problems.length === 0;
  attempt(() => [...vm.instances('Shop$Node')].map((node) => [node.$retained, node.$via, node.number, [...node.data]]));
  for (const step of [() => vm.triage(), () => vm.waste(), () => [...vm.find('b')], () => vm.threads, () => vm.loaders])
    attempt(step);
  vm.close();
  return { nodes, isWhole };
}

test('a dump that is cut anywhere gives all the objects before the cut, and never claims to be whole', () => {
  const start = whole([dump.header, dump.names, segment(dump.classes)]).length + 9;
  const [node, pair] = [1, 2].map((count) => whole(dump.objects.slice(0, count)).length);
  for (let length = 0; length < bytes.length; length += length < start - 20 ? 7 : 1)
    expect(readAll(bytes.subarray(0, length)), `${length}`).toEqual({
      nodes: Math.max(0, Math.floor((length - start - node) / pair) + 1),
      isWhole: false,
    });
});

test('no changed bytes make the reader fail in any other way than with an ImageError', () => {
  const change = fc.record({
    at: fc.nat(bytes.length - 1),
    value: fc.oneof(fc.nat(255), fc.constantFrom(0, 0x1c, 0x20, 0x21, 0x22, 0x23, 0xff)),
  });
  fc.assert(
    fc.property(fc.array(change, { minLength: 1, maxLength: 4 }), (changes) => {
      const changed = Buffer.from(bytes);
      for (const { at, value } of changes) changed[at] = value;
      // A changed name can make the arrays and the classes count as nodes too.
      expect(readAll(changed).nodes).toBeLessThanOrEqual(6 + 6 + 5);
    }),
    { numRuns: Number(process.env.COLDSPOT_FUZZ ?? 400) },
  );
}, 3_600_000);
