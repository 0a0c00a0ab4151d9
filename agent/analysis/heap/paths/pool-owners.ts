// Names the owners of pools. The shortest path to an executor often goes through one of its own workers, which says nothing.

import type { Address } from '../../../base/address.js';
import { Column, lowerBound } from '../../../base/column.js';
import type { Task } from '../../../base/task.js';
import { Paths, UNREACHED } from '../../../graph/graph.js';
import { isJdkName } from '../../../java/classes.js';
import { isHub } from '../../../java/hubs.js';
import { isApplicationName } from '../../../java/libraries/packages.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { HolderPaths, type PathName } from './holder-paths.js';
import { fieldStep } from './step-text.js';

/** A pool's own parts, and the JDK's and the management beans' records of it. */
const NO_OWNER =
  /\$(Worker|WorkQueue|Runner|ScheduledFutureTask)$|ForkJoinWorkerThread|CarrierThread|^java\.lang\.VirtualThread$|^com\.sun\.jmx\./;
/** A pool can have a referrer in each of a million tasks. */
const MOST_REFERRERS = 64;

function referrersOf(graph: ObjectGraph, nodes: readonly number[]): Map<number, number[]> {
  const { targets, firstEdge, root } = graph;
  const referrers = new Map(nodes.map((node): [number, number[]] => [node, []]));
  const isWanted = new Uint8Array(root + 1);
  for (const node of nodes) isWanted[node] = 1;
  const mayOwn = graph.objects.classes.byId.map(({ name }) => !NO_OWNER.test(name));
  for (let edge = 0, end = firstEdge[root]; edge < end; edge++) {
    if (!isWanted[targets[edge]]) continue;
    const found = referrers.get(targets[edge]) as number[];
    const from = found.length < MOST_REFERRERS ? lowerBound(firstEdge, edge + 1) - 1 : -1;
    if (from >= 0 && mayOwn[graph.classIdOf(from)] && graph.paths.before(from) !== UNREACHED) found.push(from);
  }
  return referrers;
}

/** How many steps lead to a node. Infinity if they go through `pool`, or through a Cleaner that only waits to shut it down. */
function distanceTo(graph: ObjectGraph, node: number, pool: number): number {
  let steps = 0;
  for (let each = node; each !== graph.root; each = graph.paths.before(each), steps++)
    if (each === pool || graph.typeOf(each).name.startsWith('jdk.internal.ref.')) return Number.POSITIVE_INFINITY;
  return steps;
}

/** How far from one of the application's static fields a pool may be, and how many objects that search goes through. */
const NEAR_STATICS = { steps: 6, objects: 200_000 } as const;

/** The paths from the application's own static fields, which its authors know best, to those of the pools that are near one. */
function pathsFromStatics(graph: ObjectGraph, pools: readonly Address[], task: Task): Map<Address, PathName> {
  const { classes } = graph.objects;
  const mirrors = classes.loaded.flatMap((type) =>
    !type.isArray && isApplicationName(type.name) ? graph.nodeAt(type.mirror) : [],
  );
  const wanted = new Set(pools.map((pool) => graph.nodeAt(pool)));
  const previous = new Int32Array(graph.root + 1).fill(UNREACHED);
  const steps = new Map(mirrors.filter((node) => node >= 0).map((node) => [node, 0]));
  for (const node of steps.keys()) previous[node] = graph.root;
  // A Map is iterated in the order of insertion, also into what is added meanwhile, so it is the queue.
  for (const [node, count] of steps) {
    if (count === NEAR_STATICS.steps || (count > 0 && (isHub(graph.typeOf(node)) || wanted.has(node)))) continue;
    for (const target of graph.targetsOf(node)) {
      if (previous[target] !== UNREACHED || steps.size > NEAR_STATICS.objects) continue;
      previous[target] = node;
      steps.set(target, count + 1);
    }
  }
  const names = new HolderPaths(graph, task, new Paths(new Column(previous)));
  return new Map(
    pools.flatMap((pool) => {
      const node = graph.nodeAt(pool);
      const path = names.describe(node);
      return path ? [[pool, names.isHeldDirectly(node) ? path : { ...path, holder: `${path.holder}[*]` }]] : [];
    }),
  );
}

/** For each of these live pools, the path to it from outside itself. One that only its own threads keep alive has none. */
export function ownersOfPools(graph: ObjectGraph, pools: readonly Address[], task: Task): Map<Address, PathName> {
  const names = new HolderPaths(graph, task);
  const owners = pathsFromStatics(graph, pools, task);
  const nodes = pools.flatMap((pool) => (owners.has(pool) ? [] : graph.nodeAt(pool))).filter((node) => node >= 0);
  for (const [pool, referrers] of nodes.length > 0 ? referrersOf(graph, nodes) : []) {
    const [nearest] = referrers
      .map((node) => ({ node, steps: distanceTo(graph, node, pool) }))
      .filter(({ steps }) => Number.isFinite(steps))
      .sort((a, b) => a.steps - b.steps);
    if (!nearest) {
      // A server may itself be reached by way of this pool's tasks. Then only the field that has the pool is known.
      const other = referrers.find(
        (node) => !isJdkName(graph.typeOf(node).name) && !/Queue$|^\[/.test(graph.typeOf(node).name),
      );
      if (other !== undefined)
        owners.set(graph.addressOf(pool), {
          holder: graph.typeOf(other).name + fieldStep(graph.edgeName(other, pool)).text,
        });
      continue;
    }
    const { node } = nearest;
    const { text, isStart } = fieldStep(graph.edgeName(node, pool));
    const holder = names.describe(node) as PathName;
    const isElement = graph.typeOf(node).isArray || names.internals.collectionAt(node) >= 0;
    const step = `${names.isHeldDirectly(node) ? '' : '[*]'}${text}`;
    const viaField = { holder: holder.holder + step, owner: holder.owner && graph.typeOf(node).name + text };
    if (isStart) owners.set(graph.addressOf(pool), { holder: text });
    else
      owners.set(graph.addressOf(pool), isElement ? { holder: `${holder.holder}[*]`, owner: holder.owner } : viaField);
  }
  return owners;
}
