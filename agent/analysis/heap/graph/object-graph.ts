// The heap's object graph, with the methods that turn its nodes and edges back into objects and fields.

import { type Address, hex, WORD } from '../../../base/address.js';
import type { AddressSet } from '../../../base/address-set.js';
import { type ColumnsOf, lowerBound } from '../../../base/column.js';
import { reportedElsewhere } from '../../../base/errors.js';
import { type Graph, Paths, UNREACHED } from '../../../graph/graph.js';
import type { JavaClass, Referent } from '../../../java/classes.js';
import type { HeapSource } from '../../../java/heap-source.js';
import type { LeftOut } from '../../../java/heap-walk.js';
import { LABEL, LABEL_UNIT, LARGE_WORDS } from '../../../java/object-arrays.js';
import type { ObjectReader } from '../../../java/object-reader.js';
import type { Root } from '../../../java/roots.js';
import type { GraphArrays, GraphMetadata } from './graph-arrays.js';
import { rootIn } from './root-table.js';

/**
 * The arrays may be in an index on disk. Then a getter that returns an array reads all of it, while a method that takes a
 * node reads only the page that it needs.
 */
export class ObjectGraph implements Graph {
  /** The last node. It is no object, and has an edge to each GC root. */
  readonly root: number;
  readonly leftOut: LeftOut;
  /** Gives the same nodes as `previous`, without loading that array. Use it to follow a few paths. */
  readonly paths: Paths;

  constructor(
    readonly heap: HeapSource,
    readonly objects: ObjectReader,
    private readonly starts: AddressSet,
    readonly columns: ColumnsOf<GraphArrays>,
    private readonly metadata: GraphMetadata,
  ) {
    this.root = columns.strengths.length;
    this.leftOut = metadata.leftOut;
    this.paths = new Paths(columns.previous);
  }

  get firstEdge(): Uint32Array {
    return this.columns.firstEdge.all;
  }

  get targets(): Int32Array {
    return this.columns.targets.all;
  }

  /** For each node, the one before it on its path from the root, or -1 for garbage. */
  get previous(): Int32Array {
    return this.columns.previous.all;
  }

  get strengths(): Uint8Array {
    return this.columns.strengths.all;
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

  /**
   * If the node is a java.lang.ref.Reference, the field and the strength with which it holds its referent. A class that
   * cannot be read was reported when the graph was built.
   */
  referenceAt(node: number): Referent | undefined {
    return reportedElsewhere(() => this.typeOf(node)?.referent);
  }

  /** What a Reference refers to, however weakly, or -1. */
  referentOf(node: number): number {
    const offset = this.referenceAt(node)?.offset;
    return offset === undefined ? -1 : this.nodeAt(this.objects.referenceIn(this.addressOf(node), offset));
  }

  holdsStrongly(from: number, to: number): boolean {
    const first = this.firstEdgeOf(from);
    return this.targetsOf(from).some((target, index) => target === to && !this.isReferentEdge(from, first + index));
  }

  isReferentEdge(node: number, edge: number): boolean {
    return LABEL_UNIT * this.columns.labels.around(edge)[edge] === this.referenceAt(node)?.offset;
  }

  /**
   * A number that identifies the edge's field within its class. All the elements of an array share one. Undefined if there
   * is no such edge.
   */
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
    if (label === LABEL.heldByVm) return this.heap.reachability.hiddenEdgeName(holder, target);
    if (label) return objects.nameAtOffset(holder, LABEL_UNIT * label);
    if (this.referentOf(from) === to) return 'referent';
    const { start = 0, end = 0 } = objects.trailingOffsets(holder, this.typeOf(from)) ?? {};
    for (let offset = start; offset < end; offset += objects.layout.referenceSize)
      if (objects.referenceIn(holder, offset) === target) return objects.nameAtOffset(holder, offset);
    return `<a field of ${hex(holder)}>`;
  }

  /** Why a node that the root points to is a root. */
  rootAt(node: number): Root | undefined {
    if (node < 0 || node >= this.root) return undefined;
    const object = this.addressOf(node);
    const root = rootIn(this.columns, this.metadata.rootReasons, node, object);
    if (root || this.paths.before(node) !== this.root) return root;
    return { object, kind: this.heap.reachability.hasLostHolders ? 'lost holder' : 'marked object' };
  }
}
