// The search for shortest paths from the root of a graph.

import { freeNow } from '../base/column.js';
import { BLOCK, type EdgeId, type Graph, type NodeId, SLICE, touch, UNREACHED } from './graph.js';

/** Its pages take no memory until they are written. */
const FIRST_QUEUE = 1 << 24;
const WORTH_FREEING = 1 << 20;

/**
 * In a large graph nearly every step would wait for memory. So each kind of step is done for a block of nodes at once, in a loop
 * whose branches do not depend on what it loads. The processor then waits for many loads together.
 */
class BreadthFirstSearch {
  /** How many nodes it has taken from the queue. */
  done = 0;
  queue = new Int32Array(FIRST_QUEUE);
  private head = 0;
  private tail = 0;
  /** The nodes of the block that have edges, and the range of those. */
  private readonly nodes = new Int32Array(BLOCK);
  private readonly firsts = new Uint32Array(BLOCK);
  private readonly lasts = new Uint32Array(BLOCK);
  /** The two ends of their edges. */
  private readonly sources = new Int32Array(BLOCK);
  private readonly ends = new Int32Array(BLOCK);
  touched = 0;

  constructor(
    private readonly graph: Graph,
    private readonly previous: Int32Array,
    starts: readonly NodeId[],
  ) {
    this.makeRoom(starts.length);
    this.queue.set(starts);
    this.tail = starts.length;
  }

  /** Gives false when there is nothing left. */
  slice(): boolean {
    for (const stop = this.done + SLICE; this.head < this.tail && this.done < stop; )
      this.followEdges(this.takeNodes());
    return this.head < this.tail;
  }

  private takeNodes(): number {
    const { queue, nodes, firsts, lasts, head } = this;
    const { firstEdge } = this.graph;
    const end = Math.min(this.tail, head + BLOCK);
    let count = 0;
    this.touched ^= touch(firstEdge, queue, head, end);
    for (let index = head; index < end; index++) {
      const node: NodeId = queue[index];
      const first: EdgeId = firstEdge[node];
      const last: EdgeId = firstEdge[node + 1];
      nodes[count] = node;
      firsts[count] = first;
      lasts[count] = last;
      count += Number(first !== last);
    }
    this.done += end - head;
    this.head = end;
    return count;
  }

  private followEdges(nodeCount: number): void {
    const { nodes, firsts, lasts, sources, ends } = this;
    const { targets } = this.graph;
    let count = 0;
    this.touched ^= touch(targets, firsts, 0, nodeCount);
    for (let index = 0; index < nodeCount; index++) {
      const node = nodes[index];
      for (let edge = firsts[index], last = lasts[index]; edge < last; edge++) {
        sources[count] = node;
        ends[count++] = targets[edge];
        if (count < BLOCK) continue;
        this.reach(count);
        count = 0;
      }
    }
    this.reach(count);
  }

  private reach(count: number): void {
    this.makeRoom(count);
    const { previous, sources, ends, queue } = this;
    let { tail } = this;
    this.touched ^= touch(previous, ends, 0, count);
    for (let index = 0; index < count; index++) {
      const target: NodeId = ends[index];
      if (previous[target] !== UNREACHED) continue;
      previous[target] = sources[index];
      queue[tail++] = target;
    }
    this.tail = tail;
  }

  /** The queue moves back to the start of its array once that is mostly used up, so that few of its pages are ever written. */
  private makeRoom(count: number): void {
    const { queue, head, tail } = this;
    const length = tail - head;
    const isFull = tail + count > queue.length;
    if (!isFull && head < length + SLICE) return;
    if (isFull) this.queue = new Int32Array(Math.min(2 ** 32, 4 * (length + count + BLOCK)));
    this.queue.set(queue.subarray(head, tail));
    if (isFull) freeNow(queue);
    this.head = 0;
    this.tail = length;
  }
}

/**
 * A breadth-first search from the root. For each node that it reaches, it sets `previous` to the node before it on a shortest
 * path; of two such paths, the one with the earlier edge wins. A node whose entry is not UNREACHED is not entered again, so a
 * caller can give the root more edges and search once more. It also goes on from the nodes in `reached`, whose entries are set.
 */
export function extendPaths(
  graph: Graph,
  previous: Int32Array,
  onProgress: (done: number) => void,
  reached: readonly NodeId[] = [],
): void {
  const { root } = graph;
  previous[root] = root;
  const search = new BreadthFirstSearch(graph, previous, [root, ...reached]);
  while (search.slice()) onProgress(search.done);
  if (search.done > WORTH_FREEING) freeNow(search.queue);
}
