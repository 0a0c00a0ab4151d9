// The `retained` command: what holds the memory, by object, or by class, package or loader.

import type { ObjectGraph } from '../../../agent/analysis/heap/graph/object-graph.js';
import { type Retention, retentionOf } from '../../../agent/analysis/heap/graph/retained.js';
import { LIVE_STRENGTHS } from '../../../agent/analysis/heap/graph/weak-paths.js';
import { stepTo } from '../../../agent/analysis/heap/graph/why.js';
import { objectAddress } from '../../../agent/analysis/heap/look-up.js';
import { NO_COLLECTION } from '../../../agent/analysis/heap/paths/collection-internals.js';
import { dominatedElements } from '../../../agent/analysis/heap/paths/dominated.js';
import { ReadablePaths } from '../../../agent/analysis/heap/paths/readable-paths.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { HOLDERS_SHOWN } from '../../../agent/graph/dominators.js';
import { UNREACHED } from '../../../agent/graph/graph.js';
import { OPTIONAL_ADDRESS, PATTERN } from '../arguments.js';
import type { RowOf, Value } from '../columns.js';
import { defineQuery, indexedRows } from '../query.js';
import { ClassGrouping, GROUPING_KINDS, GROUPING_PARAMETERS } from '../the-heap/grouping.js';
import { FOLD } from '../the-heap/heap-arguments.js';
import { objectCells } from '../the-heap/object.js';
import { retainedGroups } from './retained-groups.js';

const KINDS = {
  ...GROUPING_KINDS,
  retained: 'bytes',
  percent: 'count',
  address: 'address',
  via: 'path',
  holder: 'path',
  strength: 'text',
  name: 'path',
} as const;
type RetainedRow = RowOf<typeof KINDS>;

type HolderCells = { via: string | null; holder: string; name?: string; holders?: Value };

/** Says what holds a child: a step from the parent, or the paths of the several that share it. */
function holderCells(
  retention: Retention,
  readable: ReadablePaths,
  parent: number,
  node: number,
  task: Task,
): HolderCells {
  const { graph } = retention;
  const from = graph.paths.before(node);
  const name = readable.nameOf(node);
  if (from === parent && from === graph.root) {
    const { via } = stepTo(graph, from, node, task);
    return { via, holder: via, name: name === via ? undefined : name };
  }
  const { internals } = readable;
  const isThroughInsides =
    internals.ownerOf(from) !== NO_COLLECTION && internals.ownerOf(from) === internals.collectionAt(parent);
  if (from === parent || isThroughInsides)
    return {
      via: from === parent ? viaOf(graph, parent, node, readable) : null,
      holder: readable.stepInto(node).text,
      name,
    };
  const all = retention.holdersOf(node);
  const holders = Array.from(all.subarray(0, HOLDERS_SHOWN), (holder) => ({
    address: hex(graph.addressOf(holder)),
    path: readable.textOf(node, { holder }),
  }));
  const paths = [...holders.map(({ path }) => path), ...(all.length > HOLDERS_SHOWN ? ['…'] : [])];
  return { via: null, holder: `several: ${paths.join(', ')}`, name, holders };
}

/**
 * The name of the edge from a parent to a child. For an array it is the array's own index, which need not be the element's
 * index in its collection.
 */
const viaOf = (graph: ObjectGraph, parent: number, node: number, readable: ReadablePaths): string =>
  graph.typeOf(parent).isArray ? readable.indexIn(parent, node) : graph.edgeName(parent, node);

export const retained = defineQuery({
  name: 'retained',
  describe: 'show what holds the memory: the top of the dominator tree, or what one object alone keeps alive',
  example: 'core --by-class',
  parameters: {
    address: OPTIONAL_ADDRESS,
    'by-class': { type: 'boolean', describe: 'rank classes by what their instances retain; short for --by class' },
    ...GROUPING_PARAMETERS,
    match: { ...PATTERN, describe: `only such classes, and what they retain together: ${PATTERN.describe}` },
    fold: FOLD,
  },
  kinds: KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'paths',
  run(context, args) {
    const { heap, task } = context;
    const { by = args['by-class'] ? 'class' : undefined, under, loader, match: pattern } = args;
    const isGrouped = [by, under, loader, pattern].some((each) => each !== undefined);
    const grouping = isGrouped ? new ClassGrouping(context, { by, under, loader, pattern }) : undefined;
    if (args['by-class'] && grouping?.by !== 'class') throw badInput('give either --by-class or --by');
    if (grouping && args.address !== undefined)
      throw badInput('classes, packages and loaders are ranked in the whole heap; leave out the address');
    const address = args.address === undefined ? undefined : objectAddress(context, args.address);
    const retention = retentionOf(heap, task);
    const { graph } = retention;
    const { objects } = graph;
    const total = {
      liveObjects: retention.liveObjects,
      liveBytes: retention.bytesOf(graph.root),
    };
    const percentOf = (bytes: number): number => Math.round((1000 * bytes) / total.liveBytes) / 10;
    if (grouping) {
      const { summary, rows } = retainedGroups(context, grouping);
      return {
        summary: { ...summary, ...total },
        columns: [
          'retained',
          'percent',
          'bytes',
          'instances',
          ...(grouping.by === 'class' ? ['class' as const] : grouping.columns),
        ],
        rows: rows.map((row) => ({ ...row, percent: percentOf(row.retained) })),
      };
    }

    const parent = address === undefined ? graph.root : graph.nodeAt(address);

    const own = address === undefined ? {} : { address: hex(address), class: objects.classOf(address).name };
    const folds = args.fold ?? !context.wantsWholeValues;
    const sizes = ['retained', 'percent', 'bytes', 'address', 'class'] as const;
    const columns = context.wantsWholeValues
      ? ([...sizes, 'via', 'strength'] as const)
      : ([...sizes, 'strength', 'name', 'holder'] as const);
    if (parent < 0 || graph.paths.before(parent) === UNREACHED)
      return {
        summary: { ...own, live: false, retained: 0, ...total },
        columns,
        rows: [],
        isNo: () => task.problems.length === 0,
      };

    const readable = new ReadablePaths(graph, task);
    const { children, insideBytes } =
      folds && readable.internals.collectionAt(parent) !== NO_COLLECTION
        ? dominatedElements(retention, readable.internals, parent)
        : { children: retention.largestFirst(retention.childrenOf(parent)), insideBytes: undefined };

    const rowOf = (index: number): RetainedRow => {
      const node = children[index];
      const bytes = retention.bytesOf(node);
      const strength = graph.strengthOf(node) > 0 ? LIVE_STRENGTHS[graph.strengthOf(node)] : undefined;
      return {
        ...objectCells(context, graph.addressOf(node)),
        retained: bytes,
        percent: percentOf(bytes),
        ...holderCells(retention, readable, parent, node, task),
        strength,
      };
    };
    const above = retention.dominatorOf(parent);
    const dominator = above === graph.root ? null : hex(graph.addressOf(above));
    return {
      summary: {
        ...(address !== undefined && {
          ...own,
          live: true,
          path: readable.textOf(parent),
          retained: retention.bytesOf(parent),
          insideBytes,
          dominator,
        }),
        children: children.length,
        ...total,
      },
      columns,
      ...indexedRows(children.length, rowOf),
    };
  },
});
