// A heap's objects and references as flat arrays, from which the object graph is made. Each object is a node, and nodes are
// numbered in address order.

import type { AddressSet } from '../base/address-set.js';
import { LARGEST_LABEL } from './edges/memory-map.js';
import type { LeftOut } from './heap-walk.js';

/** An edge's label is the offset of its field, divided by this. */
export const LABEL_UNIT = 4;
/**
 * The labels that are no field, since they would be offsets in the header: an element of an array, and a reference that the VM
 * holds for the object, such as one to its class.
 */
export const LABEL = { element: 0, heldByVm: 1, largest: LARGEST_LABEL } as const;
export { LARGE_WORDS } from './edges/memory-map.js';

/** There is a class id for each object, so they take 16 bits wherever that is enough. */
export type ClassIds = Uint16Array | Int32Array;
export const classIdType = (classCount: number): Uint16ArrayConstructor | Int32ArrayConstructor =>
  classCount <= 1 << 16 ? Uint16Array : Int32Array;

export type ObjectArrays = {
  /** The edges of node `n` are those from `firstEdge[n]` up to `firstEdge[n + 1]`. */
  readonly firstEdge: Uint32Array;
  /**
   * For each edge, the node that it leads to. A weak referent has no edge. The edge of a referent that is kept alive, such
   * as a soft one, leads back to its own node at first: the graph later decides whether to follow it.
   */
  readonly targets: Int32Array;
  /** For each edge, which field it is: see LABEL_UNIT. */
  readonly labels: Uint16Array;
  readonly classIds: ClassIds;
  /** Each node's size in words of 8 bytes, or LARGE_WORDS. */
  readonly words: Uint8Array;
  /** The nodes that have LARGE_WORDS there, in order. */
  readonly largeNodes: Int32Array;
  /** The size of each of those, in words. */
  readonly largeWords: Uint32Array;
  /** The nodes that are a java.lang.ref.Reference. */
  readonly referenceNodes: Int32Array;
};

/** All the objects of a heap, as a source has read them. */
export interface NumberedObjects {
  readonly count: number;
  /** Their addresses. The set is sealed, so it maps each address to its node and back. */
  readonly starts: AddressSet;
  /** They have room for one more node, the root, and for an edge from it to every object. */
  readonly arrays: ObjectArrays;
  /** How many of the edges are in use. */
  readonly edgeCount: number;
  /** The nodes that have a reference which leads to no object, and which the source cannot explain. */
  readonly badNodes: Int32Array;
  readonly leftOut: LeftOut;
}
