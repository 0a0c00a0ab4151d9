// Counts the OutOfMemoryErrors that the VM has thrown, by kind.

import { forHint } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { miscountedErrors, outOfMemoryErrors } from '../../../hotspot/runtime/errors/layout.js';
import { eventLogs } from '../../../hotspot/runtime/events/event-logs.js';
import { readFlag } from '../../../hotspot/runtime/flags/flags.js';
import type { Vm } from '../../../typedb/vm.js';

const KIND = { heap: 'Java heap space', metaspace: 'Metaspace', classSpace: 'Compressed class space' } as const;
const LOGGED_ERROR = /^Exception <a 'java\/lang\/OutOfMemoryError'.*?\((0x[\da-f]+)\)/s;

/**
 * An event in the VM's log names the HotSpot source file that threw. Only the error's own message tells the class space
 * from the rest of metaspace.
 */
function kindOfEvent(vm: Vm, message: string): string {
  if (!/metaspace\.cpp/.test(message)) return KIND.heap;
  const error = Number(LOGGED_ERROR.exec(message)?.[1]);
  const text = forHint(() => {
    const objects = objectReader(vm, Task.forHint());
    return objects.string(objects.reference(error, 'detailMessage'), KIND.classSpace.length).text;
  });
  return text === KIND.classSpace ? text : KIND.metaspace;
}

const limitsMetaspace = (vm: Vm): boolean =>
  ['MaxMetaspaceSize', 'CompressedClassSpaceSize'].some(
    (name) => !/default|ergonomic/.test(readFlag(vm, name)?.origin ?? 'default'),
  );

/** How many OutOfMemoryErrors of each kind the VM has thrown, caught or not. Undefined without libjvm's symbols. */
export function thrownErrors(vm: Vm): Record<string, number> | undefined {
  const counted = outOfMemoryErrors(vm);
  const doubtful = Math.min(counted?.[KIND.heap] ?? 0, miscountedErrors(vm));
  if (!counted || doubtful === 0) return counted;
  const total = Object.values(counted).reduce((sum, count) => sum + count);
  const logged = (forHint(() => eventLogs(vm)) ?? []).flatMap(({ events }) =>
    events.filter(({ message }) => LOGGED_ERROR.test(message)),
  );
  // Once later events have pushed the first errors out of the log, their kind is certain only if metaspace has no limit.
  const unlogged = limitsMetaspace(vm) ? `${KIND.heap} or ${KIND.metaspace}` : KIND.heap;
  const counts = { ...counted, [KIND.heap]: counted[KIND.heap] - doubtful } as Record<string, number>;
  for (let index = 0; index < doubtful; index++) {
    const event = logged[index - Math.max(0, total - logged.length)];
    const kind = event ? kindOfEvent(vm, event.message) : unlogged;
    counts[kind] = (counts[kind] ?? 0) + 1;
  }
  return Object.fromEntries(Object.entries(counts).filter(([, count]) => count > 0));
}
