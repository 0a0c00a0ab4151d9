// libjvm's global variables, in which the structures that it does not export are searched for.

import { type Address, alignUp, WORD } from '../base/address.js';
import { resolver } from './vm.js';

/** The non-zero words of libjvm's variables, among which unexported tables are searched for. */
export const libjvmWords = resolver((vm): { address: Address; value: number }[] => {
  const words: { address: Address; value: number }[] = [];
  for (const range of vm.libjvm.writableRanges) {
    const start = alignUp(range.start, WORD);
    const bytes = vm.memory.scanning.bytes(start, range.end - start);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at + WORD <= bytes.length; at += WORD) {
      const value = view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
      if (value !== 0) words.push({ address: start + at, value });
    }
  }
  return words;
});

export const NEEDS_SYMBOLS =
  "it needs libjvm's full symbol table, and the library is stripped or gone; give --java-home, or install the JDK's debug symbols";
