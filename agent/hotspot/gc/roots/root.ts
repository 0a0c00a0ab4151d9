import type { Address } from '../../../base/address.js';
import type { JavaThread } from '../../threads/java-threads.js';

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
  | 'marked object';

/** A reference from outside the heap. A conservative one counts only if an object starts there. */
export interface Root {
  readonly object: Address;
  readonly kind: RootKind;
  /** The name of the store that holds a handle. */
  readonly store?: string;
  readonly thread?: JavaThread;
  /** Where on its thread's stack it is. */
  readonly slot?: Address;
  /** An oop map, or the flow of an interpreted method, says that this word of a stack is a reference. */
  readonly isExact?: boolean;
}

/** It is a word that may be stale, or no reference at all. */
export const isConservative = ({ kind, isExact }: Root): boolean =>
  (kind === 'stack' && !isExact) || kind === 'register' || kind === 'VM variable';

const IN_PASSING: readonly RootKind[] = [
  'stack',
  'loader data',
  'VM code',
  'running code',
  'compiled code',
  'monitor',
  'pending reference',
];

/** It says less about an object's owner than any other path would, and so counts only for what has none. */
export const isLastResort = (root: Root): boolean => isConservative(root) || IN_PASSING.includes(root.kind);
