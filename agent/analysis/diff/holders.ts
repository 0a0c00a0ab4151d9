// Finds which holders keep more memory in a later image than in an earlier one. A holder is a path in the program, such as
// `Shop.sessions[*].cart`, and a holding is the objects at that path.

import { hex } from '../../base/address.js';
import { forgetting } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { PROGRESS_MASK, UNREACHED } from '../../graph/graph.js';
import { isCollection } from '../../java/collections/internals.js';
import { type HeapSource, heapResolver } from '../../java/heap-source.js';
import { objectGraph } from '../heap/graph/build-graph.js';
import { retentionOf } from '../heap/graph/retained.js';
import { NO_COLLECTION } from '../heap/paths/collection-internals.js';
import { HolderPaths } from '../heap/paths/holder-paths.js';
import { ReadablePaths } from '../heap/paths/readable-paths.js';
import { type JavaImage, javaHeapOf } from '../image.js';
import { type Change, changeBetween, type Section } from './changes.js';

interface Holding {
  readonly parent: string | undefined;
  readonly lastStep: string | undefined;
  /** Its path in the earlier image, if that was another. */
  readonly formerly?: string;
  /** One of the objects that the path's last field refers to. */
  sample: number;
  /** How many objects the path's last field refers to. */
  direct: number;
  /** How many objects it has in all, counting the internals and the elements of collections. */
  objects: number;
  /** The shallow size of those objects. Each live byte belongs to exactly one holding. */
  bytes: number;
  retained: number;
  /** If one collection among its elements has most of `retained`: the path of that collection. */
  mostly?: string;
}

type Holdings = ReadonlyMap<string, Holding>;

const NOTHING = { direct: 0, objects: 0, bytes: 0, retained: 0 } as const;
/**
 * A holding grew because it has more objects, rather than larger ones, if its count changed by this share, or if the change
 * in count explains this share of the change in bytes.
 */
const COUNT_EXPLAINS = { count: 0.25, bytes: 0.5 } as const;

/** In bytes. A smaller collection inside another is not pointed out. */
const LEAST_NAMED = 1 << 14;

function readHoldings(heap: HeapSource, task: Task): Holdings {
  const graph = objectGraph(heap, task);
  const retention = retentionOf(heap, task);
  const holders = new HolderPaths(graph, task);
  const byId: Holding[] = [];
  const isOutermostCollection = (node: number): boolean =>
    isCollection(graph.typeOf(node)) && holders.internals.ownerOf(node) === NO_COLLECTION;
  const retainedBy = (node: number): number => retention.bytesOf(node);
  /** For each holding, the node of the largest collection that is nested in one of its collections. */
  const largestInner = new Map<number, number>();
  for (let node = 0; node < graph.root; node++) {
    if ((node & PROGRESS_MASK) === 0) task.progress('Naming holders', node, graph.root);
    if (graph.previous[node] === UNREACHED) continue;
    const id = holders.idOf(node);
    while (byId.length <= id) {
      const { parent, lastStep } = holders.paths[byId.length];
      byId.push({ ...NOTHING, parent: parent?.name, lastStep, sample: 0 });
    }
    const holding = byId[id];
    holding.objects++;
    holding.bytes += graph.sizeOf(node);
    if (holders.isHeldDirectly(node)) {
      if (holding.direct++ === 0) holding.sample = graph.addressOf(node);
    } else if (retainedBy(node) >= LEAST_NAMED && isOutermostCollection(node)) {
      const rival = largestInner.get(id);
      if (rival === undefined || retainedBy(node) > retainedBy(rival)) largestInner.set(id, node);
    }
  }
  const retained = retention.byGroup(byId.length, (node) => holders.idOf(node));
  const byName = new Map<string, Holding>();
  const paths = new ReadablePaths(graph, task);
  for (const [id, holding] of byId.entries()) {
    const { name } = holders.paths[id];
    const total = byName.get(name) ?? { ...holding, ...NOTHING };
    byName.set(name, total);
    for (const field of ['direct', 'objects', 'bytes'] as const) total[field] += holding[field];
    total.retained += retained[id];
    const inner = largestInner.get(id);
    if (inner !== undefined && 2 * retainedBy(inner) > total.retained) total.mostly = paths.textOf(inner);
  }
  return byName;
}

/** One image's graph is in memory at a time. */
const holdingsOf = heapResolver((heap, task) => {
  const holdings = forgetting(heap, () => readHoldings(heap, task));
  heap.indexStore?.finishWriting();
  return holdings;
});

function sharedEnd(a: string, b: string): number {
  let length = 0;
  while (length < a.length && a.at(-1 - length) === b.at(-1 - length)) length++;
  return length;
}

/** A path that has gone is compared with at most this many new ones, to find its new name. */
const MOST_CANDIDATES = 64;

/**
 * The shortest path to an object can change between images while the object stays as it was. That would look like one
 * holder shrinking and another growing. So a path that has gone takes the name of a new one that ends in the same field of
 * the same class. Returns the earlier holdings under their later names.
 */
function renamed(before: Holdings, after: Holdings): Holdings {
  const gone = new Map<string | undefined, string[]>();
  for (const [name, { lastStep }] of before) {
    if (lastStep === undefined || after.has(name)) continue;
    if (!gone.has(lastStep)) gone.set(lastStep, []);
    gone.get(lastStep)?.push(name);
  }
  const names = new Map<string | undefined, string>();
  for (const [name, { lastStep, retained }] of after) {
    const candidates = before.has(name) ? [] : (gone.get(lastStep) ?? []);
    const distance = (rival: string): number => Math.abs((before.get(rival)?.retained ?? 0) - retained);
    const [best] = candidates
      .slice(0, MOST_CANDIDATES)
      .sort((a, b) => sharedEnd(b, name) - sharedEnd(a, name) || distance(a) - distance(b));
    if (best === undefined) continue;
    candidates.splice(candidates.indexOf(best), 1);
    names.set(best, name);
  }
  return new Map(
    [...before].map(([name, holding]) => [
      names.get(name) ?? name,
      { ...holding, parent: names.get(holding.parent) ?? holding.parent, formerly: names.has(name) ? name : undefined },
    ]),
  );
}

/**
 * Whether a path changed only because its parent has more or fewer objects. If `sessions[*].cart` grew because there are
 * more sessions, the cause is `sessions`.
 */
function followsParentCount(name: string, before: Holdings, after: Holdings): boolean {
  const [earlier = NOTHING, later = NOTHING] = [before.get(name), after.get(name)];
  const parent = (after.get(name) ?? before.get(name))?.parent;
  if (parent === undefined || before.get(parent)?.objects === after.get(parent)?.objects) return false;
  const [fewer, more] = earlier.direct < later.direct ? [earlier, later] : [later, earlier];
  const added = more.direct - fewer.direct;
  if (added === 0 || (more.direct === 1 && !name.includes('[*]'))) return false;
  const explained = (added * fewer.retained) / fewer.direct;
  return (
    added >= COUNT_EXPLAINS.count * fewer.direct ||
    explained >= COUNT_EXPLAINS.bytes * Math.abs(more.retained - fewer.retained)
  );
}

/** For each holder, the change in its own bytes, plus that of the paths below it which only followed its count. */
function ownDeltas(before: Holdings, after: Holdings): Map<string, number> {
  const deltas = new Map<string, number>();
  const causes = new Map<string, string>();
  const causeOf = (name: string): string => {
    const passed = new Set<string>();
    let each = name;
    // The parents come from two images, so they can form a cycle.
    while (!causes.has(each) && !passed.has(each) && followsParentCount(each, before, after)) {
      passed.add(each);
      each = (after.get(each) ?? before.get(each))?.parent ?? each;
    }
    const cause = causes.get(each) ?? each;
    for (const place of [...passed, each]) causes.set(place, cause);
    return cause;
  };
  for (const name of new Set([...before.keys(), ...after.keys()])) {
    const delta = (after.get(name)?.bytes ?? 0) - (before.get(name)?.bytes ?? 0);
    if (delta !== 0) deltas.set(causeOf(name), (deltas.get(causeOf(name)) ?? 0) + delta);
  }
  return deltas;
}

/**
 * Compares the holders by retained bytes. One that only passes on the growth of a child, as a class does for its static
 * field, gets no row.
 */
export const holderChanges: Section<JavaImage> = ({ before, after, task }) => {
  const later = holdingsOf(javaHeapOf(after), task);
  const earlier = renamed(holdingsOf(javaHeapOf(before), task), later);
  return [...ownDeltas(earlier, later)]
    .filter(([, ownDelta]) => ownDelta !== 0)
    .sort(([, a], [, b]) => b - a)
    .map(([name, ownDelta]): Change => {
      const [first, second] = [earlier.get(name), later.get(name)];
      const growth = ownDelta > 0 ? 'grown' : 'shrunk';
      return {
        name,
        before: first?.retained ?? 0,
        after: second?.retained ?? 0,
        delta: (second?.retained ?? 0) - (first?.retained ?? 0),
        ownDelta,
        change: first && second ? growth : changeBetween(first, second),
        formerly: first?.formerly,
        mostly: second?.mostly,
        address: second ? hex(second.sample) : null,
      };
    });
};
