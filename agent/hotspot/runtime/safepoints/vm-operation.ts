// Finds which operation, such as a collection, the VM thread was running. See HotSpot's runtime/vmThread.hpp.

import { WORD } from '../../../base/address.js';
import { demangle } from '../../../formats/elf/demangle.js';
import type { Vm } from '../../../typedb/vm.js';
import { currentOperationVariable } from './layout.js';

const VIRTUAL_FUNCTIONS = 16;

/** The VM thread's operation, as its class is named. Null if there is none, and undefined without libjvm's symbols. */
export function vmOperation(vm: Vm): string | null | undefined {
  const { memory, libjvm } = vm;
  const field = currentOperationVariable(vm);
  if (field === undefined) return undefined;
  if (memory.word(field) === 0) return null;
  const vtable = memory.word(memory.word(field));
  // Some builds have no symbols for vtables, but each operation has its own `type`.
  const places = [
    vtable,
    ...Array.from({ length: VIRTUAL_FUNCTIONS }, (_, index) => memory.word(vtable + WORD * index)),
  ];
  for (const place of places) {
    const name = /^vtable for (?:VM_)?(\w+)$|^(?:VM_)?(\w+)::type$/.exec(demangle(libjvm.symbolAt(place)?.name ?? ''));
    if (name) return name[1] ?? name[2];
  }
  return undefined;
}
