// Conservative scanning: finds the heap addresses that a word of a stack or a register could stand for.

import { type Address, type Range, rangeAt, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { referenceReader } from './readers.js';

type Reader = (low: number, high: number, colours: readonly number[], found: Address[]) => void;

/** Adds each heap address that a word could mean. */
const candidateReader = resolver((vm): Reader => {
  const references = referenceReader(vm);
  const { spaces, decodeColoured } = heapOf(vm);
  const start = spaces.at(0)?.start ?? 0;
  const end = spaces.at(-1)?.end ?? 0;
  const consider = (address: Address, found: Address[]): void => {
    if (address >= start && address < end && !found.includes(address) && rangeAt(spaces, address)) found.push(address);
  };
  return (low, high, colours, found) => {
    try {
      for (const colour of colours) consider(references.root(low, high, colour), found);
      if (decodeColoured && colours.length === 0) consider(low + high * 2 ** 32, found);
      consider(references.wide(low, high), found);
      if (references.size !== 4) return;
      consider(references.narrow(low), found);
      consider(references.narrow(high), found);
    } catch (error) {
      // A word that is no reference can lead the decoding anywhere.
      if (!(error instanceof ImageError)) throw error;
    }
  };
});

/**
 * Each heap address that a word could mean: as it is, with its colour removed, or as two compressed references. `colours`
 * are those that it may have if it is a root of generational ZGC.
 */
export function candidatesIn(vm: Vm, low: number, high: number, colours: readonly number[] = []): Address[] {
  const found: Address[] = [];
  candidateReader(vm)(low, high, colours, found);
  return found;
}

export function* stackCandidates(
  vm: Vm,
  { start, end }: Range,
  colours: readonly number[],
): Generator<{ object: Address; slot: Address }> {
  const read = candidateReader(vm);
  const found: Address[] = [];
  for (let slot = start; slot < end; slot += WORD) {
    read(vm.memory.u32(slot), vm.memory.u32(slot + 4), colours, found);
    if (found.length === 0) continue;
    for (const object of found.splice(0)) yield { object, slot };
  }
}
