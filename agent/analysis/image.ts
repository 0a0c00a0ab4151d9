// The two kinds of image, for the analyses that take either: a Vm, which a core or a snapshot gives, and a heap dump.

import { forHint } from '../base/errors.js';
import type { Redaction } from '../base/redaction.js';
import { Task } from '../base/task.js';
import { redactionIn } from '../formats/hprof/redaction-record.js';
import { heapSourceOf } from '../hotspot/heap/heap-source.js';
import { numericFlag } from '../hotspot/runtime/flags/flags.js';
import { runningThreads } from '../hotspot/threads/running-threads.js';
import { Dump } from '../hprof/dump.js';
import { NeedsVm } from '../hprof/dump-files.js';
import { dumpHeapOf } from '../hprof/heap-source.js';
import { listedThreads } from '../hprof/threads.js';
import type { HeapSource } from '../java/heap-source.js';
import { maxMemory } from '../java/system.js';
import type { Vm } from '../typedb/vm.js';

export type JavaImage = Vm | Dump;

export const isDump = (image: JavaImage): image is Dump => image instanceof Dump;

/** Throws for a heap dump. `what` says what that lacks. */
export function vmOf(image: JavaImage, what?: string): Vm {
  if (isDump(image)) throw new NeedsVm(what);
  return image;
}

export const javaHeapOf = (image: JavaImage): HeapSource => (isDump(image) ? dumpHeapOf(image) : heapSourceOf(image));

export const pathOf = (image: JavaImage): string | undefined =>
  isDump(image) ? image.origin.path : image.image.file?.path;

/** In milliseconds since 1970. A core does not say. */
export const takenAtOf = (image: JavaImage): number | undefined =>
  isDump(image) ? image.directory.header.time : image.image.snapshot?.capture?.takenAt;

/** The JVM ran while it was copied, so the image is of no single moment. */
export const wasRunning = (image: JavaImage): boolean => !isDump(image) && image.image.wasRunning;

/**
 * A dump has no process id. But a Thread has the address of its JavaThread in `eetop`, which is as random as the process's other
 * addresses, and this thread lives as long as the JVM does.
 */
function fingerprintOf(image: JavaImage): unknown {
  const task = Task.forHint();
  return forHint(() => {
    const threads = isDump(image) ? [...listedThreads(image, task).values()] : runningThreads(image, task);
    const handler = threads.find(({ name }) => name === 'Reference Handler');
    return handler && javaHeapOf(image).objects(task).primitive(handler.object, 'eetop');
  });
}

export function areOfOneProcess(a: JavaImage, b: JavaImage): boolean {
  if (!isDump(a) && !isDump(b)) return a.image.isSameProcess(b.image);
  const fingerprint = fingerprintOf(a);
  return a === b || (Boolean(fingerprint) && fingerprint === fingerprintOf(b));
}

/** Undefined for a heap dump that does not have it. */
export const heapLimitOf = (image: JavaImage): number | undefined =>
  isDump(image)
    ? forHint(() => maxMemory(javaHeapOf(image).objects(Task.forHint())))
    : numericFlag(image, 'MaxHeapSize');

/** Set if the image is redacted. */
export const redactionOf = (image: JavaImage): Redaction | undefined =>
  isDump(image) ? redactionIn(image.cursor) : image.image.redacted?.redaction;

/** From now on, answers from this image show the application's data as a redacted one does. */
export function hideContents(image: JavaImage): void {
  (isDump(image) ? image : image.memory).hidesContents = true;
}
