// Facts about the JVM's process: its system properties and its uptime.

import type { Address } from '../../base/address.js';
import { forHint, ImageError } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import { eventLogs } from '../../hotspot/runtime/events/event-logs.js';
import { perfCounters } from '../../hotspot/runtime/perf-data.js';
import { staticReference } from '../../java/instance.js';
import { wholeValue } from '../../java/values/display.js';
import { storedProperties } from '../../java/values/renderers.js';
import type { Vm } from '../../typedb/vm.js';

/** As System.getProperties has them now, sorted. */
export function systemProperties(vm: Vm, task: Task): [string, string][] {
  const objects = objectReader(vm, task);
  const properties = staticReference(objects, 'java/lang/System', 'props');
  if (properties === 0) throw new ImageError('unsupported', 'the JVM had not yet set its properties');
  const text = (object: Address = 0): string => `${wholeValue(objects, object)}`;
  const entries = [...(storedProperties(objects, properties)?.entries ?? [])];
  return entries
    .map(({ key, value }): [string, string] => [text(key), text(value)])
    .sort(([a], [b]) => (a < b ? -1 : 1));
}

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
