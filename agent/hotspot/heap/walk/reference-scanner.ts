// Reads the references in a batch of objects. A kernel does the ordinary objects, and this does the rest.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import type { Batch, References } from './batch.js';
import { HAS_UNDECODED, MOST_REFERENCES, PIECE, REFERENCE_COUNT, WINDOW } from './kernels/memory-map.js';

/** The most references that one call of a kernel adds. */
const MOST_AT_ONCE = WINDOW / 4;

class ReferenceScanner {
  private readonly found: References;

  constructor(
    private readonly batch: Batch,
    private readonly take: (references: References) => void,
    private readonly task: Task,
  ) {
    this.found = batch.references;
  }

  scan(): void {
    const { batch, found } = this;
    const { kernels } = batch;
    const inWindow = batch.overflows ? batch.count - 1 : batch.count;
    kernels.prepareToDecode();
    found.count = 0;
    for (let index = 0; index < batch.count; index++) {
      const from = index;
      index = this.withKernel(() => kernels.run.readReferences(from, inWindow));
      if (index === batch.count) break;
      try {
        this.scanSpecial(index, this.typeOf(index));
      } catch (error) {
        this.recover(index, error);
      }
    }
    this.take(found);
  }

  private typeOf(index: number): JavaClass {
    return this.batch.objects.classes.byId[this.batch.classIds[index]];
  }

  private recover(index: number, error: unknown): void {
    this.task.recover(`the references of a ${this.typeOf(index).name}`, error);
  }

  private makeRoom(count: number): void {
    if (this.found.count + count <= MOST_REFERENCES) return;
    this.take(this.found);
    this.found.count = 0;
  }

  /** Runs a kernel that adds references, and decodes those that it could not. */
  private withKernel(run: () => number): number {
    const { found } = this;
    const { kernels } = this.batch;
    this.makeRoom(MOST_AT_ONCE);
    kernels.set(REFERENCE_COUNT, found.count);
    kernels.set(HAS_UNDECODED, 0);
    const result = run();
    if (kernels.get(HAS_UNDECODED)) this.decodeRest(kernels.get(REFERENCE_COUNT));
    else found.count = kernels.get(REFERENCE_COUNT);
    return result;
  }

  private decodeRest(end: number): void {
    const { holders, offsets, positions, targets, count } = this.found;
    const { kernels, base, offsets: starts } = this.batch;
    for (let index = count; index < end; index++) {
      const holder = holders[index];
      const offset = offsets[index];
      try {
        const target = targets[index];
        this.add(
          holder,
          offset,
          target < 0 ? kernels.decode(positions[index], base + starts[holder] + offset) : target,
        );
      } catch (error) {
        this.recover(holder, error);
      }
    }
  }

  /** Takes a mirror, an object that runs past the window, or the first object of its class. */
  private scanSpecial(index: number, type: JavaClass): void {
    const { objects, kernels, base, offsets } = this.batch;
    const object = base + offsets[index];
    kernels.listSlots(type);
    for (const offset of type.referenceOffsets) {
      this.makeRoom(1);
      this.add(index, offset, objects.references.inHeap(object + offset));
    }
    const { start = 0, end = 0 } = objects.trailingOffsets(object, type) ?? {};
    for (let offset = start; offset < end; offset += WINDOW) {
      const length = Math.min(WINDOW, end - offset);
      const at = offsets[index] + offset;
      const piece = new Uint8Array(kernels.buffer, PIECE, length);
      if (at + length <= this.batch.length) piece.set(this.batch.bytes.subarray(at, at + length));
      else objects.memory.readInto(object + offset, piece);
      this.withKernel(() => kernels.run.readPiece(index, offset, length / objects.references.size));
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

/** Gives the references of a batch to `take`, which is called several times if there is a large array. */
export function scanReferences(batch: Batch, take: (references: References) => void, task: Task): void {
  new ReferenceScanner(batch, take, task).scan();
}
