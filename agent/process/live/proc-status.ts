import { readFileSync } from 'node:fs';
import { isSystemError } from '../../base/errors.js';

/** A file under /proc. Empty if its process or thread has ended. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (isSystemError(error) && ['ENOENT', 'ESRCH'].includes(error.code ?? '')) return '';
    throw error;
  }
}

/** From /proc/ID/stat. */
export interface ProcStatus {
  readonly name: string;
  readonly isStopped: boolean;
  readonly hasEnded: boolean;
  readonly parent: number;
  /** Its process group has its terminal. */
  readonly isInForeground: boolean;
  /** Tells it from a later process that has its id. */
  readonly startTime: string;
}

/** Counted from the state, which follows the name. */
const FIELD = { state: 0, parent: 1, group: 2, foregroundGroup: 5, startTime: 19 } as const;

/** `path` is a process's id, or ID/task/TID. */
export function statusOf(path: number | string): ProcStatus {
  const [, name = '', rest = 'X'] = /\((.*)\) (.*)/s.exec(readProc(`${path}/stat`)) ?? [];
  const fields = rest.split(' ');
  const hasEnded = /[ZX]/.test(fields[FIELD.state]);
  return {
    name,
    hasEnded,
    isStopped: /[Tt]/.test(fields[FIELD.state]),
    parent: Number(fields[FIELD.parent] ?? 0),
    isInForeground: !hasEnded && fields[FIELD.group] === fields[FIELD.foregroundGroup],
    startTime: fields[FIELD.startTime],
  };
}

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT)), 0, 0, milliseconds);
}

/** Whether it came true within this time. */
export function waitUntil(condition: () => boolean, milliseconds: number): boolean {
  for (const end = performance.now() + milliseconds; !condition(); sleep(1)) if (performance.now() > end) return false;
  return true;
}
