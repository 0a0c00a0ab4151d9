// Finds the classes whose names a killed JVM never wrote. The names come last in the main file, and wait in its buffer until all
// the parts are complete.

import { ImageError, probe } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import type { Cursor } from '../formats/hprof/cursor.js';
import type { Directory } from '../formats/hprof/directory.js';
import { readClass, readRoot, widthOf } from '../formats/hprof/heap-records.js';
import { DUMP } from '../formats/hprof/records.js';

/** Gives their ids, each with whether it is an array class. Only an array's own record says that, so all records are read. */
export function namelessClasses(
  cursor: Cursor,
  { segments, names }: Directory,
  progress: ProgressListener,
): Map<number, boolean> {
  const { idSize } = cursor;
  const found = new Map<number, boolean>();
  let hasSeenObjects = false;
  const readRecord = (): void => {
    const tag = cursor.u8();
    if (tag === DUMP.class) {
      const { id } = readClass(cursor);
      if (!names.classNames.has(id) && !found.has(id)) found.set(id, false);
      return;
    }
    if (readRoot(cursor, tag)) return;
    hasSeenObjects = true;
    cursor.skip(idSize + 4);
    if (tag === DUMP.instance) {
      const length = cursor.skip(idSize).u32();
      cursor.skip(length);
    } else if (tag === DUMP.primitiveArray) {
      const [length, type] = [cursor.u32(), cursor.u8()];
      cursor.skip(length * widthOf(type, idSize));
    } else if (tag === DUMP.objectArray) {
      const [length, id] = [cursor.u32(), cursor.id()];
      if (found.has(id)) found.set(id, true);
      cursor.skip(length * idSize);
    } else throw new ImageError('corrupt', `a record has the unknown tag ${tag}`);
  };
  for (const [index, { start, end }] of segments.entries()) {
    // The records of classes come before all objects.
    if (hasSeenObjects && found.size === 0) break;
    progress('Finding the classes', index, segments.length);
    // The survey reports any damage.
    probe(() => {
      for (cursor.moveTo(start); cursor.position < end; ) readRecord();
    });
  }
  return found;
}
