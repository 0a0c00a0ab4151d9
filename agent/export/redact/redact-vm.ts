// Redacts a core or a snapshot. docs/redaction.md says what stays, and why.

import { histogram } from '../../analysis/heap/histogram.js';
import { javaHeapRanges, ownershipOf } from '../../analysis/memory/owners.js';
import { type Address, rangeAt } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import { grouped } from '../../base/figures.js';
import { mergeRanges } from '../../base/ranges.js';
import { reportImageProblems } from '../../base/resolver.js';
import { Task } from '../../base/task.js';
import { readProcessNotes } from '../../formats/elf/core-notes.js';
import type { Note } from '../../formats/elf/elf.js';
import type { RedactedMemory } from '../../formats/elf/redaction-note.js';
import type { SnapshotExtras } from '../../formats/elf/snapshot-notes.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { zgcViews } from '../../hotspot/gc/zgc/layout.js';
import { heapSourceOf } from '../../hotspot/heap/heap-source.js';
import { attach } from '../../hotspot/runtime/attach.js';
import { collectorOf } from '../../hotspot/runtime/layout.js';
import type { OutputOptions } from '../../io/output-file.js';
import type { MemorySource } from '../../process/address-space.js';
import { RedactedSpace } from '../../process/redacted-space.js';
import type { Vm } from '../../typedb/vm.js';
import type { Kept } from '../snapshot/stored-pages.js';
import { extrasOf, type Rewriting, writeWithExtras } from '../snapshot/write-snapshot.js';
import { markHeap } from './heap-mask.js';
import { redactedNotes } from './notes.js';
import { pointerTests } from './pointers.js';
import { Policy, type RedactOptions, refuseRedacted } from './policy.js';
import { Recorder, Recording } from './recorder.js';
import { standIn, straysOf } from './strays.js';
import { readStructures } from './structures.js';

/** All that makes an image a redacted one. */
interface Redacted {
  readonly kept: Kept;
  readonly notes: readonly Note[];
  readonly memory: RedactedMemory;
}

function withView<T>(view: Vm, use: (view: Vm) => T): T {
  try {
    return use(view);
  } finally {
    view.image.files.close();
  }
}

/** ZGC through 23 maps its heap three times. The objects were marked in one view, and a snapshot may store another. */
function markedAddressIn(vm: Vm): (address: Address) => Address {
  const { name, generational } = collectorOf(vm);
  if (name !== 'ZGC' || generational) return (address) => address;
  const { good, others } = zgcViews(vm);
  return (address) => address + good.start - (rangeAt(others, address)?.start ?? good.start);
}

function keptOf(vm: Vm, { kept, strayWords }: Recording): Kept {
  const marked = markedAddressIn(vm);
  return {
    touchesWords: (address, length) => kept.touchesWords(marked(address), length),
    apply(address: Address, bytes: Uint8Array): void {
      kept.apply(marked(address), bytes);
      standIn(strayWords, address, bytes);
    },
  };
}

/** Gives the VM as the redacted image will show it. */
function viewOf(vm: Vm, { kept, notes, memory }: Redacted): Vm {
  const { core } = vm.image;
  const masked = (source: MemorySource): MemorySource => ({
    readInto(address, target) {
      source.readInto(address, target);
      kept.apply(address, target);
    },
  });
  const view = { redacted: memory, memoryOver: (source: MemorySource) => new RedactedSpace(masked(source), memory) };
  return attach(vm.image.viewed(view, { ...core, threads: readProcessNotes(notes, core.cpu).threads }));
}

function chooseWhatStays(vm: Vm, options: RedactOptions, task: Task): Redacted & { objects: number } {
  refuseRedacted(vm.image.redacted);
  const heap = javaHeapRanges(vm);
  const stacks = mergeRanges(ownershipOf(vm, Task.reportedElsewhere()).ranges.get('thread-stacks') ?? []);
  const recording = new Recording(vm.memory, { heap, stacks, ...pointerTests(vm) }, straysOf(vm));
  const { forward, pause } = heapOf(vm);
  const memoryOver = (source: MemorySource): Recorder => new Recorder(source, recording, Boolean(forward ?? pause));
  return withView(attach(vm.image.viewed({ memoryOver })), (recorded) => {
    Object.assign(recorded.image.estimates, vm.image.estimates);
    const policy = new Policy(heapSourceOf(recorded), options, task);
    const objects = markHeap(recorded, policy, recording, task);
    readStructures(recorded, recording, task);
    recording.finish();
    const memory = {
      redaction: policy.record,
      heap,
      readable: recording.readable,
      estimates: recorded.image.estimates,
    };
    return { kept: keptOf(vm, recording), notes: redactedNotes(vm, recording.strays), memory, objects };
  });
}

/** Gives `use` the VM as it is once redacted. */
export const withRedacted = <T>(vm: Vm, options: RedactOptions, task: Task, use: (redacted: Vm) => T): T =>
  withView(viewOf(vm, chooseWhatStays(vm, options, task)), use);

/** Writes a redacted snapshot, and gives its size. */
export function writeRedactedSnapshot(
  vm: Vm,
  output: OutputOptions,
  task: Task,
  options: RedactOptions,
  { extras = extrasOf(vm), create }: Pick<Rewriting, 'create'> & { extras?: SnapshotExtras } = {},
): number {
  reportImageProblems(vm, task);
  const redacted = chooseWhatStays(vm, options, task);
  const { kept, notes, memory, objects } = redacted;
  // In the middle of a collection or an allocation, a walk may rest on more than was kept.
  const { classes, unparsedBytes = 0 } =
    withView(viewOf(vm, redacted), (view) =>
      reportedElsewhere(() => histogram(heapSourceOf(view), Task.reportedElsewhere(task.progress))),
    ) ?? {};
  const found = classes?.reduce((sum, { instances }) => sum + instances, 0) ?? 0;
  const message = `of the ${grouped(objects)} objects of the original, ${grouped(found)} can be found in the redacted image, in which ${grouped(unparsedBytes)} bytes cannot be parsed`;
  const isAsBefore = found === objects && (unparsedBytes === 0 || task.problems.length > 0);
  const problems = isAsBefore ? [] : [{ kind: 'redacted', message }];
  for (const problem of problems) task.report(problem);
  const all = { ...extras, problems: [...extras.problems, ...problems], redacted: memory };
  return writeWithExtras(vm, all, output, task, { create, kept, notes });
}
