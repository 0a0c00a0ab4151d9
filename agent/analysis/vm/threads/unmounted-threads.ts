// A program can have a million unmounted virtual threads, and few distinct stacks among them. Each distinct stack is decoded
// once. A thread's own frames, with their locals and monitors, are decoded only when they are asked for.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import type { FrameReader, MachineFrame, StackEntry } from '../../../hotspot/threads/frames/frame-reader.js';
import { chunksOf, visitFrames } from '../../../hotspot/threads/frames/stack-chunks.js';
import { walkChunks } from '../../../hotspot/threads/frames/stack-walk.js';
import { continuationOf, type ThreadFacts, threadFacts } from '../../../hotspot/threads/thread-objects.js';
import { type Blocker, blockerOf } from './blocker.js';
import { entriesOf, type ThreadInfo, withoutAwaitedMonitor } from './thread-info.js';

/** Beyond this many frames in all, a stack is kept only if it has many threads. */
const MOST_FRAMES_KEPT = 200_000;
const MANY_THREADS = 16;

class UnmountedThread implements ThreadInfo {
  model: UnmountedThread = this;
  awaited?: Blocker;
  /** How many threads have it as their model. */
  followers = 0;
  kept?: readonly StackEntry[];

  constructor(
    private readonly reader: FrameReader,
    readonly object: Address,
    readonly facts: ThreadFacts,
  ) {}

  get name(): string {
    return this.facts.name;
  }

  get isVirtual(): boolean {
    return true;
  }

  /** Its problems were reported when its model was read. */
  get stack(): readonly StackEntry[] {
    return withoutAwaitedMonitor(this.kept ?? this.walk(new Task()), this.awaited);
  }

  walk(task: Task): StackEntry[] {
    const { reader, object } = this;
    return entriesOf(this.name, () => walkChunks(reader, continuationOf(reader.objects, object)), task);
  }
}

export class UnmountedThreads {
  private readonly models = new Map<string, UnmountedThread>();
  private framesKept = 0;
  private places = new Float64Array(256);
  private depth = 0;

  constructor(
    private readonly reader: FrameReader,
    private readonly task: Task,
  ) {}

  /** Undefined for a virtual thread that has not started, or has ended. */
  read(object: Address): ThreadInfo | undefined {
    const { reader, task } = this;
    const facts = threadFacts(reader.objects, object);
    if (facts.state === 'NEW' || facts.state === 'TERMINATED') return undefined;
    const thread = new UnmountedThread(reader, object, facts);
    const key = this.keyOf(object);
    const model = (key !== undefined && this.models.get(key)) || thread;
    thread.model = model;
    if (model === thread) {
      const stack = thread.walk(task);
      this.framesKept += stack.length;
      if (this.framesKept <= MOST_FRAMES_KEPT) thread.kept = stack;
      if (key !== undefined) this.models.set(key, thread);
    } else if (++model.followers === MANY_THREADS) model.kept ??= model.walk(task);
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
    this.depth = 0;
    try {
      for (const chunk of chunksOf(reader.objects, continuationOf(reader.objects, thread)))
        visitFrames(reader, chunk, this.addPlace);
    } catch (error) {
      if (error instanceof ImageError) return undefined;
      throw error;
    }
    return Buffer.from(this.places.buffer).toString('latin1', 0, Float64Array.BYTES_PER_ELEMENT * this.depth);
  }

  private readonly addPlace = (frame: MachineFrame): void => {
    if (this.depth === this.places.length) this.places = Float64Array.from([...this.places, ...this.places]);
    this.places[this.depth++] = this.reader.placeOf(frame);
  };
}
