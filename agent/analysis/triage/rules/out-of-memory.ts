// Triage rules about the OutOfMemoryError for which a JVM wrote a heap dump, and about those that Java code has thrown.

import { hex } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { sourceName } from '../../../formats/classfile/class-names.js';
import type { Dump } from '../../../hprof/dump.js';
import { threadOutOfMemory } from '../../../hprof/threads.js';
import type { HeapSource } from '../../../java/heap-source.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { histogram, liveHistogram } from '../../heap/histogram.js';
import { exhaustedResources } from '../../heap/thrown.js';
import { heapLimitOf, type JavaImage, javaHeapOf } from '../../image.js';
import type { ImageThread } from '../../image-threads.js';
import { applicationFrame, frameName } from '../../threads/frames.js';
import type { Figures } from '../figures.js';
import { type Cause, type FindingDetails, findingIf, type TriageFinding } from '../findings.js';
import type { Rule } from '../rule.js';
import { holderFindings } from './heap-holder.js';

/** The JVM collects before it throws, so it is odd if no root leads to this share of the dump. */
const UNREACHED_SHARE = 0.25;

export function aboutHeap(image: JavaImage, task: Task): { figures: Figures['out-of-memory']; cause: Cause } {
  const retention = retentionOf(javaHeapOf(image), task);
  // A truncated dump has only a part of the heap, so how full that was is unknown.
  const heap = {
    live: retention.bytesOf(retention.graph.root),
    dumped: javaHeapOf(image).usedBytes,
    limit: image.problems.length > 0 ? undefined : heapLimitOf(image),
  };
  const [largest] = holderFindings(image, task) as (
    | TriageFinding<'class-retains-heap' | 'object-retains-heap'>
    | undefined
  )[];
  if (!largest) return { figures: { heap }, cause: {} };
  const { figures, cause } = largest;
  const contents = 'instances' in figures ? { class: cause?.class, instances: figures.instances } : figures.typical;
  const likely = figures.likelyHolders?.join(' or ');
  return {
    figures: { heap, holder: { retained: figures.retained, instances: contents?.instances, isGuess: Boolean(likely) } },
    cause: { holder: likely || cause?.holder, owner: likely ? undefined : cause?.owner, class: contents?.class },
  };
}

function unreachedObjects(heap: HeapSource, task: Task): TriageFinding[] {
  const live = new Map(liveHistogram(heap, task).classes.map(({ type, bytes }) => [type, bytes]));
  const unreached = histogram(heap, task)
    // Arrays of ints may be the collector's fillers.
    .classes.filter(({ type }) => type.kind !== 'primitiveArray' || type.elementSignature !== 'I')
    .map(({ type, bytes }) => ({ type, bytes: bytes - (live.get(type) ?? 0) }))
    .sort((a, b) => b.bytes - a.bytes);
  const bytes = unreached.reduce((sum, each) => sum + each.bytes, 0);
  return findingIf(bytes > UNREACHED_SHARE * heap.usedBytes ? 'medium' : undefined, 'unreached-objects', () => ({
    figures: { bytes, dumped: heap.usedBytes },
    cause: { class: sourceName(unreached[0].type.name) },
    next: ['histo'],
  }));
}

/** Who threw the error, and where. */
export function thrownBy(thread: ImageThread, stack: ImageThread['stack']): FindingDetails<'out-of-memory'> {
  const frame = applicationFrame({ ...thread, stack });
  const file = frame?.method.sourceFile;
  return {
    figures: { place: file && frame.line ? `${file}:${frame.line}` : undefined },
    cause: { thread: thread.name || `#${thread.facts?.id}`, frame: frame && frameName(frame) },
    next: ['threads', ...(thread.name ? [thread.name] : []), '--locals'],
  };
}

export const OUT_OF_MEMORY: Rule = {
  name: 'OutOfMemoryError',
  stage: 'structures',
  isOfDumps: true,
  examine({ image, task, stage }) {
    const dump = image as Dump;
    const thread = threadOutOfMemory(dump, task);
    if (!thread) return [];
    // The top frame is only the JVM's mark.
    const { figures, cause, next } = thrownBy(thread, thread.stack.slice(1));
    const heap = stage === 'structures' ? undefined : task.attempt('the holders', () => aboutHeap(dump, task));
    return [
      ...findingIf('high', 'out-of-memory', () => ({
        figures: { ...figures, ...heap?.figures },
        cause: { ...cause, ...heap?.cause },
        next,
        subjects: ['heap'],
      })),
      ...(heap ? unreachedObjects(javaHeapOf(dump), task) : []),
    ];
  },
};

export const ERRORS_IN_HEAP: Rule = {
  name: 'OutOfMemoryErrors for direct buffers and threads',
  stage: 'graph',
  examine: ({ image, task }) =>
    (['direct buffers', 'threads'] as const).flatMap((resource) => {
      const thrown = exhaustedResources(javaHeapOf(image), task).get(resource);
      if (!thrown) return [];
      return findingIf('medium', 'errors-in-heap', () => ({
        figures: { resource, count: thrown.count },
        cause: { frame: thrown.frame },
        next: ['object', hex(thrown.example)],
        subjects: [resource],
      }));
    }),
};
