// The layout of the object graph in typed arrays.

import type { LeftOut } from '../../../java/heap-walk.js';
import type { ObjectArrays } from '../../../java/object-arrays.js';
import type { RootArrays, RootReason } from './root-table.js';

/**
 * The object graph as plain data, which is what its index on disk holds. Each object is a node. One more node, the root, has an
 * edge to each GC root.
 */
export type GraphArrays = ObjectArrays &
  RootArrays & {
    /** The bitmap of an AddressSet that has the address of each object. */
    readonly starts: Int32Array;
    /**
     * For each node, its predecessor on the shortest path from a root, among the paths of the greatest strength. UNREACHED
     * for garbage.
     */
    readonly previous: Int32Array;
    /** For each live node, how strongly it is held, as an index into LIVE_STRENGTHS. */
    readonly strengths: Uint8Array;
    /** In an image that has lost some objects, the nodes that refer to those. */
    readonly brokenNodes: Int32Array;
  };

/** The small parts of a graph, which its index holds as JSON. */
export interface GraphMetadata {
  readonly rootReasons: readonly RootReason[];
  readonly leftOut: LeftOut;
}
