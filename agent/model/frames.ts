// The frames of a stack, as the commands and the library both show them.

import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import { objectReader } from '../hotspot/oops/readers.js';
import { FrameReader, type JavaFrame } from '../hotspot/threads/frames/frame-reader.js';
import { type Local, localsOf } from '../hotspot/threads/frames/locals.js';
import { isMachine, type MixedEntry } from '../hotspot/threads/frames/machine-frames.js';
import { type Gap, isFrame } from '../java/threads.js';
import type { Vm } from '../typedb/vm.js';

export interface JavaFrameModel {
  readonly kind: 'interpreted' | 'compiled' | 'inlined' | 'native';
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
  readonly frame: JavaFrame;
}

/** A frame of C, C++ or one of the VM's stubs. */
export interface MachineFrameModel {
  readonly kind: 'machine';
  readonly pc: Address;
  readonly function: string | undefined;
  readonly library: string | undefined;
  /** From the start of the function or, if that is unknown, of the library. */
  readonly offset: number | undefined;
  /** It was found without unwind tables. */
  readonly isGuessed: boolean | undefined;
  /** A signal interrupted it, and the frames above it are those of the handler. */
  readonly isInterrupted: boolean;
}

export type FrameModel = JavaFrameModel | MachineFrameModel | ({ readonly kind: 'gap' } & Gap);

export function frameModel(entry: MixedEntry): FrameModel {
  if (isMachine(entry)) {
    const { native, place } = entry;
    return {
      kind: 'machine',
      pc: native.pc,
      function: place.function,
      library: place.library,
      offset: place.offset,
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
    isObsolete: method.isObsolete,
    locks: monitors,
    frame: entry,
  };
}

/** `this`, the arguments and the local variables of a Java frame. */
export const frameLocals = (vm: Vm, frame: JavaFrame, task: Task): Local[] =>
  localsOf(FrameReader.of(objectReader(vm, task)), frame);
