// The job that turns each part of the heap into hprof records, in any thread.

import { type AddressBits, AddressSet } from '../../base/address-set.js';
import type { Task } from '../../base/task.js';
import { HprofWriter } from '../../formats/hprof/hprof-writer.js';
import { PART_BYTES } from '../../hotspot/heap/parts/heap-parts.js';
import type { NumberedPart } from '../../hotspot/heap/parts/object-starts.js';
import type { PartJob } from '../../hotspot/heap/parts/part-job.js';
import type { OopWalk } from '../../hotspot/heap/walk/batch.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import type { ByteSink } from '../../io/gzip-sink.js';
import type { Vm } from '../../typedb/vm.js';
import { ObjectDumper } from './objects.js';

export interface DumpInput {
  /** The objects to keep, if not all. */
  readonly live?: AddressBits;
  readonly longestRecord?: number;
}

export interface DumpedPart {
  /**
   * The records. Absent if the part is too large to hold in memory, and the main thread then writes it straight to the
   * file.
   */
  readonly bytes?: Uint8Array;
  readonly objects: number;
  readonly cutArrays: number;
}

const LARGEST_HELD_PART = 8 * PART_BYTES;
/** An object's record is at most this many times its size. The worst case is an object of 8 bytes. */
const MOST_GROWTH = 4;

/** Gives a function that writes the objects of a walk as whole records. */
export function partDumper(
  vm: Vm,
  { live, longestRecord }: DumpInput,
  sink: ByteSink,
  task: Task,
): (walk: OopWalk, task: Task) => DumpedPart {
  const out = new HprofWriter(sink);
  const dumper = new ObjectDumper(out, objectReader(vm, task), live && new AddressSet(live), longestRecord);
  return (walk, own) => {
    const counts = dumper.dump(walk, own);
    out.drain();
    return counts;
  };
}

export const DUMP_OBJECTS: PartJob<DumpInput, DumpedPart, NumberedPart> = {
  id: 'dump-objects',
  label: 'Writing objects',
  prepare(vm, input, task) {
    // This is large, but its pages take no memory until they are written.
    const held = new Uint8Array(MOST_GROWTH * LARGEST_HELD_PART);
    let used = 0;
    const hold: ByteSink = (bytes) => {
      held.set(bytes, used);
      used += bytes.length;
    };
    const dump = partDumper(vm, input, hold, task);
    return (walk, own, part) => {
      if (part.reach - part.start > LARGEST_HELD_PART) return { objects: 0, cutArrays: 0 };
      used = 0;
      return { ...dump(walk, own), bytes: held.slice(0, used) };
    };
  },
};
