// Triage rules about a crash, and about the OutOfMemoryErrors that were thrown.

import { forHint } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { hasHeap } from '../../../hotspot/gc/layout.js';
import { isMachine } from '../../../hotspot/threads/frames/machine-frames.js';
import { NEEDS_SYMBOLS } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { applicationFrame, frameName } from '../../threads/frames.js';
import { type Crash, crashOf, crashStack } from '../../vm/crash/crash.js';
import { isJniFatalError } from '../../vm/crash/native-causes.js';
import { reportedOutOfMemory } from '../../vm/crash/reported-out-of-memory.js';
import { type Cause, findingIf, type TriageFinding } from '../findings.js';
import { cannotCheck, type Rule, type TriageInput } from '../rule.js';
import { aboutHeap, thrownBy } from './out-of-memory.js';

/** What an OutOfMemoryError with this message has run out of. */
const resourceIn = (message: string): string => (/Metaspace|class space/.test(message) ? 'metaspace' : 'heap');

/** The library and function at fault, and the Java method that called them. */
function causeOfCrash(vm: Vm, crash: Crash): Cause {
  const stack = forHint(() => crashStack(vm, crash, Task.forHint())) ?? [];
  const { library } = crash;
  const frames = stack.filter(isMachine);
  // The frames of JNI's FatalError only report the fault of the code that called it.
  const culprit = frames
    .slice(frames.findLastIndex(isJniFatalError) + 1)
    .find(({ place }) => library && place.library === library)?.place.function;
  const thread = crash.thread?.java;
  const caller = thread && applicationFrame(thread);
  const frame = caller && frameName(caller);
  // Whatever code reads a file that is gone gets the signal.
  return crash.mappedFile ? { frame } : { library, function: culprit, frame };
}

/** For a snapshot that -XX:OnOutOfMemoryError took. */
function errorBeingReported({ vm, task, stage }: TriageInput): TriageFinding[] {
  const reported = reportedOutOfMemory(vm, task);
  if (!reported) return [];
  const { thread, message } = reported;
  return findingIf('high', 'out-of-memory', () => {
    const { figures, cause, next } = thrownBy(thread, thread.stack);
    const isFull = stage !== 'structures' && /heap space|overhead/.test(message);
    const heap = isFull ? task.attempt('the holders', () => aboutHeap(vm, task)) : undefined;
    return {
      figures: { ...figures, ...heap?.figures, message },
      cause: { ...cause, ...heap?.cause },
      next,
      subjects: [resourceIn(message)],
    };
  });
}

export const CRASH: Rule = {
  name: 'crash',
  stage: 'structures',
  examine(input) {
    const { vm, task } = input;
    const crash = crashOf(vm, task);
    const { reason, signal, thread, description } = crash;
    // An abort from outside is how people take a core, so it is no finding.
    if (reason === 'no crash' || reason === 'abort from outside') return errorBeingReported(input);
    const isFromOutside = signal?.sender !== undefined && signal.sender !== vm.image.core.pid && !thread;
    const collecting = forHint(() => (hasHeap(vm) ? heapOf(vm).collecting : undefined));
    const mayHideEarlierFault = reason === 'abort' && task.problems.length > 0;
    return findingIf(isFromOutside ? 'low' : 'high', 'crash', () => ({
      figures: { description, collecting, mayHideEarlierFault, mappedFile: crash.mappedFile },
      // The code that happened to allocate last is not to blame for a full heap.
      cause: reason === 'OutOfMemoryError' ? undefined : causeOfCrash(vm, crash),
      next: ['crash', '--mixed'],
      subjects: reason === 'OutOfMemoryError' ? [resourceIn(crash.message ?? '')] : [],
    }));
  },
};

export const THROWN_ERRORS: Rule = {
  name: "the VM's OutOfMemoryErrors",
  stage: 'structures',
  examine({ vm, task }) {
    if (reportedOutOfMemory(vm, task)) return [];
    const { reason, outOfMemoryErrors } = crashOf(vm, task);
    if (!outOfMemoryErrors) throw cannotCheck(vm.libjvm.fullSymbols ? 'this JVM does not count them' : NEEDS_SYMBOLS);
    const hasSurvivedAny = Object.keys(outOfMemoryErrors).length > 0 && reason !== 'OutOfMemoryError';
    return findingIf(hasSurvivedAny ? 'medium' : undefined, 'thrown-errors', () => ({
      figures: { counts: outOfMemoryErrors },
      next: ['crash'],
      subjects: Object.keys(outOfMemoryErrors).map(resourceIn),
    }));
  },
};
