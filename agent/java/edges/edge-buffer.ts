// Gathers the edges of one part of a heap, a batch at a time. It runs the kernels, and keeps their memory.

import type { AddressSet } from '../../base/address-set.js';
import { type Kernels, type PlannedArrays, withKernels } from '../../io/kernels.js';
import type { ObjectBatch, ReferenceBatch } from '../heap-walk.js';
import * as at from './memory-map.js';

/** Its pages take no memory until they are written. */
const FIRST_ROOM = 1 << 24;
/** A part that has more edges than this keeps the arrays, so that their memory is freed with it. */
const MOST_REUSED = 1 << 21;

const planFor = (objects: number, classes: number) =>
  ({
    fixed: [Int32Array, at.FIXED_END / 4],
    classRules: [Int32Array, classes],
    classIds: [Int32Array, objects],
    sizes: [Float64Array, objects],
    rules: [Int32Array, objects],
    degrees: [Uint32Array, objects],
    words: [Uint8Array, objects],
    specials: [Int32Array, objects],
    large: [Int32Array, objects],
  }) as const;

export class EdgeBuffer {
  /** The nodes of the references that were loaded last. */
  readonly nodes: Int32Array;
  private readonly kernels: Kernels;
  private readonly arrays: PlannedArrays<ReturnType<typeof planFor>>;
  private readonly loaded: { holders: Int32Array; offsets: Float64Array };
  /** The newest edges, in the kernels' memory. */
  private readonly recent: { targets: Int32Array; labels: Uint16Array };
  private targets = new Int32Array(FIRST_ROOM);
  private labels = new Uint16Array(FIRST_ROOM);
  private count = 0;

  /** `classRules` is by class id, as the memory map says. */
  constructor(classRules: Int32Array, mostObjects: number) {
    ({ kernels: this.kernels, arrays: this.arrays } = withKernels(planFor(mostObjects, classRules.length)));
    const { buffer } = this.arrays.fixed;
    this.arrays.classRules.set(classRules);
    this.nodes = new Int32Array(buffer, at.NODES, at.AT_ONCE);
    this.loaded = {
      holders: new Int32Array(buffer, at.HOLDERS, at.AT_ONCE),
      offsets: new Float64Array(buffer, at.OFFSETS, at.AT_ONCE),
    };
    this.recent = {
      targets: new Int32Array(buffer, at.TARGETS, at.MOST_EDGES),
      labels: new Uint16Array(buffer, at.LABELS, at.MOST_EDGES),
    };
  }

  /** Forgets the edges of a part that failed. */
  clear(): void {
    this.count = 0;
    this.arrays.fixed[at.EDGE_COUNT / 4] = 0;
  }

  /** Gives the objects' sizes in words, and the indexes of the special and of the large ones. They last until the next batch. */
  startBatch(batch: ObjectBatch): Record<'specials' | 'large', Int32Array> & { words: Uint8Array } {
    const { count } = batch;
    const { fixed, classRules, classIds, sizes, rules, degrees, words, specials, large } = this.arrays;
    classIds.set(batch.classIds.subarray(0, count));
    sizes.set(batch.sizes.subarray(0, count));
    degrees.fill(0, 0, count);
    this.kernels.applyRules(count, classIds.byteOffset, classRules.byteOffset, rules.byteOffset, specials.byteOffset);
    this.kernels.narrowSizes(count, sizes.byteOffset, words.byteOffset, large.byteOffset);
    return {
      words: words.subarray(0, count),
      specials: specials.subarray(0, fixed[at.SPECIAL_COUNT / 4]),
      large: large.subarray(0, fixed[at.LARGE_COUNT / 4]),
    };
  }

  /** Loads at most AT_ONCE references, and finds their nodes. */
  load({ holders, offsets, targets }: ReferenceBatch, first: number, end: number, starts: AddressSet): void {
    this.loaded.holders.set(holders.subarray(first, end));
    this.loaded.offsets.set(offsets.subarray(first, end));
    starts.indexesOf(targets.subarray(first, end), this.nodes);
  }

  /** Adds edges for the loaded references, as the kernel `addEdges` says. */
  addLoaded(from: number, end: number, stop: number): number {
    const { fixed, rules, degrees } = this.arrays;
    if (fixed[at.EDGE_COUNT / 4] + end - from > at.MOST_EDGES) this.flush();
    return this.kernels.addEdges(from, end, stop, rules.byteOffset, degrees.byteOffset);
  }

  /** Adds an edge from the batch's object of this index. */
  add(index: number, node: number, label: number): void {
    const { fixed, degrees } = this.arrays;
    if (fixed[at.EDGE_COUNT / 4] === at.MOST_EDGES) this.flush();
    const edge = fixed[at.EDGE_COUNT / 4]++;
    this.recent.targets[edge] = node;
    this.recent.labels[edge] = label;
    degrees[index]++;
  }

  get edgeCount(): number {
    return this.count + this.arrays.fixed[at.EDGE_COUNT / 4];
  }

  /** Gives the first edge of each of the batch's objects. `first` is that of the first. */
  finishBatch(count: number, first: number): Uint32Array {
    const { degrees } = this.arrays;
    this.kernels.accumulateDegrees(count, degrees.byteOffset, first);
    return degrees.subarray(0, count);
  }

  /** The part's edges. If `isReused`, they last only until the next part. */
  finishPart(): { targets: Int32Array; labels: Uint16Array; isReused: boolean } {
    this.flush();
    const { targets, labels, count } = this;
    const isReused = count <= MOST_REUSED;
    if (!isReused) [this.targets, this.labels] = [new Int32Array(FIRST_ROOM), new Uint16Array(FIRST_ROOM)];
    return { targets: targets.subarray(0, count), labels: labels.subarray(0, count), isReused };
  }

  private flush(): void {
    const { targets, labels, count, edgeCount } = this;
    if (edgeCount > targets.length) {
      const room = Math.min(4 * count, 2 ** 32 - 1);
      [this.targets, this.labels] = [new Int32Array(room), new Uint16Array(room)];
      this.targets.set(targets.subarray(0, count));
      this.labels.set(labels.subarray(0, count));
    }
    this.targets.set(this.recent.targets.subarray(0, edgeCount - count), count);
    this.labels.set(this.recent.labels.subarray(0, edgeCount - count), count);
    this.count = edgeCount;
    this.arrays.fixed[at.EDGE_COUNT / 4] = 0;
  }
}
