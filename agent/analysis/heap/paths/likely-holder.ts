// Guesses what held some objects, in an image that has lost a part of the path to them, such as a map's table.

import { probe } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { isReferenceSignature } from '../../../formats/classfile/class-names.js';
import { isJdkName } from '../../../java/classes.js';
import { SIZINGS } from '../../../java/collections/capacities.js';
import { Instance } from '../../../java/instance.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { HolderPaths } from './holder-paths.js';

/** A collection is taken for the holder if it has an entry for at least this share of the objects. */
const LEAST_SHARE = 0.25;
const MOST_EXAMINED = 100_000;
/** With more candidates than this, naming some would mislead. */
const MOST_NAMED = 3;

/** Whether no root leads to a node, so that it is live only since its holder may be lost. */
export function hasLostHolder(graph: ObjectGraph, node: number): boolean {
  let top = node;
  while (graph.paths.before(top) !== graph.root) top = graph.paths.before(top);
  return graph.rootAt(top)?.kind === 'lost holder';
}

/** The largest collection whose contents lead into what is lost. */
function largestBrokenCollection(graph: ObjectGraph, least: number): number | undefined {
  let largest: { node: number; size: number } | undefined;
  let examined = 0;
  for (const node of graph.columns.brokenNodes.all) {
    const { internalName } = graph.typeOf(node);
    if (!Object.hasOwn(SIZINGS, internalName)) continue;
    if (++examined > MOST_EXAMINED) break;
    const size = probe(() => SIZINGS[internalName].size(new Instance(graph.objects, graph.addressOf(node)))) ?? 0;
    if (size >= (largest?.size ?? least)) largest = { node, size };
  }
  return largest?.node;
}

/** The application's static fields that refer to a lost object. */
function brokenStatics(graph: ObjectGraph): string[] {
  const { objects } = graph;
  return objects.classes.loaded
    .filter(({ name, mirror }) => mirror !== 0 && !isJdkName(name))
    .flatMap(({ name, mirror, fields }) =>
      fields
        .filter(({ isStatic, signature }) => isStatic && isReferenceSignature(signature))
        .filter(
          ({ offset }) =>
            objects.referenceIn(mirror, offset) !== 0 && graph.nodeAt(objects.referenceIn(mirror, offset)) < 0,
        )
        .map((field) => `${name}.${field.name}`),
    );
}

/** The paths that may have led to `count` objects whose holder is lost. It is empty if nothing stands out. */
export function likelyHolders(graph: ObjectGraph, count: number, task: Task): string[] {
  const collection = count > 1 ? largestBrokenCollection(graph, LEAST_SHARE * count) : undefined;
  if (collection !== undefined) return [new HolderPaths(graph, task).nameOf(collection) as string];
  const statics = brokenStatics(graph);
  return statics.length <= MOST_NAMED ? statics : [];
}
