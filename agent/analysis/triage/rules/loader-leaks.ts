// The triage rule about leaked class loaders, which cost more than their bytes in the heap.

import { type Address, hex } from '../../../base/address.js';
import { MIB } from '../../../base/figures.js';
import { groupsOf } from '../../../base/groups.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../java/classes.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import type { ObjectGraph } from '../../heap/graph/object-graph.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { strongestPath } from '../../heap/graph/why.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { rootStep } from '../../heap/paths/step-text.js';
import { javaHeapOf } from '../../image.js';
import { type LoaderUse, loaderUse, totalOfLoaders } from '../../memory/loaders.js';
import { bySeverity, type FindingDetails, findingIf } from '../findings.js';
import { type Rule, severityOf } from '../rule.js';

/** How many live loaders must each define a class of the same name. */
const COPIES = { medium: 20, low: 8 } as const;
/** Code generators keep up to a hundred small loaders by design, so copies that cost less than LIGHT need to be more. */
const LIGHT_COPIES = { medium: 200, low: 8 } as const;
/** In bytes of metaspace and heap together. */
const LIGHT = 16 * MIB;
/** A heap dump does not have the metaspace, so a class is taken to use about as much as one of a server does. */
const TYPICAL_METASPACE = 5000;
/**
 * How many live loaders of one class there must be. Script engines and proxies make many, and reflection alone can make a
 * thousand.
 */
const ALIKE_LOADERS = { medium: 5000, low: 1000 } as const;

/**
 * What keeps a loader alive: its path, up to the first thing that is the loader's own, be that an instance, a class or the
 * loader itself.
 */
function holderOfLoader(graph: ObjectGraph, loader: Address, task: Task): string | undefined {
  const { objects } = graph;
  const isOwn = (type: JavaClass | undefined): boolean =>
    type !== undefined && objects.classes.loaderOf(type)?.object === loader;
  const { nodes } = strongestPath(graph.heap, loader, task);
  const names = new HolderPaths(graph, task);
  for (const [index, node] of nodes.entries()) {
    const type = graph.typeOf(node);
    if (isOwn(type)) return names.nameOf(node);
    const isClassOrLoader =
      graph.addressOf(node) === loader || (type.kind === 'mirror' && isOwn(objects.mirrored(graph.addressOf(node))));
    if (isClassOrLoader) return index === 0 ? rootStep(graph, node, task) : names.nameOf(nodes[index - 1]);
  }
  return undefined;
}

export const LOADER_LEAKS: Rule = {
  name: 'loader leaks',
  stage: 'graph',
  examine({ image, task }) {
    const graph = objectGraph(javaHeapOf(image), task);
    const leakOf = (uses: readonly LoaderUse[]): FindingDetails<'alike-loaders'> => {
      const classes = uses.reduce((total, use) => total + use.classes, 0);
      // The newest may be the one that is in use, so the example is taken from the middle.
      const { object, className } = uses[uses.length >> 1];
      return {
        figures: { loaders: uses.length, metaspace: totalOfLoaders(uses, 'metaspace'), classes },
        cause: { class: className, holder: holderOfLoader(graph, object, task) },
        next: ['why', hex(object)],
      };
    };
    const live = loaderUse(image, task).filter(({ object }) => graph.isLive(object));
    const defined = graph.objects.classes.loaders.flatMap(({ object, classes }) =>
      graph.isLive(object) ? classes.filter(({ isArray }) => !isArray).map(({ name }) => ({ name, object })) : [],
    );
    const [name, copies] = groupsOf(defined, (each) => each.name).at(0) ?? ['', []];
    const withCopy = new Set(copies.map(({ object }) => object));
    const [, alike] = groupsOf(live, ({ className }) => className).at(0) ?? ['', []];
    const copying = live.filter(({ object }) => withCopy.has(object));
    const costOf = ({ object, metaspace, classes }: LoaderUse): number =>
      (metaspace ?? TYPICAL_METASPACE * classes) + retentionOf(javaHeapOf(image), task).bytesOf(graph.nodeAt(object));
    const isLight = copying.reduce((sum, use) => sum + costOf(use), 0) < LIGHT;
    return [
      ...findingIf(severityOf(copying.length, isLight ? LIGHT_COPIES : COPIES), 'loader-copies', () => {
        const { figures, ...rest } = leakOf(copying);
        return { ...rest, figures: { loaders: figures.loaders, metaspace: figures.metaspace, copiedClass: name } };
      }),
      ...findingIf(severityOf(alike.length, ALIKE_LOADERS), 'alike-loaders', () => leakOf(alike)),
    ]
      .sort(bySeverity)
      .slice(0, 1);
  },
};
