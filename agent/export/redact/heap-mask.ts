// Marks what redaction keeps of a HotSpot heap: headers, lengths, references, and the values that the policy lets through.

import { pointerPaths } from '../../analysis/memory/malloc-hints.js';
import { type Address, rangeAt, sizeOf, WORD } from '../../base/address.js';
import { forHint } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { Space } from '../../hotspot/gc/heap-model.js';
import type { Batch } from '../../hotspot/heap/walk/batch.js';
import { heapWalker } from '../../hotspot/heap/walk/heap-walker.js';
import type { OopReader } from '../../hotspot/oops/oop-reader.js';
import { FrameReader } from '../../hotspot/threads/frames/frame-reader.js';
import { readChunk } from '../../hotspot/threads/frames/layout.js';
import { visitFrames } from '../../hotspot/threads/frames/stack-chunks.js';
import type { JavaClass, JavaField } from '../../java/classes.js';
import { PRIMITIVE_WIDTHS } from '../../java/object-reader.js';
import type { Vm } from '../../typedb/vm.js';
import type { Policy } from './policy.js';
import type { Recording } from './recorder.js';

/** A free chunk of CMS starts with its size and a link. */
const FREE_HEADER = 2 * WORD;
const COLOUR_SIZE = 4;

/** What is kept of each object of one class. */
interface Plan {
  /** A byte for each word at the object's start, with a bit for each of that word's bytes. */
  readonly words: Uint8Array;
  /** Whether all its elements are kept. That is so for an array of references. */
  readonly isWhole: boolean;
  /** Whether each object must be looked at. */
  readonly isSpecial: boolean;
  /** The offsets of the longs that are kept if they point into native memory. */
  readonly pointers: readonly number[];
}

class HeapMasker {
  private readonly plans: (Plan | undefined)[] = [];
  private window = new Uint8Array(0);

  constructor(
    private readonly objects: OopReader,
    private readonly policy: Policy,
    private readonly recording: Recording,
    private readonly task: Task,
  ) {}

  addBatch({ base, count, offsets, classIds, sizes, length }: Batch): void {
    const { plans, recording } = this;
    const windowWords = Math.ceil(length / WORD);
    if (this.window.length < windowWords) this.window = new Uint8Array(windowWords);
    const window = this.window.fill(0);
    for (let index = 0; index < count; index++) {
      const { words, isSpecial } = plans[classIds[index]] ?? this.planFor(classIds[index]);
      const first = offsets[index] >> 3;
      const size = sizes[index];
      if (offsets[index] + size > length) recording.kept.addWords(base + offsets[index], words);
      else for (let word = 0; word < words.length; word++) window[first + word] = words[word];
      if (isSpecial) this.addSpecial(base + offsets[index], size, classIds[index]);
    }
    recording.kept.addWords(base, window.subarray(0, windowWords));
  }

  /** The headers of CMS's free chunks between two objects. */
  addFreeChunks({ freeList }: Space, start: Address, end: Address): void {
    for (let at = start; freeList && at < end; ) {
      const gap = rangeAt(freeList.gaps.filter(sizeOf), at);
      const header = forHint(() => this.recording.plain.bytes(at, FREE_HEADER));
      const size = gap
        ? gap.end - at
        : header && freeList.freeBytesAt(new DataView(header.buffer, header.byteOffset, FREE_HEADER), 0);
      if (!size) return;
      if (!gap) this.recording.kept.add(at, FREE_HEADER);
      at += size;
    }
  }

  private widthOf({ signature }: JavaField): number {
    return PRIMITIVE_WIDTHS[signature] ?? this.objects.layout.referenceSize;
  }

  private keepsField(type: JavaClass, field: JavaField): boolean {
    return field.signature.length > 1 || this.policy.keeps(type, field);
  }

  private planFor(id: number): Plan {
    const { objects, policy, task } = this;
    const type = objects.classes.byId[id];
    const words = new Uint8Array(Math.ceil(type.baseSize / WORD));
    const keep = (offset: number, length: number): void => {
      for (let byte = offset; byte < offset + length; byte++) words[byte >> 3] |= 1 << (byte & 7);
    };
    keep(0, objects.layout.arrayLengthOffset + (type.isArray ? 4 : 0));
    const fields = type.isArray ? [] : (task.attempt(`the class ${type.name}`, () => type.instanceFields) ?? []);
    for (const field of fields) if (this.keepsField(type, field)) keep(field.offset, this.widthOf(field));
    const paths = fields.length > 0 ? pointerPaths(type).filter((path) => path.length === 1) : [];
    const pointers = paths.flatMap(([name]) => type.field(name)?.offset ?? []);
    const isWhole = type.kind === 'objectArray' || (type.isArray && policy.keepsArrays(type));
    const isSpecial =
      isWhole ||
      pointers.length > 0 ||
      policy.mayKeepSome(type) ||
      type.kind === 'mirror' ||
      type.kind === 'stackChunk';
    this.plans[id] = { words, isWhole, isSpecial, pointers };
    return this.plans[id];
  }

  private addSpecial(object: Address, size: number, id: number): void {
    const { objects, recording, task } = this;
    const type = objects.classes.byId[id];
    const { isWhole, pointers } = this.plans[id] as Plan;
    if (type.kind === 'mirror') task.attempt('the static fields of a class', () => this.addStatics(object, size));
    // A dead chunk's frames may be of code that is gone. For a live one, the analyses report what they cannot read.
    else if (type.kind === 'stackChunk') forHint(() => this.addFrames(object));
    else if (isWhole || this.policy.keptObjects.has(object)) this.addValue(object, type);
    for (const offset of pointers) recording.keepPointer(object + offset);
  }

  /** Padding is left out, since it may still have bytes of an earlier object. */
  private addValue(object: Address, type: JavaClass): void {
    const { kept } = this.recording;
    if (type.isArray) kept.add(object + type.baseSize, this.objects.lengthOf(object) * 2 ** type.elementShift);
    else for (const field of type.instanceFields) kept.add(object + field.offset, this.widthOf(field));
  }

  private addStatics(mirror: Address, size: number): void {
    const { objects, recording } = this;
    const slots = objects.trailingSlots(mirror, objects.classOf(mirror));
    if (slots) recording.kept.add(slots.start, sizeOf(slots));
    const type = objects.mirrored(mirror);
    if (type?.mirror !== mirror || type.isArray) return;
    for (const field of type.fields)
      if (field.isStatic && field.offset < size && this.keepsField(type, field))
        recording.kept.add(mirror + field.offset, this.widthOf(field));
  }

  private addFrames(address: Address): void {
    const { objects, recording } = this;
    const chunk = readChunk(objects, address);
    const { stack, sp, lockStackSize } = chunk;
    // The collector's bitmap or colour follows the stack. Until it is written, that room has the bytes of earlier objects.
    if (chunk.hasBitmap) recording.kept.add(stack.end, Math.ceil(sizeOf(stack) / objects.layout.referenceSize / 8));
    else if (objects.references.hasUncolouredRoots) recording.kept.add(stack.end, COLOUR_SIZE);
    for (let slot = stack.start; slot < stack.start + WORD * lockStackSize; slot += WORD) recording.keepReference(slot);
    for (let slot = Math.max(stack.start, sp - 2 * WORD); slot < stack.end; slot += WORD) recording.keepReference(slot);
    const reader = FrameReader.of(objects);
    const { monitors } = reader.layout.interpreter;
    // What the walk reads of the frames, such as their return addresses, is recorded as on any stack.
    recording.frozenStack = stack;
    try {
      visitFrames(reader, chunk, (frame) => {
        if (reader.isInterpreted(frame.pc)) recording.kept.add(frame.fp + monitors, -monitors);
        else if (reader.framedBlobAt(frame.pc).isMethod) reader.originalPc(frame, reader.framedBlobAt(frame.pc));
      });
    } finally {
      recording.frozenStack = undefined;
    }
  }
}

/** Gives the number of objects. */
export function markHeap(vm: Vm, policy: Policy, recording: Recording, task: Task): number {
  let objects = 0;
  const walker = heapWalker(vm, task);
  const masker = new HeapMasker(walker.objects, policy, recording, task);
  const ends = new Map(walker.spaces.filter(({ freeList }) => freeList).map((space) => [space, space.start]));
  for (const batch of walker.walk({ label: 'Choosing what stays of the heap' })) {
    masker.addBatch(batch);
    objects += batch.count;
    const { space, base, count, offsets, sizes } = batch;
    for (let index = 0; index < count && ends.has(space); index++) {
      const [start, end] = [base + offsets[index], ends.get(space) as number];
      if (start > end) masker.addFreeChunks(space, end, start);
      // CMS gives even a smaller object a block that could hold a free chunk.
      ends.set(space, start + Math.max(sizes[index], space.freeList?.smallestBlock ?? 0));
    }
  }
  for (const [space, end] of ends) masker.addFreeChunks(space, end, space.top);
  return objects;
}
