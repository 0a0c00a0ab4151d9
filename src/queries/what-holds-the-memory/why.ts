// The `why` and `referrers` commands: what keeps an object or a class's instances alive, and what points at an object.

import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { mergedPaths } from '../../../agent/analysis/heap/graph/merged-paths.js';
import { referrersOf } from '../../../agent/analysis/heap/graph/referrers.js';
import { type Strength, stepTo, strongestPath } from '../../../agent/analysis/heap/graph/why.js';
import { instantiableClasses, objectAddress } from '../../../agent/analysis/heap/look-up.js';
import { NO_COLLECTION } from '../../../agent/analysis/heap/paths/collection-internals.js';
import { type BranchLine, branchLines } from '../../../agent/analysis/heap/paths/folded-branches.js';
import { ReadablePaths } from '../../../agent/analysis/heap/paths/readable-paths.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { ADDRESS, OPTIONAL_ADDRESS } from '../arguments.js';
import type { RowOf } from '../columns.js';
import { type AnswerOf, defineQuery, type HeapContext, indexedRows } from '../query.js';
import { CLASS, FOLD } from '../the-heap/heap-arguments.js';
import { objectCells } from '../the-heap/object.js';

const KINDS = {
  address: 'address',
  class: 'class',
  via: 'path',
  step: 'path',
  name: 'path',
  reference: 'text',
  path: 'path',
  instances: 'count',
  objects: 'count',
  bytes: 'bytes',
} as const;
type PathRow = RowOf<typeof KINDS>;

const REASONS: Record<Strength, string | undefined> = {
  strong: undefined,
  soft: 'only soft references hold it, which the JVM clears when memory runs short',
  weak: 'only weak or phantom references lead to it',
  finalizer: 'it is kept only until a finalizer has run',
  none: 'no root leads to it; "coldspot referrers" lists the garbage that points at it',
};

function pathAnswer(context: HeapContext, text: string, folds: boolean): AnswerOf<typeof KINDS> {
  const { heap, task } = context;
  const address = objectAddress(context, text);
  const objects = heap.objects(task);
  const path = strongestPath(heap, address, task);
  const { isLive, strength, nodes, paths } = path;
  const graph = objectGraph(heap, task);
  const readable = new ReadablePaths(graph, task, paths);
  const last = nodes.at(-1);
  const stops = folds && last !== undefined ? readable.stopsTo(last) : nodes;
  const rowOf = (index: number): PathRow => {
    const node = stops[index];
    const { address: object, via, reference, root } = stepTo(graph, paths.before(node), node, task);
    const isInside = node !== last && readable.internals.ownerOf(node) !== NO_COLLECTION;
    return {
      ...objectCells(context, object),
      via,
      reference,
      rootKind: root?.kind,
      step: root ? via : (folds ? readable.foldedStepInto(node) : readable.stepInto(node))?.text,
      name: via === readable.nameOf(node) ? undefined : readable.nameOf(node),
      inside: isInside || undefined,
    };
  };
  return {
    summary: {
      address: hex(address),
      class: objects.classOf(address).name,
      live: isLive,
      strength,
      reason: REASONS[strength],
      note: strength === 'none' ? heap.unreachedNote : undefined,
      root: path.length > 0 ? path.at(0).via : null,
      path: last === undefined ? null : readable.textOf(last, { longestRun: Number.POSITIVE_INFINITY }),
      steps: path.length,
    },
    columns: folds ? ['address', 'class', 'step', 'name', 'reference'] : ['address', 'class', 'via', 'reference'],
    ...indexedRows(stops.length, rowOf),
    // The answer is not "no" if the image is damaged, since the path may be in the part that is missing.
    isNo: () => !isLive && task.problems.length === 0,
  };
}

/** Indents stop growing here, so that a deep tree still fits a line. */
const DEEPEST_INDENT = 16;

function branchRow({ sample, step, isInside, ...counts }: BranchLine, folds: boolean): PathRow {
  const { address, type, via, reference } = sample;
  const { depth, repeats } = counts;
  const notes = [reference, repeats && 'repeated'].flatMap((note) => (note ? ` (${note})` : []));
  const path = `${' '.repeat(Math.min(depth, DEEPEST_INDENT))}${depth > 0 ? '└ ' : ''}${folds ? step : via}${notes.join('')}`;
  return { ...counts, via, step, path, class: type.name, address: hex(address), inside: isInside || undefined };
}

function treeAnswer(context: HeapContext, name: string, folds: boolean): AnswerOf<typeof KINDS> {
  const { heap, task } = context;
  const types = instantiableClasses(context, name);
  const { tree, garbage, byStrength, foldedBelow } = mergedPaths(heap, types, task);
  return {
    summary: {
      class: types[0].name,
      instances: tree.instances,
      bytes: tree.bytes,
      garbage,
      heldSoftly: byStrength.soft || undefined,
      heldByFinalizers: byStrength.finalizer || undefined,
      copies: types.length > 1 ? types.length : undefined,
      foldedBelow,
      reason: garbage > 0 ? 'garbage includes what only weak or phantom references hold' : undefined,
      note: garbage > 0 ? heap.unreachedNote : undefined,
    },
    columns: ['instances', 'bytes', 'path', 'class', 'objects', 'address'],
    // The steps of a loop lead back to the branch that is marked as repeated, so no instance is counted under them.
    rows: [...branchLines(tree, folds)]
      .filter(({ instances }) => instances > 0 || context.wantsWholeValues)
      .map((line) => branchRow(line, folds)),
    isNo: () => tree.instances === 0 && task.problems.length === 0,
  };
}

export const why = defineQuery({
  name: 'why',
  describe: 'show the strongest path from a root to an object, or the merged paths to all the instances of a class',
  example: 'core --class com.example.Session',
  parameters: { address: OPTIONAL_ADDRESS, class: CLASS, fold: FOLD },
  kinds: KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'paths',
  run(context, { address, class: name, fold = !context.wantsWholeValues }) {
    if (address !== undefined && name === undefined) return pathAnswer(context, address, fold);
    if (name !== undefined && address === undefined) return treeAnswer(context, name, fold);
    throw badInput('give either the address of an object or --class CLASS');
  },
});

export const referrers = defineQuery({
  name: 'referrers',
  describe: 'list the roots and the objects, garbage too, that point at an object',
  example: 'core 0xf8001230',
  parameters: { address: ADDRESS },
  kinds: { kind: 'text', via: 'path', reference: 'text', address: 'address', class: 'class' },
  needs: 'heap',
  canHideContents: true,
  restsOn: 'paths',
  run(context, args) {
    const { heap, task } = context;
    const object = objectAddress(context, args.address);
    const objects = heap.objects(task);
    function* rows(): Generator<PathRow & { kind: string }> {
      for (const { address, via, strength } of referrersOf(heap, object, task)) {
        const holder = address === undefined ? { address: null, class: null } : objectCells(context, address);
        const isWeak = strength !== undefined && strength !== 'finalizer';
        yield {
          ...holder,
          via,
          kind: `${isWeak ? 'weak ' : ''}${address === undefined ? 'root' : 'reference'}`,
          reference: address === undefined ? undefined : strength,
        };
      }
    }
    return {
      summary: { address: hex(object), class: objects.classOf(object).name },
      columns: ['kind', 'address', 'class', 'via', 'reference'],
      rows: rows(),
    };
  },
});
