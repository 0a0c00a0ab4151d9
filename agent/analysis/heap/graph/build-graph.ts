import type { Address } from '../../../base/address.js';
import { hex, rangeAt } from '../../../base/address.js';
import { AddressList } from '../../../base/address-list.js';
import { AddressSet } from '../../../base/address-set.js';
import { columnsOf, freeNow } from '../../../base/column.js';
import { totalSize } from '../../../base/ranges.js';
import type { Task } from '../../../base/task.js';
import { classTable } from '../../../hotspot/classes/class-table.js';
import { classLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { relocationOf } from '../../../hotspot/gc/forwarding/relocation.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { isUnsettled } from '../../../hotspot/gc/pause/pause.js';
import { FrozenCode } from '../../../hotspot/gc/roots/frozen-code.js';
import type { Root } from '../../../hotspot/gc/roots/root.js';
import { isLastResort } from '../../../hotspot/gc/roots/root.js';
import { runtimeRoots } from '../../../hotspot/gc/roots/roots.js';
import { objectReader } from '../../../hotspot/oops/object-reader.js';
import { mayBeLeftOut, type ObjectStarts, objectStarts } from '../../../hotspot/oops/parts/object-starts.js';
import { walkInParts } from '../../../hotspot/oops/parts/walk-in-parts.js';
import { tracedObjects } from '../../../hotspot/oops/walk/trace.js';
import { FrameReader } from '../../../hotspot/threads/frames/frame-reader.js';
import { readChunk } from '../../../hotspot/threads/frames/layout.js';
import { reportMissingRegisters } from '../../../hotspot/threads/missing-registers.js';
import { availableMemory } from '../../../io/resources.js';
import type { Vm } from '../../../typedb/vm.js';
import { partialResolver } from '../../../typedb/vm.js';
import { type Built, indexed } from '../indexed.js';
import type { GraphArrays } from './graph.js';
import { classIdArray, extendPaths, type GraphFacts, LABEL, type ObjectArrays, UNREACHED } from './graph.js';
import { BYTES_FOR, checkMemory, checkNumbering } from './graph-limits.js';
import { ObjectGraph } from './object-graph.js';
import { READ_EDGES } from './read-edges.js';
import { type RootReason, rootTable } from './root-table.js';
import { addWeaklyHeld } from './weak-paths.js';

function copyShifted(source: Uint32Array, target: Uint32Array, shift: number): void {
  for (let index = 0; index < source.length; index++) target[index] = source[index] + shift;
}

/** Walks the heap twice, for its objects and then their references, and searches from the roots. */
class GraphBuilder {
  private readonly found: ObjectStarts;
  private readonly starts: AddressSet;
  private readonly roots = new Map<number, Root>();
  /** The nodes that have a reference which leads to no object. */
  private readonly badNodes = new AddressList();
  private readonly arrays: GraphArrays;
  private readonly graph: ObjectGraph;
  private edgeCount = 0;

  constructor(
    private readonly vm: Vm,
    private readonly task: Task,
  ) {
    this.found = objectStarts(vm, task);
    const { starts, count } = this.found;
    checkNumbering(count, 'objects');
    starts.seal();
    this.starts = starts;
    this.arrays = {
      ...this.readEdges(),
      ...rootTable(this.roots).arrays,
      starts: starts.data.bits,
      previous: new Int32Array(count + 1).fill(UNREACHED),
      strengths: new Uint8Array(count),
    };
    this.graph = new ObjectGraph(objectReader(vm, task), starts, columnsOf(this.arrays), this.facts([]));
  }

  build(): Built<GraphArrays, GraphFacts> {
    const { graph, arrays } = this;
    arrays.firstEdge[graph.root] = this.edgeCount;
    const lastResorts = this.addExactRoots();
    this.followRoots();
    this.reportBadReferences((node) => arrays.previous[node] !== UNREACHED);
    for (const root of lastResorts) this.addRoot(root);
    this.followRoots();
    const addFrozenCode = this.frozenCodeAdder();
    // The code in a live stack chunk can keep a class alive, and that class more chunks.
    while (addFrozenCode().length > 0) this.followRoots();
    addWeaklyHeld(graph, this.task, addFrozenCode);
    this.reportBadReferences((node) => arrays.strengths[node] > 0);
    this.addMarked();
    const roots = rootTable(this.roots);
    const edges = {
      targets: arrays.targets.subarray(0, this.edgeCount),
      labels: arrays.labels.subarray(0, this.edgeCount),
    };
    return { arrays: { ...arrays, ...edges, ...roots.arrays }, facts: this.facts(roots.reasons) };
  }

  private facts(rootReasons: readonly RootReason[]): GraphFacts {
    const { gaps, unfinishedBytes } = this.found;
    return { rootReasons, leftOut: { unparsedBytes: totalSize(gaps), unfinishedBytes } };
  }

  private readEdges(): ObjectArrays {
    const { vm, task } = this;
    const { count, parts, gaps, mostReferences } = this.found;
    const available = availableMemory();
    const checkRoom = (edges: number): void => {
      checkNumbering(edges, 'references');
      checkMemory(`the graph of ${count} objects`, BYTES_FOR.object * count + BYTES_FOR.reference * edges, available);
    };
    // Each live object has a reference to it.
    checkRoom(count);
    // An object can also have an edge to its class, and one from the root. Pages that are never written cost nothing.
    const mostEdges = mostReferences + classLinks(vm, task).links.length + 2 * count;
    const room = Math.min(mostEdges, 2 ** 32 - 1, Math.floor(available / BYTES_FOR.reference));
    const firstEdge = new Uint32Array(count + 2);
    const targets = new Int32Array(room);
    const labels = new Uint16Array(room);
    const classIds = classIdArray(classTable(vm, task).byId.length, count);
    const words = new Uint8Array(count);
    const lists: Pick<ObjectArrays, 'largeNodes' | 'largeWords' | 'referenceNodes'>[] = [];
    for (const { part, result } of walkInParts(vm, READ_EDGES, { starts: this.starts.data, gaps }, task, parts)) {
      checkRoom(this.edgeCount + result.targets.length);
      copyShifted(result.firstEdge, firstEdge.subarray(part.firstObject), this.edgeCount);
      targets.set(result.targets, this.edgeCount);
      labels.set(result.labels, this.edgeCount);
      classIds.set(result.classIds, part.firstObject);
      words.set(result.words, part.firstObject);
      const { largeNodes, largeWords, referenceNodes } = result;
      lists.push({ largeNodes, largeWords, referenceNodes });
      for (const node of result.badNodes) this.badNodes.push(node);
      this.edgeCount += result.targets.length;
      freeNow(result.firstEdge, result.targets, result.labels, result.classIds, result.words);
    }
    const joined = (name: keyof (typeof lists)[number]): ArrayBuffer =>
      new Uint8Array(Buffer.concat(lists.map((each) => new Uint8Array(each[name].buffer)))).buffer;
    return {
      firstEdge,
      targets,
      labels,
      classIds,
      words,
      largeNodes: new Int32Array(joined('largeNodes')),
      largeWords: new Uint32Array(joined('largeWords')),
      referenceNodes: new Int32Array(joined('referenceNodes')),
    };
  }

  private addRootEdge(node: number): void {
    const { targets, labels } = this.arrays;
    checkNumbering(this.edgeCount + 1, 'references');
    targets[this.edgeCount] = node;
    labels[this.edgeCount++] = LABEL.heldByVm;
  }

  /** Gives the other roots, which count only for what these do not reach. */
  private addExactRoots(): Iterable<Root> {
    const lastResorts = new Map<Address, Root>();
    for (const roots of [classLinks(this.vm, this.task).roots, runtimeRoots(this.vm, this.task)]) {
      for (const root of roots) {
        if (root.kind === 'weak handle') continue;
        if (!isLastResort(root)) this.addExactRoot(root);
        else if (isBetter(root, lastResorts.get(root.object))) lastResorts.set(root.object, root);
      }
    }
    return lastResorts.values();
  }

  private addExactRoot(root: Root): void {
    if (this.addRoot(root)) return;
    const { spaces, pause } = heapOf(this.vm);
    // A free slot of a JNI handle block points to the next free one.
    if (root.kind === 'JNI global' && !rangeAt(spaces, root.object)) return;
    // The slots of a thread that is running, or that a concurrent collector has yet to visit, may be out of date.
    if (root.object === 0 || root.thread || pause || mayBeLeftOut(this.graph.objects, this.found.gaps, root.object))
      return;
    const message = `a root (${root.store ?? root.kind}) leads to ${hex(root.object)}, where no object is, so what it held may count as garbage`;
    this.task.report({ kind: 'bad-reference', message, address: root.object });
  }

  /** False if no object starts there. */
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

  /** Each call of the result adds the roots in the code of the stack chunks that have since been reached, and gives their nodes. */
  private frozenCodeAdder(): () => number[] {
    const { graph, task } = this;
    const { objects } = graph;
    const { classIds, previous, firstEdge, targets } = this.arrays;
    const chunkId = objects.classes.byId.findIndex(({ kind }) => kind === 'stackChunk');
    let pending: number[] = [];
    for (let node = classIds.indexOf(chunkId); node >= 0; node = classIds.indexOf(chunkId, node + 1))
      pending.push(node);
    if (pending.length === 0) return () => [];
    const code = new FrozenCode(FrameReader.of(objects));
    return () => {
      const first = this.edgeCount;
      for (const node of pending.filter((each) => previous[each] !== UNREACHED)) {
        const chunk = graph.addressOf(node);
        try {
          for (const root of code.rootsOf(readChunk(objects, chunk))) this.addRoot(root);
        } catch (error) {
          task.recover(`the frames of the stack chunk at ${hex(chunk)}`, error);
        }
      }
      pending = pending.filter((each) => previous[each] === UNREACHED);
      firstEdge[graph.root + 1] = this.edgeCount;
      return [...targets.subarray(first, this.edgeCount)];
    };
  }

  /** A collection that is moving objects knows which are live, even where the path to one can no longer be read. */
  private addMarked(): void {
    const { marked } = relocationOf(this.vm, this.task);
    if (!marked) return;
    for (const object of marked.members())
      if (this.starts.has(object) && !this.graph.isLive(object)) this.addRootEdge(this.starts.indexOf(object));
    this.followRoots();
  }

  private followRoots(): void {
    const { graph, task } = this;
    graph.firstEdge[graph.root + 1] = this.edgeCount;
    extendPaths(graph, graph.previous, (done) => task.progress('Following references', done, graph.root));
  }

  /** Garbage may point anywhere, but what a live object's bad reference stood for would pass for garbage. */
  private reportBadReferences(isLive: (node: number) => boolean): void {
    const { vm, graph, task, badNodes } = this;
    if (isUnsettled(heapOf(vm).pause)) return;
    const guessed = heapOf(vm).mustBeTraced ? tracedObjects(vm, task).guessed : undefined;
    for (let index = 0; index < badNodes.length; index++) {
      const node = badNodes.at(index);
      if (!isLive(node)) continue;
      const address = graph.addressOf(node);
      // A stale word on a stack can lead to a dead object.
      if (guessed?.has(address)) continue;
      const message = `the live ${graph.typeOf(node).name} at ${hex(address)} refers to no object, so what it held may count as garbage; "coldspot verify" names the field`;
      task.report({ kind: 'bad-reference', message, address });
    }
  }
}

const isBetter = (root: Root, known: Root | undefined): boolean => !known || (root.isExact === true && !known.isExact);

export const objectGraph = partialResolver((vm, task): ObjectGraph => {
  // Every answer about paths in an image that was not paused is partial already.
  if (!vm.image.wasRunning) reportMissingRegisters(vm, task);
  let starts: AddressSet | undefined;
  const { columns, facts } = indexed(vm, 'graph', task, (own) => {
    const built = new GraphBuilder(vm, own).build();
    ({ starts } = objectStarts(vm, own));
    return built;
  });
  if (!starts) {
    starts = new AddressSet({ ...new AddressSet(heapOf(vm).spaces).data, bits: columns.starts.all });
    starts.seal();
  }
  return new ObjectGraph(objectReader(vm, task), starts, columns, facts);
});
