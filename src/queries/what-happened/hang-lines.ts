// The lines that follow the stacks in a thread dump: deadlocks, stalls and abandoned locks.

import { type JavaImage, vmOf } from '../../../agent/analysis/image.js';
import { waitsForUnknownMonitor } from '../../../agent/analysis/image-threads.js';
import type { Stall } from '../../../agent/analysis/vm/threads/stalls.js';
import { type Address, hex } from '../../../agent/base/address.js';
import { reportedElsewhere } from '../../../agent/base/errors.js';
import { plural } from '../../../agent/base/figures.js';
import { hasExited } from '../../../agent/hotspot/threads/java-threads.js';
import { labelOf, type Wait } from '../../../agent/java/threads.js';
import type { ThreadModel } from '../../../agent/model/threads.js';
import { paddedAddress } from './jstack-headers.js';
import { stackLines } from './stack-lines.js';
import type { ThreadRow } from './thread-rows.js';

function waitLines({ frames, waitsFor, blockedBy }: ThreadRow): string[] {
  const lock = frames.flatMap(({ locks }) => locks ?? []).find(({ how }) => how !== 'locked');
  const address = paddedAddress(waitsFor?.address ?? null);
  const heldBy = `  which is held by "${blockedBy}"`;
  switch (waitsFor?.kind) {
    case 'monitor':
      return [`  waiting to lock monitor ${address} (object ${address}, a ${lock?.class}),`, heldBy];
    case 'mutex':
      return [`  waiting for pthread mutex ${address},`, heldBy];
    case 'join':
      return [`  waiting for "${blockedBy}" to end`];
    case 'future':
      return [
        `  waiting for the future ${address},`,
        waitsFor.queuedIn ? `  whose task is queued behind "${blockedBy}"` : `  whose task is run by "${blockedBy}"`,
      ];
    case 'full queue':
      return [`  waiting for room in the queue ${address},`, `  which is drained by "${blockedBy}"`];
    case 'class initialization':
      return [
        `  waiting for the class ${lock?.class?.replace('java.lang.Class for ', '')},`,
        `  which is being initialized by "${blockedBy}"`,
      ];
    default: {
      const reason = waitsFor?.kind === 'read lock' ? `  behind the writer "${blockedBy}"` : heldBy;
      return [`  waiting for ownable synchronizer ${address}, (a ${lock?.class}),`, reason];
    }
  }
}

/** What `--blocked` says if it lists no thread. `resting` threads are most likely idle. */
export const noWaitsLine = (resting: number): string =>
  resting === 0
    ? 'No thread waits for another.'
    : `No thread is known to be held up by another; ${plural(resting, 'thread')} ${resting === 1 ? 'waits' : 'wait'} for work or for a signal.`;

export function* deadlockLines(cycle: readonly ThreadRow[]): Generator<string> {
  yield* ['Found one Java-level deadlock:', '============================='];
  const title = ({ name, id }: ThreadRow): string => `"${name || `#${id}`}":`;
  for (const row of cycle) yield* [title(row), ...waitLines(row), ''];
  yield* [
    'Java stack information for the threads listed above:',
    '===================================================',
  ];
  for (const row of cycle) yield* [title(row), ...stackLines(row.frames)];
  yield '';
}

export type Hangs = {
  /** Null without libjvm's symbols. */
  stalls: { kind: Stall['kind']; thread: string }[] | null;
  /** Locks that threads wait for, and whose holder has ended. */
  abandonedLocks: { kind: Wait['kind']; address: string; holder: string; waiters: string[] }[];
  exitedWithoutDetaching: string[];
  /** In a heap dump: how many threads wait for a monitor, whose holder that does not have. */
  blockedByUnknown?: number;
};

export function hangsOf(image: JavaImage, { java: threads, waits, stalls }: ThreadModel): Hangs {
  const abandoned = new Map<Address, Hangs['abandonedLocks'][number]>();
  for (const [waiter, { kind, address, endedHolder }] of [...waits].filter(
    ([, wait]) => wait.endedHolder !== undefined,
  )) {
    const lock = abandoned.get(address) ?? { kind, address: hex(address), holder: endedHolder ?? '', waiters: [] };
    abandoned.set(address, lock);
    lock.waiters.push(labelOf(waiter));
  }
  const exited = threads.filter(
    ({ platform, isVirtual }) =>
      platform && !isVirtual && reportedElsewhere(() => hasExited(vmOf(image), platform.tid)),
  );
  return {
    stalls: stalls?.map(({ kind, thread }) => ({ kind, thread: thread.name })) ?? null,
    abandonedLocks: [...abandoned.values()],
    exitedWithoutDetaching: exited.map(({ name }) => name),
    blockedByUnknown: threads.filter(waitsForUnknownMonitor).length || undefined,
  };
}

export function* hangLines({
  stalls,
  abandonedLocks = [],
  exitedWithoutDetaching = [],
  blockedByUnknown,
}: Partial<Hangs>): Generator<string> {
  if (blockedByUnknown)
    yield `BLOCKED: ${plural(blockedByUnknown, 'thread')}. A heap dump does not say who holds a monitor, so it may hide a deadlock.`;
  for (const { kind, thread } of stalls ?? []) {
    yield kind === 'safepoint'
      ? `Stall: the VM waits for "${thread}" to reach a safepoint.`
      : `Stall: a collection waits for "${thread}" to leave a JNI critical region.`;
  }
  for (const { kind, address, holder, waiters } of abandonedLocks) {
    const others = waiters.length > 1 ? ` and ${waiters.length - 1} more` : '';
    yield `Abandoned: "${holder}" has ended, and the ${kind} at ${address} blocks "${waiters[0]}"${others}.`;
  }
  for (const name of exitedWithoutDetaching) yield `"${name}" has exited without detaching from the VM.`;
}
