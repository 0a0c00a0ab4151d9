// A crash's pc and bad address can be the application's data, written over a pointer. Zero in their place would read as a null
// pointer, so redaction puts another address there that the process never had.

import { crashOf } from '../../analysis/vm/crash/crash.js';
import { type Address, WORD } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';

const STAND_IN = 0xdead_dead_deadn;
const STAND_IN_BYTES = new Uint8Array(BigUint64Array.of(STAND_IN).buffer);

/** The address of a stack overflow stays, since it is known by its distance from the stack pointer. */
export function straysOf(vm: Vm): bigint[] {
  const { signal, registers, isStackOverflow } = reportedElsewhere(() => crashOf(vm, Task.reportedElsewhere())) ?? {};
  return [isStackOverflow ? undefined : signal?.address, registers?.values[registers.arch.pc]].filter(
    (value): value is bigint => value !== undefined && vm.image.mayBeData(value),
  );
}

/** Writes the stand-in at each of these addresses that is among the bytes, which start at `start`. */
export function standIn(words: Iterable<Address>, start: Address, bytes: Uint8Array): void {
  for (const word of words)
    for (let at = Math.max(word, start); at < Math.min(word + WORD, start + bytes.length); at++)
      bytes[at - start] = STAND_IN_BYTES[at - word];
}

/** The offsets of the words that hold one of the values. */
export function offsetsOf(values: readonly bigint[], words: Buffer): number[] {
  const offsets = Array.from({ length: Math.floor(words.length / WORD) }, (_, index) => WORD * index);
  return offsets.filter((offset) => values.includes(words.readBigUInt64LE(offset)));
}
