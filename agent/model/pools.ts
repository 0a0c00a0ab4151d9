// The pools of an image, as the `pools` command and the library's `vm.pools` both show them.

import type { JavaImage } from '../analysis/image.js';
import { everyThreadOf, type ImageThread, stacksOf, waitsAmong } from '../analysis/image-threads.js';
import { everyPool, loansOf, poolOwners } from '../analysis/pools.js';
import { applicationFrame, frameName } from '../analysis/threads/frames.js';
import type { PoolUse } from '../analysis/threads/pool-use.js';
import type { Address } from '../base/address.js';
import { groupsOf } from '../base/groups.js';
import type { Task } from '../base/task.js';

/** A thread, or a lent connection, of one pool. */
export interface PoolMember {
  /** A `leaked` connection is with no thread. One that is `lent` is with a queued task, or may be with a thread that was not searched. */
  readonly role: 'busy' | 'pinned' | 'serving' | 'idle' | 'borrower' | 'leaked' | 'lent' | 'waiter';
  readonly thread?: string;
  /** That thread's innermost frame of the application. */
  readonly frame?: string;
  readonly connection?: Address;
  /** For how long the connection has been lent. Undefined if the pool or the image lacks the time. */
  readonly heldMs?: number;
  /** The pool has only a time before the loan, so `heldMs` is an upper bound. */
  readonly isAtMost?: boolean;
  /** For a connection that no thread has: the path to it, if the application still refers to it. */
  readonly keptBy?: string;
}

/** An executor, or a pool of connections. The figures are undefined if its version is not known. */
export interface Pool {
  readonly kind: 'executor' | 'connections';
  readonly class: string;
  readonly address: Address;
  readonly name?: string;
  /** The path to it. Undefined if only its own threads keep it alive. */
  readonly owner?: string;
  /** Its threads or connections, their limit, and how many are at work or lent. */
  readonly size?: number;
  readonly max?: number;
  readonly busy?: number;
  /** The tasks that no worker has begun. */
  readonly queued?: number;
  /** The threads that wait for a connection, or for a queued task. */
  readonly waiting?: number;
  readonly members: readonly PoolMember[];
  /** Why it was not read, or why its loans could not be followed. */
  readonly notChecked?: string;
}

function memberOf(role: PoolMember['role'], worker: ImageThread): PoolMember {
  const thread = worker.carries ?? worker;
  const frame = applicationFrame(thread);
  return { role, thread: worker.name || `#${worker.facts?.id}`, frame: frame && frameName(frame) };
}

/** The pools under most pressure come first. */
export function poolsOf(image: JavaImage, task: Task): Pool[] {
  const threads = everyThreadOf(image, task);
  const stacks = stacksOf(image, threads, task);
  const uses = everyPool(image, stacks);
  const owners = poolOwners(
    image,
    stacks,
    uses.map(({ address }) => address),
  );
  const waits = [...waitsAmong(image, threads, task).waits].filter(([, { queuedIn }]) => queuedIn);
  const waitersOf = new Map(groupsOf(waits, ([, { queuedIn }]) => queuedIn));
  const figuresOf = (use: PoolUse<ImageThread>): Omit<Pool, 'kind' | 'class' | 'address'> => {
    if (use.kind === 'unread') return { members: [], notChecked: use.reason };
    const { name, max } = use;
    if (use.kind === 'connections') {
      const { fates, notChecked } = loansOf(image, stacks, use, true);
      const loans = fates.map(
        ({ thread, isLeaked, keptBy, connection, heldMs, isAtMost }): PoolMember => ({
          ...(thread ? memberOf('borrower', thread) : { role: isLeaked ? 'leaked' : 'lent' }),
          heldMs,
          isAtMost,
          connection: connection || undefined,
          keptBy: keptBy?.holder,
        }),
      );
      const members = [...loans, ...use.waiters.map((thread) => memberOf('waiter', thread))];
      return { name, size: use.size, max, busy: use.lent, queued: 0, waiting: use.waiters.length, members, notChecked };
    }
    const roles = new Map(
      (['busy', 'serving', 'pinned'] as const).flatMap((role) => use[role].map((thread) => [thread, role] as const)),
    );
    const waiters = (waitersOf.get(use.address) ?? []).map(([thread]) => memberOf('waiter', thread));
    const members = [...use.threads.map((thread) => memberOf(roles.get(thread) ?? 'idle', thread)), ...waiters];
    return {
      name,
      size: use.workers.length,
      max,
      busy: use.busy.length,
      queued: use.queued,
      waiting: waiters.length,
      members,
    };
  };
  const pressure = ({ waiting = 0, queued = 0, busy = 0, max = Number.POSITIVE_INFINITY }: Pool): number =>
    waiting + (busy >= max ? queued + 1 : busy / max);
  return uses
    .map((use) => ({
      kind: use.reader.kind,
      class: use.className,
      address: use.address,
      owner: owners.get(use.address)?.holder,
      ...figuresOf(use),
    }))
    .sort((a, b) => pressure(b) - pressure(a) || (b.size ?? 0) - (a.size ?? 0) || a.address - b.address);
}
