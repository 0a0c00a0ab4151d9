// Threads as rows, and those rows in jstack's layout.

import { type Awaited, CLASS_INITIALIZATION } from '../../agent/analysis/threads/awaited.js';
import type { ThreadInfo } from '../../agent/analysis/threads/thread-dump.js';
import { probe } from '../../agent/formats/errors.js';
import { type Address, hex } from '../../agent/memory/address.js';
import type { ObjectReader } from '../../agent/vm/oops/object-reader.js';
import { isFrame, type StackEntry } from '../../agent/vm/threads/frames.js';

export type LockRow = { how: Awaited['how'] | 'locked'; address: string | null; class: string | null };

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
  /** The innermost frame, as a stack trace shows it. */
  top: string;
  frames: FrameRow[];
  synchronizers?: LockRow[];
  /** The thread that holds what it waits for. */
  blockedBy?: string;
  deadlocked?: true;
  /** With --group. */
  count?: number;
  names?: string[];
};

export function lockRow(objects: ObjectReader, how: LockRow['how'], object: Address): LockRow {
  const name = probe(() => {
    const type = objects.classOf(object);
    return type.kind === 'mirror' ? `${type.name} for ${objects.mirrored(object)?.name}` : type.name;
  });
  return { how, address: object === 0 ? null : hex(object), class: name ?? null };
}

function frameRow(objects: ObjectReader, entry: StackEntry, awaited: Awaited | undefined): FrameRow {
  if (!isFrame(entry)) return { class: null, method: null, line: null, kind: 'gap', gap: entry.gap };
  const { method, line, kind, monitors } = entry;
  const locks = [
    ...(awaited ? [lockRow(objects, awaited.how, awaited.object)] : []),
    ...monitors.map((object) => lockRow(objects, 'locked', object)),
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

export function threadRow(
  objects: ObjectReader,
  { name, facts, isVirtual, platform, object, carries, stack, awaited }: ThreadInfo,
): ThreadRow {
  const top = stack.findIndex(isFrame);
  const frames = stack.map((entry, index) => frameRow(objects, entry, index === top ? awaited : undefined));
  return {
    name,
    state: facts?.state ?? 'UNKNOWN',
    waitsIn: facts?.waitsIn,
    id: facts ? `${facts.id}` : null,
    daemon: facts?.isDaemon ?? null,
    priority: facts?.priority,
    virtual: isVirtual,
    nativeId: probe(() => platform?.tid) ?? null,
    address: platform ? hex(platform.address) : null,
    object: object === 0 ? null : hex(object),
    carries: carries?.facts && `${carries.facts.id}`,
    top: top < 0 ? '' : frameText({ ...frames[top], module: undefined }),
    frames,
  };
}

function frameText({ class: className, method, line, file, module, kind }: FrameRow): string {
  const source =
    kind === 'native'
      ? 'Native Method'
      : file === undefined
        ? 'Unknown Source'
        : line === null
          ? file
          : `${file}:${line}`;
  return `${className}.${method}(${module ? `${module}/` : ''}${source})`;
}

export const paddedAddress = (address: string | null): string => `0x${(address ?? '').slice(2).padStart(16, '0')}`;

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

function activityOf({ state, waitsIn }: ThreadRow): string {
  if (state === 'BLOCKED') return 'waiting for monitor entry';
  return waitsIn === 'on object monitor' ? 'in Object.wait()' : waitsIn ? 'waiting on condition' : 'runnable';
}

export function* threadLines(row: ThreadRow): Generator<string> {
  const { name, id, daemon, priority, address, object, nativeId, state, waitsIn, names, synchronizers } = row;
  const identity = [
    `"${name}"`,
    id && `#${id}`,
    row.virtual && 'virtual',
    daemon && 'daemon',
    priority && `prio=${priority}`,
  ];
  yield `${identity.filter(Boolean).join(' ')} tid=${paddedAddress(row.virtual ? object : address)} nid=${hex(nativeId ?? 0)} ${activityOf(row)}`;
  if (names && names.length > 1)
    yield `   ${names.length} threads have this stack: ${names
      .slice(0, 5)
      .map((each) => `"${each}"`)
      .join(', ')}${names.length > 5 ? ', ...' : ''}`;
  yield `   java.lang.Thread.State: ${state}${waitsIn ? ` (${waitsIn})` : ''}`;
  if (row.carries) yield `   Carrying virtual thread #${row.carries}`;
  yield* stackLines(row.frames);
  yield '';
  if (!synchronizers?.length) return;
  yield '   Locked ownable synchronizers:';
  for (const lock of synchronizers) yield `\t- ${objectText(lock)}`;
  yield '';
}
