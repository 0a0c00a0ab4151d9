// Decides which pages of mapped files go into a snapshot.

import { type Address, alignDown, alignUp, contains, type Range, rangeAt } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { pageSizeOf } from '../../formats/elf/core-notes.js';
import { klassLayout } from '../../hotspot/classes/layout.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { archivedSymbolTables } from '../../hotspot/symbols/layout.js';
import type { Library } from '../../process/library.js';
import { isSharedAnonymous } from '../../process/residence.js';
import type { Vm } from '../../typedb/vm.js';

/** `essential` pages must be in a snapshot. `useful` ones go in if they can be read. */
export type Need = 'essential' | 'useful' | 'none';
export type Selection = (mapping: Range & { readonly path: string }) => Need;

/** The same memory mapped at several addresses, as ZGC's heap is, gets one key and is stored once. */
export function aliasKey({
  start,
  end,
  path,
  fileOffset,
}: Range & { path?: string; fileOffset: number }): string | undefined {
  return path?.includes('java_heap') ? `${path} ${fileOffset} ${end - start}` : undefined;
}

const ARCHIVE_OR_HEAP = /\.(jsa|aot)( \(deleted\))?$|java_heap|^\/anon_hugepage/;
/** The counters that jstat reads. */
const PERF_DATA = /\/hsperfdata_[^/]*\/\d+( \(deleted\))?$/;

/** Decides which file-backed pages analysis needs: not machine code, the modules image or the application's own files. */
export function fileSelection(vm: Vm): Selection {
  const { image, memory } = vm;
  const pageSize = pageSizeOf(image.core.auxiliary);
  const { objectClass, name } = klassLayout(vm);
  const landmarks: Address[] = [
    objectClass,
    memory.word(objectClass + name),
    ...(probe(() => heapOf(vm).spaces.map(({ start }) => start)) ?? []),
    ...(probe(() => archivedSymbolTables(vm).dynamic?.buckets.storage) ?? []),
  ];
  const essential = new Set(landmarks.map((address) => rangeAt(image.layout.mappings, address)?.path));
  const constantData = vm.statics('Abstract_VM_Version').pointer('_s_vm_release');
  const libraryNeed = (library: Library, mapping: Range): Need => {
    // By the file's segments, since mprotect can cut a mapping anywhere and change what it allows.
    const code = library.codeOnlyRanges.filter((range) => !contains(range, constantData));
    const isCode = code.some(
      ({ start, end }) => mapping.start >= alignDown(start, pageSize) && mapping.end <= alignUp(end, pageSize),
    );
    if (isCode) return 'none';
    return library.path === vm.libjvm.path ? 'essential' : 'useful';
  };
  const libraries = new Map<string, Library | undefined>();
  return (mapping) => {
    const { path } = mapping;
    if (essential.has(path) || ARCHIVE_OR_HEAP.test(path)) return 'essential';
    if (PERF_DATA.test(path) || isSharedAnonymous(path)) return 'useful';
    if (!libraries.has(path))
      libraries.set(
        path,
        probe(() => image.library(path)),
      );
    const library = libraries.get(path);
    return library ? libraryNeed(library, mapping) : 'none';
  };
}
