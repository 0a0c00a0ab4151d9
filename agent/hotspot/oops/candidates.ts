import { type Address, type Range, rangeAt, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { referenceReader } from './references.js';

type Reader = (low: number, high: number, mayBeNarrow: boolean, found: Address[]) => void;

/** Adds each heap address that a word could mean. Virtual threads' stacks can have a hundred million words. */
const candidateReader = resolver((vm): Reader => {
  const references = referenceReader(vm);
  const { spaces, decodeColoured } = heapOf(vm);
  const start = spaces.at(0)?.start ?? 0;
  const end = spaces.at(-1)?.end ?? 0;
  const consider = (address: Address, found: Address[]): void => {
    if (address >= start && address < end && !found.includes(address) && rangeAt(spaces, address)) found.push(address);
  };
  return (low, high, mayBeNarrow, found) => {
    try {
      if (decodeColoured) consider(low + high * 2 ** 32, found);
      consider(references.wide(low, high), found);
      if (!mayBeNarrow || references.size !== 4) return;
      consider(references.narrow(low), found);
      consider(references.narrow(high), found);
    } catch (error) {
      // A word that is no reference can lead the decoding anywhere.
      if (!(error instanceof ImageError)) throw error;
    }
  };
});

/** Each heap address that a word of a stack could mean: as it is, with its colour removed, or as two compressed references. */
export function candidatesIn(vm: Vm, low: number, high: number): Address[] {
  const found: Address[] = [];
  candidateReader(vm)(low, high, true, found);
  return found;
}

/** The same for a slot that is known to hold a whole reference. ZGC keeps some of those with their colour, and some without. */
export function candidatesInSlot(vm: Vm, slot: Address): Address[] {
  const found: Address[] = [];
  candidateReader(vm)(vm.memory.u32(slot), vm.memory.u32(slot + 4), false, found);
  return found;
}

export function* stackCandidates(vm: Vm, { start, end }: Range): Generator<{ object: Address; slot: Address }> {
  const read = candidateReader(vm);
  const found: Address[] = [];
  for (let slot = start; slot < end; slot += WORD) {
    read(vm.memory.u32(slot), vm.memory.u32(slot + 4), true, found);
    if (found.length === 0) continue;
    for (const object of found.splice(0)) yield { object, slot };
  }
}
