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
import { type Cause, findingIf } from '../findings.js';
import { cannotCheck, type Rule } from '../rule.js';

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

export const CRASH: Rule = {
  name: 'crash',
  stage: 'structures',
  examine({ vm, task }) {
    const crash = crashOf(vm, task);
    const { reason, signal, thread, description } = crash;
    // An abort from outside is how people take a core, so it is no finding.
    if (reason === 'no crash' || reason === 'abort from outside') return [];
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
