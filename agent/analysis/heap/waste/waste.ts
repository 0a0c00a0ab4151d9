// Finds wasted memory among the live objects: duplicates, empty and sparse collections, and objects that await
// finalization.

import { type Address, alignUp } from '../../../base/address.js';
import { refuseIfRedacted } from '../../../base/redaction.js';
import type { Task } from '../../../base/task.js';
import { alongPaths } from '../../../graph/along-paths.js';
import { UNREACHED } from '../../../graph/graph.js';
import { SIZINGS, type Sizing } from '../../../java/collections/capacities.js';
import type { HeapSource } from '../../../java/heap-source.js';
import { Instance } from '../../../java/instance.js';
import { objectGraph } from '../graph/build-graph.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { LIVE_STRENGTHS } from '../graph/weak-paths.js';
import { NO_COLLECTION } from '../paths/collection-internals.js';
import { HolderPaths } from '../paths/holder-paths.js';
import { duplicates } from './duplicates.js';
import { largestOf, WASTE_KINDS, type Waste, type WasteKind } from './finding.js';

const FINALIZER = LIVE_STRENGTHS.indexOf('finalizer');

/**
 * Objects that await finalization are all put under this one holder. Which of Finalizer's lists has them tells the user
 * nothing.
 */
const FINALIZERS = { id: 0, name: 'java.lang.ref.Finalizer' } as const;

/** Sums up findings by kind, class and holder. */
class Tally {
  private readonly groups = new Map<number, { -readonly [K in keyof Waste]: Waste[K] }>();

  constructor(
    private readonly graph: ObjectGraph,
    readonly holders: HolderPaths,
  ) {}

  get findings(): Waste[] {
    return [...this.groups.values()];
  }

  add(kind: WasteKind, node: number, instances: number, wasted: number): void {
    const { graph, holders, groups } = this;
    const { id, name } = kind === 'awaiting-finalization' ? FINALIZERS : holders.pathOf(node);
    const key =
      (id * graph.objects.classes.byId.length + graph.classIdOf(node)) * WASTE_KINDS.length + WASTE_KINDS.indexOf(kind);
    const group = groups.get(key) ?? { kind, sample: graph.addressOf(node), instances: 0, wasted: 0, holder: name };
    if (group.instances === 0) groups.set(key, group);
    group.instances += instances;
    group.wasted += wasted;
  }
}

/**
 * Records a collection that is empty or sparse. An empty one could be null or a shared constant. A sparse one would fit an
 * array half as long.
 */
function tallyCollection(
  graph: ObjectGraph,
  tally: Tally,
  node: number,
  address: Address,
  { size: sizeOf, array: field, needed }: Sizing,
): void {
  const { objects } = graph;
  const self = new Instance(objects, address);
  const size = sizeOf(self);
  const array = field === undefined || !self.has(field) ? 0 : self.reference(field);
  const arrayNode = graph.nodeAt(array);
  // An array of length 0 is not counted, since the JDK shares those.
  const capacity = arrayNode < 0 ? 0 : objects.lengthOf(array);
  const arrayBytes = capacity > 0 ? graph.sizeOf(arrayNode) : 0;
  if (size !== 0 && !(needed && size > 0 && 2 * needed(size, self) <= capacity)) return;
  const owner = tally.holders.internals.ownerOf(node);
  const outermost = owner === NO_COLLECTION ? node : owner;
  if (size > 0) {
    const least = graph.typeOf(arrayNode).baseSize + (needed?.(size, self) ?? 0) * objects.layout.referenceSize;
    const wasted = arrayBytes - alignUp(least, objects.layout.alignment);
    if (wasted > 0) tally.add('sparse-collections', outermost, 1, wasted);
    return;
  }
  let wasted = arrayBytes + graph.sizeOf(node);
  for (let each = node; each !== outermost; each = graph.previous[each]) wasted += graph.sizeOf(graph.previous[each]);
  tally.add('empty-collections', outermost, 1, wasted);
}

/** One walk measures the collections, and gives a flag for each node that is a string in UTF-16. */
function readInstances(graph: ObjectGraph, tally: Tally, isInUse: (node: number) => boolean, task: Task): Uint8Array {
  const { byId } = graph.objects.classes;
  const sizings = byId.map(({ internalName }) =>
    Object.hasOwn(SIZINGS, internalName) ? SIZINGS[internalName] : undefined,
  );
  const string = byId.find(({ internalName }) => internalName === 'java/lang/String');
  // Before JEP 254 a String has no coder, and all are UTF-16 alike.
  const coder = string?.field('coder')?.offset;
  const wideStrings = new Uint8Array(graph.root);
  for (const batch of graph.heap.walk(task, 'Measuring collections')) {
    const { count, classIds } = batch;
    const addresses = batch.addresses();
    const coders = new Uint8Array(count);
    batch.cacheContents();
    if (string && coder !== undefined) batch.readByteField(string.id, coder, coders);
    for (let index = 0; index < count; index++) {
      const sizing = sizings[classIds[index]];
      if (!sizing && coders[index] === 0) continue;
      const address = addresses[index];
      const node = graph.nodeAt(address);
      if (!sizing) wideStrings[node] = 1;
      else if (isInUse(node)) task.attempt('a collection', () => tallyCollection(graph, tally, node, address, sizing));
    }
  }
  return wideStrings;
}

/** Counts each object that is alive only for its finalizer, together with what it retains. */
function tallyFinalizable(graph: ObjectGraph, tally: Tally): void {
  const { strengths, previous } = graph;
  const isFirst = (node: number): boolean => strengths[previous[node]] !== FINALIZER;
  const firstOf = alongPaths(graph.paths, (_, node, ofFrom) => (isFirst(node) ? node + 1 : ofFrom), isFirst);
  for (const instances of [1, 0])
    for (let node = strengths.indexOf(FINALIZER); node >= 0; node = strengths.indexOf(FINALIZER, node + 1))
      if (Number(isFirst(node)) === instances)
        tally.add('awaiting-finalization', firstOf(node) - 1, instances, graph.sizeOf(node));
}

/** Among live objects, largest first. The findings that sum up the smallest of each kind come last. */
export function wasteOf(heap: HeapSource, task: Task): Waste[] {
  refuseIfRedacted(heap.objects(task).redaction, 'duplicates and unused room cannot be told');
  const graph = objectGraph(heap, task);
  const { previous, strengths } = graph;
  const isInUse = (node: number): boolean => previous[node] !== UNREACHED && strengths[node] !== FINALIZER;
  const tally = new Tally(graph, new HolderPaths(graph, task));
  const wideStrings = readInstances(graph, tally, isInUse, task);
  tallyFinalizable(graph, tally);
  const { findings } = tally;
  const all = [
    ...duplicates(graph, tally.holders, isInUse, wideStrings, task),
    ...WASTE_KINDS.flatMap((kind) => largestOf(kind, findings)),
  ];
  return all.sort((a, b) => Number(a.sample === undefined) - Number(b.sample === undefined) || b.wasted - a.wasted);
}
