// What triage can find, as plain data. The rules in rules/ detect findings and write no English, and wording.ts turns a finding
// into its sentence. Sizes are in bytes, and times in seconds.

import type { Wait } from '../../java/threads.js';
import type { Finding } from '../vm/verify/findings.js';

export const SEVERITIES = ['high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** What a finding blames. These are names from the program, and never its data. */
export interface Cause {
  /** A thread's name, or its id after a # if it has none. */
  readonly thread?: string;
  /** A Java method, such as `Shop.audit`. */
  readonly frame?: string;
  /** A path to objects, such as `Shop.sessions[*].cart`. */
  readonly holder?: string;
  readonly class?: string;
  /** A native library, and a function in it. */
  readonly library?: string;
  readonly function?: string;
}

/** Some threads that wait for the same thing: how many, and the name and frame of the first. */
export interface Waiters {
  readonly count: number;
  readonly first: string;
  readonly frame: string | undefined;
}

/** Whether a wait lasts. One image cannot tell, since it can catch a wait of a millisecond. */
export type Persistence = 'one image' | 'not in the earlier image' | 'in both images';

/** Where a truncated heap dump has lost the holder of some objects: the paths that may have led to them. */
export type LikelyHolders = readonly string[];

export interface Usage {
  readonly used: number;
  readonly limit: number;
}

/** The figures of each type of finding. */
export interface Figures {
  /** `collecting` says what the collector was doing. */
  crash: { description: string; collecting: string | undefined; mayHideEarlierFault: boolean };
  /**
   * The JVM wrote this heap dump for an OutOfMemoryError. `place` is the file and line of the cause's frame. The last two are absent
   * until the graph has been read, and `holder` is about the cause's holder and class.
   */
  'out-of-memory': {
    place?: string;
    heap?: { live: number; dumped: number; limit?: number };
    holder?: { retained: number; instances?: number; isGuess: boolean };
  };
  /** No root in a heap dump leads to this much, most of which is of the cause's class. */
  'unreached-objects': { bytes: number; dumped: number };
  /** How many of each kind the VM threw and survived. */
  'thrown-errors': { counts: Readonly<Record<string, number>> };
  /** Each thread of the cycle waits for the next. */
  deadlock: { cycle: readonly { thread: string; waitsFor: Wait['kind'] }[]; unlistedDeadlocks: number };
  /** The whole VM waits for `threads` threads, of which the cause is the first. */
  'vm-stall': { stall: 'safepoint' | 'gc-locker'; threads: number; lasted: Persistence | { seconds: number } };
  'abandoned-lock': { lock: Wait['kind']; waiters: Waiters };
  /** `doubt` is set if the holder may yet release the lock. */
  'idle-holder': { lock: Wait['kind']; waiters: Waiters; holderIs: 'asleep' | 'waiting' | 'idle'; doubt?: Persistence };
  'crowded-lock': { lock: Wait['kind']; waiters: Waiters };
  'holder-growth': { growth: number; retained: number };
  'thread-growth': { before: number; after: number };
  'loader-growth': { growth: number; after: number };
  'native-growth': { category: string; growth: number; after: number };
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
  'alike-loaders': { loaders: number; metaspace: number | null; classes: number };
  /** `inFrame` of the threads are in the cause's frame. */
  'thread-leak': { threads: number; allThreads: number; namePattern: string; inFrame: number };
  'finalizer-backlog': { queued: number };
  /** `largestGroup` has the cause's holder, or is unreachable if the cause has none. */
  'direct-buffers': Usage & { largestGroup?: { count: number; bytes: number } };
  /** `owners` are the instances of the cause's class, and those that it counts have the cause's holder, or else are unreachable. */
  'malloc-in-use': {
    bytes: number;
    directBuffers: number;
    mostly: { owners: { bytes: number; count: number } } | { blocks: { size: number; count: number; hint?: string } };
  };
  'malloc-keeps-freed': { bytes: number; arenas: number };
  'unowned-memory': { bytes: number; allocator: string };
  'metaspace-limit': Usage & { loaders: number };
  'class-space-limit': Usage & { loaders: number };
  'code-cache-limit': Usage & { hasStoppedCompilers: boolean };
  'container-limit': Usage & { largest: readonly { category: string; resident: number }[] };
  'collection-time': { collections: number; paused: number; uptime: number };
  'young-pauses': { collections: number; mean: number };
  /** The cause's holder is the field. For the elements of `arrays` arrays, the cause has their class instead. */
  'card-hot-spot': { references: number; allReferences: number; arrays?: number };
  corruption: { violations: number; first: Pick<Finding, 'object' | 'class' | 'field' | 'message'> };
}

export type FindingType = keyof Figures;

/** The `kind` that users and scripts see. Several types share one. docs/triage.md lists them. */
const KINDS: Readonly<Record<FindingType, string>> = {
  crash: 'crash',
  'out-of-memory': 'out-of-memory',
  'unreached-objects': 'heap-holder',
  'thrown-errors': 'out-of-memory',
  deadlock: 'deadlock',
  'vm-stall': 'stall',
  'abandoned-lock': 'stall',
  'idle-holder': 'stall',
  'crowded-lock': 'contention',
  'holder-growth': 'growth',
  'thread-growth': 'growth',
  'loader-growth': 'growth',
  'native-growth': 'growth',
  'class-retains-heap': 'heap-holder',
  'object-retains-heap': 'heap-holder',
  'heap-limit': 'heap-limit',
  'loader-copies': 'loader-leak',
  'alike-loaders': 'loader-leak',
  'thread-leak': 'thread-leak',
  'finalizer-backlog': 'finalizer-backlog',
  'direct-buffers': 'direct-buffers',
  'malloc-in-use': 'native-memory',
  'malloc-keeps-freed': 'native-memory',
  'unowned-memory': 'native-memory',
  'metaspace-limit': 'metaspace-limit',
  'class-space-limit': 'metaspace-limit',
  'code-cache-limit': 'code-cache-limit',
  'container-limit': 'container-limit',
  'collection-time': 'collection-time',
  'young-pauses': 'young-pauses',
  'card-hot-spot': 'card-hot-spot',
  corruption: 'corruption',
};

/** What a rule works out about a finding. */
export interface FindingDetails<Type extends FindingType> {
  readonly figures: Figures[Type];
  readonly cause?: Cause;
  /** The words of the command that shows the evidence, without its images. */
  readonly evidence: readonly string[];
  /** A sample of the application's data, where that helps. The report leaves it out unless it is asked for. */
  readonly quote?: string;
}

export interface TriageFinding<Type extends FindingType = FindingType> extends FindingDetails<Type> {
  readonly type: Type;
  readonly kind: string;
  readonly severity: Severity;
}

/** A list of one finding, or an empty list if there is no severity. The details can be slow to work out, so they are a function. */
export const findingIf = <Type extends FindingType>(
  severity: Severity | undefined,
  type: Type,
  details: () => FindingDetails<Type>,
): TriageFinding[] => (severity ? [{ type, kind: KINDS[type], severity, ...details() }] : []);

export const bySeverity = (a: TriageFinding, b: TriageFinding): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
