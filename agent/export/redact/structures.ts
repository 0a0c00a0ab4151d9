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
import { type Address, alignDown, PAGE, type Range, sizeOf, WORD } from '../../base/address.js';
import { probe, reportedElsewhere } from '../../base/errors.js';
import { mergeRanges, pagesOf, subtract } from '../../base/ranges.js';
import { Task } from '../../base/task.js';
import { allBlobs } from '../../hotspot/code/code-cache.js';
import { cardTableOf } from '../../hotspot/gc/cards/card-table.js';
import type { BucketEntry } from '../../hotspot/hashtables/buckets.js';
import { metaspaceReader } from '../../hotspot/metaspace/chunks.js';
import { classTable, objectReader } from '../../hotspot/oops/readers.js';
import { archiveBounds, isArchiveMapped } from '../../hotspot/runtime/archive/layout.js';
import { vmArguments } from '../../hotspot/runtime/arguments.js';
import { eventLogs } from '../../hotspot/runtime/events/event-logs.js';
import { flagNames, readFlag } from '../../hotspot/runtime/flags/flags.js';
import { perfCounters } from '../../hotspot/runtime/perf-data.js';
import { vmOperation } from '../../hotspot/runtime/safepoints/vm-operation.js';
import type { SymbolReader } from '../../hotspot/symbols/symbol-reader.js';
import { symbolTables } from '../../hotspot/symbols/symbol-table.js';
import { compilationOf } from '../../hotspot/threads/compilation.js';
import { jstackStyle } from '../../hotspot/threads/layout.js';
import { wordAt } from '../../io/byte-source.js';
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
const PERMANENT = 0xffff;
const HASH_SIZE = 4;

function keepRanges({ regions, kept, readable }: Recording, ranges: readonly Range[]): void {
  for (const range of subtract(mergeRanges(ranges), regions.heap))
    for (const mask of [kept, readable]) mask.add(range.start, sizeOf(range));
}

const metaspaceChunks = (vm: Vm, task: Task): Range[] =>
  classTable(vm, task).loaders.flatMap(({ address }) => metaspaceReader(vm)(address).chunks);

/** Metaspace and the CDS archives have nothing but what class files and the compilers' counters put there. */
const classMetadata: Step = (vm, task, recording) => {
  keepRanges(recording, [archiveBounds(vm) ?? []].flat());
  keepRanges(recording, metaspaceChunks(vm, task));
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

/** A symbol that no class refers to was made of a string at run time, as by a Class.forName that failed, and so goes. */
const symbols: Step = (vm, task, recording) => {
  const tables = symbolTables(vm, task);
  const reader = tables[0].reader as SymbolReader;
  const unused = new Map<Address, BucketEntry>();
  for (const table of tables)
    for (const { entries } of table.readableBuckets(task))
      for (const entry of entries) {
        task.attempt('a symbol', () => [reader.bytes(entry.symbol), reader.refcount(entry.symbol)]);
        if (table.name === 'runtime') unused.set(entry.symbol, entry);
      }
  const uppers = new Set(Array.from(unused.keys(), (address) => Math.floor(address / 2 ** 32)));
  // The VM's own names are permanent. It also remembers the latest temporary ones, which are just those that must go.
  for (const { value } of libjvmWords(vm))
    if (unused.has(value) && reader.refcount(value) === PERMANENT) unused.delete(value);
  for (const chunk of metaspaceChunks(vm, task)) {
    // A large chunk may be committed only in part.
    for (let page = alignDown(chunk.start, PAGE); page < chunk.end; page += PAGE) {
      const bytes = probe(() => recording.plain.bytes(page, PAGE));
      for (let at = 0; bytes && at < PAGE; at += WORD)
        if (uppers.has(bytes.readUInt32LE(at + 4))) unused.delete(wordAt(bytes, at) - (bytes[at] & 1));
    }
  }
  for (const { symbol, hashSlot } of unused.values()) {
    recording.drop(reader.bodyOf(symbol));
    if (hashSlot) recording.kept.remove(hashSlot, HASH_SIZE);
  }
};

/** The record that starts each compiled method. Its code and constants go, since they can have the values of static fields. */
const compiledMethods: Step = (vm, _task, recording) => {
  const { size } = vm.types.type('nmethod');
  for (const { blob } of allBlobs(vm)) if (blob.isMethod) recording.keep(blob.address, size);
};

/** Half of one of libjvm's words could pass for a reference in a search of them, so a word stays whole if an int in it does. */
const wholeVariables: Step = (vm, _task, recording) => {
  const isKept = (address: Address): boolean => recording.kept.hasAll(address, WORD / 2);
  for (const { address } of libjvmWords(vm))
    if (isKept(address) || isKept(address + WORD / 2)) recording.keep(address, WORD);
};

const STEPS: readonly Step[] = [
  (vm, task) => triage(vm, task),
  threads,
  crash,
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
  (vm) => vm.statics('Abstract_VM_Version').cString('_s_vm_release'),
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
  ...[vmArguments, eventLogs, perfCounters, vmOperation, jstackStyle, isArchiveMapped],
  wholeVariables,
  // It takes back some of what the others have read, and so comes last.
  symbols,
];

/** A step that fails here fails in the same way for whoever asks that of the image, and is reported then. */
export function readStructures(vm: Vm, recording: Recording, task: Task): void {
  for (const step of STEPS) reportedElsewhere(() => step(vm, Task.reportedElsewhere(task.progress), recording));
}
