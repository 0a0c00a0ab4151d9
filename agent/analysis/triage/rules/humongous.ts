// The triage rule about humongous objects. G1 gives each object of half a region or more whole regions of its own, and the rest of the
// last one is lost. Shenandoah and ZGC do the same with their large objects.

import { alignUp, hex, sizeOf } from '../../../base/address.js';
import { MIB } from '../../../base/figures.js';
import { groupsOf } from '../../../base/groups.js';
import { sourceName } from '../../../formats/classfile/class-names.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import type { ObjectGraph } from '../../heap/graph/object-graph.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { heapLimitOf, isDump, type JavaImage, javaHeapOf } from '../../image.js';
import { findingIf } from '../findings.js';
import { type Rule, severityOf } from '../rule.js';

/** The lost bytes as a share of the heap's limit. */
const WASTE = { medium: 0.15, low: 0.05 } as const;
const LEAST_WASTE = 8 * MIB;
const FULL = 0.8;
const SMALLEST_REGION = MIB;
const LARGEST_REGION = 512 * MIB;
/** It is no chance if this many large objects all start at a multiple of a megabyte. */
const LEAST_ALIGNED = 8;

/** The live objects that have regions of their own, and the size of a region. */
function humongousIn(image: JavaImage, graph: ObjectGraph): { nodes: number[]; regionSize: number } {
  const isLive = (node: number): boolean => node >= 0 && graph.isLive(graph.addressOf(node));
  if (!isDump(image)) {
    const { spaces } = heapOf(image);
    const starts = spaces.filter(({ humongous }) => humongous === 'start');
    const regionSize = spaces.reduce((least, space) => Math.min(least, sizeOf(space) || least), LARGEST_REGION);
    return { nodes: starts.map(({ start }) => graph.nodeAt(start)).filter(isLive), regionSize };
  }
  // A dump does not name its collector, but its ids are addresses. They give the waste, though several sizes of region may fit them.
  const nodes = [...graph.columns.largeNodes.all].filter(
    (node) =>
      graph.sizeOf(node) >= SMALLEST_REGION / 2 && graph.addressOf(node) % SMALLEST_REGION === 0 && isLive(node),
  );
  let regionSize = SMALLEST_REGION;
  const fits = (size: number): boolean =>
    nodes.every((node) => graph.addressOf(node) % size === 0 && graph.sizeOf(node) >= size / 2);
  while (regionSize < LARGEST_REGION && fits(2 * regionSize)) regionSize *= 2;
  return { nodes: nodes.length >= LEAST_ALIGNED ? nodes : [], regionSize };
}

export const HUMONGOUS_WASTE: Rule = {
  name: 'humongous objects',
  stage: 'graph',
  examine({ image, task }) {
    const graph = objectGraph(javaHeapOf(image), task);
    const { nodes, regionSize } = humongousIn(image, graph);
    const bytes = nodes.reduce((sum, node) => sum + graph.sizeOf(node), 0);
    const wasted = nodes.reduce((sum, node) => sum + alignUp(graph.sizeOf(node), regionSize), 0) - bytes;
    if (wasted < LEAST_WASTE) return [];
    const limit = heapLimitOf(image);
    const taken = retentionOf(javaHeapOf(image), task).bytesOf(graph.root) + wasted;
    const severity = severityOf(wasted / (limit ?? taken), WASTE);
    const isCause = severity === 'medium';
    return findingIf(isCause && taken >= FULL * Number(limit) ? 'high' : severity, 'humongous-waste', () => {
      const names = new HolderPaths(graph, task);
      const [[, [node]]] = groupsOf(nodes, (each) => names.nameOf(each));
      const path = names.describe(node);
      return {
        figures: { objects: nodes.length, bytes, wasted, regionSize: isDump(image) ? undefined : regionSize, limit },
        cause: { ...path, class: sourceName(graph.typeOf(node).name) },
        next: ['why', hex(graph.addressOf(node))],
        explains: isCause ? ['heap', path?.holder ?? []].flat() : [],
      };
    });
  },
};
