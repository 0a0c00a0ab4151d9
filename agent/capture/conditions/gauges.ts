// Measures what the conditions are about. Nothing here stops the JVM, or makes it do any work.

import { readdirSync, statSync } from 'node:fs';
import { attemptCall, badInput } from '../../base/errors.js';
import { memoryGroupsOf, memoryLimitOf } from '../../io/control-group.js';
import type { LiveJvm } from '../live-jvm.js';
import { limitsOf } from '../process/activity.js';
import { readProc, statusEntry, statusOf } from '../process/proc-status.js';
import { residentGauge } from '../process/resident-sizes.js';

export interface Gauge {
  /** What it cannot exceed, and what a percentage is of. */
  readonly limit: number | undefined;
  /** What a percentage is of, if that is less than the limit and changes. */
  capacity?(): number;
  /** For messages, such as "the container's memory limit". */
  readonly limitName: string;
  /** Undefined while it is not known. `isOver` tells whether a value would meet the condition. */
  read(isOver: (value: number) => boolean): number | undefined;
  /** Whether the JVM is about to be killed, or to run out of memory. */
  isUrgent?(): boolean;
}

/** One collection or compilation is shorter than this, and so is not taken for high CPU use. */
const WINDOW_MS = 2000;
/** A snapshot is hurried if the container's memory would run out sooner than this. */
const URGENT_MS = 10_000;

/** How fast a figure has grown lately. */
class Trend {
  private readonly readings: { time: number; value: number }[] = [];

  add(value: number): number {
    const time = performance.now();
    this.readings.push({ time, value });
    while (this.readings.length > 2 && time - this.readings[1].time >= WINDOW_MS) this.readings.shift();
    return value;
  }

  get spanMs(): number {
    return (this.readings.at(-1)?.time ?? 0) - (this.readings.at(0)?.time ?? 0);
  }

  get perMs(): number {
    return ((this.readings.at(-1)?.value ?? 0) - (this.readings.at(0)?.value ?? 0)) / this.spanMs;
  }
}

export function rssGauge({ target: { pid } }: LiveJvm): Gauge {
  const resident = residentGauge(pid);
  const trend = new Trend();
  return {
    limit: memoryLimitOf(pid),
    limitName: "container's memory limit",
    read() {
      const bytes = trend.add(resident());
      // It takes two readings to tell whether to hurry.
      return trend.spanMs > 0 ? bytes : undefined;
    },
    isUrgent: () => memoryGroupsOf(pid).some((group) => group.freeBytes() < trend.perMs * URGENT_MS),
  };
}

function allowedCoresOf(pid: number): number {
  const ranges = statusEntry(readProc(`${pid}/status`), 'Cpus_allowed_list')?.split(',') ?? [];
  const counts = ranges.map((range) => range.split('-').map(Number)).map(([first, last = first]) => last - first + 1);
  return counts.reduce((sum, count) => sum + count, 0) || Number.POSITIVE_INFINITY;
}

/** In percent of one core, as top shows it. */
export function cpuGauge({ target: { pid } }: LiveJvm): Gauge {
  const trend = new Trend();
  return {
    limit: 100 * Math.min(allowedCoresOf(pid), limitsOf(pid).cores ?? Number.POSITIVE_INFINITY),
    limitName: 'allowance of CPU, in percent of one core,',
    read() {
      const { userMs, systemMs } = statusOf(pid);
      trend.add(userMs + systemMs);
      return trend.spanMs >= WINDOW_MS ? 100 * trend.perMs : undefined;
    },
  };
}

export const threadsGauge = ({ target: { pid } }: LiveJvm): Gauge => ({
  limit: limitsOf(pid).tasks?.limit,
  limitName: "container's limit on threads",
  read: () => Number(statusEntry(readProc(`${pid}/status`), 'Threads')),
});

export function fdsGauge({ target: { pid } }: LiveJvm): Gauge {
  const folder = `/proc/${pid}/fd`;
  // From Linux 6.2 the folder's size is their number, which saves listing them.
  const read = (): number | undefined => attemptCall(() => statSync(folder).size || readdirSync(folder).length);
  if (read() === undefined)
    throw badInput(
      `the descriptors of process ${pid} cannot be counted; run as its user, or add the DAC_READ_SEARCH capability`,
    );
  return { limit: limitsOf(pid).files, limitName: 'limit on open files', read };
}
