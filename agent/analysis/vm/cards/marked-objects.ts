// Finds the old objects that lie on marked cards, which are the ones that a young collection scans.

import type { Address, Range } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { type CardTable, cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { CLEAN_CARD } from '../../../hotspot/gc/cards/layout.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { heapWalker } from '../../../hotspot/heap/walk/heap-walker.js';
import type { JavaClass } from '../../../java/classes.js';
import type { Vm } from '../../../typedb/vm.js';

/** Consecutive cards of the old generation. */
export interface CardSpan {
  /** The heap address of the first card. */
  readonly start: Address;
  readonly values: Uint8Array;
}

/** The cards of the used part of the old generation. Regions that adjoin form one span. */
export function oldCardSpans(vm: Vm, table: CardTable = cardTableOf(vm)): CardSpan[] {
  const ranges: Range[] = [];
  for (const { generation, start, top } of heapOf(vm).spaces) {
    if (generation !== 'old' || top === start) continue;
    ranges.push({ start: ranges.at(-1)?.end === start ? (ranges.pop() as Range).start : start, end: top });
  }
  return ranges.map((range) => ({ start: range.start, values: table.valuesIn(range) }));
}

/** Finds the first marked card of each object. Objects must be asked for in address order. */
export class MarkedCardCursor {
  private span = 0;
  private index = 0;
  /** The heap address of the next marked card. */
  private next = Number.NEGATIVE_INFINITY;

  constructor(
    private readonly spans: readonly CardSpan[],
    private readonly cardSize: number,
  ) {}

  /** The heap address of the first marked card that the object touches, or -1. */
  firstMarked(address: Address, size: number): Address {
    if (this.next + this.cardSize <= address) this.next = this.seek(address);
    return this.next < address + size ? this.next : -1;
  }

  private seek(address: Address): Address {
    for (; this.span < this.spans.length; this.span++, this.index = 0) {
      const { start, values } = this.spans[this.span];
      this.index = Math.max(this.index, Math.floor((address - start) / this.cardSize));
      for (; this.index < values.length; this.index++)
        if (values[this.index] !== CLEAN_CARD) return start + this.index * this.cardSize;
    }
    return Number.POSITIVE_INFINITY;
  }
}

export type MarkedObjectVisitor = (address: Address, size: number, firstMarked: Address, type: JavaClass) => void;

/** Visits each old object that touches a marked card. */
export function forEachMarkedObject(vm: Vm, spans: readonly CardSpan[], task: Task, visit: MarkedObjectVisitor): void {
  const heap = heapWalker(vm, task);
  const cursor = new MarkedCardCursor(spans, cardTableOf(vm).cardSize);
  for (const { base, count, offsets, sizes, classIds } of heap.walk({ generation: 'old' })) {
    for (let index = 0; index < count; index++) {
      const marked = cursor.firstMarked(base + offsets[index], sizes[index]);
      if (marked >= 0) visit(base + offsets[index], sizes[index], marked, heap.classes[classIds[index]]);
    }
  }
}
