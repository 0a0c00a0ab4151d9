// Lists what can and cannot be read from an image, with the source or the reason, for `info`.

import { ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { declaredFacts } from '../../hotspot/facts.js';
import { cardTableLayout, coveredRegions } from '../../hotspot/gc/cards/layout.js';
import { readCoarsening } from '../../hotspot/gc/g1/card-sets/coarsening.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { heapWalker } from '../../hotspot/heap/walk/heap-walker.js';
import { classTable } from '../../hotspot/oops/readers.js';
import { dynamicSymbolTable, runtimeSymbolTable, sharedSymbolTable } from '../../hotspot/symbols/layout.js';
import { describeFact, type Fact } from '../../typedb/fact.js';
import { NEEDS_SYMBOLS } from '../../typedb/libjvm-data.js';
import type { Vm } from '../../typedb/vm.js';

/** Whether one thing can be read from an image. */
export interface Capability {
  readonly name: string;
  readonly available: boolean;
  /** How it is known. */
  readonly source?: string;
  /** What was checked, where it is not simply exported. */
  readonly check?: string;
  /** Why it is not available. */
  readonly reason?: string;
}

interface Subject {
  readonly name: string;
  readonly check?: string;
  appliesTo?(vm: Vm): boolean;
  /** Gives how the thing is known, or throws the reason that it is not. */
  describe(vm: Vm, task: Task): string;
}

function heapContents(vm: Vm, task: Task): string {
  const { spaces, mustBeTraced } = heapOf(vm);
  // Linux leaves out a mapping that was never written, as the unused end of a TLAB can be.
  const written = mustBeTraced
    ? spaces.flatMap(({ start, top }) => (top > start ? [start] : []))
    : heapWalker(vm, task)
        .parsedRanges()
        .flatMap(({ start, end }) => [start, end - 1]);
  for (const address of written) vm.memory.u8(address);
  return mustBeTraced ? 'found by following references' : 'parsed space by space';
}

function libjvmSymbols(vm: Vm): string {
  if (vm.libjvm.fullSymbols) return 'ELF symbol table';
  throw new ImageError('unsupported', `native function names and G1's coarsening counters are lost: ${NEEDS_SYMBOLS}`);
}

const subjectOf = (known: Fact<unknown>): Subject => ({
  ...known.declaration,
  describe: (vm) => describeFact(vm, known),
});

/** The things to report on: first what users ask about, then the facts that those depend on. */
function subjects(): Subject[] {
  const first: Subject[] = [
    { name: 'type database', describe: (vm) => `exported: ${vm.types.typeNames.size} types` },
    { name: 'libjvm symbols', describe: libjvmSymbols },
    ...[sharedSymbolTable, dynamicSymbolTable, runtimeSymbolTable].map(subjectOf),
    { name: 'heap spaces', describe: (vm) => `exported: ${heapOf(vm).spaces.length} spaces` },
    ...[cardTableLayout, coveredRegions].map(subjectOf),
    { name: 'classes', describe: (vm, task) => `exported: ${classTable(vm, task).loaded.length} classes` },
    { name: 'heap contents', describe: heapContents },
    subjectOf(readCoarsening),
  ];
  const others = declaredFacts()
    .map(subjectOf)
    .filter(({ name }) => !first.some((each) => each.name === name));
  return [...first, ...others.sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1))];
}

export function capabilitiesOf(vm: Vm, task: Task): Capability[] {
  return subjects().flatMap(({ name, check, appliesTo, describe }): Capability[] => {
    try {
      return appliesTo?.(vm) === false ? [] : [{ name, available: true, source: describe(vm, task), check }];
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      if (error.kind !== 'unsupported') task.recover(name, error);
      return [{ name, available: false, reason: error.message }];
    }
  });
}
