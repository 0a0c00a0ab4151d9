// The large parts of the dominator tree, for the report's picture of the heap. Their names contain no keys or other
// application data.

import type { Address } from '../../../base/address.js';
import { grouped } from '../../../base/figures.js';
import type { Task } from '../../../base/task.js';
import { sourceName, typeName } from '../../../formats/classfile/class-names.js';
import type { HeapSource } from '../../../java/heap-source.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { type Retention, retentionOf } from '../graph/retained.js';
import { objectName } from './step-text.js';

/** One object, or all the small children of one class. */
export interface Share {
  readonly bytes: number;
  readonly count: number;
  /** In a group, the child that retains most. */
  readonly node: number;
}

/** What a node immediately dominates, the largest first. Those that retain less than `least` are grouped by class. */
export function sharesOf(retention: Retention, parent: number, least: number): Share[] {
  const large: Share[] = [];
  const byClass = new Map<number, { bytes: number; count: number; node: number }>();
  for (const node of retention.childrenOf(parent)) {
    const bytes = retention.bytesOf(node);
    const id = retention.graph.classIdOf(node);
    const group = byClass.get(id);
    if (bytes >= least) large.push({ bytes, count: 1, node });
    else if (!group) byClass.set(id, { bytes, count: 1, node });
    else {
      group.bytes += bytes;
      group.count++;
      if (bytes > retention.bytesOf(group.node)) group.node = node;
    }
  }
  return [...large, ...byClass.values()].sort((a, b) => b.bytes - a.bytes || a.node - b.node);
}

export const classNameAt = (graph: ObjectGraph, node: number): string => {
  const { isArray, internalName, name } = graph.typeOf(node);
  return isArray ? typeName(internalName) : name;
};

export interface Outline {
  readonly name: string;
  readonly bytes: number;
  /** Of the object, or of one of a group. Absent for the whole heap. */
  readonly address?: Address;
  readonly children: Outline[];
}

const OUTLINE = { leastShare: 0.001, deepest: 12, mostOpened: 400, mostChildren: 30, mostMembers: 100_000 } as const;

/** The objects of one part. Of a very large group only the first are listed, and they stand for all. */
interface Members {
  readonly nodes: number[];
  count: number;
  bytes: number;
  /** What the listed ones retain. */
  listedBytes: number;
}

/** What some objects dominate, by class. A large child of a single object is a part by itself. */
function partsBelow(
  retention: Retention,
  visitChildren: ReturnType<Retention['childVisitor']>,
  { nodes }: Members,
  least: number,
): Members[] {
  const { graph } = retention;
  const isGroup = nodes.length > 1;
  const parts = new Map<number | string, Members>();
  const pending = [...nodes];
  const add = (child: number): void => {
    // By name, since each of many leaked loaders has its own copy of a class.
    const { internalName } = graph.typeOf(child);
    // The further links of a chain, such as the nodes in one bin of a map, belong to the group itself.
    if (isGroup && internalName === graph.typeOf(nodes[0]).internalName) return void pending.push(child);
    const bytes = retention.bytesOf(child);
    const key = !isGroup && bytes >= least ? child : internalName;
    const part = parts.get(key) ?? { nodes: [], count: 0, bytes: 0, listedBytes: 0 };
    parts.set(key, part);
    part.bytes += bytes;
    if (part.count++ >= OUTLINE.mostMembers) return;
    part.nodes.push(child);
    part.listedBytes += bytes;
  };
  for (let node = pending.pop(); node !== undefined; node = pending.pop()) visitChildren(node, add);
  return [...parts.values()].sort((a, b) => b.bytes - a.bytes || a.nodes[0] - b.nodes[0]);
}

/** Builds the outline by expanding the largest part again and again, up to a limit. */
export function outlineOf(heap: HeapSource, task: Task): Outline {
  const retention = retentionOf(heap, task);
  const { graph } = retention;
  const visitChildren = retention.childVisitor();
  const whole: Outline = { name: 'live heap', bytes: retention.bytesOf(graph.root), children: [] };
  const least = whole.bytes * OUTLINE.leastShare;
  const nameOf = ({ nodes: [node], count }: Members, scale: number): string => {
    if (count > 1 || scale > 1)
      return `${scale > 1 ? 'about ' : ''}${grouped(Math.round(scale * count))} × ${sourceName(classNameAt(graph, node))}`;
    const own = objectName(graph, node, task) ?? sourceName(classNameAt(graph, node));
    const parent = retention.dominatorOf(node);
    const isField = parent !== graph.root && graph.paths.before(node) === parent && !graph.typeOf(parent).isArray;
    return isField ? `${graph.edgeName(parent, node).replace(/^static .*\./, '')}: ${own}` : own;
  };
  const pending = [
    { part: whole, members: { nodes: [graph.root], count: 1, bytes: whole.bytes, listedBytes: whole.bytes }, depth: 0 },
  ];
  for (let opened = 0; opened < OUTLINE.mostOpened; opened++) {
    const next = pending.sort((a, b) => a.part.bytes - b.part.bytes).pop();
    if (!next) break;
    const scale = next.part.bytes / next.members.listedBytes;
    for (const members of partsBelow(retention, visitChildren, next.members, least).slice(0, OUTLINE.mostChildren)) {
      const bytes = Math.round(scale * members.bytes);
      if (bytes < least) break;
      const part = { name: nameOf(members, scale), bytes, address: graph.addressOf(members.nodes[0]), children: [] };
      next.part.children.push(part);
      if (next.depth < OUTLINE.deepest) pending.push({ part, members, depth: next.depth + 1 });
    }
  }
  return whole;
}
