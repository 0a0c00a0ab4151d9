// Parses the heap into objects. A kernel does the ordinary ones, and this does the rest, and all that is damaged.

import { type Address, alignUp, contains, formatRange, hex, sizeOf, WORD } from '../../../base/address.js';
import { ImageError, reportedElsewhere } from '../../../base/errors.js';
import { EVERYWHERE, totalSize } from '../../../base/ranges.js';
import type { Task } from '../../../base/task.js';
import { lengthToMidPage } from '../../../io/copy-speed.js';
import type { JavaClass } from '../../../java/classes.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import type { Liveness, Marks } from '../../gc/heap-model.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { isAllocationInFlight, mayHoldUnfinishedObject } from './allocation.js';
import { Batch, type OopWalk, type References, type ReferenceVisitor } from './batch.js';
import { OBJECT_COUNT, WINDOW } from './kernels/memory-map.js';
import { scanReferences } from './reference-scanner.js';
import { nextGoodObject } from './resynchronise.js';
import type { HeapGap, WalkRange } from './walk-range.js';

const LONGEST_HEADER = 24;

/** These are reused from one walk to the next, since a heap may be walked in thousands of parts. */
const spareBatches = resolver((): Batch[] => []);

/** Walks the heap in address order, a window at a time, and allocates nothing for an ordinary object. */
export class HeapScanner implements OopWalk {
  readonly gaps: HeapGap[] = [];
  unfinishedBytes = 0;
  /** Counts on from those of the parts before. */
  allocationsInFlight = 0;
  /** Where the next object starts, if the walk was told to stop inside a range. */
  stoppedAt: Address = 0;
  private readonly vm: Vm;
  private readonly mayOverlap: boolean;
  /** The window's marks, once the kernel has them. Null if they cannot all be read. */
  private marks?: Marks | null;
  private chunks?: { readonly type: JavaClass; readonly key: number; readonly sizeOffset: number };

  constructor(
    private readonly objects: OopReader,
    private readonly ranges: readonly WalkRange[],
    private readonly task: Task,
    private readonly label: string,
    /** No object that starts here or later is taken. */
    private readonly limit: Address = EVERYWHERE.end,
  ) {
    this.vm = objects.vm;
    this.mayOverlap = heapOf(this.vm).pause?.stage === 'moving';
  }

  forEachReference(batch: Batch, visit: ReferenceVisitor): void {
    this.readReferences(batch, ({ holders, offsets, targets, count }) => {
      for (let index = 0; index < count; index++) visit(holders[index], offsets[index], targets[index]);
    });
  }

  readReferences(batch: Batch, take: (references: References) => void): void {
    scanReferences(batch, take, this.task);
  }

  *[Symbol.iterator](): Generator<Batch> {
    const { ranges } = this;
    if (ranges.length === 0) return;
    const batch = spareBatches(this.vm).pop() ?? new Batch(this.objects, ranges[0].space);
    try {
      yield* this.fillInTurn(batch);
    } finally {
      spareBatches(this.vm).push(batch);
    }
  }

  private *fillInTurn(batch: Batch): Generator<Batch> {
    const { ranges } = this;
    const total = totalSize(ranges);
    let done = 0;
    for (const range of ranges) {
      batch.space = range.space;
      for (let address = range.start; address < Math.min(range.end, this.limit); ) {
        this.task.progress(this.label, done + address - range.start, total);
        address = this.fill(batch, range, address);
        this.stoppedAt = address;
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
    this.marks = undefined;
    const failure = this.read(batch, Math.min(lengthToMidPage(base, WINDOW), range.end - base));
    if (failure && batch.length < LONGEST_HEADER) return this.skipUnreadable(range, base, failure);
    const { length } = batch;
    const { liveness, markedEnd } = range;
    const { freeList, humongous } = range.space;
    const room = range.end - base;
    const stop = Math.min(length < room ? length - LONGEST_HEADER + WORD : length, this.limit - base);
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
        const oneByOne = (isMarked && this.mayOverlap) || freeList !== undefined || humongous !== undefined;
        const last = isMarked ? Math.min(stop, markedEnd - base) : stop;
        let end = this.parseOrdinary(batch, at, oneByOne ? at + 1 : last, isMarked && !oneByOne ? liveness : undefined);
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

  /** Takes objects while their class is cached and they fit the window, and only live ones if asked. Gives the offset after them. */
  private parseOrdinary(batch: Batch, from: number, stop: number, liveness: Liveness | undefined): number {
    const { kernels, base, length } = batch;
    if (liveness && this.marks === undefined)
      this.marks = reportedElsewhere(() => liveness.copyMarks(base, base + stop, batch.marks)) ?? null;
    const { marks } = this;
    kernels.set(OBJECT_COUNT, batch.count);
    const end =
      liveness && marks
        ? kernels.run.parseMarked(from, stop, length, marks.first - base, Math.log2(marks.bytesPerBit))
        : kernels.run.parseObjects(from, liveness ? from + 1 : stop, length);
    batch.count = kernels.get(OBJECT_COUNT);
    return end;
  }

  /** Takes any one object. Gives the offset after it, the same offset if it is bad, or -1 if it should start the next window. */
  private parseSpecial(batch: Batch, at: number, room: number): number {
    const { objects } = this;
    const address = batch.base + at;
    const chunkSize = this.sizeIfChunk(batch, at);
    const type = chunkSize === undefined ? objects.tryClassOf(address) : this.chunks?.type;
    const size = chunkSize ?? (type ? objects.sizeOf(address, type) : 0);
    if (type?.kind === 'stackChunk' && objects.layout.klasses)
      this.chunks ??= { type, key: this.classKeyAt(batch, at), sizeOffset: type.field('size')?.offset ?? 0 };
    if (!type || size === 0 || at + size > room) return at;
    // The JVM does not count an archived object whose class it never loaded.
    if (!type.isLoaded) return at + size;
    if (at > 0 && at + size > batch.length) return -1;
    batch.kernels.cacheClass(at, type);
    batch.offsets[batch.count] = at;
    batch.classIds[batch.count] = type.id;
    batch.sizes[batch.count++] = size;
    return at + size;
  }

  private classKeyAt({ kernels: { words } }: Batch, at: number): number {
    const { klassOffset, klassShift } = this.objects.layout;
    return words[(at + klassOffset) >> 2] >>> klassShift;
  }

  /** A heap can be mostly stack chunks, so after the first their sizes are taken from the window. */
  private sizeIfChunk(batch: Batch, at: number): number | undefined {
    const { chunks } = this;
    if (!chunks || at + chunks.type.baseSize > batch.length || this.classKeyAt(batch, at) !== chunks.key)
      return undefined;
    return this.objects.sizeOfChunk(chunks.type, batch.kernels.words[(at + chunks.sizeOffset) >> 2]);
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
    // In this range only the collector's marks tell live objects from dead ones. If the marks cannot be read, all of it is
    // skipped.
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
