// Triage rules about the heap: what holds most of it, and whether it is nearly full.

import { hex } from '../../../base/address.js';
import { MIB } from '../../../base/figures.js';
import { resolveOnceWithProblems } from '../../../base/resolver.js';
import type { Task } from '../../../base/task.js';
import { sourceName } from '../../../formats/classfile/class-names.js';
import { threadOutOfMemory } from '../../../hprof/threads.js';
import { isJdkName } from '../../../java/classes.js';
import { type Retention, retentionOf } from '../../heap/graph/retained.js';
import { bytesHeld } from '../../heap/graph/weak-paths.js';
import { accumulationPoint, dominatedByClass } from '../../heap/paths/accumulation-point.js';
import { HolderPaths } from '../../heap/paths/holder-paths.js';
import { hasLostHolder, likelyHolders } from '../../heap/paths/likely-holder.js';
import { classNameAt, type Share, sharesOf } from '../../heap/paths/outline.js';
import { heapLimitOf, isDump, type JavaImage, javaHeapOf } from '../../image.js';
import { crashOf } from '../../vm/crash/crash.js';
import type { LikelyHolders } from '../figures.js';
import { findingIf, type Severity, type TriageFinding } from '../findings.js';
import { cannotCheck, type Rule, severityOf } from '../rule.js';

/** A holder's share of the live heap. */
const SHARE = { notable: 0.25, most: 0.5 } as const;
const LEAST_BYTES = 4 * MIB;
/** A holder of most of the heap is medium, and not low, once it reaches either of these sizes. */
const LARGE = { bytes: 16 * MIB, ofLimit: 0.1 } as const;
/** The live bytes as a share of the heap's limit. */
const FULL = { high: 0.8, medium: 0.7 } as const;
/** A class can stand for a holder's contents if it has at least this share of the commonest class's instances. */
const TYPICAL = 0.1;

const hasRunOut = (image: JavaImage, task: Task): boolean =>
  isDump(image) ? threadOutOfMemory(image, task) !== undefined : crashOf(image, task).reason === 'OutOfMemoryError';

/** What a finding about a holder is about, for the rules that know why that holder is large. */
export const subjectsOfHolder = (holder: string | undefined): string[] =>
  holder === undefined
    ? []
    : [holder, ...(/java\.lang\.ref\.Finalizer\b|^thread "Finalizer"/.test(holder) ? ['finalizers'] : [])];

/** The class that best says what a holder is full of. */
function typicalContents(retention: Retention, holder: number): { class: string; instances: number } | undefined {
  const contents = dominatedByClass(retention, holder);
  const most = contents.reduce((largest, { instances }) => Math.max(largest, instances), 0);
  const common = contents.filter(({ instances }) => instances >= TYPICAL * most);
  // The JDK's nested classes are mostly the nodes of its collections.
  const typical =
    common.find(({ type }) => !type.isArray && !isJdkName(type.name)) ??
    common.find(({ type }) => !type.name.includes('$')) ??
    contents.at(0);
  return typical && { class: sourceName(typical.type.name), instances: typical.instances };
}

function holderFinding(
  severity: Severity | undefined,
  retention: Retention,
  { node, count, bytes }: Share,
  task: Task,
): TriageFinding[] {
  const { graph } = retention;
  const live = retention.bytesOf(graph.root);
  const likely = (): LikelyHolders | undefined =>
    graph.heap.reachability.hasLostHolders && hasLostHolder(graph, node)
      ? likelyHolders(graph, count, task)
      : undefined;
  if (count > 1)
    return findingIf(severity, 'class-retains-heap', () => {
      const names = new HolderPaths(graph, task);
      // Threads are large because of one of their variables.
      const isThread = !graph.typeOf(node).isArray && graph.typeOf(node).extends('java/lang/Thread');
      const path = names.describe(isThread ? accumulationPoint(retention, names.internals, node) : node);
      return {
        figures: { instances: count, retained: bytes, live, likelyHolders: likely() },
        cause: { class: sourceName(classNameAt(graph, node)), ...path },
        next: ['why', '--class', graph.typeOf(node).name],
        subjects: [...subjectsOfHolder(path?.holder), ...subjectsOfHolder(graph.typeOf(node).name)],
      };
    });
  return findingIf(severity, 'object-retains-heap', () => {
    const names = new HolderPaths(graph, task);
    const point = accumulationPoint(retention, names.internals, node);
    return {
      figures: {
        retained: retention.bytesOf(point),
        live,
        typical: typicalContents(retention, point),
        likelyHolders: likely(),
      },
      cause: {
        ...names.describe(point),
        class: names.isHeldDirectly(point) ? undefined : sourceName(classNameAt(graph, point)),
      },
      next: ['retained', hex(graph.addressOf(point))],
      subjects: [
        graph.addressOf(point),
        ...subjectsOfHolder(names.nameOf(point)),
        ...subjectsOfHolder(graph.typeOf(point).name),
      ],
    };
  });
}

/** The findings about the largest holders, largest first. */
export const holderFindings = resolveOnceWithProblems((image: JavaImage, task): TriageFinding[] => {
  const retention = retentionOf(javaHeapOf(image), task);
  const { graph } = retention;
  const live = retention.bytesOf(graph.root);
  const softly = bytesHeld(graph, 'soft');
  const limit = heapLimitOf(image) ?? Number.POSITIVE_INFINITY;
  const isOutOfHeap = live - softly >= FULL.high * limit || hasRunOut(image, task);
  const severityOfShare = ({ bytes, node, count }: Share): Severity | undefined => {
    // Class objects as a group are large in any JVM, so they are not reported.
    const isOrdinary = count > 1 && graph.typeOf(node).kind === 'mirror';
    if (isOrdinary || bytes < Math.max(LEAST_BYTES, SHARE.notable * live)) return undefined;
    if (isOutOfHeap) return 'high';
    return bytes - softly >= SHARE.most * live && bytes >= Math.min(LARGE.bytes, LARGE.ofLimit * limit)
      ? 'medium'
      : 'low';
  };
  return sharesOf(retention, graph.root, SHARE.notable * live).flatMap((share) =>
    holderFinding(severityOfShare(share), retention, share, task),
  );
});

export const HEAP_HOLDER: Rule = {
  name: 'heap holders',
  stage: 'graph',
  examine: ({ image, task }) => holderFindings(image, task),
};

export const HEAP_LIMIT: Rule = {
  name: 'heap limit',
  stage: 'graph',
  examine({ image, task }) {
    const limit = heapLimitOf(image);
    if (limit === undefined) throw cannotCheck('this dump does not have it');
    const retention = retentionOf(javaHeapOf(image), task);
    const { graph } = retention;
    // The collector frees what only soft references hold before it throws an OutOfMemoryError.
    const live = retention.bytesOf(graph.root) - bytesHeld(graph, 'soft');
    return findingIf(severityOf(live / limit, FULL), 'heap-limit', () => ({
      figures: { used: live, limit },
      next: ['retained'],
      subjects: ['heap'],
    }));
  },
};
