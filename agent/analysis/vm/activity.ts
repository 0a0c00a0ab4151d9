// What a snapshot recorded of the running process: its descriptors and its limits.

import { ImageError } from '../../base/errors.js';
import { type Activity, type Descriptor, decodeActivity, type Socket } from '../../formats/elf/activity-note.js';
import { resolver, type Vm } from '../../typedb/vm.js';

export const recordedActivity = resolver((vm) => decodeActivity(vm.image.core.notes));

function activityOf(vm: Vm): Activity {
  const activity = recordedActivity(vm);
  if (activity) return activity;
  throw new ImageError(
    'unsupported',
    'this image does not record descriptors or limits, which only a running process has; take one with "coldspot snapshot PID -o FILE"',
  );
}

export interface OpenFile extends Partial<Socket> {
  readonly fd: number;
  /** file, socket, pipe, device or memory, or the kernel's name for it, such as eventpoll or eventfd. */
  readonly kind: string;
  /** A path, a socket's addresses, or the kernel's name. */
  readonly target: string;
}

function kindOf(link: string): string {
  if (link.startsWith('/memfd:')) return 'memory';
  if (link.startsWith('/')) return /^\/dev\/(?!shm\/)/.test(link) ? 'device' : 'file';
  return /^(?:anon_inode:\[?)?([^:\]]*)/.exec(link)?.[1] || 'other';
}

function openFile({ fd, link, socket }: Descriptor): OpenFile {
  const addresses = [socket?.local ?? [], socket?.peer ?? []].flat().join(' -> ');
  return { fd, kind: kindOf(link), target: addresses || link, ...socket };
}

export function openFilesOf(vm: Vm): OpenFile[] {
  const { descriptors } = activityOf(vm);
  if (typeof descriptors !== 'string') return descriptors.map(openFile);
  throw new ImageError('unsupported', `the snapshot lacks the descriptors: ${descriptors}; take another`);
}

/** What the process was allowed. A limit that is absent was not set. */
export interface ProcessLimits {
  readonly openFiles?: number;
  readonly userProcesses?: number;
  /** The limit of its control group. The fields below are the group's too. */
  readonly memoryBytes?: number;
  readonly tasks?: number;
  readonly tasksInUse?: number;
  readonly cores?: number;
  /** The share of the scheduler's periods in which the quota ran out, between the two samples. */
  readonly throttledPercent?: number;
  /** How long its threads were held back between the samples, and since the group was made. */
  readonly throttledMs?: number;
  readonly totalThrottledMs?: number;
}

export function limitsOf(vm: Vm): ProcessLimits {
  const { limits, samples } = activityOf(vm);
  const last = samples.at(-1)?.throttling;
  const first = samples.length > 1 ? samples[0].throttling : undefined;
  const recent = first &&
    last && {
      throttledPercent: Math.round(
        (100 * (last.throttledPeriods - first.throttledPeriods)) / Math.max(1, last.periods - first.periods),
      ),
      throttledMs: Math.round(last.throttledMs - first.throttledMs),
    };
  return {
    openFiles: limits.files,
    userProcesses: limits.processes,
    memoryBytes: vm.image.snapshot?.capture?.memoryLimit,
    tasks: limits.tasks?.limit,
    tasksInUse: limits.tasks?.used,
    cores: limits.cores,
    ...recent,
    totalThrottledMs: last && Math.round(last.throttledMs),
  };
}
