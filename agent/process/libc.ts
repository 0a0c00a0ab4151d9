// What the C library records of a process's last moments and of its locks.

import type { Address } from '../base/address.js';
import { WORD } from '../base/address.js';
import { bounded, ImageError, probe } from '../base/errors.js';
import type { Image } from './image.js';
import type { Library } from './library.js';
import type { RegisterState } from './registers.js';

/** The libraries through which a program aborts or raises a signal, and which are seldom at fault themselves. */
export const isRuntimeLibrary = (name: string): boolean =>
  /^(libc|libpthread|libstdc\+\+|libgcc_s|ld-musl.*|ld-linux.*)[.-]|^\[vdso\]$/.test(name);

export function libcOf(image: Image): Library | undefined {
  const path = image.layout.mappings.find((mapping) => /\/(libc(-[\d.]+)?|ld-musl[^/]*)\.so/.test(mapping.path))?.path;
  return path === undefined ? undefined : image.library(path);
}

/** Each as NAME=VALUE. */
export function environmentOf(image: Image): string[] {
  const { memory, layout } = image;
  // If the program itself uses `environ`, the linker gives it its own copy of the variable, and libc's is never set.
  const owners = [layout.mappings.at(0)?.path, libcOf(image)?.path].flatMap(
    (path) => (path && probe(() => image.library(path))) || [],
  );
  const variables = owners.flatMap((owner) => owner.exportedAddress('environ') ?? []);
  const list = variables.map((variable) => memory.word(variable)).find(Boolean);
  if (!list) throw new ImageError('unsupported', "the C library's list of environment variables was not found");
  const entries: string[] = [];
  for (
    let text = memory.contentStringAt(list);
    text !== null;
    text = memory.contentStringAt(list + WORD * entries.length)
  )
    bounded(entries.push(text), 'entries in one chain');
  return entries;
}

/** After the size that starts glibc's abort_msg_s. */
const ABORT_TEXT = 4;

/** The message with which glibc aborted, as for a corrupt heap or a failed assertion. */
export function abortMessage(image: Image): string | undefined {
  const variable = libcOf(image)?.exportedAddress('__abort_msg');
  const record = variable && image.memory.word(variable);
  return record ? image.memory.cString(record + ABORT_TEXT).trim() : undefined;
}

/** The start of glibc's pthread_mutex_t. */
const MUTEX = { lock: 0, owner: 8, users: 12, kind: 16 } as const;
const CONTENDED = 2;
const LARGEST_KIND = 0x3ff;
const FUTEX = { wait: 0, lockPi: 6, waitBitset: 9, lockPi2: 13, commandMask: 0x7f } as const;
/** A robust or priority-inheriting mutex has its owner's id in these bits of its lock word. */
const FUTEX_TID_MASK = 0x3fffffff;

export interface MutexWait {
  readonly mutex: Address;
  /** A thread's id. */
  readonly owner: number;
  readonly isTimed: boolean;
  /**
   * The thread may be waiting on a condition variable instead. If a mutex follows that in memory, the mutex's lock word
   * looks like an owner.
   */
  readonly mayBeCondition: boolean;
}

/** The mutex that a thread's system call waits for, if the memory there looks like a locked one. */
export function mutexWaitOf({ memory }: Image, registers: RegisterState): MutexWait | undefined {
  const { systemCall } = registers.arch;
  if (!registers.isInFutex) return undefined;
  const [mutex, operation, expected] = systemCall.arguments.slice(0, 3).map((name) => registers.named(name));
  const command = operation & FUTEX.commandMask;
  const isInheriting = command === FUTEX.lockPi || command === FUTEX.lockPi2;
  const isWait = expected !== 0 && (command === FUTEX.wait || command === FUTEX.waitBitset);
  if (!isWait && !isInheriting) return undefined;
  const lock = memory.u32(mutex + MUTEX.lock);
  const owner = memory.i32(mutex + MUTEX.owner);
  const isLocked = owner > 0 && (lock === CONTENDED || (lock & FUTEX_TID_MASK) === owner);
  if (!isLocked || memory.i32(mutex + MUTEX.users) < 1 || memory.u32(mutex + MUTEX.kind) > LARGEST_KIND)
    return undefined;
  const isTimed = registers.named(systemCall.arguments[3]) !== 0;
  return { mutex, owner, isTimed, mayBeCondition: owner <= CONTENDED };
}
