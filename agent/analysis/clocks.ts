// What time it was in the JVM when its image was taken, to tell how old the timestamps in its heap are.

import { forHint } from '../base/errors.js';
import { Task } from '../base/task.js';
import { perfCounters } from '../hotspot/runtime/perf-data.js';
import type { Timestamp } from '../java/concurrent/pool.js';
import { isDump, type JavaImage, takenAtOf } from './image.js';
import { recordedActivity } from './vm/activity.js';
import { uptimeOf } from './vm/process.js';

/** In milliseconds. Only a snapshot has the monotonic clock, and a core has the other only through JDK 24. */
export function timeIn(image: JavaImage, clock: Timestamp['clock']): number | undefined {
  const takenAt = takenAtOf(image);
  if (isDump(image)) return clock === 'wall' ? takenAt : undefined;
  if (clock === 'monotonic') {
    const sample = forHint(() => recordedActivity(image))?.samples.at(-1);
    return sample?.monotonicMs && takenAt && sample.monotonicMs + takenAt - sample.time;
  }
  const uptime = uptimeOf(image, Task.forHint());
  const start = Number(forHint(() => perfCounters(image))?.get('sun.rt.createVmBeginTime'));
  return takenAt ?? (uptime && !uptime.isAtLeast && start > 0 ? start + 1000 * uptime.seconds : undefined);
}
