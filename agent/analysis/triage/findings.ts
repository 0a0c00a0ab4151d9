// What triage can find, as plain data. The rules in rules/ detect findings and write no English, and wording.ts turns a finding
// into its sentence.

import type { Address } from '../../base/address.js';
import type { Figures } from './figures.js';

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
  /** The class and field that a long path ends in. */
  readonly owner?: string;
  readonly class?: string;
  /** The application's method that probably made the objects, by its bytecode and its count of calls. */
  readonly maker?: string;
  /** A native library, and a function in it. */
  readonly library?: string;
  readonly function?: string;
}

export type FindingType = keyof Figures;

/** The `kind` that users and scripts see. Several types share one. docs/triage.md lists them. */
const KINDS: Readonly<Record<FindingType, string>> = {
  crash: 'crash',
  'out-of-memory': 'out-of-memory',
  'unreached-objects': 'heap-holder',
  'thrown-errors': 'out-of-memory',
  'errors-in-heap': 'out-of-memory',
  deadlock: 'deadlock',
  'pool-deadlock': 'deadlock',
  'pool-exhausted': 'pool-exhausted',
  'stuck-threads': 'stuck-threads',
  'busy-thread': 'busy-thread',
  'busy-collector': 'busy-collector',
  'busy-compiler': 'busy-compiler',
  'cpu-throttling': 'cpu-throttling',
  'descriptor-leak': 'descriptor-leak',
  'humongous-waste': 'humongous-waste',
  'idle-pools': 'thread-leak',
  'temporary-buffers': 'direct-buffers',
  'zlib-streams': 'native-memory',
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
  'generated-classes': 'loader-leak',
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

/** What a finding can be about: an object, by its address; a holder's path or a socket's peer; or a resource, such as `heap`. */
export type Subject = Address | string;

/** What a rule works out about a finding. */
export interface FindingDetails<Type extends FindingType> {
  readonly figures: Figures[Type];
  readonly cause?: Cause;
  /** The words of the command that shows the evidence, without its images. */
  readonly next: readonly string[];
  /** A finding is folded into another that `explains` one of its `subjects`: see incidents.ts. */
  readonly subjects?: readonly Subject[];
  readonly explains?: readonly Subject[];
  /** A sample of the application's data, where that helps. The report leaves it out unless it is asked for. */
  readonly quote?: string;
}

export interface TriageFinding<Type extends FindingType = FindingType> extends FindingDetails<Type> {
  readonly type: Type;
  readonly kind: string;
  readonly severity: Severity;
  /** The findings that were folded into this one. */
  readonly effects?: readonly TriageFinding[];
  /** For the end of a JVM, the finding that explains it. */
  readonly because?: TriageFinding;
}

/** A list of one finding, or an empty list if there is no severity. The details can be slow to work out, so they are a function. */
export const findingIf = <Type extends FindingType>(
  severity: Severity | undefined,
  type: Type,
  details: () => FindingDetails<Type>,
): TriageFinding[] => (severity ? [{ type, kind: KINDS[type], severity, ...details() }] : []);

export const bySeverity = (a: TriageFinding, b: TriageFinding): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
