// A program can have a million unmounted virtual threads, and few distinct stacks among them. Each distinct stack is decoded
// once. A thread's own frames, with their locals and monitors, are decoded only when they are asked for.

import { type Address, PAGE } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { threadFacts } from '../../java/thread-objects.js';
import type { Blocker, ThreadFacts } from '../../java/threads.js';
import { blockerOf } from './blocker.js';
import { continuationOf } from './continuations.js';
import type { FrameReader, MachineFrame, StackEntry } from './frames/frame-reader.js';
import { chunksOf, visitFrames } from './frames/stack-chunks.js';
import { walkChunks } from './frames/stack-walk.js';
import { entriesOf, type ThreadInfo, withoutAwaitedMonitor } from './thread-info.js';

/** Beyond this many frames in all, a stack is kept only if it has many threads. */
const MOST_FRAMES_KEPT = 200_000;
const MANY_THREADS = 16;

/** What the threads that are at the same instructions have in common. */
class SharedStack {
  model?: UnmountedThread;
  threads = 0;
  /** The model's frames. */
  kept?: readonly StackEntry[];

  constructor(readonly reader: FrameReader) {}
}

/** It has few fields, since there can be a million. */
class UnmountedThread implements ThreadInfo {
  awaited?: Blocker = undefined;

  constructor(
    private readonly shared: SharedStack,
    readonly object: Address,
    readonly name: string,
    private readonly id: number,
    /** The facts of some thread in the same state. They are shared, and only the name and id are this thread's own. */
    private readonly typical: ThreadFacts,
  ) {}

  get facts(): ThreadFacts {
    const { isDaemon, priority, state, waitsIn } = this.typical;
    return { name: this.name, id: BigInt(this.id), isDaemon, priority, state, waitsIn };
  }

  get model(): ThreadInfo {
    return this.shared.model ?? this;
  }

  get isVirtual(): boolean {
    return true;
  }

  /** Its problems were reported when its model was read. */
  get stack(): readonly StackEntry[] {
    const kept = this.model === this ? this.shared.kept : undefined;
    return withoutAwaitedMonitor(kept ?? this.walk(Task.reportedElsewhere()), this.awaited);
  }

  walk(task: Task): StackEntry[] {
    const { reader } = this.shared;
    return entriesOf(this.name, () => walkChunks(reader, continuationOf(reader.objects, this.object)), task);
  }
}

export class UnmountedThreads {
  private readonly stacks = new Map<string, SharedStack>();
  private readonly states: ThreadFacts[] = [];
  private framesKept = 0;
  private places = Buffer.alloc(PAGE);
  private used = 0;

  constructor(
    private readonly reader: FrameReader,
    private readonly task: Task,
  ) {}

  /** Undefined for a virtual thread that has not started, or has ended. */
  read(object: Address): ThreadInfo | undefined {
    const { reader, task } = this;
    const facts = threadFacts(reader.objects, object);
    if (facts.state === 'NEW' || facts.state === 'TERMINATED') return undefined;
    const key = this.keyOf(object);
    const shared = (key !== undefined && this.stacks.get(key)) || new SharedStack(reader);
    const typical = this.states.find(({ state, waitsIn }) => state === facts.state && waitsIn === facts.waitsIn);
    if (!typical) this.states.push(facts);
    const thread = new UnmountedThread(shared, object, facts.name, Number(facts.id), typical ?? facts);
    if (++shared.threads === 1) {
      const stack = thread.walk(task);
      shared.model = thread;
      this.framesKept += stack.length;
      if (this.framesKept <= MOST_FRAMES_KEPT) shared.kept = stack;
      if (key !== undefined) this.stacks.set(key, shared);
    } else if (shared.threads === MANY_THREADS) shared.kept ??= shared.model?.walk(task);
    try {
      thread.awaited = blockerOf(reader, thread);
    } catch (error) {
      task.recover(`what "${facts.name}" waits for`, error);
    }
    return thread;
  }

  /** The instruction that each frame is at, as a string. Undefined if one cannot be read, which the full walk reports. */
  private keyOf(thread: Address): string | undefined {
    const { reader } = this;
    this.used = 0;
    try {
      for (const chunk of chunksOf(reader.objects, continuationOf(reader.objects, thread)))
        visitFrames(reader, chunk, this.addPlace);
    } catch (error) {
      if (error instanceof ImageError) return undefined;
      throw error;
    }
    return this.places.toString('latin1', 0, this.used);
  }

  private readonly addPlace = (frame: MachineFrame): void => {
    if (this.used === this.places.length) this.places = Buffer.concat([this.places], 2 * this.used);
    this.used = this.places.writeDoubleLE(this.reader.placeOf(frame), this.used);
  };
}
