// Chooses the pages that a snapshot stores: those that will not be all zero in it.

import { type Address, PAGE, type Range } from '../../base/address.js';
import type { ByteMask } from '../../base/byte-mask.js';
import { bufferForPages } from '../../io/copy-speed.js';
import type { Vm } from '../../typedb/vm.js';

export const WINDOW = 1 << 20;
const ZERO_PAGE = Buffer.alloc(PAGE);
/** A run of zeros that is shorter than this is stored, since leaving it out would cost a segment header. */
const SHORTEST_HOLE = 4 * PAGE;

/** The bytes that stay in a redacted snapshot. */
export type Kept = Pick<ByteMask, 'apply' | 'touchesWords'>;

export class PageChooser {
  private readonly window = bufferForPages(WINDOW);

  constructor(
    private readonly vm: Vm,
    private readonly kept: Kept | undefined,
    private readonly onWindow: (bytes: number) => void,
  ) {}

  /** It throws if the range cannot be read. */
  nonZeroRuns(range: Range): Range[] {
    const { vm, window, kept } = this;
    return this.runsOf(range, (base, length) => {
      vm.memory.scanning.readInto(base, window.subarray(0, length));
      kept?.apply(base, window.subarray(0, length));
      return (at, end) => ZERO_PAGE.compare(window, at, end, 0, end - at) !== 0;
    });
  }

  /** What stays of a Java heap is mostly headers, which are never zero, so its pages need not be read to be chosen. */
  runsOfHeap(range: Range): Range[] {
    const { kept } = this;
    if (!kept) return this.nonZeroRuns(range);
    return this.runsOf(range, (base) => (at, end) => kept.touchesWords(base + at, end - at));
  }

  /** `open` gives the test for the pages of one window, by their offsets in it. */
  private runsOf(range: Range, open: (base: Address, length: number) => (at: number, end: number) => boolean): Range[] {
    const runs: { start: Address; end: Address }[] = [];
    for (let base = range.start; base < range.end; base += WINDOW) {
      const length = Math.min(WINDOW, range.end - base);
      const isStored = open(base, length);
      this.onWindow(length);
      for (let at = 0; at < length; at += PAGE) {
        const end = Math.min(length, at + PAGE);
        if (!isStored(at, end)) continue;
        const last = runs.at(-1);
        if (last && base + at - last.end < SHORTEST_HOLE) last.end = base + end;
        else runs.push({ start: base + at, end: base + end });
      }
    }
    return runs;
  }
}
