// Joins the edges of a heap's parts into the arrays of one graph, in which the nodes are in address order.

import { concatenated, copyInto, freeNow, sharedArray } from '../../base/column.js';
import { BYTES_FOR, checkMemory, checkNumbering } from '../../graph/limits.js';
import { release } from '../../io/parcels.js';
import { availableMemory } from '../../io/resources.js';
import { type ClassIds, classIdType, type NumberedObjects } from '../object-arrays.js';
import type { PartEdges } from './edge-reader.js';

type Edges = Pick<PartEdges, 'targets' | 'labels'>;
type NodeLists = Pick<PartEdges, 'largeNodes' | 'largeWords' | 'referenceNodes' | 'badNodes'>;

/** Below this length a loop is quicker than a call. */
const SHORT = 128;

function copyEdges(from: Edges, start: number, end: number, to: Edges, at: number): void {
  if (end - start >= SHORT) {
    copyInto(to.targets, from.targets.subarray(start, end), at);
    copyInto(to.labels, from.labels.subarray(start, end), at);
    return;
  }
  for (let edge = start; edge < end; edge++) {
    to.targets[at + edge - start] = from.targets[edge];
    to.labels[at + edge - start] = from.labels[edge];
  }
}

function copyShifted(source: Uint32Array, target: Uint32Array, shift: number): void {
  for (let index = 0; index < source.length; index++) target[index] = source[index] + shift;
}

/**
 * Nodes that come in order are copied to their place at once. The edges of one that comes early, as in a heap dump, wait in arrays
 * of their own until its turn. The pages of an array take no memory until they are written, so all can be generous.
 */
export class EdgeJoiner {
  private readonly firstEdge: Uint32Array;
  private readonly edges: Edges;
  private readonly classIds: ClassIds;
  private readonly words: Uint8Array;
  private readonly lists: NodeLists[] = [];
  private readonly available = availableMemory();
  private edgeCount = 0;
  /** The first node that is not yet in its place. */
  private next = 0;
  private readonly waiting: Edges;
  /** For a node that waits, where its edges start there, plus 1. Their number is in `firstEdge` meanwhile. */
  private readonly waitsAt: Uint32Array;
  private waitingEdges = 0;
  private waitingNodes = 0;
  private hasPostponed = false;

  /** `mostReferences` bounds the references in fields, elements and hidden links. */
  constructor(
    private readonly count: number,
    classCount: number,
    mostReferences: number,
  ) {
    checkNumbering(count, 'objects');
    // Each live object has a reference to it, so this refuses a heap that is far too large before its references are read.
    this.checkRoom(count);
    // An object can also have an edge to its class, and one from the root.
    const room = Math.min(mostReferences + 2 * count, 2 ** 32 - 1, Math.floor(this.available / BYTES_FOR.reference));
    this.firstEdge = sharedArray(Uint32Array, count + 2);
    this.edges = { targets: sharedArray(Int32Array, room), labels: sharedArray(Uint16Array, room) };
    this.waiting = { targets: new Int32Array(room), labels: new Uint16Array(room) };
    this.waitsAt = new Uint32Array(count + 1);
    this.classIds = sharedArray<ClassIds>(classIdType(classCount), count);
    this.words = sharedArray(Uint8Array, count);
  }

  /** Adds a part, and releases it. `runs` says which nodes its objects are, in pairs of a first node and a length. */
  add(part: PartEdges, runs: ArrayLike<number>): void {
    this.checkRoom(this.edgeCount + this.waitingEdges + part.targets.length);
    for (let at = 0, index = 0; at < runs.length; index += runs[at + 1], at += 2) {
      const [node, length] = [runs[at], runs[at + 1]];
      if (node === this.next && length >= Math.min(SHORT, part.words.length || 1)) this.place(part, index, length);
      else for (let each = 0; each < length; each++) this.postpone(part, index + each, node + each);
      this.placeWaiting();
    }
    const { largeNodes, largeWords, referenceNodes, badNodes } = part;
    this.lists.push({ largeNodes, largeWords, referenceNodes, badNodes });
    release(part.receipt);
  }

  finish(): Pick<NumberedObjects, 'count' | 'arrays' | 'edgeCount' | 'badNodes'> {
    const { count, firstEdge, edges, classIds, words, lists, edgeCount } = this;
    if (this.hasPostponed) freeNow(this.waiting.targets, this.waiting.labels, this.waitsAt);
    const joined = (name: Exclude<keyof NodeLists, 'largeWords'>): Int32Array =>
      concatenated(
        Int32Array,
        lists.map((list) => list[name]),
      );
    const large = joined('largeNodes');
    const sizes = concatenated(
      Uint32Array,
      lists.map(({ largeWords }) => largeWords),
    );
    const order = Uint32Array.from(large.keys()).sort((a, b) => large[a] - large[b]);
    const arrays = {
      firstEdge,
      ...edges,
      classIds,
      words,
      largeNodes: large.map((_, index) => large[order[index]]),
      largeWords: order.map((index) => sizes[index]),
      referenceNodes: joined('referenceNodes').sort(),
    };
    return { count, arrays, edgeCount, badNodes: joined('badNodes').sort() };
  }

  private checkRoom(edges: number): void {
    const { count } = this;
    checkNumbering(edges, 'references');
    checkMemory(
      `the graph of ${count} objects`,
      BYTES_FOR.object * count + BYTES_FOR.reference * edges,
      this.available,
    );
  }

  private place(part: PartEdges, index: number, length: number): void {
    const { next, edgeCount } = this;
    const start = part.firstEdge[index];
    const end = part.firstEdge[index + length] ?? part.targets.length;
    copyShifted(part.firstEdge.subarray(index, index + length), this.firstEdge.subarray(next), edgeCount - start);
    copyEdges(part, start, end, this.edges, edgeCount);
    copyInto(this.classIds, part.classIds.subarray(index, index + length), next);
    copyInto(this.words, part.words.subarray(index, index + length), next);
    this.next += length;
    this.edgeCount += end - start;
  }

  private postpone(part: PartEdges, index: number, node: number): void {
    // In a damaged dump, two records can have one address.
    if (node < this.next || this.waitsAt[node] !== 0) return;
    const start = part.firstEdge[index];
    const end = index + 1 < part.firstEdge.length ? part.firstEdge[index + 1] : part.targets.length;
    copyEdges(part, start, end, this.waiting, this.waitingEdges);
    this.waitsAt[node] = this.waitingEdges + 1;
    this.firstEdge[node] = end - start;
    this.classIds[node] = part.classIds[index];
    this.words[node] = part.words[index];
    this.waitingEdges += end - start;
    this.waitingNodes++;
    this.hasPostponed = true;
  }

  private placeWaiting(): void {
    const { waitsAt, firstEdge } = this;
    for (; waitsAt[this.next] !== 0; this.next++, this.waitingNodes--) {
      const start = waitsAt[this.next] - 1;
      const length = firstEdge[this.next];
      copyEdges(this.waiting, start, start + length, this.edges, this.edgeCount);
      firstEdge[this.next] = this.edgeCount;
      this.edgeCount += length;
    }
    if (this.waitingNodes === 0) this.waitingEdges = 0;
  }
}
