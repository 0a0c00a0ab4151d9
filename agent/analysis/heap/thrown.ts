// Finds the exceptions that tell of an exhausted resource. Java code throws these, so the VM does not count them, but they stay in the
// heap until a collection frees them.

import { forHint } from '../../base/errors.js';
import { groupsOf } from '../../base/groups.js';
import { withoutLambda } from '../../formats/classfile/class-names.js';
import type { HeapSource } from '../../java/heap-source.js';
import { heapResolver } from '../../java/heap-source.js';
import { isApplicationName } from '../../java/libraries/packages.js';
import { traceOf } from '../../java/values/throwable.js';
import { objectGraph } from './graph/build-graph.js';
import { nodesOf } from './graph/instances.js';

export type Resource = 'descriptors' | 'direct buffers' | 'threads';

const ERRORS = ['java/lang/OutOfMemoryError', 'java/io/IOException'];
const MESSAGES: Readonly<Record<Resource, RegExp>> = {
  descriptors: /Too many open files$/,
  'direct buffers': /^(Cannot reserve \d+ bytes of d|D)irect buffer memory/,
  threads: /^unable to create (new )?native thread/,
};
const LONGEST_MESSAGE = 4096;
const FRAME = /^\s+at (.+)\.([^.(]+)\(/;

export interface Thrown {
  /** How many are still in the heap. */
  readonly count: number;
  /** The address of one. */
  readonly example: number;
  /** The application's method in which that one was thrown. */
  readonly frame: string | undefined;
}

/** Most of these objects are garbage, whose fields may lead nowhere. Such a one is passed over. */
export const exhaustedResources = heapResolver((heap: HeapSource, task): ReadonlyMap<Resource | undefined, Thrown> => {
  const graph = objectGraph(heap, task);
  const { objects } = graph;
  const resourceOf = (error: number): Resource | undefined =>
    forHint(() => {
      const message = objects.reference(error, 'detailMessage');
      const text = message === 0 ? '' : objects.string(message, LONGEST_MESSAGE).text;
      return (Object.keys(MESSAGES) as Resource[]).find((resource) => MESSAGES[resource].test(text));
    });
  const frameOf = (error: number): string | undefined =>
    forHint(() => traceOf(objects, error))
      ?.map((line) => FRAME.exec(line))
      .find((match) => match && isApplicationName(match[1]))
      ?.slice(1)
      .join('.');
  const errors = nodesOf(graph, (type) => ERRORS.some((name) => type.extends(name)), task).map((node) =>
    graph.addressOf(node),
  );
  return new Map(
    groupsOf(errors, resourceOf).flatMap(([resource, found]) => {
      const example = found.find((error) => graph.isLive(error)) ?? found[0];
      const frame = resource && frameOf(example);
      return resource ? [[resource, { count: found.length, example, frame: frame && withoutLambda(frame) }]] : [];
    }),
  );
});
