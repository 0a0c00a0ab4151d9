// GC roots: the references from outside the heap. docs/liveness.md describes each kind.

import type { Address } from '../base/address.js';

export type RootKind =
  | 'class'
  | 'class loader'
  | 'loader data'
  | 'JNI global'
  | 'VM handle'
  | 'weak handle'
  | 'thread'
  | 'JNI local'
  | 'stack'
  | 'register'
  | 'debugger'
  | 'VM variable'
  | 'VM code'
  | 'running code'
  | 'compiled code'
  | 'monitor'
  | 'pending reference'
  | 'marked object'
  | 'unknown'
  | 'lost holder';

export interface Root {
  readonly object: Address;
  readonly kind: RootKind;
  /** Where the VM keeps it, such as the name of the store that has a handle. */
  readonly store?: string;
  /** Identifies the thread that it belongs to. In HotSpot it is the address of the JavaThread. */
  readonly thread?: Address;
  /** For a root in a frame, its place on the thread's stack. */
  readonly slot?: Address;
  /** For a root in a frame, true if the compiler's oop map or the method's bytecode says that the word is a reference. */
  readonly isExact?: boolean;
  /**
   * True if the frame is one of the JDK's, which most often works on what its caller owns, as `LinkedList.add` does on a node. Such a
   * root counts only for what no other reaches.
   */
  readonly isBorrowed?: boolean;
}

/** A conservative root is a word that only looks like a reference. It counts if an object starts where it points. */
export const isConservative = ({ kind, isExact }: Root): boolean =>
  (kind === 'stack' && !isExact) || kind === 'register' || kind === 'VM variable';

const TRANSIENT_KINDS: readonly RootKind[] = [
  'stack',
  'loader data',
  'VM code',
  'running code',
  'compiled code',
  'monitor',
  'pending reference',
  'unknown',
];

/**
 * Whether a root is used only for objects that no other root reaches. If a static field and a local variable both lead to a
 * map, the field says more about who owns the map, even if the variable's path is shorter.
 */
export const isLastResort = (root: Root): boolean => isConservative(root) || TRANSIENT_KINDS.includes(root.kind);
