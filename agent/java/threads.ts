// Threads, their stacks and what they wait for, as any source describes them.

import type { Address } from '../base/address.js';
import type { MethodInfo } from './classes.js';

export type ThreadState = 'NEW' | 'RUNNABLE' | 'BLOCKED' | 'WAITING' | 'TIMED_WAITING' | 'TERMINATED';

/** The fields of a java.lang.Thread object. */
export interface ThreadFacts {
  readonly name: string;
  readonly id: bigint;
  readonly isDaemon: boolean;
  readonly priority: number;
  readonly state: ThreadState;
  /** How it waits, in jstack's words. */
  readonly waitsIn?: 'sleeping' | 'parking' | 'on object monitor';
}

export interface StackFrame {
  readonly method: MethodInfo;
  readonly line: number | undefined;
  /** The objects that the frame has locked or is locking, the latest first. 0 stands for one that cannot be read. */
  readonly monitors: readonly Address[];
}

/** Stands in a stack for frames that could not be read, and says why. */
export interface Gap {
  readonly gap: string;
}

/** Whether an entry of a stack is a Java frame. */
export const isFrame = <Entry extends object>(entry: Entry): entry is Extract<Entry, StackFrame> => 'method' in entry;

export const CLASS_INITIALIZATION = 'waiting on the Class initialization monitor for';

/** The object that a thread is waiting for, and how, in jstack's words. */
export interface Blocker {
  readonly how:
    | 'waiting to lock'
    | 'waiting on'
    | 'waiting to re-lock in wait()'
    | 'parking to wait for'
    | typeof CLASS_INITIALIZATION;
  readonly object: Address;
}

/** One thread at the moment of the image. */
export interface ThreadSnapshot {
  readonly name: string;
  /** Its java.lang.Thread, or 0. */
  readonly object: Address;
  /** Absent if that object cannot be read. */
  readonly facts?: ThreadFacts;
  readonly isVirtual: boolean;
  /** The virtual thread that is mounted on it. */
  readonly carries?: ThreadSnapshot;
  /** The innermost frame is first. A monitor that the thread is still waiting to lock is not among those of its frames. */
  readonly stack: readonly (StackFrame | Gap)[];
  /**
   * For an unmounted virtual thread, the first thread that was found with its frames at the same instructions, which may be
   * this one. A million threads often have only a few distinct stacks, and each is decoded once.
   */
  readonly model?: ThreadSnapshot;
  readonly awaited?: Blocker;
}

/** The methods and lines of a thread's stack. It is cheaper than `stack`, but its monitors and locals may be another thread's. */
export const callsOf = <T extends ThreadSnapshot>(thread: T): T['stack'] => (thread.model ?? thread).stack;

/** Its name or, since most virtual threads have none, its id as in `#19`. */
export const labelOf = ({ name, facts }: ThreadSnapshot): string => (name === '' && facts ? `#${facts.id}` : name);

const LOCK_KINDS = ['monitor', 'lock', 'write lock', 'read lock', 'class initialization', 'join', 'mutex'] as const;

/** The waits for something that has no owner, and that another thread must give, complete or signal. */
export type HandOff = 'future' | 'latch' | 'semaphore' | 'full queue' | 'empty queue' | 'condition';

/** Whether a wait is for something that a thread owns. */
export const isLockWait = ({ kind }: Pick<Wait, 'kind'>): boolean => LOCK_KINDS.some((each) => each === kind);

/** A wait for other threads. */
export interface Wait<T extends ThreadSnapshot = ThreadSnapshot> {
  readonly kind: (typeof LOCK_KINDS)[number] | HandOff | 'connection';
  /** The Java object, or the pthread mutex, that is waited for. */
  readonly address: Address;
  /** For a lock, the threads that must each release it. For any other wait, those of which one must act, if any are known. */
  readonly holders: readonly T[];
  /** The executor in whose queue the awaited task is. Its workers are then the holders. */
  readonly queuedIn?: Address;
  /** Nothing records who must act, so the holders are the threads that seem to use the object. They prove no deadlock. */
  readonly isInferred?: boolean;
  /** The name of a holder that ended without releasing it. */
  readonly endedHolder?: string;
  /** The waiter gives up after a timeout, and so is in no deadlock. */
  readonly isTimed?: boolean;
  /** That executor can still start another worker, so the wait is in no deadlock. */
  readonly mayGetWorker?: boolean;
}

/** The holders that only the VM knows, since no Java field records them. */
export interface VmLocks<T extends ThreadSnapshot> {
  /** The thread that owns the monitor of an object, which `waiter` is waiting to enter. */
  monitorOwner(object: Address, waiter: T): T | undefined;
  /** The thread that is running the static initializer of the class that this mirror stands for. */
  initializerOf(mirror: Address): T | undefined;
  /** For a thread that waits for nothing in Java, its wait in native code, if any. */
  nativeWaitOf(thread: T): Wait<T> | undefined;
  /** Whether its native thread has exited while it was still attached to the VM. */
  hasExited(thread: T): boolean;
}
