// Reads the state of a process or a thread from /proc. See proc(5).

import { readdirSync, readFileSync } from 'node:fs';
import { attemptCall, isSystemError } from '../../base/errors.js';

/** A file under /proc. Empty if its process or thread has ended. */
export function readProc(path: string): string {
  try {
    return readFileSync(`/proc/${path}`, 'utf8');
  } catch (error) {
    if (isSystemError(error) && ['ENOENT', 'ESRCH'].includes(error.code ?? '')) return '';
    throw error;
  }
}

/** The value of a line of /proc/ID/status, such as "TracerPid". */
export const statusEntry = (status: string, key: string): string | undefined =>
  new RegExp(`^${key}:\\s*(.*)$`, 'm').exec(status)?.[1];

/** The given thread comes first. None if the process has ended. */
export function threadIdsOf(pid: number): number[] {
  // Node sorts the names as text, which puts 10000 before 9999.
  const ids = attemptCall(() => readdirSync(`/proc/${pid}/task`))?.map(Number) ?? [];
  return ids.sort((a, b) => Number(b === pid) - Number(a === pid) || a - b);
}

/** From /proc/ID/stat. */
export interface ProcStatus {
  readonly name: string;
  /** As ps shows it: R for running, S for sleeping, D for an uninterruptible wait, and so on. */
  readonly state: string;
  readonly hasEnded: boolean;
  readonly userMs: number;
  readonly systemMs: number;
  /** Tells it from a later process that has its id. */
  readonly startTime: string;
  /** Where the kernel put the program's arguments. */
  readonly stackStart: number;
}

/** Counted from the state, which follows the name. */
const FIELD = { state: 0, userTicks: 11, systemTicks: 12, startTime: 19, stackStart: 25 } as const;
/** USER_HZ is 100 on both x86-64 and aarch64. */
const MS_PER_TICK = 10;

/** `path` is a process's id, or ID/task/TID. */
export function statusOf(path: number | string): ProcStatus {
  const [, name = '', rest = 'X'] = /\((.*)\) (.*)/s.exec(readProc(`${path}/stat`)) ?? [];
  const fields = rest.split(' ');
  return {
    name,
    state: fields[FIELD.state],
    hasEnded: /[ZX]/.test(fields[FIELD.state]),
    userMs: MS_PER_TICK * Number(fields[FIELD.userTicks]),
    systemMs: MS_PER_TICK * Number(fields[FIELD.systemTicks]),
    startTime: fields[FIELD.startTime],
    stackStart: Number(fields[FIELD.stackStart]),
  };
}

/**
 * A program that embeds a JVM may end its first thread. /proc then shows no memory under the process's id, so the id of the
 * oldest living thread is used.
 */
export function oldestLiveThreadOf(leader: number): number {
  if (!statusOf(`${leader}/task/${leader}`).hasEnded) return leader;
  const threads = threadIdsOf(leader).map((tid) => ({ tid, ...statusOf(`${leader}/task/${tid}`) }));
  const alive = threads.filter(({ hasEnded }) => !hasEnded).sort((a, b) => Number(a.startTime) - Number(b.startTime));
  return alive.at(0)?.tid ?? leader;
}
