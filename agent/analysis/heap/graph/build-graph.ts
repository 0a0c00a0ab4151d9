import type { Address } from '../../../base/address.js';
import { hex, rangeAt, WORD } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import { bounded } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import type { ClassLink, ClassLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { classLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { relocationOf } from '../../../hotspot/gc/forwarding/relocation.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { isUnsettled } from '../../../hotspot/gc/pause/pause.js';
import type { Root } from '../../../hotspot/gc/roots/root.js';
import { isLastResort } from '../../../hotspot/gc/roots/root.js';
import { runtimeRoots } from '../../../hotspot/gc/roots/roots.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { stackCandidates } from '../../../hotspot/oops/candidates.js';
import type { HeapWalk, JavaHeap } from '../../../hotspot/oops/java-heap.js';
import { javaHeap } from '../../../hotspot/oops/java-heap.js';
import { tracedObjects } from '../../../hotspot/oops/walk/trace.js';
import type { Vm } from '../../../typedb/vm.js';
import { partialResolver } from '../../../typedb/vm.js';
import type { GraphArrays } from './graph.js';
import { extendPaths, LABEL, LABEL_UNIT, UNREACHED } from './graph.js';
import { ObjectGraph } from './object-graph.js';
import { addWeaklyHeld } from './weak-paths.js';

/** The smallest that a reference can be. */
const NARROW_OOP_SIZE = 4;
const LONGEST_ARRAY = 2 ** 32 - 1;

/** Numbers the objects, and makes arrays with room for all their edges. */
function emptyGraph(heap: JavaHeap, walk: HeapWalk, linkCount: number): GraphArrays {
  const starts = new AddressSet(heap.spaces);
  let bytes = 0;
  for (const { base, offsets, sizes, classIds, count } of walk) {
    starts.addAll(base, offsets, count);
    // Only a batch's last object can be large.
    const last = count - 1;
    bytes += offsets[last] + (heap.classes[classIds[last]].kind === 'primitiveArray' ? WORD : sizes[last]);
  }
  const root = bounded(starts.seal(), 'objects in a graph');
  // More edges than there can be. Pages that are never written cost nothing.
  const room = Math.min(LONGEST_ARRAY, Math.ceil(bytes / NARROW_OOP_SIZE) + linkCount + root);
  return {
    root,
    starts: starts.data,
    targets: new Int32Array(room),
    labels: new Uint16Array(room),
    firstEdge: new Uint32Array(root + 2),
    classIds: new Int32Array(root),
    words: new Uint32Array(root),
    previous: new Int32Array(root + 1).fill(UNREACHED),
    strengths: new Uint8Array(root),
  };
}

/** Walks the heap twice, for its objects and then their references, and searches from the roots. */
class GraphBuilder {
  private readonly graph: ObjectGraph;
  private readonly starts: AddressSet;
  private readonly targets: Int32Array;
  private readonly labels: Uint16Array;
  private readonly firstWalk: HeapWalk;
  private readonly classLinks: ClassLinks;
  private readonly links = new Map<number, ClassLink[]>();
  /** A flag for each node that has a reference which leads to no object. */
  private readonly hasBadReference: Uint8Array;
  private edgeCount = 0;

  constructor(
    private readonly vm: Vm,
    private readonly task: Task,
  ) {
    const heap = javaHeap(vm, task);
    this.firstWalk = heap.walk({ label: 'Finding objects' });
    this.classLinks = classLinks(vm, task);
    const arrays = emptyGraph(heap, this.firstWalk, this.classLinks.links.length);
    this.starts = new AddressSet(arrays.starts);
    this.targets = arrays.targets;
    this.labels = arrays.labels;
    this.hasBadReference = new Uint8Array(arrays.root);
    for (const link of this.classLinks.links) {
      const from = this.starts.indexOf(link.from);
      if (!this.links.has(from)) this.links.set(from, []);
      this.links.get(from)?.push(link);
    }
    const referents = heap.classes.map((type) => task.attempt(`the class ${type.name}`, () => type.referent));
    this.graph = new ObjectGraph(heap.objects, arrays, { roots: new Map(), links: this.links, referents });
  }

  build(): ObjectGraph {
    const { graph } = this;
    this.readEdges();
    graph.firstEdge[graph.root] = this.edgeCount;
    const lastResorts = this.addExactRoots();
    this.followRoots();
    this.reportBadReferences((node) => graph.previous[node] !== UNREACHED);
    for (const root of lastResorts) this.addRoot(root);
    this.followRoots();
    addWeaklyHeld(graph);
    this.reportBadReferences((node) => graph.strengths[node] > 0);
    this.addMarked();
    return graph;
  }

  private readEdges(): void {
    const { graph, hasBadReference, firstWalk } = this;
    const { firstEdge, classIds, words } = graph.arrays;
    const { unloadableMirrors } = this.classLinks;
    // The second walk meets the same problems again.
    const again = new Task(this.task.progress);
    const heap = javaHeap(this.vm, again);
    const referentOffsets = Int32Array.from(graph.referents, (referent) => referent?.offset ?? -1);
    const isArray = Uint8Array.from(heap.classes, (type) => Number(type.isArray));
    const hasLinks = Uint8Array.from(heap.classes, ({ id, kind }) =>
      Number(kind === 'mirror' || kind === 'stackChunk' || Boolean(unloadableMirrors[id])),
    );
    for (const from of this.links.keys())
      if (from >= 0) hasLinks[heap.objects.classInHeader(graph.addressOf(from))?.id ?? 0] = 1;
    let batch: Batch;
    let first = 0;
    let opened = 0;
    // The walk calls only for references, so the nodes before each are opened then.
    const openThrough = (index: number): void => {
      for (; opened <= index; opened++) {
        const id = batch.classIds[opened];
        firstEdge[first + opened] = this.edgeCount;
        classIds[first + opened] = id;
        words[first + opened] = batch.sizes[opened] / WORD;
        if (hasLinks[id]) this.addLinks(first + opened, batch.base + batch.offsets[opened], unloadableMirrors[id] ?? 0);
      }
    };
    const visit = (index: number, offset: number, target: Address): void => {
      if (opened <= index) openThrough(index);
      const id = batch.classIds[index];
      const isReferent = offset === referentOffsets[id];
      if (isReferent && !graph.referents[id]?.keepsAlive) return;
      const label = isArray[id] || offset > LABEL_UNIT * LABEL.largest ? LABEL.element : (offset / LABEL_UNIT) | 0;
      if (!this.addEdge(target, label)) hasBadReference[first + index] ||= Number(!firstWalk.mayHaveLeftOut(target));
      // It leads back to its own node until it is known whether anything stronger holds the referent.
      else if (isReferent) this.targets[this.edgeCount - 1] = first + index;
    };
    for (batch of heap.walk({ label: 'Reading references' })) {
      opened = 0;
      firstWalk.references(batch, visit);
      openThrough(batch.count - 1);
      first += batch.count;
    }
  }

  private addLinks(node: number, object: Address, mirror: Address): void {
    this.addEdge(mirror, LABEL.heldByVm);
    for (const { to } of this.links.get(node) ?? []) this.addEdge(to, LABEL.heldByVm);
    if (this.graph.typeOf(node).kind !== 'stackChunk') return;
    this.task.attempt("a virtual thread's frames", () => {
      for (const candidate of stackCandidates(this.vm, this.graph.objects.chunkStack(object)))
        this.addEdge(candidate.object, LABEL.heldByVm);
    });
  }

  /** False if no object starts at the target. */
  private addEdge(target: Address, label: number): boolean {
    const node = this.starts.indexOf(target);
    if (node < 0) return false;
    this.targets[this.edgeCount] = node;
    this.labels[this.edgeCount++] = label;
    return true;
  }

  /** Gives the other roots, which count only for what these do not reach. */
  private addExactRoots(): Iterable<Root> {
    const lastResorts = new Map<Address, Root>();
    for (const roots of [this.classLinks.roots, runtimeRoots(this.vm, this.task)]) {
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
    if (root.object === 0 || root.thread || pause || this.firstWalk.mayHaveLeftOut(root.object)) return;
    const message = `a root (${root.store ?? root.kind}) leads to ${hex(root.object)}, where no object is, so what it held may count as garbage`;
    this.task.report({ kind: 'bad-reference', message, address: root.object });
  }

  /** False if no object starts there. */
  private addRoot(root: Root): boolean {
    const { roots, previous } = this.graph;
    const node = this.starts.indexOf(root.object);
    if (node < 0) return false;
    if (roots.has(node) || previous[node] !== UNREACHED) return true;
    roots.set(node, root);
    return this.addEdge(root.object, LABEL.heldByVm);
  }

  /** A collection that is moving objects knows which are live, even where the path to one can no longer be read. */
  private addMarked(): void {
    const { marked } = relocationOf(this.vm, this.task);
    if (!marked) return;
    for (const object of marked.members()) if (!this.graph.isLive(object)) this.addEdge(object, LABEL.heldByVm);
    this.followRoots();
  }

  private followRoots(): void {
    const { graph, task } = this;
    graph.firstEdge[graph.root + 1] = bounded(this.edgeCount, 'references in a graph');
    extendPaths(graph, graph.previous, (done) => task.progress('Following references', done, graph.root));
  }

  /** Garbage may point anywhere, but what a live object's bad reference stood for would pass for garbage. */
  private reportBadReferences(isLive: (node: number) => boolean): void {
    const { vm, graph, task, hasBadReference } = this;
    if (isUnsettled(heapOf(vm).pause)) return;
    const guessed = heapOf(vm).mustBeTraced ? tracedObjects(vm, task).guessed : undefined;
    for (let node = hasBadReference.indexOf(1); node >= 0; node = hasBadReference.indexOf(1, node + 1)) {
      if (!isLive(node)) continue;
      const address = graph.addressOf(node);
      // A stale word in a stack chunk can lead to a dead object, as one on a stack can.
      if (guessed?.has(address)) continue;
      const message = `the live ${graph.typeOf(node).name} at ${hex(address)} refers to no object, so what it held may count as garbage; "coldspot verify" names the field`;
      task.report({ kind: 'bad-reference', message, address });
    }
  }
}

const isBetter = (root: Root, known: Root | undefined): boolean => !known || (root.isExact === true && !known.isExact);

export const objectGraph = partialResolver((vm, task) => new GraphBuilder(vm, task).build());
