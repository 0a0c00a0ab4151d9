import { type Address, hex } from '../../../base/address.js';
import { formatBytes, grouped, MIB } from '../../../base/figures.js';
import type { Task } from '../../../base/task.js';
import type { JavaClass } from '../../../hotspot/classes/java-class.js';
import { objectReader } from '../../../hotspot/oops/object-reader.js';
import { staticReference } from '../../../hotspot/values/instance.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import type { ObjectGraph } from '../../heap/graph/object-graph.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { strongestPath } from '../../heap/graph/why.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { rootStep } from '../../heap/paths/step-text.js';
import { type LoaderUse, loaderUse } from '../../memory/loaders.js';
import { applicationFrame, frameName } from '../../vm/threads/places.js';
import { runningThreads } from '../../vm/threads/thread-dump.js';
import { bySeverity, type Diagnosis, diagnose, groupsOf, type Rule, severityOf, type Thresholds } from '../rule.js';

// Things that pile up, and cost more than their bytes in the heap.

/** Live loaders that each define a class of one name. */
const COPIES = { medium: 20, low: 8 } as const;
/** Code generators keep up to a hundred small loaders by design, so copies that cost less than LIGHT need to be more. */
const LIGHT_COPIES = { medium: 200, low: 8 } as const;
/** In metaspace and heap together. */
const LIGHT = 16 * MIB;
/** Live loaders of one class, as script engines and proxies make. Reflection alone can make a thousand. */
const ALIKE_LOADERS = { medium: 5000, low: 1000 } as const;
/** Threads whose names differ only in their numbers. */
const NAMESAKES = { medium: 500, low: 250 } as const;
const QUEUED_FINALIZERS = { medium: 10_000, low: 1000 } as const;

/** Where its path first comes to something of the loader's own: an instance, a class, or the loader itself. */
function holderOfLoader(graph: ObjectGraph, loader: Address, task: Task): string | undefined {
  const { objects } = graph;
  const isOwn = (type: JavaClass | undefined): boolean =>
    type !== undefined && objects.classes.loaderOf(type)?.object === loader;
  const { nodes } = strongestPath(graph.vm, loader, task);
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
  examine({ vm, task }) {
    const graph = objectGraph(vm, task);
    const leakOf = (uses: readonly LoaderUse[], thresholds: Thresholds, fault: string): Diagnosis[] =>
      diagnose(severityOf(uses.length, thresholds), 'loader-leak', () => {
        const metaspace = uses.reduce((sum, use) => sum + use.metaspace, 0);
        // The newest may be the one that is in use.
        const { object, className } = uses[uses.length >> 1];
        return {
          sentence: `${grouped(uses.length)} live ${className} loaders ${fault}, with ${formatBytes(metaspace)} of metaspace; one is held by ${holderOfLoader(graph, object, task)}`,
          evidence: ['why', hex(object)],
        };
      });
    const live = loaderUse(vm, task).filter(({ object }) => graph.isLive(object));
    const defined = graph.objects.classes.loaders.flatMap(({ object, classes }) =>
      graph.isLive(object) ? classes.filter(({ isArray }) => !isArray).map(({ name }) => ({ name, object })) : [],
    );
    const [name, copies] = groupsOf(defined, (each) => each.name).at(0) ?? ['', []];
    const withCopy = new Set(copies.map(({ object }) => object));
    const [, alike] = groupsOf(live, ({ className }) => className).at(0) ?? ['', []];
    const classes = alike.reduce((sum, use) => sum + use.classes, 0);
    const copying = live.filter(({ object }) => withCopy.has(object));
    const costOf = ({ object, metaspace }: LoaderUse): number =>
      metaspace + retentionOf(vm, task).bytesOf(graph.nodeAt(object));
    const isLight = copying.reduce((sum, use) => sum + costOf(use), 0) < LIGHT;
    return [
      ...leakOf(copying, isLight ? LIGHT_COPIES : COPIES, `each have a copy of ${name}`),
      ...leakOf(alike, ALIKE_LOADERS, `have ${grouped(classes)} classes`),
    ]
      .sort(bySeverity)
      .slice(0, 1);
  },
};

export const THREAD_LEAKS: Rule = {
  name: 'thread leaks',
  stage: 'structures',
  examine({ vm, task }) {
    const platform = runningThreads(vm, task).filter(({ isVirtual }) => !isVirtual);
    const [pattern, threads] = groupsOf(platform, ({ name }) => name.replace(/[\da-f]{8}-[\da-f-]{27}|\d+/g, '*')).at(
      0,
    ) ?? ['', []];
    return diagnose(severityOf(threads.length, NAMESAKES), 'thread-leak', () => {
      const [[frame, there]] = groupsOf(threads.map(applicationFrame), (each) => each && frameName(each));
      return {
        sentence: `${grouped(threads.length)} of the ${grouped(platform.length)} threads are named "${pattern}"${frame ? `, and ${grouped(there.length)} of those are in ${frame}` : ''}`,
        evidence: ['threads', '--group'],
      };
    });
  },
};

export const FINALIZER_BACKLOG: Rule = {
  name: 'finalizer backlog',
  stage: 'structures',
  examine({ vm, task }) {
    const objects = objectReader(vm, task);
    const queue = staticReference(objects, 'java/lang/ref/Finalizer', 'queue');
    const length = queue && Number(objects.primitive(queue, 'queueLength'));
    return diagnose(severityOf(length, QUEUED_FINALIZERS), 'finalizer-backlog', () => {
      const thread = runningThreads(vm, task).find(({ name }) => name === 'Finalizer');
      const frame = thread && applicationFrame(thread);
      return {
        sentence: `${grouped(length)} objects wait to be finalized${frame ? `, and the Finalizer thread is in ${frameName(frame)}` : ''}`,
        evidence: ['threads', 'Finalizer'],
      };
    });
  },
};
