// Gives machine frames their source lines, and adds a frame for each function that C or C++ has inlined.

import type { Address } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import { groupsOf } from '../../base/groups.js';
import { Task } from '../../base/task.js';
import type { SourceFrame } from '../../formats/dwarf/debug-info.js';
import { isMachine, type MixedEntry } from '../../hotspot/threads/frames/machine-frames.js';
import type { ThreadInfo } from '../../hotspot/threads/thread-info.js';
import type { Library } from '../../process/library.js';
import { SourceLines } from '../../process/source-lines.js';
import { instructionOf } from '../../process/unwind/native-frame.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { otherThreadsOf, quickThreadsOf } from '../image-threads.js';
import { mixedStackOf } from './threads/mixed-stack.js';

const knownLines = resolver(() => new Map<Library, SourceLines>());

function linesOf(vm: Vm, library: Library): SourceLines {
  const lines = knownLines(vm).get(library) ?? new SourceLines(library, vm.image.files);
  knownLines(vm).set(library, lines);
  return lines;
}

const instructionsOf = (stack: readonly MixedEntry[]): Address[] =>
  stack.filter(isMachine).map(({ native }) => instructionOf(native));

const everyInstruction = resolver((vm): Address[] => {
  const task = Task.reportedElsewhere();
  const threads = reportedElsewhere(() => [...quickThreadsOf(vm, task), ...otherThreadsOf(vm, task)]) ?? [];
  const addresses = threads.flatMap((thread) =>
    instructionsOf(reportedElsewhere(() => mixedStackOf(vm, thread as ThreadInfo, task)) ?? []),
  );
  return [...new Set(addresses)];
});

/** For each address, its frames in the source, innermost first. `isOneOfMany` says that other stacks will follow. */
export function sourceFramesAt(
  vm: Vm,
  addresses: readonly Address[],
  task: Task,
  isOneOfMany: boolean = false,
): Map<Address, readonly SourceFrame[]> {
  const found = new Map<Address, readonly SourceFrame[]>();
  for (const [library, own] of groupsOf(new Set(addresses), (address) => vm.image.libraryAt(address))) {
    if (!library) continue;
    const lines = linesOf(vm, library);
    const isNew = !own.every((address) => lines.has(address));
    const others = isNew && isOneOfMany && lines.isCostly ? everyInstruction(vm) : [];
    if (isNew) lines.lookUp([...own, ...others.filter((each) => vm.image.libraryAt(each) === library)], task.progress);
    for (const address of own) found.set(address, lines.framesAt(address));
  }
  return found;
}

export function withSources(vm: Vm, stack: readonly MixedEntry[], task: Task, isOneOfMany?: boolean): MixedEntry[] {
  const sources = sourceFramesAt(vm, instructionsOf(stack), task, isOneOfMany);
  return stack.flatMap((entry): MixedEntry[] => {
    const frames = (isMachine(entry) && sources.get(instructionOf(entry.native))) || [];
    if (!isMachine(entry) || frames.length === 0) return [entry];
    return frames.map(({ function: name, place: source }, index) => {
      const isInlined = index < frames.length - 1;
      // A signal interrupts the innermost function.
      const native = index === 0 ? entry.native : { ...entry.native, signalContext: undefined };
      return {
        native,
        source,
        isInlined,
        place: isInlined ? { function: name, library: entry.place.library } : entry.place,
      };
    });
  });
}

/** Why the library at an address, whose lines have been asked for, lacks some. */
export function lackOfLines(vm: Vm, address: Address): string | undefined {
  const library = vm.image.libraryAt(address);
  return library && knownLines(vm).get(library)?.lack;
}
