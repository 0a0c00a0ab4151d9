import { referrersOf } from '../../agent/analysis/graph/referrers.js';
import { type Branch, mergedPaths, pathTo } from '../../agent/analysis/graph/why.js';
import { hex } from '../../agent/memory/address.js';
import { objectReader } from '../../agent/vm/oops/object-reader.js';
import { ADDRESS, OPTIONAL_ADDRESS } from './arguments.js';
import { CLASS, instantiableClasses, objectAddress, rootsNote } from './heap-arguments.js';
import { objectCells } from './object.js';
import { type Answer, badInput, type Context, defineQuery, indexedRows, type Row } from './query.js';

function pathAnswer(context: Context, text: string): Answer {
  const { vm, task } = context;
  const address = objectAddress(context, text);
  const objects = objectReader(vm, task);
  const path = pathTo(vm, address, task);
  const isLive = path.length > 0;
  return {
    summary: {
      address: hex(address),
      class: objects.classOf(address).name,
      live: isLive,
      reason: isLive
        ? undefined
        : 'no root leads to it through strong references; "coldspot referrers" lists what points at it',
      root: isLive ? path.at(0).via : null,
      steps: path.length,
      note: isLive ? undefined : rootsNote(vm, task),
    },
    columns: ['address', 'class', 'via'],
    ...indexedRows(path.length, (index) => {
      const step = path.at(index);
      return { ...objectCells(context, step.address), via: step.via, rootKind: step.root?.kind };
    }),
    // In a damaged image the path may be what is missing.
    isNo: () => !isLive && task.problems.length === 0,
  };
}

/** Indents stop growing here, so that a deep tree still fits a line. */
const DEEPEST_INDENT = 16;

function* branchRows(branch: Branch, depth: number): Generator<Row> {
  for (const child of branch.children) {
    const { sample, instances, bytes, objects, repeats } = child;
    if (!sample) continue;
    const { address, type, via } = sample;
    const path = `${' '.repeat(Math.min(depth, DEEPEST_INDENT))}${depth > 0 ? '└ ' : ''}${via}${repeats ? ' (repeated)' : ''}`;
    yield { depth, via, path, class: type.name, instances, bytes, objects, repeats, address: hex(address) };
    yield* branchRows(child, depth + 1);
  }
}

function treeAnswer(context: Context, name: string): Answer {
  const { vm, task } = context;
  const types = instantiableClasses(context, name);
  const { tree, garbage } = mergedPaths(vm, types, task);
  return {
    summary: {
      class: types[0].name,
      instances: tree.instances,
      bytes: tree.bytes,
      garbage,
      reason: garbage > 0 ? 'garbage includes what only soft, weak or phantom references hold' : undefined,
      note: rootsNote(vm, task),
    },
    columns: ['instances', 'bytes', 'path', 'class', 'objects', 'address'],
    rows: [...branchRows(tree, 0)],
    isNo: () => tree.instances === 0 && task.problems.length === 0,
  };
}

export const why = defineQuery({
  name: 'why',
  describe: 'show the shortest path from a root to an object, or the merged paths to all the instances of a class',
  example: 'core --class com.example.Session',
  parameters: { address: OPTIONAL_ADDRESS, class: CLASS },
  run(context, { address, class: name }) {
    if (address !== undefined && name === undefined) return pathAnswer(context, address);
    if (name !== undefined && address === undefined) return treeAnswer(context, name);
    throw badInput('give either the address of an object or --class CLASS');
  },
});

export const referrers = defineQuery({
  name: 'referrers',
  describe: 'list the roots and the objects, garbage too, that point at an object',
  example: 'core 0xf8001230',
  parameters: { address: ADDRESS },
  run(context, args) {
    const { vm, task } = context;
    const object = objectAddress(context, args.address);
    const objects = objectReader(vm, task);
    function* rows(): Generator<Row> {
      for (const { address, via, isWeak } of referrersOf(vm, object, task)) {
        const holder = address === undefined ? { address: null, class: null } : objectCells(context, address);
        yield { ...holder, via, kind: `${isWeak ? 'weak ' : ''}${address === undefined ? 'root' : 'reference'}` };
      }
    }
    return {
      summary: { address: hex(object), class: objects.classOf(object).name },
      columns: ['kind', 'address', 'class', 'via'],
      rows: rows(),
    };
  },
});
