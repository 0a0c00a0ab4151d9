// Tells the collector's fillers from the application's int[]. A collector fills dead space with arrays of ints, such as the rest
// of a G1 region after a humongous object, and a dump writes those as int[]. Nothing ever refers to one.

import { alignUp, WORD } from '../base/address.js';
import { AddressList } from '../base/address-list.js';
import { type AddressBits, AddressSet } from '../base/address-set.js';
import { concatenated } from '../base/column.js';
import { totalSize } from '../base/ranges.js';
import type { Task } from '../base/task.js';
import { indexed } from '../io/indexed.js';
import { RecordBatch } from './batch.js';
import { classesOf } from './classes.js';
import type { Dump, Fillers } from './dump.js';
import { usedRangesOf } from './object-starts.js';
import { rootsIn } from './root-records.js';
import { tallyOf } from './survey.js';
import { type DumpJob, inParts } from './walk.js';

/** The search reads every reference. In a dump larger than this, it is made only if int[] have at least this share of the bytes. */
const WORTH_SEARCHING = { bytes: 1 << 26, share: 0.01 } as const;
const INT = Int32Array.BYTES_PER_ELEMENT;

/** Adds the target of each reference to a shared set, and gives the address and the size of each int[] that could be a filler. */
export const FIND_INT_ARRAYS: DumpJob<AddressBits, Float64Array> = {
  id: 'find-int-arrays',
  label: 'Finding the fillers',
  prepare(dump, bits) {
    const referenced = new AddressSet(bits);
    const { intArrayClass: type, sizes } = classesOf(dump);
    return (walk) => {
      const found = new AddressList();
      for (const batch of walk) {
        batch.readReferences(({ targets, count }) => referenced.addShared(targets, count));
        if (!(batch instanceof RecordBatch)) continue;
        const classIds = batch.classIds.subarray(0, batch.count);
        for (let index = classIds.indexOf(type.id); index >= 0; index = classIds.indexOf(type.id, index + 1)) {
          const length = batch.records.lengths[index];
          const size = alignUp(type.baseSize, WORD) + INT * length;
          // A filler has just the ints that reach to its end. An empty array is most often the lock of a class that the dump lacks.
          if (length === 0 || size % sizes.geometry.alignment !== 0) continue;
          found.push(batch.addresses()[index]);
          found.push(size);
        }
      }
      return found.toArray();
    };
  },
};

function searchFillers(dump: Dump, task: Task): { arrays: { addresses: Float64Array }; metadata: number } {
  const referenced = new AddressSet(usedRangesOf(dump), 'shared');
  const candidates = concatenated(Float64Array, [...inParts(dump, FIND_INT_ARRAYS, referenced.data, task)]);
  const { scale } = dump.classList.format;
  for (const { object } of rootsIn(dump)) referenced.add(object);
  for (const { stated } of classesOf(dump).loaded) for (const { target } of stated.held) referenced.add(scale * target);
  const fillers = new AddressList();
  let bytes = 0;
  for (let at = 0; at < candidates.length; at += 2) {
    if (referenced.has(candidates[at])) continue;
    fillers.push(candidates[at]);
    bytes += candidates[at + 1];
  }
  return { arrays: { addresses: fillers.toArray().sort() }, metadata: bytes };
}

/** Before JDK 19 a filler is an int[] to the JVM too. In a dump that is not whole, an array's holder may be what is missing. */
export function findFillers(dump: Dump, isWhole: boolean, task: Task): Fillers {
  const { fillerClass, intArrayClass } = classesOf(dump);
  const dumpBytes = totalSize(dump.directory.segments);
  const intBytes = INT * tallyOf(dump.survey, intArrayClass.id, 'lengths');
  const isWorthIt = dumpBytes <= WORTH_SEARCHING.bytes || intBytes >= WORTH_SEARCHING.share * dumpBytes;
  if (!fillerClass || !isWhole || !isWorthIt) return dump.fillers;
  const { columns, metadata } = indexed(dump.origin, 'fillers', task, (own) => searchFillers(dump, own));
  return { addresses: columns.addresses.all, bytes: metadata, isKnown: true };
}
