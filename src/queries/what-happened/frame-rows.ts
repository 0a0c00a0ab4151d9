// Turns stack frames into the rows of `threads` and `crash`.

import { vmOf } from '../../../agent/analysis/image.js';
import { lackOfLines } from '../../../agent/analysis/vm/source-frames.js';
import { type Address, hex } from '../../../agent/base/address.js';
import type { Task } from '../../../agent/base/task.js';
import type { ObjectReader } from '../../../agent/java/object-reader.js';
import type { Blocker } from '../../../agent/java/threads.js';
import {
  type FrameModel,
  frameModel,
  type ImageEntry,
  type JavaFrameModel,
  type MachineFrameModel,
} from '../../../agent/model/frames.js';
import type { Context } from '../query.js';
import { folded } from './folding.js';
import { type LocalRow, localRows } from './local-rows.js';

export type LockRow = { how: Blocker['how'] | 'locked'; address: string | null; class: string | null };

export type FrameRow = {
  class: string | null;
  method: string | null;
  line: number | null;
  file?: string;
  module?: string;
  kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'java' | 'machine' | 'gap';
  obsolete?: true;
  gap?: string;
  locks?: LockRow[];
  locals?: LocalRow[];
  function?: string | null;
  library?: string | null;
  pc?: string;
  /** The pc's offset from the start of the function or, if that is unknown, of the library. */
  offset?: string;
  /** Of a machine frame's source file, where its library was built. */
  path?: string;
  /** A machine frame whose function was inlined into the next one's. */
  inlined?: true;
  guessed?: true;
  /** A signal interrupted it, and the frames above are its handler's. */
  interrupted?: true;
  /** The `cycle` frames that end with this one stand for `repeats` rounds of them. */
  repeats?: number;
  cycle?: number;
};

/** What the rows of a stack show. */
export interface FrameOptions {
  readonly mixed?: boolean;
  readonly locals?: boolean;
}

export function lockRow(objects: ObjectReader, how: LockRow['how'], object: Address, task: Task): LockRow {
  if (object === 0) return { how, address: null, class: null };
  const name = task.attempt('a lock', () => {
    const type = objects.classOf(object);
    return type.kind === 'mirror' ? `${type.name} for ${objects.mirroredName(object)}` : type.name;
  });
  return { how, address: hex(object), class: name ?? null };
}

function machineRow({ vm }: Context, frame: MachineFrameModel): FrameRow {
  return {
    class: null,
    method: null,
    line: frame.line ?? null,
    file: frame.file,
    path: frame.path,
    kind: 'machine',
    inlined: frame.isInlined || undefined,
    function: frame.function ?? null,
    library: frame.library ?? null,
    pc: vm.image.addressText(frame.pc),
    offset: frame.offset === undefined ? undefined : hex(frame.offset),
    guessed: frame.isGuessed || undefined,
    interrupted: frame.isInterrupted || undefined,
  };
}

function javaRow(frame: JavaFrameModel): FrameRow {
  return {
    class: frame.class,
    method: frame.method,
    line: frame.line ?? null,
    file: frame.file,
    module: frame.module,
    kind: frame.kind,
    obsolete: frame.isObsolete || undefined,
  };
}

function rowOf(context: Context, frame: FrameModel): FrameRow {
  if (frame.kind === 'machine') return machineRow(context, frame);
  return frame.kind === 'gap' ? { class: null, method: null, line: null, ...frame } : javaRow(frame);
}

/** Where a frame is, without its locks or locals. */
export const placeRow = (context: Context, entry: ImageEntry): FrameRow => rowOf(context, frameModel(entry));

function lockRows({ heap, task }: Context, frame: JavaFrameModel, awaited: Blocker | undefined): LockRow[] | undefined {
  const lock = (how: LockRow['how'], object: Address): LockRow => lockRow(heap.objects(task), how, object, task);
  const locks = frame.locks.map((object) => lock('locked', object));
  if (awaited) locks.unshift(lock(awaited.how, awaited.object));
  return locks.length > 0 ? locks : undefined;
}

/** The rows of one stack. `awaited`, the lock that the thread waits for, is shown at the innermost Java frame. */
export function frameRows(
  context: Context,
  stack: readonly ImageEntry[],
  awaited: Blocker | undefined,
  { mixed, locals }: FrameOptions,
): FrameRow[] {
  const top = stack.findIndex((entry) => 'method' in entry);
  const rows = stack.map((entry, index): FrameRow => {
    const frame = frameModel(entry);
    const row = rowOf(context, frame);
    if (frame.kind === 'machine' || frame.kind === 'gap') return row;
    row.locks = lockRows(context, frame, index === top ? awaited : undefined);
    if (locals) row.locals = localRows(context, frame.frame);
    return row;
  });
  // Only a mixed stack is folded. Otherwise a program can count on every Java frame being there.
  return mixed ? folded(rows, (cycle) => cycle.some(({ kind }) => kind === 'machine')) : rows;
}

export const FRAME_PARAMETERS = {
  mixed: { type: 'boolean', describe: 'show the frames of C, C++ and the VM among the Java ones' },
  locals: { type: 'boolean', describe: 'show this, the arguments and the locals of each Java frame' },
} as const;

/** By the library's name, why machine frames lack lines or the names of inlined functions. */
export type LackingLines = Record<string, string>;

export function noteLackingLines({ image }: Context, frames: readonly FrameRow[], lacking: LackingLines): void {
  for (const { library, pc, line, function: name } of frames) {
    const lack = library && (line === null || name === null) && lackOfLines(vmOf(image), Number(pc));
    if (library && lack) lacking[library] = lack;
  }
}
