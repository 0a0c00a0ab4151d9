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
 * The library whose malloc libjvm calls, if that is not the C library. The dynamic linker has written its address into
 * libjvm's data. An allocator that is only a dependency of some JNI library is loaded too late to be that.
 */
function interposer(vm: Vm, libc: Library | undefined): Library | undefined {
  const { image } = vm;
  const words = new Set(libjvmWords(vm).map(({ value }) => value));
  const paths = new Set([...words].flatMap((word) => rangeAt(image.layout.mappings, word)?.path ?? []));
  const libraries = [...paths].flatMap((path) => probe(() => image.library(path)) ?? []);
  return libraries.find((library) => {
    if (library === libc || library === vm.libjvm) return false;
    // Where its symbols are in a file that is gone, any pointer into an allocator will do.
    return probe(() => words.has(library.exportedAddress('malloc') ?? 0)) ?? KNOWN_ALLOCATOR.test(library.name);
  });
}

/** Whose malloc the process used: glibc's, musl's, a known allocator's, or that of the library of this name. */
export const allocatorOf = resolver((vm): string => {
  const libc = libcOf(vm.image);
  const own = libc?.name.includes('musl') ? 'musl' : 'glibc';
  const library = interposer(vm, libc);
  if (!library) return own;
  // A profiler's malloc only calls the C library's, whose main arena then has memory.
  const isPassedOn = (): boolean => libc !== undefined && arenasOf(vm.image, libc, Task.forGuess())[0].systemBytes > 0;
  return KNOWN_ALLOCATOR.exec(library.name)?.[1] ?? (probe(isPassedOn) ? own : library.name);
});
