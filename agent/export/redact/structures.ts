// Reads, through a Recorder, all that the commands read of a VM, and marks the few structures that are kept as a whole.

import { bufferUse } from '../../analysis/memory/buffers.js';
import { codeUse, footprintOf, nmtSummary } from '../../analysis/memory/footprint.js';
import { loaderUse } from '../../analysis/memory/loaders.js';
import { hintFor, javaHolders } from '../../analysis/memory/malloc-hints.js';
import { mallocUse } from '../../analysis/memory/malloc-use.js';
import { ownershipOf } from '../../analysis/memory/owners.js';
import { triage } from '../../analysis/triage/triage.js';
import { capabilitiesOf } from '../../analysis/vm/capabilities.js';
import { crashOf, crashStack } from '../../analysis/vm/crash/crash.js';
import { describeRegisters } from '../../analysis/vm/crash/registers.js';
import { uptimeOf } from '../../analysis/vm/process.js';
import { regionsOf } from '../../analysis/vm/regions.js';
import { measuredSets } from '../../analysis/vm/remsets.js';
import { mixedStackOf } from '../../analysis/vm/threads/mixed-stack.js';
import { otherThreads } from '../../analysis/vm/threads/other-threads.js';
import { allocatedBytes } from '../../analysis/vm/threads/progress.js';
import { everyThread, waitsOf } from '../../analysis/vm/threads/thread-dump.js';
import { PAGE, type Range, sizeOf, WORD } from '../../base/address.js';
import { probe, reportedElsewhere } from '../../base/errors.js';
import { mergeRanges, pagesOf, subtract } from '../../base/ranges.js';
import { Task } from '../../base/task.js';
import { allBlobs } from '../../hotspot/code/code-cache.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import { metaspaceReader } from '../../hotspot/metaspace/chunks.js';
import { classTable, objectReader } from '../../hotspot/oops/readers.js';
import { archiveBounds } from '../../hotspot/runtime/archive/layout.js';
import { vmArguments } from '../../hotspot/runtime/arguments.js';
import { eventLogs } from '../../hotspot/runtime/events/event-logs.js';
import { flagNames, readFlag } from '../../hotspot/runtime/flags/flags.js';
import { perfCounters } from '../../hotspot/runtime/perf-data.js';
import { vmOperation } from '../../hotspot/runtime/safepoints/vm-operation.js';
import { symbolTables } from '../../hotspot/symbols/symbol-table.js';
import { entriesIn } from '../../hotspot/tables/tables.js';
import { compilationOf } from '../../hotspot/threads/compilation.js';
import { isFrame } from '../../java/threads.js';
import { environmentOf } from '../../process/libc.js';
import { CHUNK } from '../../process/malloc/arenas.js';
import { walkMallocHeap } from '../../process/malloc/chunks.js';
import { libjvmWords } from '../../typedb/libjvm-data.js';
import type { Vm } from '../../typedb/vm.js';
import type { Recording } from './recorder.js';

type Step = (vm: Vm, task: Task, recording: Recording) => unknown;

/** So many sizes of malloc's blocks keep what tells their purpose. */
const HINTED_SIZES = 100;

function keepRanges({ regions, kept, readable }: Recording, ranges: readonly Range[]): void {
  for (const range of subtract(mergeRanges(ranges), regions.heap))
    for (const mask of [kept, readable]) mask.add(range.start, sizeOf(range));
}

/** Metaspace and the CDS archives have nothing but what class files and the compilers' counters put there. */
const classMetadata: Step = (vm, task, recording) => {
  keepRanges(recording, [archiveBounds(vm) ?? []].flat());
  keepRanges(
    recording,
    classTable(vm, task).loaders.flatMap(({ address }) => metaspaceReader(vm)(address).chunks),
  );
};

/** What a library cannot write is the same as in its file. */
const libraries: Step = ({ image }, _task, recording) => {
  for (const mapping of image.layout.mappings) {
    const writable = probe(() => image.library(mapping.path)?.writableRanges);
    if (writable) keepRanges(recording, subtract([mapping], mergeRanges(pagesOf(writable, PAGE))));
  }
};

const mallocHeaders: Step = (vm, task, recording) => {
  const { arenas, mmappedChunks } = ownershipOf(vm, task);
  for (const { start } of mmappedChunks) recording.keep(start, CHUNK.data);
  for (const arena of arenas)
    for (const heap of arena.heaps)
      reportedElsewhere(() =>
        walkMallocHeap(vm.image, arena, heap, (chunk, size) => {
          recording.keep(chunk + CHUNK.size, WORD);
          if (chunk !== arena.top) recording.keep(chunk + size + CHUNK.size, WORD);
        }),
      );
};

const threads: Step = (vm, task) => {
  const all = everyThread(vm, task);
  waitsOf(vm, all, task);
  for (const thread of [...all, ...otherThreads(vm, task)])
    reportedElsewhere(() => {
      // These are read only when they are asked for.
      void thread.name;
      for (const frame of thread.stack) if (isFrame(frame)) void [frame.line, frame.method.module];
      if (thread.platform ?? thread.nativeId) mixedStackOf(vm, thread, task);
      if (!thread.platform) return;
      allocatedBytes(vm, thread.platform);
      compilationOf(objectReader(vm, task), thread.platform, thread.name);
    });
};

const crash: Step = (vm, task) => {
  const found = crashOf(vm, task);
  crashStack(vm, found, task);
  if (found.registers) describeRegisters(vm, found.registers, task);
};

const symbols: Step = (vm, task) => {
  for (const table of symbolTables(vm, task))
    for (const _ of entriesIn({ name: table.name, holds: 'symbols', table }, task));
};

/** The record that starts each compiled method. Its code and constants go, since they can have the values of static fields. */
const compiledMethods: Step = (vm, _task, recording) => {
  const { size } = vm.types.type('nmethod');
  for (const { blob } of allBlobs(vm)) if (blob.isMethod) recording.keep(blob.address, size);
};

const STEPS: readonly Step[] = [
  (vm, task) => triage(vm, task),
  threads,
  crash,
  symbols,
  compiledMethods,
  classMetadata,
  libraries,
  mallocHeaders,
  (vm, _task, recording) => keepRanges(recording, [cardTableOf(vm).storage]),
  (vm, _task, recording) => libjvmWords(vm).map(({ address }) => recording.keepPointer(address)),
  (vm) => flagNames(vm).map((name) => readFlag(vm, name)),
  (vm, task) =>
    mallocUse(vm, task)
      .sizes.slice(0, HINTED_SIZES)
      .map((size) => hintFor(vm, size)),
  ({ image }) => environmentOf(image),
  ...[
    javaHolders,
    bufferUse,
    footprintOf,
    nmtSummary,
    codeUse,
    loaderUse,
    regionsOf,
    measuredSets,
    capabilitiesOf,
    uptimeOf,
  ],
  ...[vmArguments, eventLogs, perfCounters, vmOperation],
];

/** A step that fails here fails in the same way for whoever asks that of the image, and is reported then. */
export function readStructures(vm: Vm, recording: Recording, task: Task): void {
  for (const step of STEPS) reportedElsewhere(() => step(vm, Task.reportedElsewhere(task.progress), recording));
}
