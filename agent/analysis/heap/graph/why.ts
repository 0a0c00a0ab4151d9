// Finds the path from a GC root that keeps one object alive.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { Paths, UNREACHED } from '../../../graph/graph.js';
import { indexed } from '../../../io/indexed.js';
import type { JavaClass, Referent } from '../../../java/classes.js';
import { type HeapSource, heapResolver } from '../../../java/heap-source.js';
import type { Root } from '../../../java/roots.js';
import { objectGraph } from './build-graph.js';
import type { ObjectGraph } from './object-graph.js';
import { extendThroughReferences, LIVE_STRENGTHS } from './weak-paths.js';

/** Strongest first. A phantom reference counts as weak. */
export type Strength = 'strong' | 'soft' | 'weak' | 'finalizer' | 'none';

export interface PathStep {
  readonly address: Address;
  readonly type: JavaClass;
  /** The root, or the field of the step before, that leads here. */
  readonly via: string;
  readonly root?: Root;
  /** Set where this step is not a strong one. */
  readonly reference?: Referent['strength'];
}

/** Root first. Steps are made on demand, since a list can have millions. */
export interface Path {
  readonly length: number;
  at(index: number): PathStep;
}

export function stepTo(graph: ObjectGraph, from: number, node: number, task: Task): PathStep {
  const object = { address: graph.addressOf(node), type: graph.typeOf(node) };
  if (from === graph.root) {
    const root: Root = graph.rootAt(node) ?? { object: object.address, kind: 'weak handle' };
    const reference = root.kind === 'weak handle' ? 'weak' : undefined;
    return { ...object, root, via: graph.heap.reachability.rootName(root, task), reference };
  }
  const via = graph.edgeName(from, node);
  const isReferent = graph.referentOf(from) === node && !graph.holdsStrongly(from, node);
  return { ...object, via, reference: isReferent ? graph.referenceAt(from)?.strength : undefined };
}

/** A path with the nodes that it goes through, and the search that found it. */
export interface PathInGraph extends Path {
  readonly nodes: Int32Array;
  readonly paths: Paths;
}

function pathIn(graph: ObjectGraph, paths: Paths, last: number, task: Task): PathInGraph {
  let length = 0;
  for (let node = last; node >= 0 && node !== graph.root && paths.before(node) !== UNREACHED; node = paths.before(node))
    length++;
  const nodes = new Int32Array(length);
  for (let index = length, node = last; index-- > 0; node = paths.before(node)) nodes[index] = node;
  return { length, nodes, paths, at: (index) => stepTo(graph, paths.before(nodes[index]), nodes[index], task) };
}

/** The strongest path that keeps an object alive, which is empty for garbage. */
export function pathTo(heap: HeapSource, object: Address, task: Task): Path {
  const graph = objectGraph(heap, task);
  return pathIn(graph, graph.paths, graph.nodeAt(object), task);
}

/** The paths to every object that can be reached at all, including through weak references, which keep nothing alive. */
const anyPaths = heapResolver(
  (heap, task) =>
    indexed(heap, 'weak-paths', task, (own) => ({ arrays: findAnyPaths(heap, own), metadata: null })).columns,
);

function findAnyPaths(heap: HeapSource, task: Task): { previous: Int32Array; isFinalizerOnly: Uint8Array } {
  const graph = objectGraph(heap, task);
  const finalizer = LIVE_STRENGTHS.indexOf('finalizer');
  const previous = graph.previous.slice();
  const { strengths: levels } = graph;
  for (let node = levels.indexOf(finalizer); node >= 0; node = levels.indexOf(finalizer, node + 1))
    previous[node] = UNREACHED;
  const through = (...strengths: string[]): Int32Array =>
    extendThroughReferences(graph, previous, ({ strength }) => strengths.includes(strength));
  through('soft', 'weak');
  const isFinalizerOnly = new Uint8Array(graph.root);
  for (const node of through('soft', 'weak', 'finalizer')) isFinalizerOnly[node] = 1;
  // The collector clears the VM's weak handles in the same late phase as phantom references, so they come last.
  function* weaklyHeld(): Generator<number> {
    for (const { kind, object } of heap.reachability.roots(task))
      if (kind === 'weak handle') yield graph.nodeAt(object);
  }
  extendThroughReferences(graph, previous, () => true, weaklyHeld());
  return { previous, isFinalizerOnly };
}

/** The strongest path to an object, whatever its strength. An object is live if a full collection would leave it. */
export function strongestPath(
  heap: HeapSource,
  object: Address,
  task: Task,
): PathInGraph & { strength: Strength; isLive: boolean } {
  const graph = objectGraph(heap, task);
  const node = graph.nodeAt(object);
  const live = pathIn(graph, graph.paths, node, task);
  const isLive = live.length > 0;
  const held = LIVE_STRENGTHS[graph.strengthOf(node)];
  if (isLive && held !== 'finalizer') return { ...live, isLive, strength: held };
  const { previous, isFinalizerOnly } = anyPaths(heap, task);
  const path = pathIn(graph, new Paths(previous), node, task);
  if (path.length === 0) return { ...path, isLive, strength: 'none' };
  return { ...path, isLive, strength: isFinalizerOnly.around(node)[node] ? 'finalizer' : 'weak' };
}
