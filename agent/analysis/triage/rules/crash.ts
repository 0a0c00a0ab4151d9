import { probe } from '../../../base/errors.js';
import { grouped } from '../../../base/figures.js';
import { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { hasHeap } from '../../../hotspot/gc/layout.js';
import { isFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { type Crash, crashOf, crashStack } from '../../vm/crash/crash.js';
import { isJniFatalError } from '../../vm/crash/native-causes.js';
import { frameName } from '../../vm/threads/places.js';
import { cannotCheck, diagnose, type Rule } from '../rule.js';

/** The function at fault, if the description does not end in it already, and the Java method that called it. */
function guiltyCode(vm: Vm, crash: Crash): string {
  const stack = probe(() => crashStack(vm, crash, new Task())) ?? [];
  const { library } = crash;
  const frames = stack.filter(isMachine);
  const culprit = frames
    .slice(frames.findLastIndex(isJniFatalError) + 1)
    .find(({ place }) => library && place.library === library)?.place.function;
  const isNamed = culprit === undefined || crash.description.includes(culprit);
  const caller = crash.thread?.java?.stack.find(isFrame);
  const parts = [
    library && `the code at fault is ${isNamed ? 'in' : `${culprit} in`} ${library}`,
    caller && `${library ? 'under' : 'the thread was in'} ${frameName(caller)}`,
  ];
  return parts.filter(Boolean).join(', ');
}

export const CRASH: Rule = {
  name: 'crash',
  stage: 'structures',
  examine({ vm, task }) {
    const crash = crashOf(vm, task);
    const { reason, signal, thread, description } = crash;
    // That is how people take a core.
    if (reason === 'no crash' || reason === 'abort from outside') return [];
    const isFromOutside = signal?.sender !== undefined && signal.sender !== vm.image.core.pid && !thread;
    const collecting = probe(() => hasHeap(vm) && heapOf(vm).collecting);
    const parts = [
      `The JVM died: ${description}`,
      reason === 'OutOfMemoryError' ? '' : guiltyCode(vm, crash),
      collecting,
      reason === 'abort' && task.problems.length > 0 && 'what the image lacks may hide an earlier fault',
    ];
    return diagnose(isFromOutside ? 'low' : 'high', 'crash', () => ({
      sentence: parts.filter(Boolean).join('; '),
      evidence: ['crash', '--mixed'],
    }));
  },
};

/** The VM counts every error that is not of metaspace as the heap's. */
const KIND_NAMES: Readonly<Record<string, string>> = { 'Java heap space': 'for a full heap or too large an array' };

export const THROWN_ERRORS: Rule = {
  name: "the VM's OutOfMemoryErrors",
  stage: 'structures',
  examine({ vm, task }) {
    const { reason, outOfMemoryErrors } = crashOf(vm, task);
    if (!outOfMemoryErrors) throw cannotCheck(vm.libjvm.fullSymbols ? 'this JVM does not count them' : NEEDS_SYMBOLS);
    const counts = Object.entries(outOfMemoryErrors).map(
      ([kind, count]) => `${KIND_NAMES[kind] ?? kind}: ${grouped(count)}`,
    );
    return diagnose(counts.length > 0 && reason !== 'OutOfMemoryError' ? 'medium' : undefined, 'out-of-memory', () => ({
      sentence: `The JVM has thrown OutOfMemoryError (${counts.join(', ')})`,
      evidence: ['crash'],
    }));
  },
};
