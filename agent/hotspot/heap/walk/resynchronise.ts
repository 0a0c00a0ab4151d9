// Finds where objects start again, after a damaged part of the heap or at a cut between two parts.

import { type Address, alignUp, PAGE } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { OopReader } from '../../oops/oop-reader.js';
import type { WalkRange } from './walk-range.js';

/** One header can be chance. This many in a row, each starting where the last one ends, are not. */
const CONVINCING_RUN = 3;
const PROGRESS_EVERY = 1 << 18;

export function startsRun(
  objects: OopReader,
  start: Address,
  { end, space }: Pick<WalkRange, 'end' | 'space'>,
): boolean {
  for (let address = start, run = 0; run < CONVINCING_RUN && address !== end; run++) {
    if (address > end) return false;
    if (run > 0 && space.freeList) {
      const header = objects.memory.bytes(address, space.freeList.smallestBlock);
      if (space.freeList.freeBytesAt(new DataView(header.buffer, header.byteOffset), 0) > 0) return true;
    }
    // Zeroed memory is the commonest thing between objects.
    if (objects.memory.u32(address + objects.layout.klassOffset) === 0) return false;
    const type = objects.tryClassOf(address);
    const size = type ? objects.sizeOf(address, type) : 0;
    if (size === 0) return false;
    address += Math.max(size, space.freeList?.smallestBlock ?? 0);
    if (address > end) return false;
  }
  return true;
}

/** After damage, the next address from which the walk can go on, or the end of the range. */
export function nextGoodObject(objects: OopReader, from: Address, range: WalkRange, task: Task): Address {
  const { alignment } = objects.layout;
  for (let address = alignUp(from, alignment); address < range.end; address += alignment) {
    if (address % PROGRESS_EVERY === 0)
      task.progress('Looking for the next good object', address - range.start, range.end - range.start);
    try {
      if (startsRun(objects, address, range)) return address;
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      const isHere = (error.address ?? 0) - address < PAGE;
      if (isHere) address = alignUp(objects.vm.image.layout.nextPresent(address + alignment), alignment) - alignment;
    }
  }
  return range.end;
}
