import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../classes/java-class.js';
import type { ReferenceVisitor } from '../batch.js';
import { type Batch, WINDOW } from '../batch.js';
import type { ObjectReader } from '../object-reader.js';

const NONE = new Int32Array(0);

/** Reads the references of the objects in a batch, from the batch's own window where it can. */
export class ReferenceScanner {
  private readonly offsetsById: Int32Array[] = [];
  private readonly overflow = new Int32Array(WINDOW / 4);

  constructor(
    private readonly objects: ObjectReader,
    private readonly task: Task,
  ) {}

  /** In address order. */
  scan(batch: Batch, visit: ReferenceVisitor): void {
    const { words, offsets, classIds, sizes, length, count } = batch;
    const { references, classes } = this.objects;
    const isNarrow = references.size === 4;
    for (let index = 0; index < count; index++) {
      const type = classes.byId[classIds[index]];
      const at = offsets[index];
      try {
        const fields = this.offsetsById[type.id] ?? this.offsetsOf(type);
        const isWhole = at + sizes[index] <= length;
        for (let field = 0; field < fields.length; field++) {
          const offset = fields[field];
          const word = (at + offset) >> 2;
          const slot = batch.base + at + offset;
          let target: Address;
          if (!isWhole) target = references.inHeap(slot);
          else if (isNarrow) target = references.narrow(words[word] >>> 0, slot);
          else target = references.wide(words[word] >>> 0, words[word + 1] >>> 0, slot);
          if (target !== 0) visit(index, offset, target);
        }
        if (type.kind === 'objectArray' || type.kind === 'mirror') this.scanTrailing(batch, index, type, visit);
      } catch (error) {
        this.task.recover(`the references of a ${type.name}`, error);
      }
    }
  }

  private offsetsOf(type: JavaClass): Int32Array {
    // Kept dense, since an array with holes is slow.
    while (this.offsetsById.length < this.objects.classes.byId.length) this.offsetsById.push(undefined as never);
    this.offsetsById[type.id] = NONE;
    this.offsetsById[type.id] = type.referenceOffsets;
    return this.offsetsById[type.id];
  }

  private scanTrailing(batch: Batch, index: number, type: JavaClass, visit: ReferenceVisitor): void {
    const { objects, overflow } = this;
    const { references } = objects;
    const at = batch.offsets[index];
    const object = batch.base + at;
    const end = type.isArray
      ? type.baseSize + references.size * batch.words[(at + objects.layout.arrayLengthOffset) >> 2]
      : (objects.trailingSlots(object, type)?.end ?? object) - object;
    for (let offset = type.baseSize; offset < end; ) {
      const isInWindow = at + end <= batch.length;
      const stop = Math.min(end, offset + WINDOW);
      if (!isInWindow) objects.memory.readInto(object + offset, new Uint8Array(overflow.buffer, 0, stop - offset));
      const words = isInWindow ? batch.words : overflow;
      for (
        let word = isInWindow ? (at + offset) >> 2 : 0;
        offset < stop;
        offset += references.size, word += references.size >> 2
      ) {
        const target =
          references.size === 4
            ? references.narrow(words[word] >>> 0, object + offset)
            : references.wide(words[word] >>> 0, words[word + 1] >>> 0, object + offset);
        if (target !== 0) visit(index, offset, target);
      }
    }
  }
}
