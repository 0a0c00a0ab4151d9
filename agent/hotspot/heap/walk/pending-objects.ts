// The work list of a trace of the heap.

import type { Address } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Space } from '../../gc/heap-model.js';
import { WINDOW } from './kernels/memory-map.js';

/**
 * The objects that a trace has yet to visit. They are handed out a window of the heap at a time, so that the same window is
 * seldom read twice.
 */
export class PendingObjects {
  /** The address of the present window. */
  base: Address = Number.NEGATIVE_INFINITY;
  /** How many are in it. */
  count = 0;
  private readonly elsewhere: AddressSet;
  private readonly origin: Address;
  private readonly isQueued: Uint8Array;
  /** Windows are taken in rounds, so that each collects as many objects as it can before it is read. */
  private thisRound: number[] = [];
  private nextRound: number[] = [];

  constructor(
    spaces: readonly Space[],
    /** Gets those in the present window, as offsets. */
    readonly offsets: Int32Array,
  ) {
    this.elsewhere = new AddressSet(spaces);
    this.origin = this.elsewhere.data.start;
    this.isQueued = new Uint8Array(Math.ceil(((spaces.at(-1)?.end ?? this.origin) - this.origin) / WINDOW));
  }

  /** Each object may be added only once. */
  add(object: Address): void {
    const at = object - this.base;
    if (at >= 0 && at < WINDOW) {
      this.offsets[this.count++] = at;
      return;
    }
    this.elsewhere.add(object);
    const window = ((object - this.origin) / WINDOW) | 0;
    if (this.isQueued[window]) return;
    this.isQueued[window] = 1;
    this.nextRound.push(window);
  }

  /** Once the present window is empty. False if no object is left. */
  advance(): boolean {
    if (this.thisRound.length === 0) this.thisRound = this.nextRound.splice(0).sort((a, b) => b - a);
    const window = this.thisRound.pop();
    if (window === undefined) return false;
    this.isQueued[window] = 0;
    this.base = this.origin + window * WINDOW;
    this.count = this.elsewhere.moveInto(this.offsets, this.base, WINDOW);
    return true;
  }
}
