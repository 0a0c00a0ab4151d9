// Writes threads into an hprof file.

import { type Address, firstEndingAfter } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { type HprofWriter, ID_SIZE, NO_TRACE } from '../../formats/hprof/hprof-writer.js';
import { DUMP, LINE, NO_FRAME, RECORD } from '../../formats/hprof/records.js';
import type { JavaMethod } from '../../hotspot/classes/methods/java-method.js';
import { classLinks } from '../../hotspot/heap/roots/class-links.js';
import { frameOfSlot } from '../../hotspot/heap/roots/root-names.js';
import type { OopReader } from '../../hotspot/oops/oop-reader.js';
import { continuationOf } from '../../hotspot/threads/continuations.js';
import { FrameReader, type JavaFrame } from '../../hotspot/threads/frames/frame-reader.js';
import { chunksOf, visitChunkReferences } from '../../hotspot/threads/frames/stack-chunks.js';
import type { ThreadInfo } from '../../hotspot/threads/thread-info.js';
import type { JavaClass } from '../../java/classes.js';
import type { Root } from '../../java/roots.js';
import { isFrame } from '../../java/threads.js';

/** Threads in an hprof file: their stack traces, and the roots that belong to them. */
export class ThreadDumper {
  private readonly serials = new Map<ThreadInfo, number>();
  private readonly carriers = new Map<Address, ThreadInfo>();

  constructor(
    private readonly out: HprofWriter,
    private readonly objects: OopReader,
    threads: readonly ThreadInfo[],
    private readonly classes: ReadonlySet<JavaClass | undefined>,
  ) {
    for (const thread of threads) {
      if (thread.object !== 0) this.serials.set(thread, this.serials.size + 1);
      if (thread.platform && !thread.isVirtual) this.carriers.set(thread.platform.address, thread);
    }
  }

  writeTraces(): void {
    const { out } = this;
    const ids = new Map<JavaMethod, Map<number, number>>();
    let count = 0;
    const anyClass = [...this.classes][0]?.id ?? 0;
    const idOf = (frame: JavaFrame): number => {
      const { method, line = LINE.unknown } = frame;
      const byLine = ids.get(method) ?? new Map<number, number>();
      if (!byLine.has(line)) {
        const [name, signature, file] = this.namesOf(frame);
        ids.set(method, byLine.set(line, ++count));
        out
          .record(RECORD.frame, 4 * ID_SIZE + 8)
          .id(count)
          .id(name)
          .id(signature)
          .id(file)
          .u32((this.classes.has(method.holder) ? (method.holder?.id ?? 0) : anyClass) + 1)
          .u32(method.isNative ? LINE.native : line);
      }
      return byLine.get(line) as number;
    };
    const writeTrace = (serial: number, frames: readonly number[]): void => {
      out
        .record(RECORD.trace, 12 + ID_SIZE * frames.length)
        .u32(NO_TRACE + serial)
        .u32(serial)
        .u32(frames.length);
      for (const id of frames) out.room(ID_SIZE).id(id);
    };
    writeTrace(0, []);
    for (const [thread, serial] of this.serials) writeTrace(serial, this.framesOf(thread).map(idOf));
  }

  /** The thread objects, and what the frames in virtual threads' stack chunks hold. */
  writeThreadRoots(isObject: (address: Address) => boolean, task: Task): void {
    const { out } = this;
    for (const [thread, serial] of this.serials) {
      if (!isObject(thread.object)) continue;
      out
        .reserve(9 + ID_SIZE)
        .u8(DUMP.threadRoot)
        .id(thread.object)
        .u32(serial)
        .u32(NO_TRACE + serial);
      if (thread.isVirtual)
        task.attempt(`the frames of "${thread.name}"`, () => this.writeChunkRoots(thread, isObject, task));
    }
  }

  private writeChunkRoots(thread: ThreadInfo, isObject: (address: Address) => boolean, task: Task): void {
    const { objects } = this;
    const { unloadableMirrors } = classLinks(objects.vm, task);
    const frames = this.framesOf(thread);
    const write = (object: Address, depth: number): void => {
      if (isObject(object)) this.writeLocal(DUMP.frameRoot, object, thread, depth);
    };
    for (const chunk of chunksOf(objects, continuationOf(objects, thread.object))) {
      // The frames that are inlined into one share its slots, and the outermost stands for them all.
      const own = frames.flatMap(({ machine, kind, end }, depth) =>
        machine.chunk?.address === chunk.address && kind !== 'inlined' ? { start: 0, end, depth } : [],
      );
      visitChunkReferences(FrameReader.of(objects), chunk, (object, slot) =>
        write(object, (own[firstEndingAfter(own, slot)] ?? own.at(-1))?.depth ?? NO_FRAME),
      );
    }
    for (const [depth, { method, machine }] of frames.entries())
      if (machine.chunk && method.holder) write(unloadableMirrors[method.holder.id] ?? 0, depth);
  }

  /** Says whether the root belongs to a thread that is in the file. */
  writeRoot({ object, kind, thread: platform, slot }: Root): boolean {
    const carrier = this.carriers.get(platform ?? 0);
    if (!carrier || !this.serials.has(carrier)) return false;
    const { thread, frame } = frameOfSlot(carrier, slot);
    const depth = frame ? this.framesOf(thread).indexOf(frame) : NO_FRAME;
    if (object !== thread.object || kind !== 'thread')
      this.writeLocal(kind === 'JNI local' ? DUMP.jniLocal : DUMP.frameRoot, object, thread, depth);
    return true;
  }

  private writeLocal(tag: number, object: Address, thread: ThreadInfo, depth: number): void {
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
