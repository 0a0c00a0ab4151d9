// Frames as rows.

import type { Blocker } from '../../../agent/analysis/vm/threads/blocker.js';
import type { Address } from '../../../agent/base/address.js';
import { hex } from '../../../agent/base/address.js';
import type { Task } from '../../../agent/base/task.js';
import { type ObjectReader, objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import type { JavaFrame } from '../../../agent/hotspot/threads/frames/frame-reader.js';
import { isFrame } from '../../../agent/hotspot/threads/frames/frame-reader.js';
import type { MachineEntry, MixedEntry } from '../../../agent/hotspot/threads/frames/machine-frames.js';
import { isMachine } from '../../../agent/hotspot/threads/frames/machine-frames.js';
import type { Context } from '../query.js';
import { folded } from './folding.js';
import type { LocalRow } from './local-rows.js';
import { localRows } from './local-rows.js';

export type LockRow = { how: Blocker['how'] | 'locked'; address: string | null; class: string | null };

export type FrameRow = {
  class: string | null;
  method: string | null;
  line: number | null;
  file?: string;
  module?: string;
  kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'machine' | 'gap';
  obsolete?: true;
  gap?: string;
  locks?: LockRow[];
  locals?: LocalRow[];
  function?: string | null;
  library?: string | null;
  pc?: string;
  /** From the start of the function, or without one from that of the library. */
  offset?: string;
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

function machineRow({ native, place }: MachineEntry): FrameRow {
  return {
    class: null,
    method: null,
    line: null,
    kind: 'machine',
    function: place.function ?? null,
    library: place.library ?? null,
    pc: hex(native.pc),
    offset: place.offset === undefined ? undefined : hex(place.offset),
    guessed: native.isGuessed || undefined,
    interrupted: native.signalContext === undefined ? undefined : true,
  };
}

function javaRow(
  { vm, task }: Context,
  { method, line, kind, monitors }: JavaFrame,
  awaited: Blocker | undefined,
): FrameRow {
  const lock = (how: LockRow['how'], object: Address): LockRow => lockRow(objectReader(vm, task), how, object, task);
  const locks = monitors.map((object) => lock('locked', object));
  if (awaited) locks.unshift(lock(awaited.how, awaited.object));
  return {
    class: method.className,
    method: method.name,
    line: line ?? null,
    file: method.sourceFile,
    module: method.module,
    kind: method.isNative ? 'native' : kind,
    obsolete: method.isObsolete || undefined,
    locks: locks.length > 0 ? locks : undefined,
  };
}

/** `awaited` is shown at the innermost Java frame. */
export function frameRows(
  context: Context,
  stack: readonly MixedEntry[],
  awaited: Blocker | undefined,
  { mixed, locals }: FrameOptions,
): FrameRow[] {
  const top = stack.findIndex((entry) => 'method' in entry);
  const rows = stack.map((entry, index): FrameRow => {
    if (isMachine(entry)) return machineRow(entry);
    if (!isFrame(entry)) return { class: null, method: null, line: null, kind: 'gap', gap: entry.gap };
    const row = javaRow(context, entry, index === top ? awaited : undefined);
    if (locals) row.locals = localRows(context, entry);
    return row;
  });
  // A program can count on every Java frame being there, unless machine frames take turns with them.
  return mixed ? folded(rows, (cycle) => cycle.some(({ kind }) => kind === 'machine')) : rows;
}

export const FRAME_PARAMETERS = {
  mixed: { type: 'boolean', describe: 'show the frames of C, C++ and the VM among the Java ones' },
  locals: { type: 'boolean', describe: 'show this, the arguments and the locals of each Java frame' },
} as const;
