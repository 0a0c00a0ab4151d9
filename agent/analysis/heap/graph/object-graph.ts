import { type Address, hex, rangeAt, WORD } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import { bounded } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import type { JavaClass, Referent } from '../../../hotspot/classes/java-class.js';
import { type ClassLink, classLinks } from '../../../hotspot/classes/loaders/class-links.js';
import { relocationOf } from '../../../hotspot/gc/forwarding/relocation.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { isUnsettled } from '../../../hotspot/gc/pause/pause.js';
import { isLastResort, type Root } from '../../../hotspot/gc/roots/root.js';
import { runtimeRoots } from '../../../hotspot/gc/roots/roots.js';
import type { Batch } from '../../../hotspot/oops/batch.js';
import { stackCandidates } from '../../../hotspot/oops/candidates.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { ReferenceScanner } from '../../../hotspot/oops/walk/reference-scanner.js';
import { HeapScanner } from '../../../hotspot/oops/walk/scanner.js';
import { tracedObjects } from '../../../hotspot/oops/walk/trace.js';
import { partialResolver, type Vm } from '../../../typedb/vm.js';
import { extendPaths, type Graph, UNREACHED } from './graph.js';
import { addWeaklyHeld } from './weak-paths.js';

/** An edge's label is its field's offset in fours, or one of these, which no field has. */
const LABEL = { element: 0, heldByVm: 1 } as const;
const LARGEST_LABEL = 0xffff;
export const CHUNK_FRAMES = '<stack frames> (conservative)';

/** The heap's objects, numbered in address order, with the references that keep them alive. The root node points to the GC roots. */
export class ObjectGraph implements Graph {
  readonly objects: ObjectReader;
  readonly root: number;
  readonly firstEdge: Uint32Array;
  readonly targets: Int32Array;
  readonly classIds: Int32Array;
  /** For each node, the one before it on a shortest of the strongest paths from a root, or UNREACHED for garbage. */
  readonly previous: Int32Array;
  /** For each live node, an index into LIVE_STRENGTHS. */
  readonly strengths: Uint8Array;
  /** By class id. */
  readonly referents: readonly (Referent | undefined)[];
  /** The first reason for which each node is a root. */
  readonly roots = new Map<number, Root>();
  private readonly words: Uint32Array;
  private readonly labels: Uint16Array;
  private readonly starts: AddressSet;
  private readonly links = new Map<number, ClassLink[]>();
  private edgeCount = 0;

  constructor(
    readonly vm: Vm,
    task: Task,
  ) {
    const scanner = new HeapScanner(vm, task, 'Finding objects');
    this.objects = scanner.objects;
    this.starts = new AddressSet(heapOf(vm).spaces);
    let bytes = 0;
    for (const { base, offsets, sizes, classIds, count } of scanner.batches()) {
      this.starts.addAll(base, offsets, count);
      // Only a batch's last object can be large.
      bytes +=
        offsets[count - 1] +
        (this.objects.classes.byId[classIds[count - 1]].kind === 'primitiveArray' ? WORD : sizes[count - 1]);
    }
    this.root = bounded(this.starts.seal(), 'objects in a graph');

    const classes = classLinks(vm, task);
    for (const link of classes.links) {
      const from = this.nodeAt(link.from);
      this.links
        .set(from, this.links.get(from) ?? [])
        .get(from)
        ?.push(link);
    }
    this.referents = this.objects.classes.byId.map((type) =>
      task.attempt(`the class ${type.name}`, () => type.referent),
    );

    // Room for more edges than there can be. Pages that are never written cost nothing.
    const room = Math.min(2 ** 32 - 1, Math.ceil(bytes / 4) + classes.links.length + this.root);
    this.targets = new Int32Array(room);
    this.labels = new Uint16Array(room);
    this.firstEdge = new Uint32Array(this.root + 2);
    this.classIds = new Int32Array(this.root);
    this.words = new Uint32Array(this.root);
    const hasBadReference = this.readEdges(task, scanner, classes.unloadableMirrors);
    this.firstEdge[this.root] = this.edgeCount;
    this.previous = new Int32Array(this.root + 1).fill(UNREACHED);
    this.strengths = new Uint8Array(this.root);
    const lastResorts = new Map<Address, Root>();
    for (const roots of [classes.roots, runtimeRoots(vm, task)]) {
      for (const root of roots) {
        if (root.kind === 'weak handle') continue;
        if (!isLastResort(root)) this.addExactRoot(root, scanner, task);
        else if (!lastResorts.has(root.object)) lastResorts.set(root.object, root);
      }
    }
    this.followRoots(task);
    this.reportBadReferences(hasBadReference, (node) => this.previous[node] !== UNREACHED, task);
    for (const root of lastResorts.values()) this.addRoot(root);
    this.followRoots(task);
    addWeaklyHeld(this);
    this.reportBadReferences(hasBadReference, (node) => this.strengths[node] > 0, task);
    this.addMarked(task);
  }

  /** -1 if no object starts there. */
  nodeAt(address: Address): number {
    return this.starts.indexOf(address);
  }

  isLive(object: Address): boolean {
    const node = this.nodeAt(object);
    return node >= 0 && this.previous[node] !== UNREACHED;
  }

  addressOf(node: number): Address {
    return this.starts.addressAt(node);
  }

  typeOf(node: number): JavaClass {
    return this.objects.classes.byId[this.classIds[node]];
  }

  readonly sizeOf = (node: number): number => WORD * this.words[node];

  /** What a Reference refers to, however weakly, or -1. */
  referentOf(node: number): number {
    const offset = this.referents[this.classIds[node]]?.offset;
    return offset === undefined ? -1 : this.nodeAt(this.objects.references.inHeap(this.addressOf(node) + offset));
  }

  holdsStrongly(from: number, to: number): boolean {
    for (let edge = this.firstEdge[from]; edge < this.firstEdge[from + 1]; edge++)
      if (this.targets[edge] === to && !this.isReferentEdge(from, edge)) return true;
    return false;
  }

  isReferentEdge(node: number, edge: number): boolean {
    return 4 * this.labels[edge] === this.referents[this.classIds[node]]?.offset;
  }

  /** Tells apart the fields of one class, and is the same for all the elements of an array. Undefined if there is no such edge. */
  labelOf(from: number, to: number): number | undefined {
    for (let edge = this.firstEdge[from]; edge < this.firstEdge[from + 1]; edge++)
      if (this.targets[edge] === to) return this.labels[edge];
    return undefined;
  }

  /** The field, element or hidden link by which one object refers to another. */
  edgeName(from: number, to: number): string {
    const { objects } = this;
    const [holder, target, label] = [this.addressOf(from), this.addressOf(to), this.labelOf(from, to)];
    if (label === LABEL.heldByVm) {
      const link = this.links.get(from)?.find((each) => each.to === target);
      return link?.name ?? (this.typeOf(from).kind === 'stackChunk' ? CHUNK_FRAMES : '<class>');
    }
    if (label) return objects.slotName(holder, holder + 4 * label);
    if (this.referentOf(from) === to) return 'referent';
    const { start = 0, end = 0 } = objects.trailingSlots(holder, this.typeOf(from)) ?? {};
    for (let slot = start; slot < end; slot += objects.references.size)
      if (objects.references.inHeap(slot) === target) return objects.slotName(holder, slot);
    return `<a field of ${hex(holder)}>`;
  }

  /** A collection that is moving objects knows which are live, even where the path to one can no longer be read. */
  private addMarked(task: Task): void {
    const { marked } = relocationOf(this.vm, task);
    if (!marked) return;
    for (const object of marked.members()) if (!this.isLive(object)) this.addEdge(object, LABEL.heldByVm);
    this.followRoots(task);
  }

  /** Why a node that the root points to is a root. */
  rootAt(node: number): Root | undefined {
    const isMarked = !this.roots.has(node) && this.previous[node] === this.root;
    return isMarked ? { object: this.addressOf(node), kind: 'marked object' } : this.roots.get(node);
  }

  private addExactRoot(root: Root, scanner: HeapScanner, task: Task): void {
    // A free slot of a JNI handle block points to the next free one.
    if (this.addRoot(root) || (root.kind === 'JNI global' && !rangeAt(heapOf(this.vm).spaces, root.object))) return;
    // The slots of a thread that is running, or that a concurrent collector has yet to visit, may be out of date.
    if (root.object === 0 || root.thread || heapOf(this.vm).pause || scanner.mayHaveLeftOut(root.object)) return;
    const message = `a root (${root.store ?? root.kind}) leads to ${hex(root.object)}, where no object is, so what it held may count as garbage`;
    task.report({ kind: 'bad-reference', message, address: root.object });
  }

  /** False if no object starts there. */
  private addRoot(root: Root): boolean {
    const node = this.nodeAt(root.object);
    if (node < 0) return false;
    if (this.roots.has(node) || this.previous[node] !== UNREACHED) return true;
    this.roots.set(node, root);
    return this.addEdge(root.object, LABEL.heldByVm);
  }

  private followRoots(task: Task): void {
    this.firstEdge[this.root + 1] = bounded(this.edgeCount, 'references in a graph');
    extendPaths(this, this.previous, (done) => task.progress('Following references', done, this.root));
  }

  /** Garbage may point anywhere, but what a live object's bad reference stood for would pass for garbage. */
  private reportBadReferences(hasBadReference: Uint8Array, isLive: (node: number) => boolean, task: Task): void {
    if (isUnsettled(heapOf(this.vm).pause)) return;
    const guessed = heapOf(this.vm).mustBeTraced ? tracedObjects(this.vm, task).guessed : undefined;
    for (let node = hasBadReference.indexOf(1); node >= 0; node = hasBadReference.indexOf(1, node + 1)) {
      if (!isLive(node)) continue;
      const address = this.addressOf(node);
      // A stale word in a stack chunk can lead to a dead object, as one on a stack can.
      if (guessed?.has(address)) continue;
      const message = `the live ${this.typeOf(node).name} at ${hex(address)} refers to no object, so what it held may count as garbage; "coldspot verify" names the field`;
      task.report({ kind: 'bad-reference', message, address });
    }
  }

  /** False if no object starts at the target. */
  private addEdge(target: Address, label: number): boolean {
    const node = this.starts.indexOf(target);
    if (node < 0) return false;
    this.targets[this.edgeCount] = node;
    this.labels[this.edgeCount++] = label;
    return true;
  }

  /** Gives a flag for each node that has a reference which leads to no object. */
  private readEdges(task: Task, firstWalk: HeapScanner, unloadableMirrors: readonly Address[]): Uint8Array {
    const hasBadReference = new Uint8Array(this.root);
    const { objects, firstEdge, classIds, words } = this;
    const { byId } = objects.classes;
    const references = new ReferenceScanner(objects, task);
    const referentOffsets = Int32Array.from(this.referents, (referent) => referent?.offset ?? -1);
    const isArray = Uint8Array.from(byId, (type) => Number(type.isArray));
    const hasLinks = Uint8Array.from(byId, ({ id, kind }) =>
      Number(kind === 'mirror' || kind === 'stackChunk' || Boolean(unloadableMirrors[id])),
    );
    for (const from of this.links.keys())
      if (from >= 0) hasLinks[objects.classInHeader(this.addressOf(from))?.id ?? 0] = 1;

    let batch: Batch;
    let [first, opened] = [0, 0];
    // The scanner calls only for references, so the nodes before each are opened then.
    const openThrough = (index: number): void => {
      for (; opened <= index; opened++) {
        const id = batch.classIds[opened];
        firstEdge[first + opened] = this.edgeCount;
        classIds[first + opened] = id;
        words[first + opened] = batch.sizes[opened] / WORD;
        if (hasLinks[id])
          this.addLinks(first + opened, batch.base + batch.offsets[opened], unloadableMirrors[id] ?? 0, task);
      }
    };
    const visit = (index: number, offset: number, target: Address): void => {
      if (opened <= index) openThrough(index);
      const id = batch.classIds[index];
      const isReferent = offset === referentOffsets[id];
      if (isReferent && !this.referents[id]?.keepsAlive) return;
      const label = isArray[id] || offset > 4 * LARGEST_LABEL ? LABEL.element : offset >> 2;
      if (!this.addEdge(target, label)) hasBadReference[first + index] ||= Number(!firstWalk.mayHaveLeftOut(target));
      // It leads back to its own node until it is known whether anything stronger holds the referent.
      else if (isReferent) this.targets[this.edgeCount - 1] = first + index;
    };
    // The second walk meets the same problems again.
    for (batch of new HeapScanner(this.vm, new Task(task.progress), 'Reading references').batches()) {
      opened = 0;
      references.scan(batch, visit);
      openThrough(batch.count - 1);
      first += batch.count;
    }
    return hasBadReference;
  }

  private addLinks(node: number, object: Address, mirror: Address, task: Task): void {
    this.addEdge(mirror, LABEL.heldByVm);
    for (const { to } of this.links.get(node) ?? []) this.addEdge(to, LABEL.heldByVm);
    if (this.typeOf(node).kind !== 'stackChunk') return;
    task.attempt("a virtual thread's frames", () => {
      for (const candidate of stackCandidates(this.vm, this.objects.chunkStack(object)))
        this.addEdge(candidate.object, LABEL.heldByVm);
    });
  }
}

export const objectGraph = partialResolver((vm, task) => new ObjectGraph(vm, task));
