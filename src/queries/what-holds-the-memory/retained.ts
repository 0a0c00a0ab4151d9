import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { UNREACHED } from '../../../agent/analysis/heap/graph/graph.js';
import { dominatedBy, dominatorsOf, retainedByClass } from '../../../agent/analysis/heap/graph/retained.js';
import { LIVE_STRENGTHS } from '../../../agent/analysis/heap/graph/weak-paths.js';
import { stepTo } from '../../../agent/analysis/heap/graph/why.js';
import { objectAddress } from '../../../agent/analysis/heap/look-up.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { OPTIONAL_ADDRESS } from '../arguments.js';
import type { RowOf } from '../columns.js';
import { defineQuery, indexedRows } from '../query.js';
import { rootsNote } from '../the-heap/heap-arguments.js';
import { objectCells } from '../the-heap/object.js';

const KINDS = {
  retained: 'bytes',
  bytes: 'bytes',
  percent: 'count',
  instances: 'count',
  address: 'address',
  class: 'class',
  via: 'text',
  strength: 'text',
} as const;
type RetainedRow = RowOf<typeof KINDS>;

/** Finding an element's index takes a search of its array. */
const LONGEST_SEARCHED = 1000;

export const retained = defineQuery({
  name: 'retained',
  describe: 'show what holds the memory: the top of the dominator tree, or what one object alone keeps alive',
  example: 'core --by-class',
  parameters: {
    address: OPTIONAL_ADDRESS,
    'by-class': { type: 'boolean', describe: 'rank classes by what their instances retain' },
  },
  kinds: KINDS,
  restsOn: 'paths',
  run(context, args) {
    const { vm, task } = context;
    if (args['by-class'] && args.address !== undefined)
      throw badInput('--by-class ranks the whole heap; leave out the address');
    const address = args.address === undefined ? undefined : objectAddress(context, args.address);
    const graph = objectGraph(vm, task);
    const tree = dominatorsOf(vm, task);
    const { objects } = graph;
    const total = { liveObjects: tree.count - 1, liveBytes: tree.retained[0], note: rootsNote(vm, task) };
    const percentOf = (bytes: number): number => Math.round((1000 * bytes) / total.liveBytes) / 10;
    if (args['by-class']) {
      const rows = retainedByClass(vm, task).map(({ type, ...sizes }) => ({
        class: type.name,
        loader: objects.loaderName(type, task),
        ...sizes,
        percent: percentOf(sizes.retained),
      }));
      return { summary: total, columns: ['retained', 'percent', 'bytes', 'instances', 'class'], rows };
    }

    const parent = address === undefined ? graph.root : graph.nodeAt(address);
    const number = parent < 0 ? UNREACHED : tree.numberOf[parent];
    const own = address === undefined ? {} : { address: hex(address), class: objects.classOf(address).name };
    const columns = ['retained', 'percent', 'bytes', 'address', 'class', 'via', 'strength'] as const;
    if (number === UNREACHED)
      return {
        summary: { ...own, live: false, retained: 0, ...total },
        columns,
        rows: [],
        isNo: () => task.problems.length === 0,
      };

    const children = dominatedBy(tree, number);
    const isNamed = (node: number): boolean =>
      parent === graph.root
        ? graph.rootAt(node) !== undefined
        : graph.sizeOf(parent) < 8 * LONGEST_SEARCHED && graph.labelOf(parent, node) !== undefined;
    const rowOf = (index: number): RetainedRow => {
      const node = tree.nodeOf[children[index]];
      const bytes = tree.retained[children[index]];
      const via = isNamed(node) ? stepTo(graph, parent, node, task).via : null;
      const strength = graph.strengths[node] > 0 ? LIVE_STRENGTHS[graph.strengths[node]] : undefined;
      return {
        ...objectCells(context, graph.addressOf(node)),
        retained: bytes,
        percent: percentOf(bytes),
        via,
        strength,
      };
    };
    const dominator = tree.dominator[number] === 0 ? null : hex(graph.addressOf(tree.nodeOf[tree.dominator[number]]));
    return {
      summary: {
        ...(address !== undefined && { ...own, live: true, retained: tree.retained[number], dominator }),
        children: children.length,
        ...total,
      },
      columns,
      ...indexedRows(children.length, rowOf),
    };
  },
});
