// The large parts of the dominator tree, for the report's picture of the heap. Their names contain no keys or other
// application data.

import type { Address } from '../../../base/address.js';
import { grouped } from '../../../base/figures.js';
import type { Task } from '../../../base/task.js';
import { typeName } from '../../../formats/classfile/class-names.js';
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
  /** Of the object, or of the largest of a group. Absent for the whole heap. */
  readonly address?: Address;
  readonly children: Outline[];
}

const OUTLINE = { leastShare: 0.001, deepest: 12, mostOpened: 400, mostChildren: 30 } as const;

/** Builds the outline by expanding the largest part again and again, up to a limit. */
export function outlineOf(heap: HeapSource, task: Task): Outline {
  const retention = retentionOf(heap, task);
  const { graph } = retention;
  const whole: Outline = { name: 'live heap', bytes: retention.bytesOf(graph.root), children: [] };
  const least = whole.bytes * OUTLINE.leastShare;
  const nameOf = (parent: number, { node, count }: Share): string => {
    if (count > 1) return `${grouped(count)} × ${classNameAt(graph, node)}`;
    const own = objectName(graph, node, task) ?? classNameAt(graph, node);
    const isField = parent !== graph.root && graph.paths.before(node) === parent && !graph.typeOf(parent).isArray;
    return isField ? `${graph.edgeName(parent, node).replace(/^static .*\./, '')}: ${own}` : own;
  };
  const pending = [{ part: whole, node: graph.root, depth: 0 }];
  for (let opened = 0; opened < OUTLINE.mostOpened; opened++) {
    const next = pending.sort((a, b) => a.part.bytes - b.part.bytes).pop();
    if (!next) break;
    for (const share of sharesOf(retention, next.node, least).slice(0, OUTLINE.mostChildren)) {
      if (share.bytes < least) break;
      const part = {
        name: nameOf(next.node, share),
        bytes: share.bytes,
        address: graph.addressOf(share.node),
        children: [],
      };
      next.part.children.push(part);
      if (share.count === 1 && next.depth < OUTLINE.deepest)
        pending.push({ part, node: share.node, depth: next.depth + 1 });
    }
  }
  return whole;
}
