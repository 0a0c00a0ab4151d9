// Groups the threads that have the same state and stack.

import type { JavaMethod } from '../../../hotspot/classes/methods/java-method.js';
import { isMachine, type MixedEntry } from '../../../hotspot/threads/frames/machine-frames.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { callsOf } from '../../../java/threads.js';

/** The threads of each state and stack, the commonest first. */
export class StackGroups {
  private readonly byDigest = new Map<string, ThreadInfo[]>();
  private readonly digests = new Map<ThreadInfo, string>();
  private readonly methodIds = new Map<JavaMethod, number>();
  private readonly nameIds = new Map<string, number>();

  /** Adds a thread by the given stack, or else by its Java frames. */
  add(thread: ThreadInfo, stack?: readonly MixedEntry[]): void {
    const model = stack ? undefined : thread.model;
    const digest = (model && this.digests.get(model)) ?? this.digestOf(stack ?? callsOf(thread));
    if (model) this.digests.set(model, digest);
    const key = `${thread.facts?.state} ${digest}`;
    if (!this.byDigest.get(key)?.push(thread)) this.byDigest.set(key, [thread]);
  }

  get sorted(): ThreadInfo[][] {
    return [...this.byDigest.values()].sort((a, b) => b.length - a.length);
  }

  private digestOf(stack: readonly MixedEntry[]): string {
    const places = new Float64Array(2 * stack.length);
    stack.forEach((entry, index) => {
      if (isMachine(entry)) places[2 * index] = -entry.native.pc;
      if (!('method' in entry)) return;
      places[2 * index] = this.methodIds.get(entry.method) ?? this.identify(entry.method);
      places[2 * index + 1] = entry.line ?? -1;
    });
    // The key is a hash, since the text of every stack could fill the memory.
    return process.getBuiltinModule('node:crypto').hash('sha256', places, 'base64');
  }

  private identify(method: JavaMethod): number {
    const name = `${method.className}.${method.name}`;
    const id = this.nameIds.get(name) ?? this.nameIds.size + 1;
    this.nameIds.set(name, id);
    this.methodIds.set(method, id);
    return id;
  }
}
