import { crashOf } from '../../../agent/analysis/vm/crash.js';
import { sizeOf } from '../../../agent/base/address.js';
import { ImageError, probe } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { cardTableLayout } from '../../../agent/hotspot/cards/layout.js';
import { classTable } from '../../../agent/hotspot/classes/class-table.js';
import { readCoarsening } from '../../../agent/hotspot/gc/g1/card-sets/layout.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { usedBytes } from '../../../agent/hotspot/gc/heap-model.js';
import { walkRanges } from '../../../agent/hotspot/oops/walk/walk-ranges.js';
import { collectorOf, releaseOf } from '../../../agent/hotspot/runtime/layout.js';
import { archivedSymbolTables, runtimeSymbolTable } from '../../../agent/hotspot/symbols/layout.js';
import { NEEDS_SYMBOLS } from '../../../agent/typedb/libjvm-data.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { defineQuery, type Row, type Summary } from '../query.js';

function absent(reason: string): never {
  throw new ImageError('unsupported', reason);
}

function heapContents(vm: Vm, task: Task): string {
  const { spaces, mustBeTraced } = heapOf(vm);
  // Linux leaves out a mapping that was never written, as the unused end of a TLAB can be.
  const written = mustBeTraced
    ? spaces.flatMap(({ start, top }) => (top > start ? [start] : []))
    : walkRanges(vm, task).flatMap(({ start, end }) => [start, end - 1]);
  for (const address of written) vm.memory.u8(address);
  return mustBeTraced ? 'found by following references' : 'parsed space by space';
}

/** Each gives how the thing is known, or throws the reason that it is not. */
const CAPABILITIES: Record<string, (vm: Vm, task: Task) => string> = {
  'type database': (vm) => `exported: ${vm.types.typeNames.size} types`,
  'libjvm symbols': (vm) =>
    vm.libjvm.fullSymbols
      ? 'ELF symbol table'
      : absent(`native function names and G1's coarsening counters are lost: ${NEEDS_SYMBOLS}`),
  'shared symbol table': (vm) => archivedSymbolTables(vm).shared?.source ?? absent('not in use'),
  'dynamic symbol table': (vm) => archivedSymbolTables(vm).dynamic?.source ?? absent('not in use'),
  'runtime symbol table': (vm) => runtimeSymbolTable(vm).source,
  'heap spaces': (vm) => `exported: ${heapOf(vm).spaces.length} spaces`,
  'card table': (vm) => `exported: cards of ${cardTableLayout(vm).cardSize} bytes`,
  'covered regions': (vm) => cardTableLayout(vm).coveredSource,
  classes: (vm, task) => `exported: ${classTable(vm, task).loaded.length} classes`,
  'heap contents': heapContents,
  'coarsening counters': (vm) => readCoarsening(vm) && 'derived from ELF symbols',
};

function capability(vm: Vm, name: string, task: Task): Row {
  try {
    return { name, available: true, source: CAPABILITIES[name](vm, task) };
  } catch (error) {
    if (!(error instanceof ImageError)) throw error;
    if (error.kind !== 'unsupported') task.recover(name, error);
    return { name, available: false, reason: error.message };
  }
}

function heapSummary(vm: Vm): Summary {
  const { spaces, collections, collecting } = heapOf(vm);
  return {
    heapUsed: spaces.reduce((sum, space) => sum + usedBytes(space), 0),
    heapSize: spaces.reduce((sum, space) => sum + sizeOf(space), 0),
    collections,
    collecting,
  };
}

export const info = defineQuery({
  name: 'info',
  describe: 'say what the image is, and what can and cannot be read from it',
  example: 'core',
  parameters: {},
  run({ vm, task }) {
    const { core } = vm.image;
    const ofVm = (read: () => Summary): Summary | undefined => task.attempt('info', read);
    return {
      summary: {
        crash: task.attempt('the crash', () => crashOf(vm, task).description) ?? null,
        release: null,
        major: null,
        collector: null,
        ...ofVm(() => ({ ...releaseOf(vm) })),
        ...ofVm(() => ({ collector: collectorOf(vm).name, generational: collectorOf(vm).generational })),
        ...ofVm(() => ({ command: vm.statics('Arguments').cString('_java_command'), libjvm: vm.libjvm.path })),
        cpu: core.cpu.name,
        pid: core.pid,
        nativeThreads: core.threads.length,
        // The rows say why the heap cannot be read.
        ...probe(() => heapSummary(vm)),
      },
      columns: ['name', 'available', 'source', 'reason'],
      rows: Object.keys(CAPABILITIES).map((name) => capability(vm, name, task)),
    };
  },
});
