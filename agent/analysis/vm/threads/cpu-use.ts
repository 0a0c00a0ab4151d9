// How much CPU each thread has used, from a snapshot's two samples or from a core's notes.

import type { Task } from '../../../base/task.js';
import type { Activity } from '../../../formats/elf/activity-note.js';
import type { ThreadInfo } from '../../../hotspot/threads/thread-info.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { recordedActivity } from '../activity.js';

export interface CpuUse {
  /** Since the thread started, in user and system mode. */
  readonly cpuMs: number;
  /** Of one core, between the snapshot's two samples. */
  readonly cpuPercent?: number;
  /** How often it was taken off a processor between them. With none, and no CPU time, it did not run. */
  readonly contextSwitches?: number;
  /** How many of those were because it waited. */
  readonly voluntarySwitches?: number;
  /** As ps shows it, in the last sample. */
  readonly kernelState?: string;
}

/** The kernel counts in steps of 10 ms, so a share of less time than this would mean little. */
const SHORTEST_INTERVAL_MS = 100;

function sampledUse({ samples }: Activity): Map<number, CpuUse> {
  const [first, last] = [samples[0], samples[samples.length - 1]];
  const intervalMs = last.time - first.time;
  const earlier = new Map(first.threads.map((thread) => [thread.tid, thread]));
  return new Map(
    last.threads.map((now): [number, CpuUse] => {
      const total = { cpuMs: now.userMs + now.systemMs, kernelState: now.state };
      if (intervalMs < SHORTEST_INTERVAL_MS) return [now.tid, total];
      // A thread that is new has done all its work between the samples.
      const { userMs = 0, systemMs = 0, voluntarySwitches = 0, involuntarySwitches = 0 } = earlier.get(now.tid) ?? {};
      const cpuPercent = Math.min(100, Math.round((100 * (total.cpuMs - userMs - systemMs)) / intervalMs));
      const contextSwitches = now.voluntarySwitches + now.involuntarySwitches - voluntarySwitches - involuntarySwitches;
      const waits = now.voluntarySwitches - voluntarySwitches;
      return [now.tid, { ...total, cpuPercent, contextSwitches, voluntarySwitches: waits }];
    }),
  );
}

/** gcore writes zeros for every thread, and the kernel gives the main thread the time of the whole process. */
function recordedInCore({ image: { core } }: Vm): Map<number, CpuUse> {
  const threads = core.threads.some(({ cpuMs }) => cpuMs) ? core.threads.filter(({ tid }) => tid !== core.pid) : [];
  return new Map(threads.map(({ tid, cpuMs = 0 }) => [tid, { cpuMs: Math.round(cpuMs) }]));
}

/** By the kernel's id of the thread. One whose use the image does not have is absent. */
const cpuUseOf = partialResolver((vm, task): ReadonlyMap<number, CpuUse> => {
  const activity = task.attempt("the threads' use of CPU", () => recordedActivity(vm));
  return activity ? sampledUse(activity) : recordedInCore(vm);
});

/** The seconds between a snapshot's two samples. Undefined if it has no shares of CPU. */
export function sampledSeconds(vm: Vm, task: Task): number | undefined {
  const samples = task.attempt("the threads' use of CPU", () => recordedActivity(vm))?.samples ?? [];
  const intervalMs = Number(samples.at(-1)?.time) - Number(samples.at(0)?.time);
  return intervalMs >= SHORTEST_INTERVAL_MS ? intervalMs / 1000 : undefined;
}

/** The kernel knows only carriers, so a virtual thread has none. */
export function cpuUseOfThread(
  vm: Vm,
  { name, isVirtual, platform, nativeId }: ThreadInfo,
  task: Task,
): CpuUse | undefined {
  if (isVirtual) return undefined;
  return cpuUseOf(vm, task).get(task.attempt(`the thread "${name}"`, () => platform?.tid) ?? nativeId ?? 0);
}
