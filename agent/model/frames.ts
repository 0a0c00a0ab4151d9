// The frames of a stack, as the commands and the library both show them.

import { posix } from 'node:path';
import { type JavaImage, javaHeapOf, vmOf } from '../analysis/image.js';
import { type ImageThread, isVmThread } from '../analysis/image-threads.js';
import { withSources } from '../analysis/vm/source-frames.js';
import { mixedStackOf } from '../analysis/vm/threads/mixed-stack.js';
import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import { objectReader } from '../hotspot/oops/readers.js';
import { FrameReader, type JavaFrame } from '../hotspot/threads/frames/frame-reader.js';
import { type Local, localsOf } from '../hotspot/threads/frames/locals.js';
import type { MixedEntry } from '../hotspot/threads/frames/machine-frames.js';
import type { DumpFrame } from '../hprof/threads.js';
import { type Gap, isFrame } from '../java/threads.js';

export interface JavaFrameModel {
  /** It is `java` in a heap dump, which does not say how the method was running. */
  readonly kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'java';
  readonly class: string;
  readonly method: string;
  readonly file: string | undefined;
  readonly line: number | undefined;
  readonly module: string | undefined;
  /** Its class has been redefined since the method was called. */
  readonly isObsolete: boolean;
  /** The objects that it has locked. 0 stands for one that cannot be read. */
  readonly locks: readonly Address[];
  /** What `frameLocals` takes. */
  readonly frame: JavaFrame | DumpFrame;
}

/** A frame of C, C++ or one of the VM's stubs. */
export interface MachineFrameModel {
  readonly kind: 'machine';
  readonly pc: Address;
  readonly function: string | undefined;
  readonly library: string | undefined;
  /** From the start of the function or, if that is unknown, of the library. */
  readonly offset: number | undefined;
  /** The name of its source file, and that file's path where the library was built. These need debug information. */
  readonly file: string | undefined;
  readonly path: string | undefined;
  readonly line: number | undefined;
  /** Its function was inlined into that of the next frame, which has the same pc. */
  readonly isInlined: boolean | undefined;
  /** It was found without unwind tables. */
  readonly isGuessed: boolean | undefined;
  /** A signal interrupted it, and the frames above it are those of the handler. */
  readonly isInterrupted: boolean;
}

export type FrameModel = JavaFrameModel | MachineFrameModel | ({ readonly kind: 'gap' } & Gap);

/** An entry of a stack, from any image. */
export type ImageEntry = MixedEntry | DumpFrame;

export function frameModel(entry: ImageEntry): FrameModel {
  if ('native' in entry) {
    const { native, place, source, isInlined } = entry;
    return {
      kind: 'machine',
      pc: native.pc,
      function: place.function,
      library: place.library,
      offset: place.offset,
      file: source && posix.basename(source.path),
      path: source?.path,
      line: source?.line,
      isInlined,
      isGuessed: native.isGuessed,
      isInterrupted: native.signalContext !== undefined,
    };
  }
  if (!isFrame(entry)) return { kind: 'gap', gap: entry.gap };
  const { method, line, kind, monitors } = entry;
  return {
    kind: method.isNative ? 'native' : kind,
    class: method.className,
    method: method.name,
    file: method.sourceFile,
    line,
    module: method.module,
    isObsolete: entry.kind !== 'java' && entry.method.isObsolete,
    locks: monitors,
    frame: entry,
  };
}

/** `this`, the arguments and the local variables of a Java frame. A heap dump has only the objects among them, with no names. */
export function frameLocals(image: JavaImage, frame: JavaFrame | DumpFrame, task: Task): Local[] {
  if (frame.kind !== 'java') return localsOf(FrameReader.of(objectReader(vmOf(image), task)), frame);
  const objects = javaHeapOf(image).objects(task);
  return frame.references.map((address, index) => ({
    name: `reference ${index + 1}`,
    signature: `L${objects.tryClassOf(address)?.name ?? 'java.lang.Object'};`,
    value: { kind: 'reference', address },
  }));
}

/** A thread's Java frames, with those of C, C++ and the VM among them. A heap dump has none of those. */
export const mixedEntriesOf = (image: JavaImage, thread: ImageThread, task: Task): readonly ImageEntry[] =>
  isVmThread(thread) ? withSources(vmOf(image), mixedStackOf(vmOf(image), thread, task), task, true) : thread.stack;
