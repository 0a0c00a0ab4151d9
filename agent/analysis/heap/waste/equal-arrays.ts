// Finds the arrays of primitives that have the same contents.

import type { Task } from '../../../base/task.js';
import { WINDOW } from '../../../hotspot/oops/batch.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import type { ObjectGraph } from '../graph/object-graph.js';

const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;

/** 64 bits, so that among 100 million arrays two unequal ones agree about once in 4,000 heaps. */
class ContentHash {
  low = 0;
  high = 0;

  start(kind: number, length: number): void {
    this.low = 0x243f6a88;
    this.high = 0x13198a2e;
    this.mix(kind);
    this.mix(length);
  }

  /** What follows the last element in its word is padding. */
  add(words: Int32Array, first: number, bytes: number): void {
    const end = first + (bytes >>> 2);
    for (let index = first; index < end; index++) this.mix(words[index]);
    if (bytes & 3) this.mix(words[end] & ((1 << (8 * (bytes & 3))) - 1));
  }

  /** Each step can be undone, so arrays that differ in one word never agree. */
  private mix(word: number): void {
    let low = Math.imul(this.low ^ word, 0x9e3779b1);
    low ^= low >>> 15;
    let high = Math.imul(this.high + low, 0x85ebca77);
    high ^= high >>> 13;
    this.low = (low + high) | 0;
    this.high = high;
  }
}

/** Numbers hashes in the order in which they are first met, from 1. */
class HashNumbers {
  count = 0;
  /** Two halves of a hash and its number, in turn. */
  private readonly slots: Int32Array;
  private readonly size: number;

  constructor(most: number) {
    this.size = Math.ceil(1.5 * most) + 1;
    this.slots = new Int32Array(3 * this.size);
  }

  of({ low, high }: ContentHash): number {
    const { slots, size } = this;
    for (let slot = (low >>> 0) % size; ; slot = slot + 1 === size ? 0 : slot + 1) {
      const at = 3 * slot;
      if (slots[at + 2] === 0) {
        slots[at] = low;
        slots[at + 1] = high;
        slots[at + 2] = ++this.count;
      }
      if (slots[at] === low && slots[at + 1] === high) return slots[at + 2];
    }
  }
}

/**
 * Gives each array that has a role a number from 1, which it shares with those of its class, role and contents. `roles` is
 * by node, and 0 leaves an array out.
 */
export function numberEqualArrays(
  graph: ObjectGraph,
  roles: Uint8Array,
  task: Task,
): { groupOf: Int32Array; groupCount: number } {
  const heap = javaHeap(graph.vm, task);
  const { memory, layout } = heap.objects;
  let most = 0;
  for (let node = 0; node < roles.length; node++) if (roles[node] !== 0) most++;
  const numbers = new HashNumbers(most);
  const groupOf = new Int32Array(graph.root);
  const hash = new ContentHash();
  const piece = new Int32Array(WINDOW / WORD_BYTES);
  const addFromMemory = (start: number, bytes: number): true => {
    for (let done = 0; done < bytes; done += WINDOW) {
      const length = Math.min(WINDOW, bytes - done);
      memory.readInto(start + done, new Uint8Array(piece.buffer, 0, length));
      hash.add(piece, 0, length);
    }
    return true;
  };
  let first = 0;
  for (const { base, words, length, count, offsets, classIds, sizes } of heap.walk({ label: 'Comparing arrays' })) {
    for (let index = 0; index < count; index++) {
      const role = roles[first + index];
      if (role === 0) continue;
      const offset = offsets[index];
      const { id, baseSize, elementShift } = heap.classes[classIds[index]];
      const isInWindow = offset + sizes[index] <= length;
      const elements = isInWindow
        ? words[(offset + layout.arrayLengthOffset) >> 2]
        : heap.objects.lengthOf(base + offset);
      const bytes = elements * (1 << elementShift);
      hash.start(4 * id + role, elements);
      if (isInWindow) hash.add(words, (offset + baseSize) >> 2, bytes);
      else if (!task.attempt('an array', () => addFromMemory(base + offset + baseSize, bytes))) continue;
      groupOf[first + index] = numbers.of(hash);
    }
    first += count;
  }
  return { groupOf, groupCount: numbers.count + 1 };
}
