// Finds where memory accumulates: the object, below a large holder in the dominator tree, at which one large child gives
// way to many small ones.

import { UNREACHED } from '../../../graph/graph.js';
import { THREAD_LOCAL_ENTRY, THREAD_LOCAL_MAP } from '../../../java/values/thread-locals.js';
import type { Retention } from '../graph/retained.js';
import { type ClassCount, ranked } from '../histogram.js';
import type { CollectionInternals } from './collection-internals.js';

/** The descent goes on into a child that retains at least this share of its parent. */
const MOST_OF = 0.6;
/** A class that occurs this often during the descent is taken for the node of a linked structure. */
const CHAIN = 4;

/**
 * Follows the largest dominated child. Returns a collection rather than its table or nodes, and a linked list's head rather
 * than a link in its middle.
 */
export function accumulationPoint(retention: Retention, internals: CollectionInternals, top: number): number {
  const { graph } = retention;
  const path = [top];
  for (let node = top; ; ) {
    const child = retention.childRetaining(node, MOST_OF * retention.bytesOf(node));
    if (child === undefined || graph.typeOf(child).kind === 'primitiveArray') break;
    const namesakes = path.filter((each) => graph.classIdOf(each) === graph.classIdOf(child));
    if (namesakes.length === CHAIN) {
      path.length = path.indexOf(namesakes[0]) + 1;
      break;
    }
    path.push(child);
    node = child;
  }
  const last = path[path.length - 1];
  const point = path.includes(internals.ownerOf(last)) ? internals.ownerOf(last) : last;
  // A thread's map of ThreadLocals is no collection of the application's: each value is a variable of its own.
  const isVariables = graph.typeOf(point).internalName === THREAD_LOCAL_MAP;
  const entry = isVariables ? path.find((node) => graph.typeOf(node).internalName === THREAD_LOCAL_ENTRY) : undefined;
  const value = entry === undefined ? undefined : retention.largestFirst(retention.childrenOf(entry)).at(0);
  return value === undefined ? point : accumulationPoint(retention, internals, value);
}

const UNDER = { unknown: 0, yes: 1, no: 2 } as const;

/** The objects that one dominates, by class, most bytes first. */
export function dominatedByClass({ graph, dominators }: Retention, holder: number): ClassCount[] {
  const { byId } = graph.objects.classes;
  const instances = new Float64Array(byId.length);
  const bytes = new Float64Array(byId.length);
  const states = new Uint8Array(graph.root + 1);
  states[graph.root] = UNDER.no;
  states[holder] = UNDER.yes;
  for (let node = 0; node < graph.root; node++) {
    if (dominators[node] === UNREACHED || node === holder) continue;
    let known = node;
    while (states[known] === UNDER.unknown) known = dominators[known];
    for (let each = node; each !== known; each = dominators[each]) states[each] = states[known];
    if (states[node] !== UNDER.yes) continue;
    instances[graph.classIdOf(node)]++;
    bytes[graph.classIdOf(node)] += graph.sizeOf(node);
  }
  return ranked(graph.objects.classes, instances, bytes);
}
