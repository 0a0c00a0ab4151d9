import { type Address, alignUp, WORD } from '../base/address.js';
import { resolver, type Vm } from './vm.js';

/** The non-zero words of libjvm's variables, among which unexported tables are searched for. */
export const libjvmWords = resolver((vm): { address: Address; value: number }[] => {
  const words: { address: Address; value: number }[] = [];
  for (const range of vm.libjvm.writableRanges) {
    const start = alignUp(range.start, WORD);
    const bytes = vm.memory.bytes(start, range.end - start);
    const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
    for (let at = 0; at + WORD <= bytes.length; at += WORD) {
      const value = view.getUint32(at, true) + view.getUint32(at + 4, true) * 2 ** 32;
      if (value !== 0) words.push({ address: start + at, value });
    }
  }
  return words;
});

/** The address of a C++ class's static member: exported, or else in the full symbol table. */
export function staticMember(vm: Vm, owner: string, name: string): Address | undefined {
  const field = vm.types.findField(owner, name);
  return field?.isStatic ? field.address : vm.libjvm.addressesOf(`_ZN${owner.length}${owner}${name.length}${name}E`)[0];
}

/** The addresses of the file-local variables of this name. */
export const localVariables = (vm: Vm, name: string): Address[] => vm.libjvm.addressesOf(`_ZL${name.length}${name}`);

export const NEEDS_SYMBOLS =
  "it needs libjvm's full symbol table, and the library is stripped or gone; give --java-home, or install the JDK's debug symbols";
