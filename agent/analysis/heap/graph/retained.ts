// Retained sizes: how much memory would be freed with each object, from the graph's dominator tree.

import { WORD } from '../../../base/address.js';
import { type ColumnsOf, freeNow, lowerBound, selected, sharedArray } from '../../../base/column.js';
import type { Task } from '../../../base/task.js';
import { type DominatorArrays, findRetained, HOLDERS_STORED } from '../../../graph/dominators.js';
import { UNREACHED } from '../../../graph/graph.js';
import type { Sizes } from '../../../graph/tree-sums.js';
import { indexed } from '../../../io/indexed.js';
import type { JavaClass } from '../../../java/classes.js';
import { type HeapSource, heapResolver } from '../../../java/heap-source.js';
import { LARGE_WORDS } from '../../../java/object-arrays.js';
import { liveHistogram } from '../histogram.js';
import { objectGraph } from './build-graph.js';
import type { ObjectGraph } from './object-graph.js';

/** The dominator tree with its sizes. The root node stands for the whole heap. */
export class Retention {
  private everyDominator?: Int32Array;

  constructor(
    readonly graph: ObjectGraph,
    private readonly columns: ColumnsOf<DominatorArrays>,
    readonly liveObjects: number,
  ) {}

  /** Its own size and that of all that it dominates, or 0 for garbage. */
  bytesOf(node: number): number {
    return node < 0 ? 0 : WORD * this.columns.retained.around(node)[node];
  }

  /** Its immediate dominator, or UNREACHED. */
  dominatorOf(node: number): number {
    const index = this.sharedIndexOf(node);
    return index < 0 ? this.graph.paths.before(node) : this.columns.sharedDominators.around(index)[index];
  }

  /** The immediate dominator of every node. */
  get dominators(): Int32Array {
    if (!this.everyDominator) {
      const dominators = this.graph.previous.slice();
      const shared = this.columns.sharedDominators.all;
      this.columns.sharedNodes.all.forEach((node, index) => {
        dominators[node] = shared[index];
      });
      this.everyDominator = dominators;
    }
    return this.everyDominator;
  }

  /** The first few live nodes that refer to a node, leaving out those that it dominates. */
  holdersOf(node: number): Int32Array {
    const index = this.sharedIndexOf(node);
    if (index < 0) return Int32Array.of(this.graph.paths.before(node));
    const [start, end] = [HOLDERS_STORED * index, HOLDERS_STORED * (index + 1)];
    return this.columns.sharedHolders
      .between(start, end)
      .subarray(start, end)
      .filter((holder) => holder !== UNREACHED);
  }

  /** The nodes that one immediately dominates. */
  childrenOf(parent: number): Int32Array {
    const { paths } = this.graph;
    const own = selected(
      this.graph.targetsOf(parent),
      (node) => paths.before(node) === parent && this.sharedIndexOf(node) < 0,
    ).sort();
    const nodes = this.columns.sharedNodes.all;
    const dominators = this.columns.sharedDominators.all;
    const children = new Int32Array(own.length + nodes.length);
    let count = 0;
    // An array can hold one object twice.
    for (let index = 0; index < own.length; index++) if (own[index] !== own[index - 1]) children[count++] = own[index];
    for (let index = dominators.indexOf(parent); index >= 0; index = dominators.indexOf(parent, index + 1))
      children[count++] = nodes[index];
    return children.subarray(0, count);
  }

  /** Gives a function that visits what a node immediately dominates. It is quicker than `childrenOf` for very many nodes. */
  childVisitor(): (parent: number, visit: (child: number) => void) => void {
    const { graph } = this;
    const nodes = this.columns.sharedNodes.all;
    // For each dominator, a linked list of the indexes of its shared children, each plus one.
    const first = new Int32Array(graph.root + 1);
    const next = new Int32Array(nodes.length);
    for (const [index, dominator] of this.columns.sharedDominators.all.entries()) {
      if (dominator < 0 || nodes[index] === graph.root) continue;
      next[index] = first[dominator];
      first[dominator] = index + 1;
    }
    const isVisited = new Uint8Array(graph.root + 1);
    return (parent, visit) => {
      for (const node of graph.targetsOf(parent)) {
        // An array can hold one object twice.
        if (isVisited[node] || graph.paths.before(node) !== parent || this.sharedIndexOf(node) >= 0) continue;
        isVisited[node] = 1;
        visit(node);
      }
      for (let link = first[parent]; link > 0; link = next[link - 1]) visit(nodes[link - 1]);
    };
  }

  /** A node that one immediately dominates, and that retains at least so much. It spares the sorting of a large array's children. */
  childRetaining(parent: number, least: number): number | undefined {
    const isWanted = (node: number): boolean => this.bytesOf(node) >= least && this.dominatorOf(node) === parent;
    const targets = this.graph.targetsOf(parent);
    for (let index = 0; index < targets.length; index++) if (isWanted(targets[index])) return targets[index];
    const nodes = this.columns.sharedNodes.all;
    const dominators = this.columns.sharedDominators.all;
    for (let index = 0; index < nodes.length; index++)
      if (dominators[index] === parent && isWanted(nodes[index])) return nodes[index];
    return undefined;
  }

  largestFirst(nodes: Int32Array): Int32Array {
    return nodes.sort((a, b) => this.bytesOf(b) - this.bytesOf(a) || a - b);
  }

  /** Walks the dominator tree depth first. `enter` is called before a node's children, and `leave` after them. */
  walk(enter: (node: number) => void, leave: (node: number) => void = () => {}): void {
    const { dominators } = this;
    const { root } = this.graph;
    // These store node + 1, so that 0 means none and a new array starts empty.
    const firstChild = new Int32Array(root + 1);
    const nextSibling = new Int32Array(root);
    for (let node = root - 1; node >= 0; node--) {
      if (dominators[node] === UNREACHED) continue;
      nextSibling[node] = firstChild[dominators[node]];
      firstChild[dominators[node]] = node + 1;
    }
    for (let next = firstChild[root]; next !== 0; ) {
      const node = next - 1;
      enter(node);
      next = firstChild[node];
      for (let done = node; next === 0 && done !== root; done = dominators[done]) {
        leave(done);
        next = nextSibling[done];
      }
    }
    freeNow(firstChild, nextSibling);
  }

  /**
   * The retained size of each group of objects, such as a class. A member that another member dominates is not counted
   * twice.
   */
  byGroup(groupCount: number, groupOf: (node: number) => number): Float64Array {
    const totals = new Float64Array(groupCount);
    // For each group, how many of its members are above the current node in the tree.
    const open = new Int32Array(groupCount);
    const enter = (node: number): void => {
      const group = groupOf(node);
      if (open[group]++ === 0) totals[group] += this.bytesOf(node);
    };
    this.walk(enter, (node) => open[groupOf(node)]--);
    return totals;
  }

  private sharedIndexOf(node: number): number {
    const nodes = this.columns.sharedNodes.all;
    const index = lowerBound(nodes, node);
    return nodes[index] === node ? index : -1;
  }
}

export const retentionOf = heapResolver((heap, task): Retention => {
  const graph = objectGraph(heap, task);
  const { columns, metadata } = indexed(heap, 'dominators', task, (own) => {
    const { root, firstEdge, targets, previous } = graph;
    const isNarrow = heap.usedBytes < WORD * 2 ** 32;
    const retained = sharedArray<Sizes>(isNarrow ? Uint32Array : Float64Array, root + 1);
    const words = graph.columns.words.all;
    const wordsOf = (node: number): number => (words[node] < LARGE_WORDS ? words[node] : graph.sizeOf(node) / WORD);
    const { arrays, reachableCount } = findRetained(
      { root, firstEdge, targets },
      previous,
      wordsOf,
      retained,
      (done, total) => own.progress('Finding dominators', done, total),
    );
    return { arrays, metadata: { liveObjects: reachableCount } };
  });
  return new Retention(graph, columns, metadata.liveObjects);
});

export interface ClassRetention {
  readonly type: JavaClass;
  instances: number;
  bytes: number;
  /** An instance that is dominated by another instance of its class is not counted twice. */
  retained: number;
}

export function retainedByClass(heap: HeapSource, task: Task): ClassRetention[] {
  const retention = retentionOf(heap, task);
  const { graph } = retention;
  const { columns } = indexed(heap, 'by-class', task, () => {
    const retained = retention.byGroup(graph.objects.classes.byId.length, (node) => graph.classIdOf(node));
    return { arrays: { retained }, metadata: null };
  });
  return liveHistogram(heap, task)
    .classes.map((count) => ({ ...count, retained: columns.retained.all[count.type.id] }))
    .sort((a, b) => b.retained - a.retained || a.type.id - b.type.id);
}

/** What each group of classes retains. An instance that another of its group dominates is not counted twice. */
export function retainedByGroup(heap: HeapSource, groups: readonly (readonly JavaClass[])[], task: Task): Float64Array {
  const retention = retentionOf(heap, task);
  const { graph } = retention;
  const groupOf = new Int32Array(graph.objects.classes.byId.length).fill(groups.length);
  for (const [index, types] of groups.entries()) for (const { id } of types) groupOf[id] = index;
  return retention.byGroup(groups.length + 1, (node) => groupOf[graph.classIdOf(node)]).subarray(0, -1);
}
