// Builds the object graph: adds the GC roots to a heap's objects and references, and finds each object's path from a root.

import { type Address, hex } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import { columnsOf, indexesOf, sharedArray } from '../../../base/column.js';
import type { Task } from '../../../base/task.js';
import { type NodeId, UNREACHED } from '../../../graph/graph.js';
import { checkNumbering } from '../../../graph/limits.js';
import { extendPaths } from '../../../graph/shortest-paths.js';
import { sourcesOfUnreached } from '../../../graph/sources.js';
import { type Built, indexed } from '../../../io/indexed.js';
import { type HeapSource, heapResolver } from '../../../java/heap-source.js';
import { LABEL, type NumberedObjects } from '../../../java/object-arrays.js';
import type { ReachabilitySource } from '../../../java/reachability.js';
import { isLastResort, type Root } from '../../../java/roots.js';
import { THREAD_LOCAL_MAP } from '../../../java/values/thread-locals.js';
import type { GraphArrays, GraphMetadata } from './graph-arrays.js';
import { nodesOf } from './instances.js';
import { ObjectGraph } from './object-graph.js';
import { type RootReason, rootTable } from './root-table.js';
import { addWeaklyHeld } from './weak-paths.js';

/** Searches from the roots in rounds, the most telling roots first. Each round reaches only what the earlier ones did not. */
class GraphBuilder {
  readonly starts: AddressSet;
  private readonly source: ReachabilitySource;
  private readonly found: NumberedObjects;
  private readonly roots = new Map<NodeId, Root>();
  private readonly arrays: GraphArrays;
  private readonly graph: ObjectGraph;
  private edgeCount: number;

  constructor(
    heap: HeapSource,
    private readonly task: Task,
  ) {
    this.source = heap.reachability;
    this.found = this.source.readObjects(task);
    const { starts, count, arrays, edgeCount } = this.found;
    this.starts = starts;
    this.edgeCount = edgeCount;
    this.arrays = {
      ...arrays,
      ...rootTable(this.roots).arrays,
      starts: starts.data.bits,
      previous: sharedArray(Int32Array, count + 1).fill(UNREACHED),
      strengths: sharedArray(Uint8Array, count),
      brokenNodes: this.source.hasLostHolders ? this.found.badNodes : new Int32Array(0),
    };
    this.graph = new ObjectGraph(heap, heap.objects(task), starts, columnsOf(this.arrays), this.metadata([]));
  }

  build(): Built<GraphArrays, GraphMetadata> {
    const { graph, arrays } = this;
    arrays.firstEdge[graph.root] = this.edgeCount;
    const lastResorts = this.addExactRoots();
    this.followRootsThenThreadLocals();
    this.reportBadReferences((node) => arrays.previous[node] !== UNREACHED);
    for (const isBorrowed of [false, true]) {
      const added = lastResorts.filter((root) => (root.isBorrowed ?? false) === isBorrowed);
      for (const root of added) this.addRoot(root);
      if (added.length > 0) this.followRoots();
    }
    const addFrozenCode = this.frozenCodeAdder();
    // The code in a live stack chunk can keep a class alive, and that class more chunks.
    while (addFrozenCode().length > 0) this.followRoots();
    addWeaklyHeld(graph, this.task, addFrozenCode);
    this.reportBadReferences((node) => arrays.strengths[node] > 0);
    this.addMarked();
    if (this.source.hasLostHolders) this.addLostHolders();
    const roots = rootTable(this.roots);
    const edges = {
      targets: arrays.targets.subarray(0, this.edgeCount),
      labels: arrays.labels.subarray(0, this.edgeCount),
    };
    return { arrays: { ...arrays, ...edges, ...roots.arrays }, metadata: this.metadata(roots.reasons) };
  }

  private metadata(rootReasons: readonly RootReason[]): GraphMetadata {
    return { rootReasons, leftOut: this.found.leftOut };
  }

  private addRootEdge(node: NodeId): void {
    const { targets, labels } = this.arrays;
    checkNumbering(this.edgeCount + 1, 'references');
    targets[this.edgeCount] = node;
    labels[this.edgeCount++] = LABEL.heldByVm;
  }

  /** Adds the roots that say who owns an object. Gives the others, which count only for what these do not reach. */
  private addExactRoots(): Root[] {
    const lastResorts = new Map<Address, Root>();
    for (const root of this.source.roots(this.task)) {
      if (root.kind === 'weak handle') continue;
      if (!isLastResort(root)) this.addExactRoot(root);
      else if (isBetter(root, lastResorts.get(root.object))) lastResorts.set(root.object, root);
    }
    return [...lastResorts.values()];
  }

  private addExactRoot(root: Root): void {
    if (this.addRoot(root) || !this.source.isDamagedRoot(root, this.task)) return;
    const message = `a root (${root.store ?? root.kind}) leads to ${hex(root.object)}, where no object is, so what it held may count as garbage`;
    this.task.report({ kind: 'bad-reference', message, address: root.object });
  }

  /** Gives false if no object starts where the root points. */
  private addRoot(root: Root): boolean {
    const { roots } = this;
    const { previous } = this.arrays;
    const node = this.starts.indexOf(root.object);
    if (node < 0) return false;
    if (roots.has(node) || previous[node] !== UNREACHED) return true;
    roots.set(node, root);
    this.addRootEdge(node);
    return true;
  }

  /**
   * The code in the frames of a stack chunk keeps objects alive only while the chunk is live. Each call of the function that this
   * gives adds those roots for the chunks that were reached since the last call, and gives their nodes.
   */
  private frozenCodeAdder(): () => NodeId[] {
    const { graph, task } = this;
    const { classIds, previous, firstEdge, targets } = this.arrays;
    const chunkId = graph.objects.classes.byId.findIndex(({ kind }) => kind === 'stackChunk');
    let pending: NodeId[] = chunkId < 0 ? [] : indexesOf(classIds, chunkId);
    if (pending.length === 0) return () => [];
    const frames = this.source.frozenFrames(task);
    return () => {
      const first = this.edgeCount;
      for (const node of pending.filter((each) => previous[each] !== UNREACHED)) {
        const chunk = graph.addressOf(node);
        try {
          for (const root of frames.newRootsOf(chunk)) this.addRoot(root);
        } catch (error) {
          task.recover(`the frames of the stack chunk at ${hex(chunk)}`, error);
        }
      }
      pending = pending.filter((each) => previous[each] === UNREACHED);
      firstEdge[graph.root + 1] = this.edgeCount;
      return [...targets.subarray(first, this.edgeCount)];
    };
  }

  /** A collection that is moving objects has marked the live ones, so those count even if their paths can no longer be read. */
  private addMarked(): void {
    const marked = this.source.markedObjects(this.task);
    if (!marked) return;
    for (const object of marked)
      if (this.starts.has(object) && !this.graph.isLive(object)) this.addRootEdge(this.starts.indexOf(object));
    this.followRoots();
  }

  /** Whatever is still unreached may have been held by what the image has lost, so it counts as live. */
  private addLostHolders(): void {
    const { graph } = this;
    for (const node of sourcesOfUnreached(graph, graph.previous)) this.addRootEdge(node);
    this.followRoots();
  }

  /**
   * A ThreadLocal often only leads to what the server owns, as a request leads to its session, and does so for a moment. So the
   * threads' maps are entered last.
   */
  private followRootsThenThreadLocals(): void {
    const { graph, task } = this;
    const { previous } = this.arrays;
    const maps = nodesOf(graph, ({ internalName }) => internalName === THREAD_LOCAL_MAP, task);
    // Meanwhile the edges of each map lead back to it.
    const hidden = maps.map((map) => graph.targetsOf(map).slice());
    for (const map of maps) graph.targetsOf(map).fill(map);
    this.followRoots();
    for (const [index, map] of maps.entries()) graph.targetsOf(map).set(hidden[index]);
    this.followRoots(maps.filter((map) => previous[map] !== UNREACHED));
  }

  private followRoots(reached?: readonly NodeId[]): void {
    const { graph, task } = this;
    graph.firstEdge[graph.root + 1] = this.edgeCount;
    extendPaths(graph, graph.previous, (done) => task.progress('Following references', done, graph.root), reached);
  }

  /** Garbage may point anywhere. But if a live object's reference is broken, what it held would wrongly count as garbage. */
  private reportBadReferences(isLive: (node: NodeId) => boolean): void {
    const { graph, task } = this;
    for (const node of this.found.badNodes) {
      if (!isLive(node)) continue;
      const address = graph.addressOf(node);
      if (!this.source.isDamagedHolder(address, task)) continue;
      const message = `the live ${graph.typeOf(node).name} at ${hex(address)} refers to no object, so what it held may count as garbage; "coldspot verify" names the field`;
      task.report({ kind: 'bad-reference', message, address });
    }
  }
}

/** Of several roots of one object, the first that is exact and not borrowed names it, or else the first of all. */
const isBetter = (root: Root, known: Root | undefined): boolean =>
  !known || (root.isExact === true && !known.isExact) || (known.isBorrowed === true && root.isBorrowed === false);

/** The object graph of a heap, from its index if it has one. */
export const objectGraph = heapResolver((heap, task): ObjectGraph => {
  heap.reachability.reportMissingRoots(task);
  let starts: AddressSet | undefined;
  const { columns, metadata } = indexed(heap, 'graph', task, (own) => {
    const builder = new GraphBuilder(heap, own);
    ({ starts } = builder);
    return builder.build();
  });
  starts ??= AddressSet.sealed(heap.usedRanges, columns.starts.all);
  return new ObjectGraph(heap, heap.objects(task), starts, columns, metadata);
});
