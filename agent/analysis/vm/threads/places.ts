import { probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { classTable } from '../../../hotspot/classes/class-table.js';
import type { JavaClass } from '../../../hotspot/classes/java-class.js';
import { isFrame, type JavaFrame } from '../../../hotspot/threads/frames/frame-reader.js';
import type { Vm } from '../../../typedb/vm.js';
import { histogram } from '../../heap/histogram.js';
import { runningThreads, threadDump } from './thread-dump.js';
import { callsOf, type ThreadInfo } from './thread-info.js';

// Which threads there are, and where each is, in a few words.

const isVirtual = ({ internalName }: JavaClass): boolean => internalName === 'java/lang/VirtualThread';

/** As far as its classes show. */
export const mayHaveVirtualThreads = (vm: Vm): boolean =>
  probe(() => classTable(vm, new Task()).loaded.some(isVirtual)) ?? false;

/** The histogram says whether the heap must be searched for virtual threads. */
export function everyThread(vm: Vm, task: Task): readonly ThreadInfo[] {
  const hasVirtual =
    classTable(vm, task).loaded.some(isVirtual) && histogram(vm, task).classes.some(({ type }) => isVirtual(type));
  return hasVirtual ? threadDump(vm, task).threads : runningThreads(vm, task);
}

/** The innermost frame outside the JDK says more than the JDK's own park or wait. */
export function applicationFrame(thread: ThreadInfo): JavaFrame | undefined {
  const frames = callsOf(thread).filter(isFrame);
  return frames.find(({ method }) => !isJdkName(method.className)) ?? frames.at(0);
}

export const isJdkName = (className: string): boolean => /^(java|jdk|sun)\./.test(className);

/** The same in every image of a program. */
export const frameName = ({ method }: JavaFrame): string =>
  `${method.className.replace(/\$\$Lambda.*/, '$$$$Lambda')}.${method.name}`;
