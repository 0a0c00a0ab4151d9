import { DUMP, type HprofWriter, ID_SIZE, NO_TRACE, RECORD } from '../../formats/hprof.js';
import type { Task } from '../../formats/task.js';
import type { Address } from '../../memory/address.js';
import { stackCandidates } from '../../vm/oops/candidates.js';
import type { ObjectReader } from '../../vm/oops/object-reader.js';
import type { Root } from '../../vm/oops/roots.js';
import { isFrame, type JavaFrame } from '../../vm/threads/frames.js';
import { chunksOf } from '../../vm/threads/stack-walk.js';
import { continuationOf } from '../../vm/threads/thread-objects.js';
import { frameOfSlot } from '../graph/root-names.js';
import type { ThreadInfo } from '../threads/thread-dump.js';

const LINE = { unknown: -1, native: -3 } as const;
const NO_FRAME = -1;

/** Threads in an hprof file: their stack traces, and the roots that belong to them. */
export class ThreadDumper {
  private readonly serials = new Map<ThreadInfo, number>();
  private readonly carriers = new Map<Address, ThreadInfo>();

  /** Writes the strings that the traces need. */
  constructor(
    private readonly out: HprofWriter,
    private readonly objects: ObjectReader,
    threads: readonly ThreadInfo[],
  ) {
    for (const thread of threads) {
      if (thread.object !== 0) this.serials.set(thread, this.serials.size + 1);
      if (thread.platform && !thread.isVirtual) this.carriers.set(thread.platform.address, thread);
      for (const frame of this.framesOf(thread)) this.namesOf(frame);
    }
  }

  writeTraces(): void {
    const { out } = this;
    const ids = new Map<string, number>();
    const idOf = (frame: JavaFrame): number => {
      const { method, line = LINE.unknown } = frame;
      const key = `${method.bytecodes.start} ${line}`;
      if (!ids.has(key)) {
        const [name, signature, file] = this.namesOf(frame);
        ids.set(key, ids.size + 1);
        out
          .record(RECORD.frame, 4 * ID_SIZE + 8)
          .id(ids.size)
          .id(name)
          .id(signature)
          .id(file)
          .u32((method.holder?.id ?? 0) + 1)
          .u32(method.isNative ? LINE.native : line);
      }
      return ids.get(key) as number;
    };
    const traces = [...this.serials].map(([thread, serial]) => ({ serial, frames: this.framesOf(thread).map(idOf) }));
    for (const { serial, frames } of [{ serial: 0, frames: [] }, ...traces]) {
      out
        .record(RECORD.trace, 12 + ID_SIZE * frames.length)
        .u32(NO_TRACE + serial)
        .u32(serial)
        .u32(frames.length);
      for (const id of frames) out.room(ID_SIZE).id(id);
    }
  }

  /** The thread objects, and what the frames in virtual threads' stack chunks hold. */
  writeThreadRoots(isObject: (address: Address) => boolean, task: Task): void {
    const { out, objects } = this;
    for (const [thread, serial] of this.serials) {
      if (!isObject(thread.object)) continue;
      out
        .reserve(9 + ID_SIZE)
        .u8(DUMP.threadRoot)
        .id(thread.object)
        .u32(serial)
        .u32(NO_TRACE + serial);
      task.attempt(`the frames of "${thread.name}"`, () => {
        for (const chunk of thread.isVirtual ? chunksOf(objects, continuationOf(objects, thread.object)) : []) {
          const stack = objects.chunkStack(chunk);
          for (const { object, slot } of stackCandidates(objects.vm, stack)) {
            const frame = this.framesOf(thread).find(
              ({ end, kind }) => kind !== 'inlined' && end > slot && end <= stack.end + ID_SIZE,
            );
            if (isObject(object)) this.writeLocal(DUMP.frameRoot, object, thread, frame);
          }
        }
      });
    }
  }

  /** Says whether the root belongs to a thread that is in the file. */
  writeRoot({ object, kind, thread: platform, slot }: Root): boolean {
    const carrier = platform && this.carriers.get(platform.address);
    if (!carrier || !this.serials.has(carrier)) return false;
    const { thread, frame } = frameOfSlot(carrier, slot);
    if (object !== thread.object || kind !== 'thread')
      this.writeLocal(kind === 'JNI local' ? DUMP.jniLocal : DUMP.frameRoot, object, thread, frame);
    return true;
  }

  private writeLocal(tag: number, object: Address, thread: ThreadInfo, frame: JavaFrame | undefined): void {
    const depth = frame ? this.framesOf(thread).indexOf(frame) : NO_FRAME;
    this.out
      .reserve(9 + ID_SIZE)
      .u8(tag)
      .id(object)
      .u32(this.serials.get(thread) ?? 0)
      .u32(depth);
  }

  private framesOf({ stack }: ThreadInfo): JavaFrame[] {
    return stack.filter(isFrame);
  }

  private namesOf({ method }: JavaFrame): number[] {
    return [method.name, method.signature, method.sourceFile ?? 'Unknown Source'].map((text) => this.out.string(text));
  }
}
