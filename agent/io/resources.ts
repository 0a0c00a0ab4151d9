// How much of the machine coldspot may take. It often runs in the JVM's own container, and must not get that killed.

import { writeFileSync } from 'node:fs';
import { availableParallelism, freemem, totalmem } from 'node:os';
import { attemptCall } from '../base/errors.js';
import { formatBytes, MIB } from '../base/figures.js';
import type { ProgressListener } from '../base/task.js';
import { uptimeMs } from '../base/waiting.js';
import { cpuQuotaOf, type MemoryGroup, memoryGroupsOf } from './control-group.js';

/** Left for the JVM, and for what we allocate between two checks. */
const RESERVE = 32 * MIB;
const CHECK_EVERY_MS = 10;

let knownGroups: readonly MemoryGroup[] | undefined;

function ownGroups(): readonly MemoryGroup[] {
  knownGroups ??= memoryGroupsOf('self');
  return knownGroups;
}

export const hasMemoryLimit = (): boolean => ownGroups().length > 0;

/** Node 20 knows which cores we may run on, but not the container's CPU quota, so that is read here. */
const allowedCores = (): number =>
  Math.min(availableParallelism(), Math.max(1, Math.round(cpuQuotaOf('self') ?? Number.POSITIVE_INFINITY)));

/** The bytes that we can still take, on this machine and in our container. */
export function availableMemory(): number {
  // Windows and macOS report their file cache as used, so their free memory is far too low. They also swap where Linux
  // would kill.
  if (process.platform !== 'linux') return totalmem();
  return Math.max(0, Math.min(freemem(), ...ownGroups().map((group) => group.freeBytes())) - RESERVE);
}

/** How many threads should share some work: one for each core that we may use, in at most half of the free memory. */
export const threadsFor = (bytesEach: number, most: number): number =>
  Math.max(1, Math.min(most, allowedCores(), Math.floor(availableMemory() / 2 / bytesEach)));

/**
 * How much we write before we wait for the disk. Pages that are not yet on disk cannot be reclaimed, and under cgroup v1
 * they can fill a container's memory.
 */
export const unwrittenAllowance = (): number => Math.max(4 * MIB, availableMemory() / 4);

/**
 * Throws if too little memory is free. The error is no ImageError, since an analysis would record that as a problem and go
 * on.
 */
function checkReserve(outcome: string): void {
  if (availableMemory() > 0) return;
  const message = `less than ${formatBytes(RESERVE)} of memory is free here, so ${outcome}; run it on a machine or in a container with more`;
  throw Object.assign(new Error(message), { code: 'ENOMEM' });
}

/** Ends the work that reports to this listener once memory is nearly used up, before the kernel kills us or a neighbour. */
export function withMemoryGuard(listener: ProgressListener = () => {}): ProgressListener {
  let nextCheck = uptimeMs() + CHECK_EVERY_MS;
  return (label, done, total) => {
    listener(label, done, total);
    if (uptimeMs() < nextCheck) return;
    nextCheck = uptimeMs() + CHECK_EVERY_MS;
    checkReserve(`coldspot stopped (${label})`);
  };
}

/** For the start of the program. It makes us the kernel's first choice if memory runs out, and throws if too little is free. */
export function yieldMemoryToOthers(): void {
  attemptCall(() => writeFileSync('/proc/self/oom_score_adj', '1000', { flag: 'r+' }));
  checkReserve('coldspot did not start');
}
