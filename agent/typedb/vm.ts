// The Vm, which every reader of HotSpot's structures takes as its first argument.

import { posix } from 'node:path';
import type { Address } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import { type Resolvable, resolveOnce, resolveOnceWithProblems } from '../base/resolver.js';
import type { Problem, Task } from '../base/task.js';
import type { AddressSpace } from '../process/address-space.js';
import { truncationOf } from '../process/core-file.js';
import { withoutDeletedMark } from '../process/file-search.js';
import type { Image } from '../process/image.js';
import type { Library } from '../process/library.js';
import { readTypeDatabase } from './read-type-database.js';
import type { Names, TypeDatabase } from './type-database.js';
import { VMObject } from './vm-object.js';

export const isLibjvm = (path: string): boolean => posix.basename(withoutDeletedMark(path)) === 'libjvm.so';

const CONSTANT = new WeakSet<object>();

/** One HotSpot VM in one image. Everything known about it is computed on first use and kept here. */
export class Vm implements Resolvable {
  readonly memory: AddressSpace;
  readonly resolved = new Map<object, unknown>();

  constructor(readonly image: Image) {
    this.memory = image.memory;
  }

  get problems(): readonly Problem[] {
    return this.image.problems;
  }

  get libjvm(): Library {
    return foundation(this).libjvm;
  }

  get types(): TypeDatabase {
    return foundation(this).types;
  }

  /** The same VM in a later image of its process. What cannot change is not read again. */
  in(image: Image): Vm {
    const later = new Vm(image);
    for (const [resolve, value] of this.resolved) if (CONSTANT.has(resolve)) later.resolved.set(resolve, value);
    return later;
  }

  object(type: Names, address: Address): VMObject {
    return new VMObject(this, this.types.type(type).name, address);
  }

  /** A class's static fields. */
  statics(type: Names): VMObject {
    return this.object(type, 0);
  }

  close(): void {
    this.image.close();
  }
}

/** Makes a function compute once for each VM: see `resolveOnce`. */
export const resolver: <T>(resolve: (vm: Vm) => T) => (vm: Vm) => T = resolveOnce;

/** Makes a function whose result may be partial compute once for each VM: see `resolveOnceWithProblems`. */
export const partialResolver: <T>(resolve: (vm: Vm, task: Task) => T) => (vm: Vm, task: Task) => T =
  resolveOnceWithProblems;

/** A resolver for something that stays the same for as long as the process lives, and that `in` may therefore keep. */
export function constantResolver<T>(resolve: (vm: Vm) => T): (vm: Vm) => T {
  CONSTANT.add(resolve);
  return resolver(resolve);
}

const foundation = constantResolver(({ image, memory }: Vm): { libjvm: Library; types: TypeDatabase } => {
  const truncated = truncationOf(image.core) !== undefined;
  const lost = new ImageError(
    'truncated',
    "the VM's own data (libjvm.so and its type database) is lost with the truncated part of the core",
  );
  try {
    const mapping = image.layout.mappings.find(({ path }) => isLibjvm(path));
    const libjvm = mapping && image.library(mapping.path);
    if (libjvm) return { libjvm, types: readTypeDatabase(memory, libjvm) };
  } catch (error) {
    throw truncated && error instanceof ImageError && error.kind !== 'file-missing' ? lost : error;
  }
  if (image.layout.mappings.length > 0) {
    const program = image.core.program ?? 'a program';
    throw new ImageError(
      'bad-input',
      `this is a core of ${program}, which had no libjvm.so loaded; give the core of a HotSpot JVM`,
    );
  }
  if (truncated) throw lost;
  throw new ImageError(
    'bad-input',
    'this core has neither a list of mapped files nor that of the dynamic linker, so libjvm.so cannot be found; raise kernel.core_file_note_size_limit, or use "coldspot snapshot"',
  );
});
