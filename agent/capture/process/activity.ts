// Records what a running process is doing, which its memory does not tell.

import type { Activity, Limits, Sample, ThreadSample } from '../../formats/elf/activity-note.js';
import { cpuQuotaOf, taskLimitOf, throttlingOf } from '../../io/control-group.js';
import type { LiveProcess } from './live-process.js';
import { readProc, statusEntry, statusOf, threadIdsOf } from './proc-status.js';

function sampleThread(target: LiveProcess, tid: number): ThreadSample | [] {
  const path = `${target.pid}/task/${tid}`;
  const { state, hasEnded, userMs, systemMs } = statusOf(path);
  const status = readProc(`${path}/status`);
  if (hasEnded || status === '') return [];
  return {
    tid: target.learnInnerId(tid, status),
    state,
    userMs,
    systemMs,
    voluntarySwitches: Number(statusEntry(status, 'voluntary_ctxt_switches') ?? 0),
    involuntarySwitches: Number(statusEntry(status, 'nonvoluntary_ctxt_switches') ?? 0),
  };
}

/** In milliseconds. A process in a time namespace has a monotonic clock of its own: see time_namespaces(7). */
function clockOffsetOf(pid: number | 'self'): number {
  const [, seconds = 0, nanos = 0] = /^monotonic +(-?\d+) +(\d+)/m.exec(readProc(`${pid}/timens_offsets`)) ?? [];
  return 1000 * Number(seconds) + Number(nanos) / 1e6;
}

function sampleOf(target: LiveProcess): Omit<Sample, 'throttling'> {
  const start = Date.now();
  // A listing of /proc can skip a thread while another exits, so there are two. A thread that the first sample missed would
  // count as new, with all its CPU time in this second.
  const ids = new Set([...threadIdsOf(target.pid), ...threadIdsOf(target.pid)]);
  const threads = [...ids].flatMap((tid) => sampleThread(target, tid));
  // Thousands of threads take a while, so this is the time of the one in the middle.
  const end = Date.now();
  const monotonicMs = Number(process.hrtime.bigint()) / 1e6 - clockOffsetOf('self') + clockOffsetOf(target.pid);
  return { time: Math.round((start + end) / 2), monotonicMs: Math.round(monotonicMs - (end - start) / 2), threads };
}

export function limitsOf(pid: number): Limits {
  const text = readProc(`${pid}/limits`);
  const softLimit = (name: string): number | undefined => {
    const digits = new RegExp(`^Max ${name} +(\\d+)`, 'm').exec(text)?.[1];
    return digits === undefined ? undefined : Number(digits);
  };
  return {
    files: softLimit('open files'),
    processes: softLimit('processes'),
    tasks: taskLimitOf(pid),
    cores: cpuQuotaOf(pid),
  };
}

/**
 * Takes two samples, or only one if the interval is 0. This must come before any pause, which would add context switches to
 * every thread.
 */
export function sampleActivity(
  target: LiveProcess,
  intervalMs: number,
  onProgress: (done: number, total: number) => void,
): Omit<Activity, 'descriptors'> {
  const { pid } = target;
  const limits = limitsOf(pid);
  // The throttling counters are read after the first reading of the threads and before the second. Those readings use CPU,
  // and could themselves use up the container's quota.
  const first = intervalMs > 0 ? [{ ...sampleOf(target), throttling: throttlingOf(pid) }] : [];
  target.letRun(intervalMs, onProgress);
  const throttling = throttlingOf(pid);
  return { samples: [...first, { ...sampleOf(target), throttling }], limits };
}
