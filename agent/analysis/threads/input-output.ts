// Says whether a thread waits for input or output, and for what. Such a thread is RUNNABLE to Java, unless it is a virtual one.

import { type Endpoint, endpointOf } from '../../java/endpoints.js';
import { NoValue } from '../../java/instance.js';
import { callsOf, isFrame, type ThreadSnapshot } from '../../java/threads.js';
import { frameName, isAt, isWaiting, jdkFramesOf } from './frames.js';
import { objectsIn, type Stacks } from './stacks.js';

export type Action = 'read' | 'write' | 'connect' | 'sync' | 'look up' | 'accept' | 'select';

export interface IoCall {
  readonly action: Action;
  /** The JDK's method, such as `java.io.FileOutputStream.writeBytes`. */
  readonly method: string;
}

const STREAMS = String.raw`^(java\.io\.(File\w+Stream|RandomAccessFile)|java\.net\.(Socket\w+Stream|\w*PlainSocketImpl)|sun\.nio\.ch\.(NioSocketImpl|\w+ChannelImpl))\.`;
const ACTIONS: readonly [Action, RegExp][] = [
  ['select', /^sun\.nio\.ch\.\w*SelectorImpl\.doSelect$/],
  ['look up', /^java\.net\.Inet\dAddressImpl\./],
  ['accept', new RegExp(`${STREAMS}\\w*[aA]ccept`)],
  ['connect', new RegExp(`${STREAMS}\\w*[cC]onnect`)],
  ['read', new RegExp(`${STREAMS}\\w*([rR]ead|receive)`)],
  ['write', new RegExp(`${STREAMS}\\w*([wW]rite|transferTo)`)],
  ['sync', new RegExp(`${STREAMS}\\w*[fF]orce|^java\\.io\\.FileDescriptor\\.sync`)],
];

/** It reads only the methods of the stack. */
export function ioCallOf(thread: ThreadSnapshot): IoCall | undefined {
  const frames = jdkFramesOf(callsOf(thread));
  const isParkedForIo = isWaiting(thread) && frames.some((frame) => isAt(frame, /^sun\.nio\.ch\.Poller\./));
  if (!isParkedForIo && !(thread.facts?.state === 'RUNNABLE' && frames[0]?.method.isNative)) return undefined;
  for (const frame of frames) {
    const action = ACTIONS.find(([, methods]) => isAt(frame, methods))?.[0];
    if (action) return { action, method: frameName(frame) };
  }
  return undefined;
}

/** What a thread does that Java calls RUNNABLE: it runs Java code, waits for I/O, or is in another native method, and may do either. */
export type Activity = 'running' | 'io' | 'native';

/** Native methods of the JDK and of Netty that wait in the kernel, and that `ioCallOf` does not describe. */
const NATIVE_WAIT = new RegExp(
  [
    String.raw`^sun\.nio\.(ch|fs)\.\w+\.(e?poll|wait|accept|p?read|p?write|receive|connect|lock0|force)`,
    String.raw`^(java\.lang\.(ProcessHandleImpl|UNIXProcess)\.waitForProcessExit|java\.net\.\w*DatagramSocketImpl\.(receive|peek))`,
    String.raw`\.netty\.channel\.(epoll|kqueue|uring|unix)\.\w+\.(epollWait|keventWait|ioUringEnter)`,
    String.raw`^org\.apache\.tomcat\.jni\.(Poll\.poll|Socket\.(accept|recv))`,
  ].join('|'),
);

/** Undefined for a thread that waits in another way, or has no Java frames. A virtual thread that is parked for I/O is `io` too. */
export function activityOf(thread: ThreadSnapshot): Activity | undefined {
  if (ioCallOf(thread)) return 'io';
  const top = thread.facts?.state === 'RUNNABLE' && !thread.awaited ? callsOf(thread).find(isFrame) : undefined;
  if (!top?.method.isNative) return top && 'running';
  return isAt(top, NATIVE_WAIT) ? 'io' : 'native';
}

/** The socket or file of a thread's call. `isPipe` says that the stream is one to or from a child process. */
export function endpointIn<T extends ThreadSnapshot>(
  stacks: Stacks<T>,
  thread: T,
): (Endpoint & { isPipe: boolean }) | undefined {
  const held = objectsIn(stacks, thread, jdkFramesOf(thread.stack.filter(isFrame)));
  const isPipe = held.some(({ type }) => /\$ProcessPipe\w+Stream$/.test(type.name));
  // Compiled code may have dropped the stream itself, and still have the buffer around it.
  const wrapped = held.flatMap((object) => object.objectsAmong('in', 'out', 'impl', 'sc'));
  for (const object of [...held, ...wrapped]) {
    try {
      const endpoint = endpointOf(object);
      if (endpoint) return { ...endpoint, isPipe };
    } catch (error) {
      if (!(error instanceof NoValue)) throw error;
    }
  }
  return undefined;
}
