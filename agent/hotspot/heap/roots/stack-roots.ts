// Finds the objects that a thread's Java frames and registers hold. See HotSpot's runtime/frame.cpp.

import { alignDown, contains, type Range, WORD } from '../../../base/address.js';
import type { Root } from '../../../java/roots.js';
import { isFrame } from '../../../java/threads.js';
import type { Vm } from '../../../typedb/vm.js';
import { codeBlobAt } from '../../code/code-cache.js';
import { heapOf } from '../../gc/heap.js';
import { candidatesIn, stackCandidates } from '../../oops/candidates.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { FrameReader, type JavaFrame } from '../../threads/frames/frame-reader.js';
import { visitReferences } from '../../threads/frames/frame-references.js';
import { stackOf } from '../../threads/frames/stack-walk.js';
import { type JavaThread, nativeThreads } from '../../threads/java-threads.js';

/** These stubs hold the arguments of a call whose target is not yet known, which no oop map lists. */
const HOLDS_ARGUMENTS = /resolve|ic_miss|wrong_method/;

const coloursOf = ({ watermarks }: JavaThread): number[] => watermarks.map(({ colour }) => colour);

function* conservativeRoots(vm: Vm, thread: JavaThread, { start, end }: Range): Generator<Root> {
  for (const candidate of stackCandidates(vm, { start: alignDown(start, WORD), end }, coloursOf(thread)))
    yield { ...candidate, kind: 'stack', thread: thread.address };
}

/** C2 spills references to vector registers (-XX:+UseFPUForSpilling), and copies arrays of them through those. */
function vectorWords(vm: Vm, thread: JavaThread): bigint[] {
  return (nativeThreads(vm).get(thread.tid)?.vectorRegisters ?? []).flatMap(({ data }) =>
    Array.from({ length: Math.floor(data.length / WORD) }, (_, index) => data.readBigUInt64LE(WORD * index)),
  );
}

function* registerRoots(vm: Vm, thread: JavaThread): Generator<Root> {
  if (!thread.isRunning || !thread.registerState.isWhole) return;
  for (const value of new Set([...thread.registerState.values, ...vectorWords(vm, thread)])) {
    for (const object of candidatesIn(vm, Number(value & 0xffffffffn), Number(value >> 32n), coloursOf(thread)))
      yield { object, kind: 'register', thread: thread.address };
  }
}

function* frameRoots(reader: FrameReader, thread: JavaThread, frames: readonly JavaFrame[]): Generator<Root> {
  const { vm } = reader;
  let calleeEnd = thread.lastJavaSp;
  for (const { end, machine, sp } of frames) {
    const roots: Root[] = [];
    const isKnown = visitReferences(reader, machine, (object) =>
      roots.push({ object, kind: 'stack', thread: thread.address, slot: end - WORD, isExact: true }),
    );
    yield* roots;
    const holdsArguments = machine.stub && HOLDS_ARGUMENTS.test(codeBlobAt(vm, machine.stub.pc)?.name ?? '');
    // A callee has saved the frame pointer register, which compiled code uses for data, just below its own end.
    const start = Math.max(thread.lastJavaSp, Math.min(calleeEnd, machine.fpSlot ?? sp));
    if (!isKnown || holdsArguments) yield* conservativeRoots(vm, thread, { start, end });
    calleeEnd = end;
  }
}

/**
 * The roots are exact if the thread is stopped in a call, where the VM records which words are references. If it was
 * running Java code, every word of its Java frames that looks like a reference counts.
 */
export function* stackRoots(objects: OopReader, thread: JavaThread): Generator<Root> {
  const { vm } = objects;
  const { stack, lastJavaSp } = thread;
  yield* registerRoots(vm, thread);
  const top = lastJavaSp || (thread.isRunning ? thread.registerState.sp - vm.image.core.cpu.redZone : 0);
  if (!contains(stack, top)) return;
  const { entries } = stackOf(objects, thread);
  const heap = heapOf(vm);
  const isSettled = lastJavaSp !== 0 && !thread.isInJava && !heap.pause && !vm.image.wasRunning;
  if (isSettled && entries.every(isFrame)) {
    yield* frameRoots(
      FrameReader.of(objects),
      thread,
      entries.filter(({ kind }) => kind !== 'inlined'),
    );
    return;
  }
  // Native frames hold only handles, and stale words, so the scan ends with the first Java frame.
  const first = entries.at(-1);
  const end = first && isFrame(first) ? Math.min(first.end, stack.end) : stack.end;
  yield* conservativeRoots(vm, thread, { start: top, end });
}
