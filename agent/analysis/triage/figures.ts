// The figures of each type of finding, as plain data. Sizes are in bytes, and times in seconds unless their names say otherwise.

import type { Wait } from '../../java/threads.js';
import type { DescriptorGroup } from '../descriptors.js';
import type { IoCall } from '../threads/input-output.js';
import type { Finding } from '../vm/verify/findings.js';

/** Some threads that wait for the same thing: how many, and the name and frame of the first. */
export interface Waiters {
  readonly count: number;
  readonly first: string;
  readonly frame: string | undefined;
}

/** Whether a wait lasts. One image cannot tell, since it can catch a wait of a millisecond. */
export type Persistence = 'one image' | 'not in the earlier image' | 'in both images';

/** What is known of the progress of some threads. It is `slow` if they did not run between the samples, but did between the images. */
export interface Progress {
  readonly is: 'none in both images' | 'none in the samples' | 'slow' | 'moving' | 'unmeasured';
  /** For how long there was none. */
  readonly seconds?: number;
}

/** What a thread is doing, or waiting on. */
export type Activity =
  | (Pick<Wait, 'isInferred' | 'endedHolder'> & {
      readonly on: Wait['kind'];
      /** The path to the latch, semaphore or queue. */
      readonly object?: string;
      /** The pool that has the connections, or the awaited task in its queue. */
      readonly pool?: string;
      readonly isOwnQueue?: boolean;
      readonly holders: number;
    })
  | (IoCall & {
      readonly on: 'io';
      /** Such as socket, pipe or file. */
      readonly kind?: string;
      readonly target?: string;
      /** The process has accepted this connection, so the peer is its client. */
      readonly isInbound?: boolean;
      readonly timeoutMs?: number;
    })
  | { readonly on: 'sleep' | 'signal' | 'work' | 'unknown monitor' }
  | { readonly on: 'cpu' | 'native'; readonly method?: string; readonly cpuPercent?: number };

/** One link of a chain of waits, in which each thread waits for the next. */
export interface Step {
  readonly thread: string;
  readonly frame: string | undefined;
  readonly activity: Activity;
}

/** The tasks that wait in an executor's queue. */
export interface Backlog {
  readonly queued: number;
  readonly isBounded: boolean;
  /** The method that the commonest is written in, or else its class. */
  readonly madeIn?: string;
  readonly class?: string;
  /** Set if the queue has a notable share of the heap. */
  readonly memory?: { readonly retained: number; readonly live: number };
}

/** Where a truncated heap dump has lost the holder of some objects: the paths that may have led to them. */
export type LikelyHolders = readonly string[];

export interface Usage {
  readonly used: number;
  readonly limit: number;
}

/** `largest` is the cause's loader, if that has most of the classes that the application has loaded. */
export interface ClassSpace extends Usage {
  readonly loaders: number;
  readonly largest?: LoaderClasses;
}

/** How many classes one loader has, and how many of them have names that differ only in numbers. */
export interface LoaderClasses {
  readonly classes: number;
  readonly alike: number;
  readonly namePattern: string;
}

/** The figures of each type of finding. */
export interface Figures {
  /** `collecting` says what the collector was doing. */
  crash: {
    description: string;
    collecting: string | undefined;
    mayHideEarlierFault: boolean;
    /** For a SIGBUS in a mapped file. */
    mappedFile?: { path: string; offset: number };
  };
  /**
   * The JVM wrote this heap dump for an OutOfMemoryError. `place` is the file and line of the cause's frame. The last two are absent
   * until the graph has been read, and `holder` is about the cause's holder and class.
   */
  'out-of-memory': {
    /** Such as "Java heap space". A heap dump does not have it. */
    message?: string;
    place?: string;
    heap?: { live: number; dumped: number; limit?: number };
    holder?: { retained: number; instances?: number; isGuess: boolean };
  };
  /** No root in a heap dump leads to this much, most of which is of the cause's class. */
  'unreached-objects': { bytes: number; dumped: number };
  /** How many of each kind the VM threw and survived. */
  'thrown-errors': { counts: Readonly<Record<string, number>> };
  /** Java code threw OutOfMemoryErrors, of which `count` are still in the heap. */
  'errors-in-heap': { resource: 'direct buffers' | 'threads'; count: number };
  /** Each thread of the cycle waits for the next. */
  deadlock: { cycle: readonly { thread: string; waitsFor: Wait['kind'] }[]; unlistedDeadlocks: number };
  /** Every worker of a pool waits for a task in that pool's queue, or for another worker that does. */
  'pool-deadlock': {
    pool: string;
    workers: number;
    waitingForTasks: number;
    queued: number;
    unlistedDeadlocks: number;
  };
  /** A pool has no connection to give. `chain` starts at one of the threads that have one. */
  'pool-exhausted': {
    pool: string;
    library: string;
    lent: number;
    max: number | undefined;
    waiters: Waiters | undefined;
    /** The connections that no thread has, and those of them that nothing refers to. */
    leaked: number;
    dropped: number;
    /** How many of the threads that have a connection wait for another. */
    nested: number;
    oldest?: { ms: number; isAtMost?: boolean };
    lastFailure?: string;
    chain?: readonly Step[];
    progress: Progress;
  };
  /** `inFrame` of the threads are in the cause's frame, and `chain` starts at one of those. */
  'stuck-threads': {
    threads: number;
    inFrame: number;
    isVirtual: boolean;
    /** The application's frame under the cause's. */
    caller?: string;
    /** Set if they are all the workers of this executor. */
    pool?: string;
    pinned?: number;
    backlog?: Backlog;
    /** The objects of a pool that coldspot has no reader for, none of which is with a thread. */
    lost?: { count: number; class: string; holder?: string };
    chain: readonly Step[];
    progress: Progress;
  };
  /** `method` is the innermost of the stack. The quote is the pattern of a `regex`. */
  'busy-thread': {
    threads: number;
    method: string | undefined;
    /** The share of all of them between the samples, and the first one's time since it started. */
    cpuPercent?: number;
    cpuMs?: number;
    spinsOn?: { is: 'cycle'; class: string } | { is: 'regex'; characters?: number };
    seen: 'in both images' | 'in the samples' | 'over its life' | 'one image';
    throttledPercent?: number;
  };
  'busy-collector': { threads: number; cpuPercent: number; ofProcess: number };
  'busy-compiler': { threads: number; cpuPercent: number; compiling?: string };
  'cpu-throttling': { throttledPercent: number; cores: number | undefined };
  /** Without `open`, the image has only the exceptions. `largest` is the group that is largest, or that grew most. */
  'descriptor-leak': {
    open?: number;
    limit?: number;
    growth?: number;
    largest?: DescriptorGroup;
    /** Whether the graph was searched for that group's holder. */
    isHolderKnown?: boolean;
    errors?: number;
    highest?: number;
  };
  /** Objects that each take whole regions of the heap, and the bytes that are lost after their ends. */
  'humongous-waste': {
    objects: number;
    bytes: number;
    wasted: number;
    regionSize: number | undefined;
    limit: number | undefined;
  };
  /** Executors that are idle and were not shut down. Without a holder in the cause, only their own threads keep them alive. */
  'idle-pools': { pools: number; threads: number; allThreads: number; namePattern: string };
  /** The threads' caches of the direct buffers through which NIO copies heap buffers. */
  'temporary-buffers': { bytes: number; buffers: number; limit: number | undefined };
  /** Deflaters or Inflaters that were never ended, and an estimate of their memory. */
  'zlib-streams': { count: number; unreachable: number; bytes: number };
  /** The whole VM waits for `threads` threads, of which the cause is the first. */
  'vm-stall': { stall: 'safepoint' | 'gc-locker'; threads: number; lasted: Persistence | { seconds: number } };
  'abandoned-lock': { lock: Wait['kind']; waiters: Waiters };
  /** `doubt` is set if the holder may yet release the lock. */
  'idle-holder': { lock: Wait['kind']; waiters: Waiters; holderIs: 'asleep' | 'waiting' | 'idle'; doubt?: Persistence };
  /** `chain` starts at the holder. */
  'crowded-lock': { lock: Wait['kind']; waiters: Waiters; chain: readonly Step[] };
  'holder-growth': { growth: number; retained: number };
  'thread-growth': { before: number; after: number };
  'loader-growth': { growth: number; after: number };
  /** `buffers` is the growth of direct buffers, if that is most of it. The cause has their largest holder. */
  'native-growth': { category: string; growth: number; after: number; buffers?: number };
  /** Many objects of the cause's class retain the heap together. The holder is that of the largest. */
  'class-retains-heap': { instances: number; retained: number; live: number; likelyHolders?: LikelyHolders };
  /** One object does. The cause has a class if the object is not the holder itself, but somewhere in it. */
  'object-retains-heap': {
    retained: number;
    live: number;
    typical?: { class: string; instances: number };
    likelyHolders?: LikelyHolders;
  };
  'heap-limit': Usage;
  /** Loaders of the cause's class that each define `copiedClass`. */
  'loader-copies': { loaders: number; metaspace: number | null; copiedClass: string };
  'generated-classes': LoaderClasses;
  'alike-loaders': { loaders: number; metaspace: number | null; classes: number };
  /** `inFrame` of the threads are in the cause's frame. */
  'thread-leak': { threads: number; allThreads: number; namePattern: string; inFrame: number };
  /** `chain` starts at the Finalizer thread. */
  'finalizer-backlog': { queued: number; bytes?: number; chain: readonly Step[] };
  /** `largestGroup` has the cause's holder, or is unreachable if the cause has none. */
  'direct-buffers': Usage & { largestGroup?: { count: number; bytes: number } };
  /** `owners` are the instances of the cause's class, and those that it counts have the cause's holder, or else are unreachable. */
  'malloc-in-use': {
    bytes: number;
    directBuffers: number;
    mostly: { owners: { bytes: number; count: number } } | { blocks: { size: number; count: number; hint?: string } };
  };
  'malloc-keeps-freed': { bytes: number; arenas: number };
  /** `owners` are the instances of the cause's class that point into it. */
  'unowned-memory': { bytes: number; allocator: string; owners?: { count: number; unreachable: number } };
  'metaspace-limit': ClassSpace;
  'class-space-limit': ClassSpace;
  'code-cache-limit': Usage & { hasStoppedCompilers: boolean };
  'container-limit': Usage & { largest: readonly { category: string; resident: number }[] };
  'collection-time': { collections: number; paused: number; uptime: number };
  'young-pauses': { collections: number; mean: number };
  /** The cause's holder is the field. For the elements of `arrays` arrays, the cause has their class instead. */
  'card-hot-spot': { references: number; allReferences: number; arrays?: number };
  corruption: { violations: number; first: Pick<Finding, 'object' | 'class' | 'field' | 'message'> };
}
