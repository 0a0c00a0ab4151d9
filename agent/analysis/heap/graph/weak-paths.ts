// Extends the graph's paths through java.lang.ref.Reference objects, which the first search from the roots does not follow.

import { Task } from '../../../base/task.js';
import { UNREACHED } from '../../../graph/graph.js';
import { type Referent, referentsOf } from '../../../java/classes.js';
import type { ObjectGraph } from './object-graph.js';

/** How a live object is held, by the value that the graph keeps for it. */
export const LIVE_STRENGTHS = ['strong', 'soft', 'finalizer'] as const;
export type LiveStrength = (typeof LIVE_STRENGTHS)[number];

const levelOf = ({ strength }: Referent): number => LIVE_STRENGTHS.indexOf(strength === 'soft' ? 'soft' : 'finalizer');

/**
 * Continues the search in `previous`: through each Reference that `follows` accepts and that is not in `cleared`, and from
 * the nodes in `seeds`. Returns the nodes that were newly reached.
 */
export function extendThroughReferences(
  graph: ObjectGraph,
  previous: Int32Array,
  follows: (referent: Referent) => boolean,
  seeds: Iterable<number> = [],
  cleared?: ReadonlySet<number>,
): Int32Array {
  const { root, firstEdge, targets } = graph;
  const classIds = graph.columns.classIds.all;
  const referents = referentsOf(graph.objects.classes, Task.reportedElsewhere());
  const isFollowed = Uint8Array.from(referents, (referent) => Number(referent !== undefined && follows(referent)));
  const queue = new Int32Array(root);
  let tail = 0;
  const reach = (from: number, node: number): void => {
    if (node < 0 || previous[node] !== UNREACHED) return;
    previous[node] = from;
    queue[tail++] = node;
  };
  const reachReferent = (node: number): void => {
    if (isFollowed[classIds[node]] && !cleared?.has(node)) reach(node, graph.referentOf(node));
  };
  for (const node of graph.columns.referenceNodes.all) if (previous[node] !== UNREACHED) reachReferent(node);
  for (const seed of seeds) reach(root, seed);
  for (let head = 0; head < tail; head++) {
    const node = queue[head];
    for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++)
      if (!graph.isReferentEdge(node, edge)) reach(node, targets[edge]);
    reachReferent(node);
  }
  return queue.subarray(0, tail);
}

/** The SoftReferences that the next collection clears. */
function expiredReferences(graph: ObjectGraph, task: Task): Set<number> {
  const expired = new Set<number>();
  task.attempt('the ages of soft references', () => {
    const hasExpired = graph.heap.reachability.softReferenceExpiry(task);
    for (const node of graph.columns.referenceNodes.all)
      if (graph.referenceAt(node)?.strength === 'soft' && hasExpired(graph.addressOf(node))) expired.add(node);
  });
  return expired;
}

/**
 * Adds the objects that only soft references and finalizers keep alive.
 *
 * It then removes each edge that is weaker than the best path to its target. Otherwise a cache that holds an object softly
 * would share in, or be blamed for, what the application holds strongly.
 *
 * `newRoots` returns the roots that appear because of what has been reached since its last call.
 */
export function addWeaklyHeld(graph: ObjectGraph, task: Task, newRoots: () => number[]): void {
  const { previous, strengths, firstEdge, targets } = graph;
  const classIds = graph.columns.classIds.all;
  const referents = referentsOf(graph.objects.classes, Task.reportedElsewhere());
  const expired = expiredReferences(graph, task);
  const weaklyHeld: Int32Array[] = [];
  for (let level = 1; level < LIVE_STRENGTHS.length; level++) {
    const follows = (referent: Referent): boolean => referent.keepsAlive && levelOf(referent) <= level;
    let seeds: number[] = [];
    do {
      const nodes = extendThroughReferences(graph, previous, follows, seeds, expired);
      for (const node of nodes) strengths[node] = level;
      weaklyHeld.push(nodes);
      seeds = newRoots();
    } while (seeds.length > 0);
  }
  const levels = Uint8Array.from(referents, (referent) => (referent?.keepsAlive ? levelOf(referent) : 0));
  const settleEdges = (node: number): void => {
    for (let edge = firstEdge[node]; edge < firstEdge[node + 1]; edge++) {
      const isReferent = graph.isReferentEdge(node, edge);
      const target = isReferent ? graph.referentOf(node) : targets[edge];
      const level = Math.max(strengths[node], isReferent ? levels[classIds[node]] : 0);
      targets[edge] = strengths[target] >= level && !(isReferent && expired.has(node)) ? target : node;
    }
  };
  for (const nodes of weaklyHeld) nodes.forEach(settleEdges);
  for (const node of graph.columns.referenceNodes.all)
    if (strengths[node] === 0 && levels[classIds[node]] > 0 && previous[node] !== UNREACHED) settleEdges(node);
}

/** The bytes that only soft references, or only finalizers, keep alive. */
export function bytesHeld(graph: ObjectGraph, strength: Exclude<LiveStrength, 'strong'>): number {
  const { strengths } = graph;
  const level = LIVE_STRENGTHS.indexOf(strength);
  let bytes = 0;
  for (let node = strengths.indexOf(level); node >= 0; node = strengths.indexOf(level, node + 1))
    bytes += graph.sizeOf(node);
  return bytes;
}
