// The first walk that the graph and `verify` take. It finds the address of every object.

import { type Address, alignDown, rangeAt } from '../../../base/address.js';
import { type AddressBits, AddressSet, appendBits, BYTES_PER_BIT_WORD } from '../../../base/address-set.js';
import { partialResolver } from '../../../typedb/vm.js';
import { objectLayout } from '../../classes/headers/layout.js';
import { heapOf } from '../../gc/heap.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader } from '../../oops/readers.js';
import { awaitedBytes } from '../walk/allocation.js';
import type { HeapGap } from '../walk/walk-range.js';
import type { HeapPart } from './heap-parts.js';
import type { PartJob } from './part-job.js';
import { walkInParts } from './walk-in-parts.js';

export interface NumberedPart extends HeapPart {
  /** How many objects come before it. */
  readonly firstObject: number;
  readonly objectCount: number;
}

/** What the first walk of a heap learns for those that follow. */
export interface ObjectStarts {
  readonly starts: AddressSet;
  readonly count: number;
  readonly parts: readonly NumberedPart[];
  readonly gaps: readonly HeapGap[];
  readonly unfinishedBytes: number;
  /** At least as many as there are references in the heap. */
  readonly mostReferences: number;
  /** The arrays of primitives that end where their space does. */
  readonly lastArrays: readonly Address[];
}

/** What helper threads need of that. */
export interface SharedStarts {
  readonly starts: AddressBits;
  readonly gaps: readonly HeapGap[];
}

interface PartStarts {
  readonly first: Address;
  /** A bit for each word from `first` on. */
  readonly bits: Int32Array;
  readonly count: number;
  readonly bytes: number;
  readonly lastArrays: Address[];
}

/** Its input is the address of the set's first bit. */
export const FIND_STARTS: PartJob<Address, PartStarts> = {
  id: 'find-starts',
  label: 'Finding objects',
  prepare(vm, origin, task) {
    const { byId } = objectReader(vm, task).classes;
    return (walk, _task, { start, end }) => {
      const first = origin + alignDown(start - origin, BYTES_PER_BIT_WORD);
      const bits = new Int32Array(Math.max(0, Math.ceil((end - first) / BYTES_PER_BIT_WORD)));
      const found = { first, bits, count: 0, bytes: 0, lastArrays: [] as Address[] };
      for (const batch of walk) {
        const { base, offsets, sizes, classIds, count, space } = batch;
        const own = batch.startBits(origin);
        appendBits(bits, (own.first - first) / BYTES_PER_BIT_WORD, own.bits);
        found.count += count;
        // Only a batch's last object can be large.
        const last = count - 1;
        const isPrimitive = byId[classIds[last]].kind === 'primitiveArray';
        found.bytes += offsets[last] + (isPrimitive ? 0 : sizes[last]);
        if (isPrimitive && base + offsets[last] + sizes[last] === space.end)
          found.lastArrays.push(base + offsets[last]);
      }
      return found;
    };
  },
};

export const objectStarts = partialResolver((vm, task): ObjectStarts => {
  const starts = new AddressSet(heapOf(vm).spaces, 'shared');
  const parts: NumberedPart[] = [];
  const gaps: HeapGap[] = [];
  const lastArrays: Address[] = [];
  let count = 0;
  let bytes = 0;
  let unfinishedBytes = 0;
  for (const { part, result, ...walked } of walkInParts(vm, FIND_STARTS, starts.data.start, task)) {
    starts.addBits(result.first, result.bits);
    parts.push({ ...part, firstObject: count, objectCount: result.count });
    for (const gap of walked.gaps) gaps.push(gap);
    lastArrays.push(...result.lastArrays);
    count += result.count;
    bytes += result.bytes;
    unfinishedBytes += walked.unfinishedBytes;
  }
  unfinishedBytes += awaitedBytes(vm, task);
  const mostReferences = Math.ceil(bytes / objectLayout(vm).referenceSize);
  return { starts, count, parts, gaps, unfinishedBytes, mostReferences, lastArrays };
});

/** Whether an object may start here that no walk gives: one in a gap, or an archived one whose class was never loaded. */
export function mayBeLeftOut(objects: OopReader, gaps: readonly HeapGap[], address: Address): boolean {
  // If the JVM ran while it was copied, it may have stored references to objects that were made after their space was
  // copied.
  if (objects.vm.image.wasRunning || rangeAt(gaps, address)) return true;
  const type = objects.plausibleClass(address);
  return type?.isLoaded === false && objects.classes.isArchived(type.address);
}
