import { type Address, contains, type Range, rangeAt } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { PF_X } from '../../formats/elf/elf.js';
import { klassLayout } from '../../hotspot/classes/layout.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { archivedSymbolTables } from '../../hotspot/symbols/layout.js';
import type { Vm } from '../../typedb/vm.js';

/** `essential` pages must be in a snapshot. `useful` ones go in if they can be read. */
export type Need = 'essential' | 'useful' | 'none';
export type Selection = (mapping: Range & { readonly path: string; readonly flags: number }) => Need;

/** The same memory mapped at several addresses, as ZGC's heap is, gets one key and is stored once. */
export function aliasKey({
  start,
  end,
  path,
  fileOffset,
}: Range & { path?: string; fileOffset: number }): string | undefined {
  return path?.includes('java_heap') ? `${path} ${fileOffset} ${end - start}` : undefined;
}

/** Decides which file-backed pages analysis needs: not machine code, the modules image or the application's own files. */
export function fileSelection(vm: Vm): Selection {
  const { image, memory } = vm;
  const { objectClass, name } = klassLayout(vm);
  const landmarks: Address[] = [
    objectClass,
    memory.word(objectClass + name),
    ...(probe(() => heapOf(vm).spaces.map(({ start }) => start)) ?? []),
    ...(probe(() => archivedSymbolTables(vm).dynamic?.buckets.storage) ?? []),
  ];
  const essential = new Set(landmarks.map((address) => rangeAt(image.layout.mappings, address)?.path));
  const isLibrary = new Map<string, boolean>();
  // Older builds keep their constant data, and so the type database's names, in the same segment as their code.
  const constantData = vm.statics('Abstract_VM_Version').pointer('_s_vm_release');
  return (mapping) => {
    const { path, flags } = mapping;
    // A snapshot cuts one mapping into several segments.
    const whole = rangeAt(image.layout.mappings, mapping.start) ?? mapping;
    if (path === vm.libjvm.path) return flags & PF_X && !contains(whole, constantData) ? 'none' : 'essential';
    if (essential.has(path) || /\.(jsa|aot)( \(deleted\))?$|java_heap|^\/anon_hugepage/.test(path)) return 'essential';
    if (!isLibrary.has(path)) isLibrary.set(path, probe(() => image.library(path)) !== undefined);
    // A library's first pages say what it is, even where they are part of its code.
    return isLibrary.get(path) && (!(flags & PF_X) || whole.start === image.files.baseOf(path)) ? 'useful' : 'none';
  };
}
