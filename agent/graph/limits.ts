// Refuses a graph that is too large, before the work on it starts.

import { ImageError } from '../base/errors.js';
import { availableMemory } from '../io/resources.js';

/** Nodes are numbered with signed 32-bit integers, one of which the root takes, and edges with unsigned ones. The search for dominators has an array with several entries for each node that it visits. */
const MOST = {
  objects: 2 ** 31 - 2,
  references: 2 ** 32 - 2,
  'objects that are shared or lead to shared ones': 2 ** 30,
} as const;
/** The bytes that the graph takes with its retained sizes, and that the dominator search adds for each node that it visits. */
export const BYTES_FOR = { object: 20, reference: 6, searchedNode: 32 } as const;

const WITHOUT_GRAPH = '"histo", "objects", "referrers" and "hprof" need no graph';
const megabytes = (bytes: number): string => `${Math.round(bytes / 1e6).toLocaleString('en')} MB`;

export function checkNumbering(count: number, what: keyof typeof MOST): void {
  if (count <= MOST[what]) return;
  throw new ImageError(
    'unsupported',
    `the heap has ${count} ${what}, and its graph can number ${MOST[what]}; ${WITHOUT_GRAPH}`,
  );
}

/** Throws if this much memory is not free. Otherwise the kernel would kill us, or another process, minutes later. */
export function checkMemory(what: string, bytes: number, available: number = availableMemory()): void {
  if (bytes <= available) return;
  const lack = `${what} needs at least ${megabytes(bytes)} of memory, and ${megabytes(available)} are available`;
  throw new ImageError('unsupported', `${lack}; use a machine or container with more. ${WITHOUT_GRAPH}`);
}
