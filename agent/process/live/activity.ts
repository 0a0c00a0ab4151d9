// Records what a running process is doing, which its memory does not tell.

import { sleep } from '../../base/waiting.js';
import type { Activity, Limits, Sample, ThreadSample } from '../../formats/elf/activity-note.js';
import { cpuQuotaOf, taskLimitOf, throttlingOf } from '../../io/control-group.js';
import { descriptorsOf } from './descriptors.js';
import type { LiveProcess } from './live-process.js';
import { readProc, statusEntry, statusOf, threadIdsOf } from './proc-status.js';

const TICK_MS = 100;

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

function sampleOf(target: LiveProcess): Sample {
  const start = Date.now();
  const threads = threadIdsOf(target.pid).flatMap((tid) => sampleThread(target, tid));
  // Thousands of threads take a while, so this is the time of the one in the middle.
  return { time: Math.round((start + Date.now()) / 2), threads, throttling: throttlingOf(target.pid) };
}

function limitsOf(pid: number): Limits {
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

/** Takes its first sample when it is made. Nothing here is done in the pause. */
export class ActivityRecorder {
  private readonly start = performance.now();
  private readonly first: Sample | undefined;
  private readonly limits: Limits;
  private last: Sample | undefined;

  /** With no interval there is one sample only. */
  constructor(
    private readonly target: LiveProcess,
    private readonly intervalMs: number,
  ) {
    this.first = intervalMs > 0 ? sampleOf(target) : undefined;
    this.limits = limitsOf(target.pid);
  }

  waitForInterval(onProgress: (done: number, total: number) => void): void {
    const { intervalMs, start, target } = this;
    for (
      let done = performance.now() - start;
      done < intervalMs && !target.hasEnded;
      done = performance.now() - start
    ) {
      onProgress(done, intervalMs);
      sleep(Math.min(TICK_MS, intervalMs - done));
    }
  }

  /** Takes the last sample, in place of any that an earlier attempt took. */
  sample(): void {
    this.last = sampleOf(this.target);
  }

  finish(): Activity {
    const { first, last, limits, target } = this;
    const descriptors = descriptorsOf(target.pid);
    return {
      samples: [first ?? [], last ?? []].flat(),
      limits,
      descriptors: target.hasEnded ? 'the process ended before they were listed' : descriptors,
    };
  }
}
