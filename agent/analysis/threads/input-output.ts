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
