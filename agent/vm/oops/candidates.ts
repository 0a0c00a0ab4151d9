import { probe } from '../../formats/errors.js';
import { type Address, type Range, rangeAt, WORD } from '../../memory/address.js';
import type { Vm } from '../../typedb/vm.js';
import { heapOf } from '../gc/heap.js';
import { referenceReader } from './references.js';

/** Each heap address that a word of a stack could mean: as it is, with its colour removed, or as two compressed references. */
export function candidatesIn(
  vm: Vm,
  low: number,
  high: number,
  { mayBeNarrow = true }: { mayBeNarrow?: boolean } = {},
): Address[] {
  const references = referenceReader(vm);
  const { spaces, decodeColoured } = heapOf(vm);
  // A word that is no reference can lead the decoding anywhere.
  const readings = [probe(() => references.wide(low, high)) ?? 0];
  if (decodeColoured) readings.unshift(low + high * 2 ** 32);
  if (mayBeNarrow && references.size === 4)
    readings.push(...[low, high].map((half) => probe(() => references.narrow(half)) ?? 0));
  return readings.filter(
    (address, index) => address !== 0 && readings.indexOf(address) === index && rangeAt(spaces, address),
  );
}

export function* stackCandidates(vm: Vm, { start, end }: Range): Generator<{ object: Address; slot: Address }> {
  for (let slot = start; slot < end; slot += WORD) {
    const [low, high] = [vm.memory.u32(slot), vm.memory.u32(slot + 4)];
    if (low !== 0 || high !== 0) for (const object of candidatesIn(vm, low, high)) yield { object, slot };
  }
}
