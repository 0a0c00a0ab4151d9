import { probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { classTable } from '../../../hotspot/classes/class-table.js';
import { hasBegunInitialization } from '../../../hotspot/classes/layout.js';
import { isFrame, type JavaFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import type { Vm } from '../../../typedb/vm.js';
import { runningThreads, threadDump } from './thread-dump.js';
import { callsOf, type ThreadInfo } from './thread-info.js';

// Which threads there are, and where each is, in a few words.

/** The VM loads the class as it starts, but initializes it only for the first virtual thread. */
const usesVirtualThreads = (vm: Vm, task: Task): boolean =>
  classTable(vm, task).loaded.some(
    ({ internalName, address }) => internalName === 'java/lang/VirtualThread' && hasBegunInitialization(vm, address),
  );

export const mayHaveVirtualThreads = (vm: Vm): boolean => probe(() => usesVirtualThreads(vm, new Task())) ?? false;

/** It walks the heap only if there may be virtual threads. */
export const everyThread = (vm: Vm, task: Task): readonly ThreadInfo[] =>
  usesVirtualThreads(vm, task) ? threadDump(vm, task).threads : runningThreads(vm, task);

/** The innermost frame outside the JDK says more than the JDK's own park or wait. */
export function applicationFrame(thread: ThreadInfo): JavaFrame | undefined {
  const frames = callsOf(thread).filter(isFrame);
  return frames.find(({ method }) => !isJdkName(method.className)) ?? frames.at(0);
}

export const isJdkName = (className: string): boolean => /^(java|jdk|sun)\./.test(className);

/** The same in every image of a program. */
export const frameName = ({ method }: JavaFrame): string =>
  `${method.className.replace(/\$\$Lambda.*/, '$$$$Lambda')}.${method.name}`;
