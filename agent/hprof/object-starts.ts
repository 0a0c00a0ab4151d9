// The addresses at which a dump has objects.

import type { Address } from '../base/address.js';
import { type AddressBits, AddressSet, BYTES_PER_BIT_WORD, CHUNK_BYTES } from '../base/address-set.js';
import { ImageError } from '../base/errors.js';
import { mergeRanges } from '../base/ranges.js';
import { resolveOnceWithProblems } from '../base/resolver.js';
import { availableMemory } from '../io/resources.js';
import { classesOf } from './classes.js';
import { type Dump, dumpResolver } from './dump.js';
import { type DumpJob, inParts, partsOf } from './walk.js';

/** An AddressSet takes this much for each chunk, with the ranks of its members. */
const SET_BYTES_PER_CHUNK = (2 * Int32Array.BYTES_PER_ELEMENT * CHUNK_BYTES) / BYTES_PER_BIT_WORD;

/** The chunks of the address space in which some object starts, joined. */
export const usedRangesOf = dumpResolver((dump): { start: Address; top: Address }[] => {
  const ofMirrors = [...classesOf(dump).byMirror.keys()].map((mirror) => Math.floor(mirror / CHUNK_BYTES));
  const chunks = [...new Set([...dump.survey.chunks, ...ofMirrors])];
  if (chunks.length * SET_BYTES_PER_CHUNK > availableMemory())
    throw new ImageError(
      'unsupported',
      `its objects are spread over ${chunks.length} MiB of addresses, which takes more memory than is free; "histo" needs none of that`,
    );
  return mergeRanges(chunks.map((chunk) => ({ start: chunk * CHUNK_BYTES, end: (chunk + 1) * CHUNK_BYTES }))).map(
    ({ start, end }) => ({ start, top: end }),
  );
});

/** Adds the address of each object to a shared set. */
export const MARK_STARTS: DumpJob<AddressBits, true> = {
  id: 'mark-starts',
  label: 'Finding the objects',
  prepare(_dump, bits) {
    const starts = new AddressSet(bits);
    return (walk) => {
      for (const batch of walk) starts.addShared(batch.addresses(), batch.count);
      return true;
    };
  },
};

/** The set is sealed, so it numbers the objects. */
export const dumpStarts = resolveOnceWithProblems((dump: Dump, task): { starts: AddressSet; count: number } => {
  const starts = new AddressSet(usedRangesOf(dump), 'shared');
  for (const _ of inParts(dump, MARK_STARTS, starts.data, task));
  const count = starts.seal();
  const records = partsOf(dump).reduce((sum, { objectCount }) => sum + objectCount, 0);
  if (count < records)
    task.report({
      kind: 'corrupt',
      message: `${records - count} records have the id of another object, and are left out`,
    });
  return { starts, count };
});
