import { type Address, hex, WORD } from '../../../base/address.js';
import type { AddressSet } from '../../../base/address-set.js';
import { type ColumnsOf, lowerBound } from '../../../base/column.js';
import { probe } from '../../../base/errors.js';
import { Task } from '../../../base/task.js';
import type { JavaClass, Referent } from '../../../hotspot/classes/java-class.js';
import { linksByHolder } from '../../../hotspot/classes/loaders/class-links.js';
import type { Root } from '../../../hotspot/gc/roots/root.js';
import type { ObjectReader } from '../../../hotspot/oops/object-reader.js';
import { areChunksExact } from '../../../hotspot/threads/frames/stack-chunks.js';
import type { Vm } from '../../../typedb/vm.js';
import type { GraphArrays } from './graph.js';
import { type Graph, type GraphFacts, LABEL, LABEL_UNIT, LARGE_WORDS, Paths, UNREACHED } from './graph.js';
import { rootIn } from './root-table.js';

/** The step from a stack chunk to what its frames hold. */
export const chunkFramesStep = (vm: Vm): string => `<stack frames>${areChunksExact(vm) ? '' : ' (conservative)'}`;

/**
 * Reads a graph's arrays as objects, classes and fields. Where they are in an index on disk, a getter of an array reads all
 * of it, and a method that is given a node reads only the part that it needs.
 */
export class ObjectGraph implements Graph {
  readonly vm: Vm;
  readonly root: number;
  readonly leftOut: GraphFacts['leftOut'];
  /** The same as `previous`, for following a few paths. */
  readonly paths: Paths;
  private wideClassIds?: Int32Array;
  private everyRoot?: Map<number, Root>;

  constructor(
    readonly objects: ObjectReader,
    private readonly starts: AddressSet,
    readonly columns: ColumnsOf<GraphArrays>,
    private readonly facts: GraphFacts,
  ) {
    this.vm = objects.vm;
    this.root = columns.strengths.length;
    this.leftOut = facts.leftOut;
    this.paths = new Paths(columns.previous);
  }

  get firstEdge(): Uint32Array {
    return this.columns.firstEdge.all;
  }

  get targets(): Int32Array {
    return this.columns.targets.all;
  }

  get previous(): Int32Array {
    return this.columns.previous.all;
  }

  get strengths(): Uint8Array {
    return this.columns.strengths.all;
  }

  /** A copy, which `classIdOf` does without. */
  get classIds(): Int32Array {
    this.wideClassIds ??= new Int32Array(this.columns.classIds.all);
    return this.wideClassIds;
  }

  /** The first reason for which each node is a root. */
  get roots(): Map<number, Root> {
    this.everyRoot ??= new Map(Array.from(this.columns.rootNodes.all, (node) => [node, this.rootAt(node) as Root]));
    return this.everyRoot;
  }

  /** -1 if no object starts there. */
  nodeAt(address: Address): number {
    return this.starts.indexOf(address);
  }

  isLive(object: Address): boolean {
    const node = this.nodeAt(object);
    return node >= 0 && this.paths.before(node) !== UNREACHED;
  }

  addressOf(node: number): Address {
    return this.starts.addressAt(node);
  }

  classIdOf(node: number): number {
    return this.columns.classIds.around(node)[node];
  }

  typeOf(node: number): JavaClass {
    return this.objects.classes.byId[this.classIdOf(node)];
  }

  /** An index into LIVE_STRENGTHS. */
  strengthOf(node: number): number {
    return this.columns.strengths.around(node)[node];
  }

  readonly sizeOf = (node: number): number => {
    const { words, largeNodes, largeWords } = this.columns;
    const narrow = words.around(node)[node];
    return WORD * (narrow < LARGE_WORDS ? narrow : largeWords.all[lowerBound(largeNodes.all, node)]);
  };

  firstEdgeOf(node: number): number {
    return this.columns.firstEdge.around(node)[node];
  }

  targetsOf(node: number): Int32Array {
    const [start, end] = [this.firstEdgeOf(node), this.firstEdgeOf(node + 1)];
    return this.columns.targets.between(start, end).subarray(start, end);
  }

  /** How a node that is a Reference holds its referent. A class that cannot be read was reported with the graph. */
  referenceAt(node: number): Referent | undefined {
    return probe(() => this.typeOf(node)?.referent);
  }

  /** What a Reference refers to, however weakly, or -1. */
  referentOf(node: number): number {
    const offset = this.referenceAt(node)?.offset;
    return offset === undefined ? -1 : this.nodeAt(this.objects.references.inHeap(this.addressOf(node) + offset));
  }

  holdsStrongly(from: number, to: number): boolean {
    const first = this.firstEdgeOf(from);
    return this.targetsOf(from).some((target, index) => target === to && !this.isReferentEdge(from, first + index));
  }

  isReferentEdge(node: number, edge: number): boolean {
    return LABEL_UNIT * this.columns.labels.around(edge)[edge] === this.referenceAt(node)?.offset;
  }

  /** Tells apart the fields of one class, and is the same for all the elements of an array. Undefined if there is no such edge. */
  labelOf(from: number, to: number): number | undefined {
    const { targets, labels } = this.columns;
    for (let edge = this.firstEdgeOf(from), end = this.firstEdgeOf(from + 1); edge < end; edge++)
      if (targets.around(edge)[edge] === to) return labels.around(edge)[edge];
    return undefined;
  }

  /** The field, element or hidden link by which one object refers to another. */
  edgeName(from: number, to: number): string {
    const { objects } = this;
    const holder = this.addressOf(from);
    const target = this.addressOf(to);
    const label = this.labelOf(from, to);
    if (label === LABEL.heldByVm) {
      const link = linksByHolder(this.vm, new Task())
        .get(holder)
        ?.find((each) => each.to === target);
      return link?.name ?? (this.typeOf(from).kind === 'stackChunk' ? chunkFramesStep(this.vm) : '<class>');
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
    if (node < 0 || node >= this.root) return undefined;
    const object = this.addressOf(node);
    const root = rootIn(this.vm, this.columns, this.facts.rootReasons, node, object);
    return root ?? (this.paths.before(node) === this.root ? { object, kind: 'marked object' } : undefined);
  }
}
