import {
  type Address,
  alignUp,
  contains,
  formatRange,
  hex,
  type Range,
  rangeAt,
  sizeOf,
  WORD,
} from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import type { Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import type { ReferenceVisitor } from '../batch.js';
import { Batch, WINDOW } from '../batch.js';
import type { HeapWalk } from '../java-heap.js';
import type { ObjectReader } from '../object-reader.js';
import { isAllocationInFlight, mayHoldUnfinishedObject } from './allocation.js';
import { ReferenceScanner } from './reference-scanner.js';
import { nextGoodObject } from './resynchronise.js';
import type { WalkRange } from './walk-ranges.js';

const LONGEST_HEADER = 24;
const CACHE_BITS = 14;
/** A class cache entry: the header's class word, its upper half if it is wide, the class id, and the class's shape. */
const ENTRY = { key: 0, upperKey: 1, id: 2, shape: 3, words: 4 } as const;
/** A shape is an instance's size, or for an array a negative number with the size of its header and the shift of its elements. */
const ARRAY_SHAPE = { tag: 1 << 31, headerShift: 8, headerMask: 0xff, elementShiftMask: 3 } as const;
/** 2^32 divided by the golden ratio, for Fibonacci hashing. */
const GOLDEN = 0x9e3779b1 | 0;

const cacheEntryOf = (key: number): number => (Math.imul(key, GOLDEN) >>> (32 - CACHE_BITS)) * ENTRY.words;

/** Walks the heap in address order, a window at a time, and allocates nothing for an ordinary object. */
export class HeapScanner implements HeapWalk {
  readonly gaps: (Range & { readonly isDamage: boolean })[] = [];
  unfinishedBytes: number;
  private readonly vm: Vm;
  private allocationsInFlight = 0;
  private readonly mayOverlap: boolean;
  private readonly cache = new Int32Array(ENTRY.words << CACHE_BITS);
  private referenceScanner?: ReferenceScanner;

  constructor(
    private readonly objects: ObjectReader,
    private readonly ranges: readonly WalkRange[],
    unfinished: readonly Range[],
    private readonly task: Task,
    private readonly label: string,
  ) {
    this.vm = objects.vm;
    this.mayOverlap = heapOf(this.vm).pause?.stage === 'moving';
    this.unfinishedBytes = unfinished.reduce((sum, range) => sum + sizeOf(range), 0);
  }

  get unparsedBytes(): number {
    return this.gaps.reduce((sum, gap) => sum + sizeOf(gap), 0);
  }

  /** What lies in a gap is unknown, and the walk leaves out archived objects whose class was never loaded. */
  mayHaveLeftOut(address: Address): boolean {
    // A JVM that ran stored references to objects that are newer than the image.
    if (this.vm.image.wasRunning || rangeAt(this.gaps, address)) return true;
    const type = this.objects.plausibleClass(address);
    return type?.isLoaded === false && this.objects.classes.isArchived(type.address);
  }

  references(batch: Batch, visit: ReferenceVisitor): void {
    this.referenceScanner ??= new ReferenceScanner(this.objects, this.task);
    this.referenceScanner.scan(batch, visit);
  }

  *[Symbol.iterator](): Generator<Batch> {
    const { ranges } = this;
    if (ranges.length === 0) return;
    const batch = new Batch(ranges[0].space);
    const total = ranges.reduce((sum, range) => sum + sizeOf(range), 0);
    let done = 0;
    for (const range of ranges) {
      batch.space = range.space;
      for (let address = range.start; address < range.end; ) {
        this.task.progress(this.label, done + address - range.start, total);
        address = this.fill(batch, range, address);
        if (batch.count > 0) yield batch;
        if (range.space.humongous) break;
      }
      done += sizeOf(range);
    }
  }

  /** Parses one window, and gives the address to go on from. */
  private fill(batch: Batch, range: WalkRange, base: Address): Address {
    batch.base = base;
    batch.count = 0;
    const failure = this.read(batch, Math.min(WINDOW, range.end - base));
    if (failure && batch.length < LONGEST_HEADER) return this.skipUnreadable(range, base, failure);
    const { length } = batch;
    const { liveness, markedEnd } = range;
    const { freeList, humongous } = range.space;
    const room = range.end - base;
    const stop = length < room ? length - LONGEST_HEADER + WORD : length;
    let at = 0;
    while (at < stop) {
      const address = base + at;
      const isMarked = liveness !== undefined && address < markedEnd;
      try {
        const live = isMarked ? liveness.nextLive(address, markedEnd) : address;
        const free = freeList?.freeBytesAt(batch.view, at) ?? 0;
        if (live > address || (free > 0 && at + free <= room)) {
          at = live > address ? live - base : at + free;
          continue;
        }
        const oneByOne = isMarked || freeList !== undefined || humongous !== undefined;
        let end = this.parseOrdinary(batch, at, oneByOne ? at + 1 : stop);
        if (end === at) end = this.parseSpecial(batch, at, room);
        if (end === at) return this.skipDamage(range, address, isMarked);
        if (end < 0) break;
        if (humongous) return range.end;
        // An object that is halfway through its move lies over others that have yet to leave.
        const inside = this.mayOverlap ? liveness?.nextLive(address + WORD, base + end) : undefined;
        if (inside !== undefined && inside < base + end) return inside;
        at = freeList ? Math.max(end, at + freeList.smallestBlock) : end;
      } catch (error) {
        if (!(error instanceof ImageError)) throw error;
        return this.skipUnreadable(range, address, error);
      }
    }
    return base + at;
  }

  /** Reads as much as it can, and gives the reason if that is less than was asked for. */
  private read(batch: Batch, length: number): ImageError | undefined {
    try {
      this.vm.memory.readInto(batch.base, batch.bytes.subarray(0, length));
      batch.length = length;
      return undefined;
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      const readable = (error.address ?? batch.base) - batch.base;
      batch.length = readable > 0 && readable < length ? readable - (readable % WORD) : 0;
      return error;
    }
  }

  /** The hot loop. Takes objects while their class is cached and they fit the window, and gives the offset after them. */
  private parseOrdinary(batch: Batch, from: number, stop: number): number {
    const { words, offsets, classIds, sizes, length } = batch;
    const { cache } = this;
    const { klassOffset, klassShift, klasses, arrayLengthOffset, alignment } = this.objects.layout;
    const klassWord = klassOffset >> 2;
    const lengthWord = arrayLengthOffset >> 2;
    const padding = alignment - 1;
    const isWide = klasses === undefined;
    let { count } = batch;
    let at = from | 0;
    while (at < stop) {
      const word = at >> 2;
      const key = (words[word + klassWord] >>> klassShift) | 0;
      const entry = cacheEntryOf(key);
      let size = cache[entry + ENTRY.shape];
      if (cache[entry + ENTRY.key] !== key || size === 0) break;
      if (isWide && cache[entry + ENTRY.upperKey] !== words[word + klassWord + 1]) break;
      if (size < 0) {
        const elements = words[word + lengthWord];
        if (elements >>> 0 > WINDOW) break;
        const header = (size >> ARRAY_SHAPE.headerShift) & ARRAY_SHAPE.headerMask;
        size = (header + (elements << (size & ARRAY_SHAPE.elementShiftMask)) + padding) & ~padding;
      }
      if (at + size > length) break;
      offsets[count] = at;
      classIds[count] = cache[entry + ENTRY.id];
      sizes[count++] = size;
      at += size;
    }
    batch.count = count;
    return at;
  }

  /** Takes any one object. Gives the offset after it, the same offset if it is bad, or -1 if it should start the next window. */
  private parseSpecial(batch: Batch, at: number, room: number): number {
    const { objects } = this;
    const address = batch.base + at;
    const type = objects.classInHeader(address);
    const size = type ? objects.sizeOf(address, type) : 0;
    if (!type || size === 0 || at + size > room) return at;
    // The JVM does not count an archived object whose class it never loaded.
    if (!type.isLoaded) return at + size;
    if (at > 0 && at + size > batch.length) return -1;
    if (type.isArray || type.kind === 'instance') {
      const { klassOffset, klassShift } = objects.layout;
      const key = (batch.words[(at + klassOffset) >> 2] >>> klassShift) | 0;
      const shape = type.isArray
        ? ARRAY_SHAPE.tag | (type.baseSize << ARRAY_SHAPE.headerShift) | type.elementShift
        : size;
      this.cache.set([key, batch.words[((at + klassOffset) >> 2) + 1], type.id, shape], cacheEntryOf(key));
    }
    batch.offsets[batch.count] = at;
    batch.classIds[batch.count] = type.id;
    batch.sizes[batch.count++] = size;
    return at + size;
  }

  private skipDamage(range: WalkRange, address: Address, isMarked: boolean): Address {
    const marked = isMarked
      ? this.task.attempt("the collector's liveness data", () =>
          range.liveness?.nextLive(address + WORD, range.markedEnd),
        )
      : undefined;
    const isLast = range.space.humongous || address >= (range.clearingFrom ?? range.end);
    const next = isLast
      ? range.end
      : Math.min(range.end, marked ?? nextGoodObject(this.objects, address + WORD, range, this.task));
    const gap = { start: address, end: next };
    if (isAllocationInFlight(this.objects, gap, range, this.allocationsInFlight, this.task)) {
      this.allocationsInFlight++;
      this.unfinishedBytes += sizeOf(gap);
      return next;
    }
    this.gaps.push({ ...gap, isDamage: true });
    const doubt = mayHoldUnfinishedObject(this.vm, range.space, this.task)
      ? '; a running thread may have been allocating there, and old objects in that memory would be counted'
      : '';
    const message = `bad object header at ${hex(address)} in ${range.space.name}: ${next - address} bytes could not be parsed${doubt}`;
    this.task.report({ kind: 'bad-header', message, address });
    return next;
  }

  private resumeAt(range: WalkRange, present: Address): Address {
    if (present >= range.end || range.space.humongous) return range.end;
    return present < range.markedEnd ? present : nextGoodObject(this.objects, present, range, this.task);
  }

  private skipUnreadable(range: WalkRange, address: Address, error: ImageError): Address {
    // Without the marks, no object among the dead ones can be told from them.
    const lacksMarks = address < range.markedEnd && !contains(range, error.address ?? address);
    const afterFailure = Math.max(address + LONGEST_HEADER, (error.address ?? 0) + 1);
    const present = lacksMarks ? range.markedEnd : alignUp(this.vm.image.layout.nextPresent(afterFailure), WORD);
    const next = this.resumeAt(range, present);
    this.gaps.push({ start: address, end: next, isDamage: false });
    this.task.recover(
      `${next - address} bytes of the heap (${formatRange({ start: address, end: next })}) cannot be read`,
      error,
    );
    return next;
  }
}
