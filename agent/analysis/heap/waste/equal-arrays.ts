// Finds the arrays of primitives that have the same contents.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import type { ObjectGraph } from '../graph/object-graph.js';

const WORD_BYTES = Int32Array.BYTES_PER_ELEMENT;
/** An array that is not wholly in the walk's window is read in pieces of this many bytes. */
const PIECE = 1 << 18;

const viewOf = ({ buffer, byteOffset, length }: Buffer): DataView => new DataView(buffer, byteOffset, length);

/** A 64-bit hash. Among 100 million arrays, two unequal ones collide in about one heap of 4,000. */
class ContentHash {
  low = 0;
  high = 0;

  start(kind: number, length: number): void {
    this.low = 0x243f6a88;
    this.high = 0x13198a2e;
    this.mix(kind);
    this.mix(length);
  }

  add(bytes: DataView, start: number, end: number): void {
    let at = start;
    for (; at + WORD_BYTES <= end; at += WORD_BYTES) this.mix(bytes.getInt32(at, true));
    if (at === end) return;
    let last = 0;
    for (let shift = 0; at < end; at++, shift += 8) last |= bytes.getUint8(at) << shift;
    this.mix(last);
  }

  /** Each step is invertible, so arrays that differ in just one word never collide. */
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
  /** Three numbers for each slot: the two halves of a hash, and its number. */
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
 * Numbers arrays from 1, so that those of equal class, role and contents get the same number. `roles` has an entry for each
 * node, and 0 leaves an array out.
 */
export function numberEqualArrays(
  graph: ObjectGraph,
  roles: Uint8Array,
  task: Task,
): { groupOf: Int32Array; groupCount: number } {
  const { heap, objects } = graph;
  const { byId } = objects.classes;
  const isPrimitiveArray = Uint8Array.from(byId, ({ kind }) => Number(kind === 'primitiveArray'));
  let most = 0;
  for (let node = 0; node < roles.length; node++) if (roles[node] !== 0) most++;
  const numbers = new HashNumbers(most);
  const groupOf = new Int32Array(graph.root);
  const hash = new ContentHash();
  const hashInPieces = (array: Address, kind: number): true => {
    const bytes = objects.lengthOf(array) * 2 ** objects.classOf(array).elementShift;
    hash.start(kind, bytes);
    for (let done = 0; done < bytes; done += PIECE) {
      const piece = objects.arrayBytes(array, done, Math.min(PIECE, bytes - done));
      hash.add(viewOf(piece), 0, piece.length);
    }
    return true;
  };
  for (const batch of heap.walk(task, 'Comparing arrays')) {
    const { count, indexes, starts, ends } = batch.findArrays(isPrimitiveArray);
    const addresses = batch.addresses();
    const contents = viewOf(batch.contents);
    for (let each = 0; each < count; each++) {
      const array = addresses[indexes[each]];
      const node = graph.nodeAt(array);
      if (!roles[node]) continue;
      const kind = 4 * batch.classIds[indexes[each]] + roles[node];
      if (starts[each] >= 0) {
        hash.start(kind, ends[each] - starts[each]);
        hash.add(contents, starts[each], ends[each]);
      } else if (!task.attempt('an array', () => hashInPieces(array, kind))) continue;
      groupOf[node] = numbers.of(hash);
    }
  }
  return { groupOf, groupCount: numbers.count + 1 };
}
