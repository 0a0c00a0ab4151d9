// Finds duplicate strings and arrays, and what they waste.

import type { Task } from '../../../base/task.js';
import { LABEL_UNIT } from '../../../java/object-arrays.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import type { HolderPaths } from '../paths/holder-paths.js';
import { numberEqualArrays } from './equal-arrays.js';
import { MOST_LISTED, type Waste, type WasteKind } from './finding.js';

/**
 * What an array is used for. Arrays are compared only within a role, since equal bytes are different text in Latin-1 and in
 * UTF-16.
 */
const ROLE = { none: 0, array: 1, string: 2, wideString: 3 } as const;
/** A group's main holder is the commonest one in a sample of this many members, spread over the group. */
const SAMPLED = 200;

/** Calls back with each string that is in use, and the node of its array. */
function eachString(
  graph: ObjectGraph,
  isInUse: (node: number) => boolean,
  visit: (string: number, array: number) => void,
): void {
  const type = graph.objects.classes.loaded.find(({ internalName }) => internalName === 'java/lang/String');
  const label = (type?.field('value')?.offset ?? 0) / LABEL_UNIT;
  const { firstEdge, targets } = graph;
  const labels = graph.columns.labels.all;
  for (let node = 0; node < graph.root; node++)
    if (
      graph.classIdOf(node) === type?.id &&
      firstEdge[node] < firstEdge[node + 1] &&
      labels[firstEdge[node]] === label &&
      isInUse(node)
    )
      visit(node, targets[firstEdge[node]]);
}

/** The VM gives each class an empty int[] to lock while it is initialised. */
const isInitLock = (graph: ObjectGraph, node: number): boolean =>
  graph.typeOf(node).internalName === '[I' &&
  graph.typeOf(graph.previous[node])?.kind === 'mirror' &&
  graph.objects.lengthOf(graph.addressOf(node)) === 0;

function rolesOf(graph: ObjectGraph, isInUse: (node: number) => boolean, wideStrings: Uint8Array): Uint8Array {
  const isPrimitiveArray = Uint8Array.from(graph.objects.classes.byId, ({ kind }) => Number(kind === 'primitiveArray'));
  const roles = new Uint8Array(graph.root);
  for (let node = 0; node < graph.root; node++)
    if (isPrimitiveArray[graph.classIdOf(node)] && isInUse(node) && !isInitLock(graph, node)) roles[node] = ROLE.array;
  eachString(graph, isInUse, (string, array) => {
    if (roles[array] !== ROLE.none) roles[array] = wideStrings[string] ? ROLE.wideString : ROLE.string;
  });
  return roles;
}

/** Selects the groups that waste most, without sorting them all. */
function largestGroups(wasted: Float64Array, isOfKind: (group: number) => boolean): number[] {
  let largest: number[] = [];
  let floor = 0;
  const cut = (): number[] => largest.sort((a, b) => wasted[b] - wasted[a] || a - b).slice(0, MOST_LISTED);
  for (let group = 1; group < wasted.length; group++) {
    if (wasted[group] <= floor || !isOfKind(group) || largest.push(group) < 2 * MOST_LISTED) continue;
    largest = cut();
    floor = wasted[largest[MOST_LISTED - 1]];
  }
  return cut();
}

function commonest(names: readonly string[]): string | undefined {
  const counts = new Map<string, number>();
  for (const name of names) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a)[0]?.[0];
}

/** The waste of a group is all its members but one. Strings that already share an array waste only their String objects. */
export function duplicates(
  graph: ObjectGraph,
  holders: HolderPaths,
  isInUse: (node: number) => boolean,
  wideStrings: Uint8Array,
  task: Task,
): Waste[] {
  const roles = rolesOf(graph, isInUse, wideStrings);
  const { groupOf, groupCount } = numberEqualArrays(graph, roles, task);
  const wasted = new Float64Array(groupCount);
  const arrays = new Int32Array(groupCount);
  const strings = new Int32Array(groupCount);
  for (let node = 0; node < graph.root; node++)
    if (groupOf[node] !== 0 && arrays[groupOf[node]]++ > 0) wasted[groupOf[node]] += graph.sizeOf(node);
  eachString(graph, isInUse, (string, array) => {
    const group = groupOf[array];
    groupOf[string] = group;
    if (group !== 0 && strings[group]++ > 0) wasted[group] += graph.sizeOf(string);
  });
  const instancesOf = (group: number): number => strings[group] || arrays[group];
  const kindOf = (group: number): WasteKind => (strings[group] > 0 ? 'duplicate-strings' : 'duplicate-arrays');
  const kinds = ['duplicate-strings', 'duplicate-arrays'] as const;
  const listed = kinds.flatMap((kind) => largestGroups(wasted, (group) => kindOf(group) === kind));

  const samples = new Map(listed.map((group): [number, number[]] => [group, []]));
  const untilNext = new Int32Array(groupCount);
  for (const group of listed) untilNext[group] = 1;
  for (let node = 0; node < graph.root; node++) {
    const group = groupOf[node];
    if (untilNext[group] === 0 || roles[node] > ROLE.array || --untilNext[group] > 0) continue;
    samples.get(group)?.push(node);
    // The stride is odd, so that members which alternate between two holders are not all sampled from one.
    untilNext[group] = Math.floor(instancesOf(group) / SAMPLED) | 1;
  }

  const rest = kinds.map((kind) => ({ kind, instances: 0, wasted: 0 }));
  for (let group = 1; group < groupCount; group++) {
    if (wasted[group] === 0 || untilNext[group] !== 0) continue;
    const total = rest[strings[group] > 0 ? 0 : 1];
    total.instances += instancesOf(group);
    total.wasted += wasted[group];
  }
  const findings = [...samples].map(([group, nodes]): Waste => {
    const holder = commonest(nodes.map((node) => holders.pathOf(node).name));
    const sample = nodes.find((node) => holders.pathOf(node).name === holder) ?? nodes[0];
    return {
      kind: kindOf(group),
      sample: graph.addressOf(sample),
      instances: instancesOf(group),
      wasted: wasted[group],
      holder,
    };
  });
  return [...findings, ...rest.filter(({ instances }) => instances > 0)];
}
