// Finds out which malloc the process used, since only glibc's heap can be walked.

import { rangeAt } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { libcOf } from '../../process/libc.js';
import type { Library } from '../../process/library.js';
import { arenasOf } from '../../process/malloc/arenas.js';
import { libjvmWords } from '../../typedb/libjvm-data.js';
import { resolver, type Vm } from '../../typedb/vm.js';

const KNOWN_ALLOCATOR = /^lib(jemalloc|tcmalloc|mimalloc)/;

/**
 * The library that replaces the C library's malloc for libjvm, if any. The dynamic linker has written the address of that
 * malloc into libjvm's data. An allocator that only a JNI library depends on is loaded too late to replace it.
 */
function interposer(vm: Vm, libc: Library | undefined): Library | undefined {
  const { image } = vm;
  const words = new Set(libjvmWords(vm).map(({ value }) => value));
  const paths = new Set([...words].flatMap((word) => rangeAt(image.layout.mappings, word)?.path ?? []));
  const libraries = [...paths].flatMap((path) => probe(() => image.library(path)) ?? []);
  return libraries.find((library) => {
    if (library === libc || library === vm.libjvm) return false;
    // If the library's file is gone its symbols are unknown. Then any pointer from libjvm into a known allocator counts.
    return probe(() => words.has(library.exportedAddress('malloc') ?? 0)) ?? KNOWN_ALLOCATOR.test(library.name);
  });
}

/** Whose malloc the process used: glibc's, musl's, a known allocator's, or that of the library of this name. */
export const allocatorOf = resolver((vm): string => {
  const libc = libcOf(vm.image);
  const own = libc?.name.includes('musl') ? 'musl' : 'glibc';
  const library = interposer(vm, libc);
  if (!library) return own;
  // A profiler's malloc only forwards to the C library's. That shows as memory in glibc's main arena.
  const isPassedOn = (): boolean => libc !== undefined && arenasOf(vm.image, libc, Task.forGuess())[0].systemBytes > 0;
  return KNOWN_ALLOCATOR.exec(library.name)?.[1] ?? (probe(isPassedOn) ? own : library.name);
});
