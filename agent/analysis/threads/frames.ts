// Says in a few words where a thread is.

import { isJdkName } from '../../java/classes.js';
import { isApplicationName } from '../../java/libraries/packages.js';
import { callsOf, isFrame, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';

/** The JDK's frames that every wait ends in, and that so say nothing about it. */
const PARKING =
  /^(java\.util\.concurrent\.locks\.|java\.lang\.(Object|VirtualThread|System\$\d+)$|.*\.Unsafe$|jdk\.internal\.(vm|misc)\.|.*\.ForkJoinPool$)/;

/** The innermost frame outside the JDK, which says more than the JDK's own park or wait. Without one, the innermost of all. */
export function callerFrame(thread: ThreadSnapshot): StackFrame | undefined {
  const frames = callsOf(thread).filter(isFrame);
  return frames.find(({ method }) => !isJdkName(method.className)) ?? frames.at(0);
}

/** The frames that are neither the JDK's nor a well-known library's, innermost first. */
export const applicationFrames = (thread: ThreadSnapshot): StackFrame[] =>
  callsOf(thread)
    .filter(isFrame)
    .filter(({ method }) => isApplicationName(method.className));

/** The innermost frame of the application. Without one it is a library's, or else the JDK's that began the wait. */
export function applicationFrame(thread: ThreadSnapshot): StackFrame | undefined {
  const frames = callsOf(thread).filter(isFrame);
  return (
    applicationFrames(thread).at(0) ??
    frames.find(({ method }) => !isJdkName(method.className)) ??
    frames.find(({ method }) => !PARKING.test(method.className)) ??
    frames.at(0)
  );
}

/** The JDK's frames at the top of a stack, which carry out the call that other code has made. */
export function jdkFramesOf(stack: ThreadSnapshot['stack']): StackFrame[] {
  const frames = stack.filter(isFrame);
  const end = frames.findIndex(({ method }) => !isJdkName(method.className));
  return end < 0 ? frames : frames.slice(0, end);
}

/** Such as `Shop.audit`. A lambda's class loses its address, so that the name is the same in every image of a program. */
export const frameName = ({ method }: Pick<StackFrame, 'method'>): string =>
  `${method.className.replace(/\$\$Lambda.*/, '$$$$Lambda')}.${method.name}`;

const names = new WeakMap<StackFrame['method'], string>();

/** Whether a frame's class and method match. It is quick enough for every frame of every thread. */
export function isAt({ method }: StackFrame, pattern: RegExp): boolean {
  const name = names.get(method) ?? `${method.className}.${method.name}`;
  names.set(method, name);
  return pattern.test(name);
}

export const hasFrame = (thread: ThreadSnapshot, pattern: RegExp): boolean =>
  callsOf(thread).some((entry) => isFrame(entry) && isAt(entry, pattern));

export const isWaiting = ({ facts }: ThreadSnapshot): boolean =>
  facts?.state === 'WAITING' || facts?.state === 'TIMED_WAITING';

/** Whether a thread runs Java code, and is in no native call, where it might wait. */
export const isComputing = (thread: ThreadSnapshot): boolean =>
  thread.facts?.state === 'RUNNABLE' && !thread.awaited && callsOf(thread).find(isFrame)?.method.isNative === false;
