// Threads as rows, and those rows in jstack's layout.

import { type Blocker, CLASS_INITIALIZATION } from '../../../agent/analysis/vm/threads/blocker.js';
import type { ThreadInfo } from '../../../agent/analysis/vm/threads/thread-dump.js';
import { type Address, hex } from '../../../agent/base/address.js';
import type { Task } from '../../../agent/base/task.js';
import type { ObjectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { isFrame, type StackEntry } from '../../../agent/hotspot/threads/frames/frame-reader.js';
import { paddedAddress, threadHeader } from './jstack-headers.js';

export type LockRow = { how: Blocker['how'] | 'locked'; address: string | null; class: string | null };

export type FrameRow = {
  class: string | null;
  method: string | null;
  line: number | null;
  file?: string;
  module?: string;
  kind: 'interpreted' | 'compiled' | 'inlined' | 'native' | 'gap';
  obsolete?: true;
  gap?: string;
  locks?: LockRow[];
};

export type ThreadRow = {
  name: string;
  state: string;
  waitsIn?: string;
  id: string | null;
  daemon: boolean | null;
  priority?: number;
  virtual: boolean;
  nativeId: number | null;
  /** The VM's JavaThread. */
  address: string | null;
  object: string | null;
  /** The id of the virtual thread that it carries. */
  carries?: string;
  /** Its first line in a thread dump. */
  header: string;
  /** The innermost frame, as a stack trace shows it. */
  top: string;
  frames: FrameRow[];
  synchronizers?: LockRow[];
  /** Monitors that it owns, that another thread waits for, and that none of its frames shows. */
  otherMonitors?: LockRow[];
  /** The thread that holds what it waits for. */
  blockedBy?: string;
  deadlocked?: true;
  /** With --group. */
  count?: number;
  names?: string[];
};

export function lockRow(objects: ObjectReader, how: LockRow['how'], object: Address, task: Task): LockRow {
  if (object === 0) return { how, address: null, class: null };
  const name = task.attempt('a lock', () => {
    const type = objects.classOf(object);
    return type.kind === 'mirror' ? `${type.name} for ${objects.mirroredName(object)}` : type.name;
  });
  return { how, address: hex(object), class: name ?? null };
}

function frameRow(objects: ObjectReader, entry: StackEntry, awaited: Blocker | undefined, task: Task): FrameRow {
  if (!isFrame(entry)) return { class: null, method: null, line: null, kind: 'gap', gap: entry.gap };
  const { method, line, kind, monitors } = entry;
  const locks = [
    ...(awaited ? [lockRow(objects, awaited.how, awaited.object, task)] : []),
    ...monitors.map((object) => lockRow(objects, 'locked', object, task)),
  ];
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

export function threadRow(objects: ObjectReader, thread: ThreadInfo, task: Task): ThreadRow {
  const { name, facts, isVirtual, platform, object, carries, stack, awaited } = thread;
  const top = stack.findIndex(isFrame);
  const frames = stack.map((entry, index) => frameRow(objects, entry, index === top ? awaited : undefined, task));
  const native = task.attempt(`the thread "${name}"`, () => ({
    id: platform?.tid,
    header: threadHeader(objects.vm, thread),
  }));
  return {
    name,
    state: facts?.state ?? 'UNKNOWN',
    waitsIn: facts?.waitsIn,
    id: facts ? `${facts.id}` : null,
    daemon: facts?.isDaemon ?? null,
    priority: facts?.priority,
    virtual: isVirtual,
    nativeId: native?.id ?? null,
    address: platform ? hex(platform.address) : null,
    object: object === 0 ? null : hex(object),
    carries: carries?.facts && `${carries.facts.id}`,
    header: native?.header ?? `"${name}"`,
    top: top < 0 ? '' : frameText({ ...frames[top], module: undefined }),
    frames,
  };
}

function sourceText({ line, file, kind }: FrameRow): string {
  if (kind === 'native') return 'Native Method';
  if (file === undefined) return 'Unknown Source';
  return line === null ? file : `${file}:${line}`;
}

function frameText(frame: FrameRow): string {
  const module = frame.module ? `${frame.module}/` : '';
  return `${frame.class}.${frame.method}(${module}${sourceText(frame)})`;
}

const objectText = ({ address, class: name }: LockRow): string =>
  address ? `<${paddedAddress(address)}> (a ${name})` : '<no object reference available>';

export function* stackLines(frames: readonly FrameRow[]): Generator<string> {
  for (const frame of frames) {
    yield frame.gap ? `\t- gap: ${frame.gap}` : `\tat ${frameText(frame)}`;
    if (frame.obsolete) yield '\t- obsolete: its class has been redefined';
    for (const lock of frame.locks ?? []) {
      const what =
        lock.how === CLASS_INITIALIZATION ? lock.class?.replace('java.lang.Class for ', '') : objectText(lock);
      yield `\t- ${lock.how}${lock.how === 'parking to wait for' ? ' ' : ''} ${what}`;
    }
  }
}

export function* threadLines(row: ThreadRow): Generator<string> {
  const { state, waitsIn, names, synchronizers } = row;
  yield row.header;
  if (names && names.length > 1)
    yield `   ${names.length} threads have this stack: ${names
      .slice(0, 5)
      .map((each) => `"${each}"`)
      .join(', ')}${names.length > 5 ? ', ...' : ''}`;
  yield `   java.lang.Thread.State: ${state}${waitsIn ? ` (${waitsIn})` : ''}`;
  if (row.carries) yield `   Carrying virtual thread #${row.carries}`;
  yield* stackLines(row.frames);
  for (const lock of row.otherMonitors ?? [])
    yield `   Also owns the monitor ${objectText(lock)}, which no frame shows`;
  yield '';
  if (!synchronizers?.length) return;
  yield '   Locked ownable synchronizers:';
  for (const lock of synchronizers) yield `\t- ${objectText(lock)}`;
  yield '';
}
