// How long the JVM's process has run.

import { forHint } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { eventLogs } from '../../hotspot/runtime/events/event-logs.js';
import { perfCounters } from '../../hotspot/runtime/perf-data.js';
import type { Vm } from '../../typedb/vm.js';

/** How long the JVM has run, from the best source that the image has. The last resort gives only a lower bound. */
export function uptimeOf(vm: Vm, task: Task): { seconds: number; isAtLeast?: true } | undefined {
  const ifKept = <T>(read: (vm: Vm) => T): T | undefined =>
    task.disregarding('unsupported', (own) => own.attempt('the uptime', () => read(vm)));
  // Without the counters, the answer says that it is a lower bound.
  const counters = forHint(() => perfCounters(vm));
  const counter = (name: string): number => Number(counters?.get(name));
  const sinceStart = (Number(vm.image.snapshot?.capture?.takenAt) - counter('sun.rt.createVmBeginTime')) / 1000;
  // A thread of the VM copies the clock into this counter twenty times a second, through 24.
  const sampled = counter('sun.os.hrt.ticks') / counter('sun.os.hrt.frequency');
  const seconds = [sinceStart, sampled].find((value) => value > 0);
  if (seconds !== undefined) return { seconds };
  const times = ifKept(eventLogs)?.flatMap(({ events }) => events.map((event) => event.seconds)) ?? [];
  return times.length > 0 ? { seconds: Math.max(...times), isAtLeast: true } : undefined;
}
