// Every live pool of an image, with its owner, and with what has become of each connection that it has lent.

import type { Address } from '../base/address.js';
import type { Task } from '../base/task.js';
import { UnknownVersion } from '../java/concurrent/checked.js';
import type { Loan } from '../java/concurrent/pool.js';
import { Instance } from '../java/instance.js';
import { isApplicationName } from '../java/libraries/packages.js';
import { poolReaderOf } from '../java/libraries/pool-readers.js';
import { isFrame } from '../java/threads.js';
import { timeIn } from './clocks.js';
import { objectGraph } from './heap/graph/build-graph.js';
import { nodesOf } from './heap/graph/instances.js';
import type { ObjectGraph } from './heap/graph/object-graph.js';
import { HolderPaths, type PathName } from './heap/paths/holder-paths.js';
import { ownersOfPools } from './heap/paths/pool-owners.js';
import { type JavaImage, javaHeapOf } from './image.js';
import type { ImageThread } from './image-threads.js';
import { borrowersOf, connectionBehind } from './threads/borrowers.js';
import { frameName } from './threads/frames.js';
import { type ConnectionUse, isIdleWorker, PoolFinder, type PoolUse, unknownVersion } from './threads/pool-use.js';
import { hasGaps, type Stacks } from './threads/stacks.js';

export function everyPool(image: JavaImage, stacks: Stacks<ImageThread>): PoolUse<ImageThread>[] {
  const graph = objectGraph(javaHeapOf(image), stacks.task);
  const pools = nodesOf(graph, (type) => poolReaderOf(type) !== undefined, stacks.task).map((node) =>
    graph.addressOf(node),
  );
  return new PoolFinder(stacks).read(pools.filter((pool) => graph.isLive(pool)));
}

/** The paths to some pools. One that nothing but its own threads keeps alive has none. */
export function poolOwners(
  image: JavaImage,
  stacks: Stacks<ImageThread>,
  pools: readonly Address[],
): Map<Address, PathName> {
  const { task } = stacks;
  const owners = ownersOfPools(objectGraph(javaHeapOf(image), task), pools, task);
  const unowned = new Set(pools.filter((pool) => !owners.has(pool)));
  // The graph has no edge from a local variable to an object that something else reaches.
  for (const thread of unowned.size > 0 ? stacks.threads.filter(({ model }) => !model) : [])
    for (const frame of thread.stack.filter(isFrame).filter(({ method }) => isApplicationName(method.className)))
      for (const object of task.attempt(`a frame of "${thread.name}"`, () => stacks.referencesIn(thread, frame)) ?? [])
        if (unowned.delete(object))
          owners.set(object, { holder: `thread "${thread.name}", frame ${frameName(frame)}` });
  return owners;
}

/** What has become of a connection that is lent out. */
export interface LoanFate {
  /** 0 if the pool only counts its loans, and no handle of this one is left. */
  readonly connection: Address;
  readonly thread?: ImageThread;
  /** Without a thread: the path to the application's handle, if that is still alive. */
  readonly keptBy?: PathName;
  /** No thread has it, and none that was not searched can. */
  readonly isLeaked: boolean;
  /** Nothing refers to its handle any more, so nothing can close it. */
  readonly isDropped: boolean;
  readonly heldMs?: number;
  /** The pool does not record when it was lent, only a time before that. */
  readonly isAtMost?: boolean;
}

/** The live handles of a pool by their connections, or why they cannot be read. */
function liveHandles(graph: ObjectGraph, use: ConnectionUse<ImageThread>, task: Task): Map<Address, number> | string {
  const handles = new Map<Address, number>();
  try {
    for (const node of nodesOf(graph, (type) => type.isKindOf(use.reader.handles), task)) {
      const handle = graph.addressOf(node);
      const connection = graph.isLive(handle) && connectionBehind(use, new Instance(graph.objects, handle));
      if (connection) handles.set(connection, node);
    }
  } catch (error) {
    if (error instanceof UnknownVersion) return error.message;
    throw error;
  }
  return handles;
}

/** A pool that has lent a connection has loaded the class of its handles, unless this version names that otherwise. */
const missingHandles = ({ objects }: Stacks<ImageThread>, use: ConnectionUse<ImageThread>): string | undefined =>
  use.hasHandles && !objects.classes.loaded.some((type) => type.isKindOf(use.reader.handles))
    ? 'the class in which it lends connections was not found'
    : undefined;

/** The thread at work on whose stack, or in whose ThreadLocals, the path to a node starts. */
function threadAtStartOf(graph: ObjectGraph, node: number, { threads }: Stacks<ImageThread>): ImageThread | undefined {
  let first = node;
  let isInThreadLocal = false;
  for (; graph.paths.before(first) !== graph.root; first = graph.paths.before(first)) {
    const { kind, name } = graph.typeOf(first);
    isInThreadLocal ||= name === 'java.lang.ThreadLocal$ThreadLocalMap';
    if (kind === 'mirror') return undefined;
  }
  const root = graph.rootAt(first);
  const isOnStack = root?.kind === 'stack' || root?.kind === 'register';
  const thread = threads.find((each) =>
    isOnStack
      ? (each.platform?.address ?? ('serial' in each && each.serial)) === root.thread
      : isInThreadLocal && each.object === root?.object,
  );
  return thread && !isIdleWorker(thread) ? (thread.carries ?? thread) : undefined;
}

/** Whether a node's path goes through a task that an executor has yet to run. */
function isWithTask(graph: ObjectGraph, node: number): boolean {
  for (let each = node; each !== graph.root && graph.typeOf(each).kind !== 'mirror'; each = graph.paths.before(each)) {
    const from = graph.paths.before(each);
    const isOfExecutor = from !== graph.root && poolReaderOf(graph.typeOf(from))?.kind === 'executor';
    if (isOfExecutor && /^(workQueue|workQueues|queues|_jobs)$/.test(graph.edgeName(from, each))) return true;
    if (/\$(DelayedWorkQueue|ScheduledFutureTask|WorkQueue)$/.test(graph.typeOf(each).name)) return true;
  }
  return false;
}

export interface Loans {
  readonly fates: readonly LoanFate[];
  /** Why it is not known what has become of the connections that no thread was found to have. */
  readonly notChecked?: string;
}

/** Without the graph, only the search from each thread's frames is made. */
export function loansOf(
  image: JavaImage,
  stacks: Stacks<ImageThread>,
  use: ConnectionUse<ImageThread>,
  withGraph: boolean,
): Loans {
  if (use.lent === 0) return { fates: [] };
  const { task } = stacks;
  const { threads, isComplete, unknownHandles } = borrowersOf(stacks, use);
  const graph = withGraph ? objectGraph(javaHeapOf(image), task) : undefined;
  const live = graph && liveHandles(graph, use, task);
  const unknown = typeof live === 'string' ? live : (unknownHandles ?? missingHandles(stacks, use));
  const handles = live instanceof Map ? live : new Map<Address, number>();
  const names = graph && new HolderPaths(graph, task);
  const known = [...new Set([...threads.keys(), ...handles.keys()])];
  const loans: readonly Partial<Loan>[] =
    use.loans ?? Array.from({ length: use.lent }, (_, index) => ({ connection: known[index] }));
  const hasHandles = use.hasHandles && !unknown;
  const isTraceable = !unknown && (use.loans !== undefined || hasHandles);
  // A stack that is not all known may have any connection, unless the graph shows that nothing has its handle.
  const isSearched =
    isComplete && !stacks.threads.some((thread) => thread.facts?.state !== 'RUNNABLE' && hasGaps(thread));
  const now = use.loans?.[0]?.since && timeIn(image, use.loans[0].since.clock);
  const found = loans.map(({ connection = 0, since }) => {
    const handle = handles.get(connection);
    const thread =
      threads.get(connection) ?? (graph && handle !== undefined ? threadAtStartOf(graph, handle, stacks) : undefined);
    const heldMs = since && now !== undefined ? Math.max(0, Math.round(now - since.ms)) : undefined;
    return { connection, thread, handle, heldMs, isAtMost: (heldMs !== undefined && since?.isEarliest) || undefined };
  });
  // A server that `main` has in a local variable starts the path to all that it keeps, and that thread is not using any of it.
  const isKeeper = (thread: ImageThread): boolean =>
    found.filter((fate) => fate.thread === thread).length > Math.max(2, use.lent / 2);
  const fates = found.map(({ handle, thread: nearest, ...fate }) => {
    const thread = nearest && !use.waiters.includes(nearest) && isKeeper(nearest) ? undefined : nearest;
    const keptBy = thread || handle === undefined ? undefined : names?.describe(handle);
    const isQueued = graph !== undefined && handle !== undefined && isWithTask(graph, handle);
    const isDropped = !thread && graph !== undefined && hasHandles && handle === undefined;
    return {
      ...fate,
      thread,
      keptBy,
      isDropped,
      isLeaked: isDropped || (!thread && !isQueued && isTraceable && isSearched),
    };
  });
  return { fates, notChecked: unknown && unknownVersion(use.reader, unknown) };
}
