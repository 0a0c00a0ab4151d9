// Groups the threads that have the same state and stack.

import type { MixedEntry } from '../hotspot/threads/frames/machine-frames.js';
import type { MethodInfo } from '../java/classes.js';
import { callsOf, type StackFrame } from '../java/threads.js';
import type { ImageThread } from './image-threads.js';

/** The JVM spins these for method handles. Which of them a call goes through depends on how hot it is, and not on the program. */
const HIDDEN = /^java\.lang\.invoke\.(LambdaForm\$\w+|\w+\$Holder)\b/;
const IGNORED = 0;

/** The threads of each state and stack, the commonest first. */
export class StackGroups {
  private readonly byDigest = new Map<string, ImageThread[]>();
  private readonly digests = new Map<ImageThread, string>();
  private readonly methodIds = new Map<MethodInfo, number>();
  private readonly nameIds = new Map<string, number>();

  /** Adds a thread by the given stack, or else by its Java frames. */
  add(thread: ImageThread, stack?: readonly (MixedEntry | StackFrame)[]): void {
    const model = stack ? undefined : thread.model;
    const digest = (model && this.digests.get(model)) ?? this.digestOf(stack ?? callsOf(thread));
    if (model) this.digests.set(model, digest);
    const key = `${thread.facts?.state} ${digest}`;
    if (!this.byDigest.get(key)?.push(thread)) this.byDigest.set(key, [thread]);
  }

  get sorted(): ImageThread[][] {
    return [...this.byDigest.values()].sort((a, b) => b.length - a.length);
  }

  private digestOf(stack: readonly (MixedEntry | StackFrame)[]): string {
    const places = new Float64Array(2 * stack.length);
    let end = 0;
    for (const entry of stack) {
      if ('method' in entry) {
        const id = this.methodIds.get(entry.method) ?? this.identify(entry.method);
        if (id === IGNORED) continue;
        places[end] = id;
        places[end + 1] = entry.line ?? -1;
      } else if ('native' in entry) places[end] = -entry.native.pc;
      end += 2;
    }
    // The key is a hash, since the text of every stack could fill the memory.
    return process.getBuiltinModule('node:crypto').hash('sha256', places.subarray(0, end), 'base64');
  }

  private identify(method: MethodInfo): number {
    const name = `${method.className}.${method.name}`;
    const id = HIDDEN.test(name) ? IGNORED : (this.nameIds.get(name) ?? this.nameIds.size + 1);
    this.nameIds.set(name, id);
    this.methodIds.set(method, id);
    return id;
  }
}
