// Says in a few words where a thread is.

import { isJdkName } from '../../java/classes.js';
import { callsOf, isFrame, type StackFrame, type ThreadSnapshot } from '../../java/threads.js';

/** The innermost frame outside the JDK, which says more than the JDK's own park or wait. Without one, the innermost of all. */
export function applicationFrame(thread: ThreadSnapshot): StackFrame | undefined {
  const frames = callsOf(thread).filter(isFrame);
  return frames.find(({ method }) => !isJdkName(method.className)) ?? frames.at(0);
}

/** Such as `Shop.audit`. A lambda's class loses its address, so that the name is the same in every image of a program. */
export const frameName = ({ method }: StackFrame): string =>
  `${method.className.replace(/\$\$Lambda.*/, '$$$$Lambda')}.${method.name}`;
