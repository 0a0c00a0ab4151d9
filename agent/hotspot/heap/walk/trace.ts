// Finds the objects of a heap that cannot be parsed from end to end, by following references from the roots.

import { type Address, byStart, hex, PAGE, type Range, rangeAt, WORD } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';
import { AddressSet } from '../../../base/address-set.js';
import { ImageError, reportedElsewhere } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { isConservative } from '../../../java/roots.js';
import { partialResolver } from '../../../typedb/vm.js';
import { heapOf } from '../../gc/heap.js';
import { type Space, usedHeapBytes } from '../../gc/heap-model.js';
import { isUnsettled, type Pause } from '../../gc/pause/pause.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader, relocationOf } from '../../oops/readers.js';
import { FrameReader } from '../../threads/frames/frame-reader.js';
import { readChunk } from '../../threads/frames/layout.js';
import { visitChunkReferences } from '../../threads/frames/stack-chunks.js';
import { tlabGaps } from '../../threads/tlab/tlab-gaps.js';
import { classLinks } from '../roots/class-links.js';
import { FrozenCode } from '../roots/frozen-code.js';
import { runtimeRoots } from '../roots/roots.js';
import { Batch } from './batch.js';
import * as at from './kernels/memory-map.js';
import { ObjectInteriors } from './object-interiors.js';
import { PendingObjects } from './pending-objects.js';
import { reportTraceLimits } from './trace-limits.js';

const { WINDOW } = at;
const PROGRESS_EVERY = 1 << 15;
/** Reading a window takes about as long as reading this many objects one by one. */
const WORTH_A_WINDOW = 24;

class Tracer {
  readonly found: AddressSet;
  /** The objects that only a conservative root leads to. They may be long dead. */
  readonly guessed: AddressSet;
  count = 0;
  /** References that lead to no object because a collection has not finished with them, or they are newer than the image. */
  unresolved = 0;
  private readonly spaces: readonly Space[];
  private readonly pause: Pause | undefined;
  private readonly wasRunning: boolean;
  private readonly usedBytes: number;
  private readonly pending: PendingObjects;
  private readonly window: Batch;
  private readonly guesses = new AddressList();
  private readonly isQueued: AddressSet;
  private frozenCode?: FrozenCode;
  private isGuessing = false;
  private bytes = 0;
  private nextProgress = PROGRESS_EVERY;
  private space: Space;

  constructor(
    private readonly objects: OopReader,
    private readonly task: Task,
  ) {
    ({ spaces: this.spaces, pause: this.pause } = heapOf(objects.vm));
    this.wasRunning = objects.vm.image.wasRunning;
    this.usedBytes = usedHeapBytes(this.spaces);
    this.found = new AddressSet(this.spaces, 'shared');
    this.window = new Batch(objects, this.spaces[0]);
    this.window.kernels.prepareToDecode();
    this.pending = new PendingObjects(
      this.spaces,
      new Int32Array(this.window.kernels.buffer, at.PENDING, at.MOST_OBJECTS),
    );
    this.guessed = new AddressSet(this.spaces);
    this.isQueued = new AddressSet(this.spaces);
    this.space = this.spaces[0];
  }

  enter(object: Address): void {
    // Where the heap cannot be read, the scanner reports that.
    if (!this.found.has(object) && this.objects.plausibleClass(object)) this.add(object);
  }

  guess(object: Address): void {
    if (!this.found.has(object) && !this.isQueued.has(object)) this.guesses.push(object);
    this.isQueued.add(object);
  }

  drain(): void {
    const { pending, window } = this;
    do {
      window.length = 0;
      for (let visited = 0, hasRead = false; pending.count > 0; visited++) {
        if (!hasRead && visited + pending.count > WORTH_A_WINDOW) {
          hasRead = true;
          this.readWindow();
        }
        if (window.length > 0) this.visitInWindow();
        else this.visit(pending.offsets[--pending.count]);
        if (this.count < this.nextProgress) continue;
        this.nextProgress = this.count + PROGRESS_EVERY;
        this.task.progress('Following references', this.bytes, this.usedBytes);
      }
    } while (pending.advance());
  }

  /** A stale word on a stack can lead to a dead object, whose references are not damage however wrong they are. */
  followGuesses(): void {
    const { objects, found, guesses } = this;
    this.isGuessing = true;
    const unused = tlabGaps(objects.vm, this.task).sort(byStart);
    const interiors = new ObjectInteriors(objects, this.spaces, found);
    for (let index = 0; index < guesses.length; index++) {
      const guess = guesses.at(index);
      if (found.has(guess) || rangeAt(unused, guess) || !objects.plausibleClass(guess) || interiors.has(guess))
        continue;
      interiors.add(guess);
      this.guessed.add(guess);
      this.add(guess);
      this.drain();
    }
  }

  private add(object: Address): void {
    this.found.add(object);
    this.pending.add(object);
  }

  /** Outside a pause the header is left to the scanner, which reports a bad one when it gets there. */
  private mayBeObject(target: Address): boolean {
    if (this.pause || this.wasRunning) return this.objects.plausibleClass(target) !== undefined;
    if (target < this.space.start || target >= this.space.top) this.space = rangeAt(this.spaces, target) ?? this.space;
    // `&` cuts to 32 bits, which is safe because only the lowest are needed. `%` would be a slow call.
    return (
      target >= this.space.start && target < this.space.top && (target & (this.objects.layout.alignment - 1)) === 0
    );
  }

  private follow(slot: Address, target: Address): void {
    if (target === 0 || this.found.has(target)) return;
    if (this.isGuessing) this.guess(target);
    else if (this.mayBeObject(target)) this.add(target);
    else this.noteUnresolved(slot, target);
  }

  private noteUnresolved(slot: Address, target: Address): void {
    if (this.wasRunning || isUnsettled(this.pause) || this.pause?.stage === 'copying') this.unresolved++;
    else {
      const message = `the reference at ${hex(slot)} leads to ${hex(target)}, where no object can be`;
      this.task.report({ kind: 'corrupt', message, address: slot });
    }
  }

  /** Where that fails, its objects are read one by one. */
  private readWindow(): void {
    const { window } = this;
    const { base } = this.pending;
    const space = rangeAt(this.spaces, base);
    const bytes = window.bytes.subarray(0, Math.max(0, Math.min(WINDOW, (space?.top ?? base) - base)));
    window.length = reportedElsewhere(() => this.objects.memory.readInto(base, bytes) ?? bytes.length) ?? 0;
  }

  /** Missing heap pages are reported by the scanner too, once and with their size. */
  private recover(error: unknown): void {
    if (!(error instanceof ImageError) || !rangeAt(this.spaces, error.address ?? 0))
      this.task.recover('following references', error);
  }

  /** The kernel visits the ordinary objects, and follows the references that stay in the window and need no check. */
  private visitInWindow(): void {
    const { pending } = this;
    const { kernels, marks, length } = this.window;
    const found = this.found.bitsIn(pending.base, WINDOW);
    const checksHeaders = this.pause || this.wasRunning || this.isGuessing;
    marks.set(found);
    kernels.set(at.PENDING_COUNT, pending.count);
    kernels.run.traceWindow(pending.base, length, checksHeaders ? 0 : length);
    pending.count = kernels.get(at.PENDING_COUNT);
    found.set(marks.subarray(0, found.length));
    this.count += kernels.get(at.VISITED_COUNT);
    this.bytes += kernels.get(at.VISITED_BYTES);
    this.followListed(pending.base);
    for (let index = 0; index < kernels.get(at.UNVISITED_COUNT); index++)
      this.visit(kernels.get(at.UNVISITED + 4 * index));
  }

  /** Follows the references that a kernel has listed. A slot's address is its position plus `origin`. */
  private followListed(origin: Address): void {
    const { kernels, references } = this.window;
    const { positions, targets } = references;
    for (let index = 0, count = kernels.get(at.REFERENCE_COUNT); index < count; index++) {
      const slot = origin + positions[index];
      try {
        this.follow(slot, targets[index] < 0 ? kernels.decode(positions[index], slot) : targets[index]);
      } catch (error) {
        this.recover(error);
      }
    }
  }

  private followSlots({ start, end }: Range): void {
    const { references, memory } = this.objects;
    const { kernels } = this.window;
    for (let first = start; first < end; first += WINDOW) {
      const length = Math.min(WINDOW, end - first);
      const read = (): boolean => memory.readInto(first, new Uint8Array(kernels.buffer, at.PIECE, length)) ?? true;
      if (length > PAGE && reportedElsewhere(read)) {
        kernels.set(at.REFERENCE_COUNT, 0);
        kernels.run.readPiece(0, 0, length / references.size);
        this.followListed(first - at.PIECE);
        continue;
      }
      // What precedes a gap in the image is still followed, slot by slot.
      for (let slot = first; slot < first + length; slot += references.size) this.follow(slot, references.inHeap(slot));
    }
  }

  private visit(offset: number): void {
    this.count++;
    try {
      this.visitSpecial(offset);
    } catch (error) {
      this.recover(error);
    }
  }

  private visitSpecial(offset: number): void {
    const { objects, window } = this;
    const { references } = objects;
    const object = this.pending.base + offset;
    const type = objects.tryClassOf(object);
    if (!type) return;
    this.bytes += type.baseSize;
    for (const field of type.referenceOffsets) this.follow(object + field, references.inHeap(object + field));
    if (offset + 2 * WORD <= window.length) {
      window.kernels.cacheClass(offset, type);
      window.kernels.listSlots(type);
    }
    if (type.kind === 'instance' || type.kind === 'primitiveArray') return;
    if (!objects.plausibleClass(object)) return;
    const slots = objects.trailingSlots(object, type);
    if (slots) this.followSlots(slots);
    else this.visitChunk(object);
  }

  private visitChunk(address: Address): void {
    const reader = FrameReader.of(this.objects);
    this.frozenCode ??= new FrozenCode(reader);
    try {
      const chunk = readChunk(this.objects, address);
      visitChunkReferences(
        reader,
        chunk,
        (target, slot) => this.follow(slot, target),
        (target) => this.guess(target),
      );
      for (const { object } of this.frozenCode.rootsOf(chunk)) this.follow(address, object);
    } catch (error) {
      // The frames of a dead chunk can name code that is gone.
      if (this.isGuessing && error instanceof ImageError) return;
      this.task.recover(`the frames of the stack chunk at ${hex(address)}`, error);
    }
  }
}

/**
 * The objects that any reference leads to, weak ones included. ZGC leaves unformatted holes, and Shenandoah dead objects
 * of unloaded classes, so their own heap inspection finds objects in this way too. In a pause, no heap can be parsed.
 */
export const tracedObjects = partialResolver((vm, task): { found: AddressSet; guessed: AddressSet } => {
  const tracer = new Tracer(objectReader(vm, task), task);
  const { marked } = relocationOf(vm, task);
  const { roots, links } = classLinks(vm, task);
  for (const { object } of roots) tracer.enter(object);
  for (const { from, to } of links) for (const object of [from, to]) tracer.enter(object);
  for (const root of runtimeRoots(vm, task)) {
    if (isConservative(root)) tracer.guess(root.object);
    else tracer.enter(root.object);
  }
  tracer.drain();
  for (const object of marked?.members() ?? []) {
    tracer.enter(object);
    tracer.drain();
  }
  tracer.followGuesses();
  reportTraceLimits(vm, tracer, task);
  return { found: tracer.found, guessed: tracer.guessed };
});
