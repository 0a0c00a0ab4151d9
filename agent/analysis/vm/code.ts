// Names the code at an address: a compiled Java method, a stub, or a native function.

import { type Address, hex, rangeAt } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { demangle } from '../../formats/elf/demangle.js';
import { javaMethod } from '../../hotspot/classes/methods/java-method.js';
import { codeBlobAt } from '../../hotspot/code/code-cache.js';
import { compiledMethod } from '../../hotspot/code/compiled-method.js';
import { stubAt } from '../../hotspot/code/layout.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import type { Vm } from '../../typedb/vm.js';

/** The compiled Java method, or other generated code, that an address lies in. */
export function generatedCodeAt(
  vm: Vm,
  pc: Address,
  task: Task,
): { name: string; start: Address; isMethod: boolean } | undefined {
  const blob = codeBlobAt(vm, pc);
  if (!blob) return undefined;
  const method = blob.isMethod ? javaMethod(objectReader(vm, task), compiledMethod(vm, blob).method) : undefined;
  return {
    name: method
      ? `${method.className}.${method.name}`
      : (task.attempt("the stub's name", () => stubAt(vm, pc))?.name ?? blob.name),
    start: blob.address,
    isMethod: blob.isMethod,
  };
}

/** The native function or Java method at a pc. */
export function functionAt(vm: Vm, pc: Address, task: Task): string {
  const library = vm.image.libraryAt(pc);
  if (library) {
    const symbol = library.symbolAt(pc);
    return symbol
      ? `${demangle(symbol.name)}+${hex(symbol.offset)} in ${library.name}`
      : `${library.name}+${hex(pc - library.base)}`;
  }
  const code = generatedCodeAt(vm, pc, task);
  if (code) return `${code.name} (${code.isMethod ? 'compiled' : 'generated'} code)`;
  const file = rangeAt(vm.image.layout.mappings, pc);
  return file
    ? `${file.path}+${hex(file.fileOffset + pc - file.start)}`
    : `${vm.image.addressText(pc)}, which is in no code`;
}
