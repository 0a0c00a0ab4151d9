// A fact is something about a JVM that differs between builds, such as an offset that is not exported. Each is declared
// once, with where it comes from and how it is checked. `coldspot info` lists them all.

import { ImageError, isGap } from '../base/errors.js';
import { isTestedRelease, untestedNote } from './layout.js';
import { resolver, type Vm } from './vm.js';

/** How a fact about a JVM is known. */
export type FactSource = 'exported' | 'derived from ELF symbols' | 'derived by a scan' | 'assumed';

interface Declared<T> {
  /** As `info` shows it. */
  readonly name: string;
  /** Whether this JVM has the thing at all, such as a structure of one collector. */
  appliesTo?(vm: Vm): boolean;
  read(vm: Vm): T;
  /** A few words on the value, for `info`. */
  detail?(value: T): string;
  /** What makes it trustworthy, in words. */
  readonly check?: string;
  holds?(vm: Vm, value: T): boolean;
}

/** A fact that the JVM does not export must be checked. A search checks as it goes, and an assumption needs `holds`. */
export type FactDeclaration<T> = Declared<T> &
  (
    | { readonly source: 'exported' }
    | { readonly source: 'assumed'; readonly check: string; holds(vm: Vm, value: T): boolean }
    | { readonly source: 'derived from ELF symbols' | 'derived by a scan'; readonly check: string }
    | { source(value: T): FactSource; readonly check: string }
  );

/** Something that differs between JDK builds. It is read and checked once for each VM, or throws why it is unknown. */
export interface Fact<T> {
  (vm: Vm): T;
  readonly declaration: FactDeclaration<T>;
}

/**
 * A fact throws this if the JVM does not use the thing at all, such as NMT when it is off. No gap in the image is then
 * blamed.
 */
export class NotInUse extends ImageError {
  constructor(message: string) {
    super('unsupported', message);
  }
}

function read<T>(vm: Vm, declaration: FactDeclaration<T>): T {
  const earlierGap = vm.memory.lastGap;
  try {
    return declaration.read(vm);
  } catch (error) {
    const gap = vm.memory.lastGap;
    const isSearch = declaration.source !== 'exported' && declaration.source !== 'assumed';
    const foundNothing =
      isSearch && error instanceof ImageError && error.kind === 'unsupported' && !(error instanceof NotInUse);
    if (!foundNothing || !gap || gap === earlierGap || vm.image.isOnlyReserved(gap.address ?? 0)) throw error;
    // The JDK may well have it, in the part that the image lacks.
    throw new ImageError(gap.kind, `${error.message}, and the search met a gap: ${gap.message}`, gap.address);
  }
}

function holds<T>(vm: Vm, declaration: FactDeclaration<T>, value: T): boolean {
  try {
    return declaration.holds?.(vm, value) ?? true;
  } catch (error) {
    // If the check itself cannot be read, an assumption is still trusted on a release that it was tested on.
    if (isGap(error) && isTestedRelease(vm)) return true;
    throw error;
  }
}

export function fact<T>(declaration: FactDeclaration<T>): Fact<T> {
  const resolve = resolver((vm): T => {
    const value = read(vm, declaration);
    if (holds(vm, declaration, value)) return value;
    const cause = untestedNote(vm) ?? 'the image is damaged, or coldspot does not know this build';
    throw new ImageError('unsupported', `${declaration.name}: it is not true that ${declaration.check}; ${cause}`);
  });
  return Object.assign(resolve, { declaration });
}

export const isFact = (value: unknown): value is Fact<unknown> => typeof value === 'function' && 'declaration' in value;

/** How a fact is known, in words. */
export function describeFact<T>(vm: Vm, known: Fact<T>): string {
  const value = known(vm);
  const { source, detail } = known.declaration;
  const how = typeof source === 'function' ? source(value) : source;
  return detail ? `${how}: ${detail(value)}` : how;
}
