// A full collection rewrites each reference to its object's new address. If it was stopped halfway, this works out which
// references it had rewritten.

import { type Address, contains, firstEndingAfter, sizeOf, WORD } from '../../../base/address.js';
import type { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { heapOf } from '../../gc/heap.js';
import type { Space } from '../../gc/heap-model.js';
import type { OopReader } from '../oop-reader.js';

/** What a reference's value can be: only an object's old address, only a new one, or one object's old and another's new. */
export type Interpretation = 'old' | 'new' | 'either' | undefined;

interface Run {
  readonly start: Address;
  end: Address;
  readonly isNew: boolean;
  readonly space: Space;
}

const PROGRESS_EVERY = 1 << 16;

/**
 * Tells which references a collection has rewritten. Nothing records that, but workers go through the heap in address
 * order, so the references that can be read in only one way show how far they have come.
 */
export class AdjustedSlots {
  /** The references that could mean either of two objects, and that lie where those around them disagree. */
  readonly doubtful: number = 0;
  private readonly runs: Run[] = [];

  constructor(
    private readonly objects: OopReader,
    private readonly places: AddressSet,
    readingOf: (address: Address) => Interpretation,
    private readonly task: Task,
  ) {
    const { runs } = this;
    let undecided = 0;
    let doubtful = 0;
    for (const space of heapOf(objects.vm).spaces) {
      this.forEachSlot(space, (slot) => {
        const reading = readingOf(objects.references.unforwarded(slot));
        if (reading === 'either') undecided++;
        if (reading !== 'old' && reading !== 'new') return;
        const isNew = reading === 'new';
        const last = runs.at(-1)?.space === space ? runs.at(-1) : undefined;
        if (last ? last.isNew !== isNew : !isNew) doubtful += undecided;
        undecided = 0;
        if (last?.isNew === isNew) last.end = slot + 1;
        else runs.push({ start: !last && isNew ? space.start : slot, end: slot + 1, isNew, space });
      });
      if (runs.at(-1)?.space !== space || runs.at(-1)?.isNew) doubtful += undecided;
      undecided = 0;
    }
    this.doubtful = doubtful;
  }

  /** The roots are rewritten before the heap is. */
  get hasBegun(): boolean {
    return this.runs.some(({ isNew }) => isNew);
  }

  has(slot: Address): boolean {
    const index = firstEndingAfter(this.runs, slot);
    const before: Run | undefined = this.runs[index - 1];
    const run: Run | undefined = this.runs[index];
    if (run && run.start <= slot) return run.isNew;
    // The rewritten references that we can recognise may end a little before a space's top. If they come that near, the
    // rest counts as rewritten too.
    const isLast = before !== undefined && contains(before.space, slot) && run?.space !== before.space;
    return isLast && before.isNew && before.space.top - before.end < sizeOf(before) / 16;
  }

  private forEachSlot(space: Space, visit: (slot: Address) => void): void {
    const { objects, places, task } = this;
    let count = 0;
    for (
      let object = places.nextLive(space.start, space.top);
      object < space.top;
      object = places.nextLive(object + WORD, space.top)
    ) {
      if (++count % PROGRESS_EVERY === 0)
        task.progress('Reading references', object - space.start, space.top - space.start);
      const type = objects.plausibleClass(object);
      if (!type) continue;
      for (const offset of type.referenceOffsets) visit(object + offset);
      const { start = 0, end = 0 } = objects.trailingSlots(object, type) ?? {};
      for (let slot = start; slot < end; slot += objects.references.size) visit(slot);
    }
  }
}
