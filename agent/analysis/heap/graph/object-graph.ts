import { type Address, hex, WORD } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { JavaClass, Referent } from '../../../hotspot/classes/java-class.js';
import type { ClassLink } from '../../../hotspot/classes/loaders/class-links.js';
import type { Root } from '../../../hotspot/gc/roots/root.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import type { Vm } from '../../../typedb/vm.js';
import type { GraphArrays } from './graph.js';
import { type Graph, LABEL, LABEL_UNIT, UNREACHED } from './graph.js';

export const CHUNK_FRAMES = '<stack frames> (conservative)';

/** What it takes to name a graph's edges, beside the heap itself. */
export interface GraphNames {
  /** The first reason for which each node is a root. */
  readonly roots: Map<number, Root>;
  /** By node. */
  readonly links: ReadonlyMap<number, readonly ClassLink[]>;
  /** By class id. */
  readonly referents: readonly (Referent | undefined)[];
}

/** Reads a graph's arrays as objects, classes and fields. */
export class ObjectGraph implements Graph {
  readonly vm: Vm;
  readonly root: number;
  readonly firstEdge: Uint32Array;
  readonly targets: Int32Array;
  readonly classIds: Int32Array;
  readonly previous: Int32Array;
  readonly strengths: Uint8Array;
  readonly referents: GraphNames['referents'];
  readonly roots: GraphNames['roots'];
  private readonly links: GraphNames['links'];
  private readonly words: Uint32Array;
  private readonly labels: Uint16Array;
  private readonly starts: AddressSet;

  constructor(
    readonly objects: ObjectReader,
    readonly arrays: GraphArrays,
    names: GraphNames,
  ) {
    this.vm = objects.vm;
    this.root = arrays.root;
    this.firstEdge = arrays.firstEdge;
    this.targets = arrays.targets;
    this.classIds = arrays.classIds;
    this.previous = arrays.previous;
    this.strengths = arrays.strengths;
    this.words = arrays.words;
    this.labels = arrays.labels;
    this.starts = new AddressSet(arrays.starts);
    this.referents = names.referents;
    this.roots = names.roots;
    this.links = names.links;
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
    return LABEL_UNIT * this.labels[edge] === this.referents[this.classIds[node]]?.offset;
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
    const holder = this.addressOf(from);
    const target = this.addressOf(to);
    const label = this.labelOf(from, to);
    if (label === LABEL.heldByVm) {
      const link = this.links.get(from)?.find((each) => each.to === target);
      return link?.name ?? (this.typeOf(from).kind === 'stackChunk' ? CHUNK_FRAMES : '<class>');
    }
    if (label) return objects.slotName(holder, holder + LABEL_UNIT * label);
    if (this.referentOf(from) === to) return 'referent';
    const { start = 0, end = 0 } = objects.trailingSlots(holder, this.typeOf(from)) ?? {};
    for (let slot = start; slot < end; slot += objects.references.size)
      if (objects.references.inHeap(slot) === target) return objects.slotName(holder, slot);
    return `<a field of ${hex(holder)}>`;
  }

  /** Why a node that the root points to is a root. */
  rootAt(node: number): Root | undefined {
    const isMarked = !this.roots.has(node) && this.previous[node] === this.root;
    return isMarked ? { object: this.addressOf(node), kind: 'marked object' } : this.roots.get(node);
  }
}
