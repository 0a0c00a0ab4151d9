// Reads the references in a batch of objects. This is the hot loop of every walk that needs references.

import type { Address } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { type Batch, References, WINDOW } from './batch.js';

/** Reads the references of the objects in a batch, from the batch's own window where it can. */
export class ReferenceScanner {
  private readonly offsetsById: (Int32Array | undefined)[] = [];
  /** By class id: whether more references follow the fields. */
  private readonly hasTrailing: boolean[] = [];
  private readonly overflow = new Int32Array(WINDOW / 4);
  private readonly found = new References();

  constructor(private readonly objects: OopReader) {}

  /** Reads the references of a batch and gives them to `take`, which is called several times if there is a large array. */
  scan(batch: Batch, take: (references: References) => void, task: Task): void {
    const { found, offsetsById, hasTrailing } = this;
    const { byId } = this.objects.classes;
    // Kept dense, since an array with holes is slow.
    while (offsetsById.length < byId.length) {
      hasTrailing.push(['objectArray', 'mirror'].includes(byId[offsetsById.length].kind));
      offsetsById.push(undefined);
    }
    found.count = 0;
    for (let index = this.scanOrdinary(batch, 0); index < batch.count; index = this.scanOrdinary(batch, index + 1)) {
      const type = byId[batch.classIds[index]];
      try {
        this.scanSpecial(batch, index, type, take);
      } catch (error) {
        task.recover(`the references of a ${type.name}`, error);
      }
    }
    take(found);
  }

  /** The hot loop. Takes objects that lie in the window and have only fields, and gives the index of the first other. */
  private scanOrdinary({ base, words, offsets, classIds, sizes, length, count }: Batch, from: number): number {
    const { found, offsetsById, hasTrailing } = this;
    const { references } = this.objects;

    let index = from;
    try {
      for (; index < count; index++) {
        const fields = offsetsById[classIds[index]];
        const at = offsets[index];
        if (fields === undefined || hasTrailing[classIds[index]] || at + sizes[index] > length) break;
        let total = found.count;
        for (let field = 0; field < fields.length; field++) {
          const slot = at + fields[field];
          const target = references.decode(words, slot >> 2, base + slot);
          if (target === 0) continue;
          found.holders[total] = index;
          found.offsets[total] = fields[field];
          found.targets[total++] = target;
        }
        found.count = total;
      }
    } catch (error) {
      // The object is read again, and the failure reported then.
      if (!(error instanceof ImageError)) throw error;
    }
    return index;
  }

  private scanSpecial(batch: Batch, index: number, type: JavaClass, take: (references: References) => void): void {
    const { objects, overflow, found } = this;
    const { references } = objects;
    const at = batch.offsets[index];
    const object = batch.base + at;
    const fields = type.referenceOffsets;
    this.offsetsById[type.id] = fields;
    for (const offset of fields) this.add(index, offset, references.inHeap(object + offset));
    if (!this.hasTrailing[type.id]) return;
    const end = type.isArray
      ? type.baseSize + references.size * batch.words[(at + objects.layout.arrayLengthOffset) >> 2]
      : (objects.trailingSlots(object, type)?.end ?? object) - object;
    if (at + end <= batch.length) {
      this.scanSlots(batch.words, (at + type.baseSize) >> 2, index, object, type.baseSize, end);
      return;
    }
    for (let offset = type.baseSize; offset < end; offset += WINDOW) {
      take(found);
      found.count = 0;
      const stop = Math.min(end, offset + WINDOW);
      objects.memory.readInto(object + offset, new Uint8Array(overflow.buffer, 0, stop - offset));
      this.scanSlots(overflow, 0, index, object, offset, stop);
    }
  }

  private scanSlots(
    words: Int32Array,
    firstWord: number,
    index: number,
    object: Address,
    start: number,
    end: number,
  ): void {
    const { references } = this.objects;
    const { size } = references;
    for (let offset = start, word = firstWord; offset < end; offset += size, word += size >> 2) {
      this.add(index, offset, references.decode(words, word, object + offset));
    }
  }

  private add(index: number, offset: number, target: Address): void {
    if (target === 0) return;
    const { found } = this;
    found.holders[found.count] = index;
    found.offsets[found.count] = offset;
    found.targets[found.count++] = target;
  }
}
