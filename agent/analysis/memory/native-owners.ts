// Finds the Java objects that own native memory, where the allocator's blocks cannot be read.

import { rangeAt } from '../../base/address.js';
import { forHint } from '../../base/errors.js';
import { groupsOf } from '../../base/groups.js';
import type { Task } from '../../base/task.js';
import { heapSourceOf } from '../../hotspot/heap/heap-source.js';
import type { Vm } from '../../typedb/vm.js';
import { objectGraph } from '../heap/graph/build-graph.js';
import { nodesOf } from '../heap/graph/instances.js';
import type { ObjectGraph } from '../heap/graph/object-graph.js';
import { LIVE_STRENGTHS } from '../heap/graph/weak-paths.js';
import { HolderPaths, type PathName } from '../heap/paths/holder-paths.js';
import { pointerPaths } from './malloc-hints.js';
import { ownershipOf } from './owners.js';

/** What zlib allocates for a stream with the JDK's settings, by zconf.h. An Inflater gets its window with its first input. */
const ZLIB_BYTES: Readonly<Record<string, number>> = {
  'java.util.zip.Deflater': 4 * 2 ** 16 + 6000,
  'java.util.zip.Inflater': 2 ** 15 + 7000,
};
/** A JVM has a few objects of many classes that point outside the heap. */
const LEAST_OWNERS = 100;

export interface NativeOwners {
  readonly class: string;
  readonly count: number;
  /** Those that are garbage or await a finalizer, and whose memory waits for a collection. */
  readonly unreachable: number;
}

/** The pointers in an object's fields. Garbage may refer to a helper object that is gone, and then has none. */
const pointersOf = (graph: ObjectGraph, node: number): number[] =>
  pointerPaths(graph.typeOf(node)).flatMap(
    (path) =>
      forHint(() => {
        const { objects } = graph;
        const holder = path.length === 1 ? graph.addressOf(node) : objects.reference(graph.addressOf(node), path[0]);
        return holder && Number(objects.primitive(holder, path[path.length - 1]));
      }) || [],
  );

/** Whether an object is garbage, or only awaits its finalizer, as a Deflater does on JDK 8. */
export const isDropped = (graph: ObjectGraph, node: number): boolean =>
  !graph.isLive(graph.addressOf(node)) || LIVE_STRENGTHS[graph.strengthOf(node)] === 'finalizer';

/** The Deflaters and Inflaters that were not ended, with an estimate of their memory. `path` is set if most are live. */
export function openZlibStreams(graph: ObjectGraph, task: Task): (NativeOwners & { bytes: number; path?: PathName })[] {
  const open = nodesOf(graph, ({ name }) => name in ZLIB_BYTES, task).filter(
    (node) => pointersOf(graph, node).length > 0,
  );
  return groupsOf(open, (node) => graph.typeOf(node).name).map(([name, nodes]) => {
    const live = nodes.filter((node) => !isDropped(graph, node));
    const names =
      2 * live.length > nodes.length && nodes.length >= LEAST_OWNERS ? new HolderPaths(graph, task) : undefined;
    const path = names?.describe(groupsOf(live, (node) => names.nameOf(node))[0][1][0]);
    return {
      class: name,
      count: nodes.length,
      unreachable: nodes.length - live.length,
      bytes: ZLIB_BYTES[name] * nodes.length,
      path,
    };
  });
}

/** The class that has most instances with a pointer into the mappings of no known owner. */
export function ownersOfUnowned(vm: Vm, task: Task): NativeOwners | undefined {
  const graph = objectGraph(heapSourceOf(vm), task);
  const unowned = ownershipOf(vm, task).ranges.get('unknown') ?? [];
  const owners = nodesOf(
    graph,
    (type) => !type.name.startsWith('java.nio.') && pointerPaths(type).length > 0,
    task,
  ).filter((node) => pointersOf(graph, node).some((pointer) => rangeAt(unowned, pointer)));
  const [name, nodes] = groupsOf(owners, (node) => graph.typeOf(node).name).at(0) ?? ['', []];
  if (nodes.length < LEAST_OWNERS) return undefined;
  return { class: name, count: nodes.length, unreachable: nodes.filter((node) => isDropped(graph, node)).length };
}
