import type { Task } from '../../formats/task.js';
import type { Address } from '../../memory/address.js';
import type { Vm } from '../../typedb/vm.js';
import type { JavaClass } from '../../vm/classes/java-class.js';
import type { Root } from '../../vm/oops/roots.js';
import { PROGRESS_MASK, UNREACHED } from './graph.js';
import { type ObjectGraph, objectGraph } from './object-graph.js';
import { rootName } from './root-names.js';

export interface PathStep {
  readonly address: Address;
  readonly type: JavaClass;
  /** The root, or the field of the step before, that leads here. */
  readonly via: string;
  readonly root?: Root;
}

export function stepTo(graph: ObjectGraph, from: number, node: number): PathStep {
  const root = from === graph.root ? graph.roots.get(node) : undefined;
  return {
    address: graph.addressOf(node),
    type: graph.typeOf(node),
    root,
    via: root ? rootName(graph.objects, root) : graph.edgeName(from, node),
  };
}

/** A shortest path from a root, which is empty for garbage. Steps are made on demand, since a list can have millions. */
export function pathTo(vm: Vm, object: Address, task: Task): { length: number; at(index: number): PathStep } {
  const graph = objectGraph(vm, task);
  const { previous } = graph;
  const nodes: number[] = [];
  for (
    let node = graph.nodeAt(object);
    node >= 0 && node !== graph.root && previous[node] !== UNREACHED;
    node = previous[node]
  )
    nodes.push(node);
  nodes.reverse();
  return { length: nodes.length, at: (index) => stepTo(graph, previous[nodes[index]], nodes[index]) };
}

/** The steps of many paths that go through the same field to the same class. */
export class Branch {
  readonly children: Branch[] = [];
  /** The instances whose path goes through here. */
  instances = 0;
  bytes = 0;
  /** The objects that it stands for. */
  objects = 0;
  /** Paths come back to it, as along a linked list, and the rounds are folded. */
  repeats = false;
  /** Where each next step leads: to a child, or back to an ancestor. */
  readonly next = new Map<number | string, Branch>();

  constructor(
    /** The first of its objects. */
    readonly sample: PathStep | undefined,
    readonly key: number | string,
    readonly parent?: Branch,
  ) {}
}

/** Beyond this depth, paths that still differ are cut short. Folding keeps real ones far shallower. */
const DEEPEST_BRANCH = 200;

function branchFor(graph: ObjectGraph, parent: Branch, from: number, node: number): Branch {
  const isRoot = from === graph.root;
  const type = graph.typeOf(node);
  // Each class object is a holder of its own, with its own static fields.
  const holder = type.kind === 'mirror' ? -1 - node : type.id;
  const field = isRoot || graph.typeOf(from).isArray ? 0 : (graph.labelOf(from, node) ?? 0);
  const key = isRoot ? `${holder} ${stepTo(graph, from, node).via.replace(/ "[^"]*"/, '')}` : holder * 0x10000 + field;
  const known = parent.next.get(key);
  if (known) return known;
  let [ancestor, depth]: [Branch | undefined, number] = [parent, 0];
  const isSameStep = (branch: Branch): boolean =>
    branch.key === key && branch.parent?.sample?.type === parent.sample?.type;
  for (; ancestor && !isSameStep(ancestor); ancestor = ancestor.parent) depth++;
  ancestor ??= depth > DEEPEST_BRANCH ? parent : undefined;
  if (ancestor) ancestor.repeats = true;
  const sample = (): PathStep =>
    !isRoot && graph.typeOf(from).isArray
      ? { address: graph.addressOf(node), type, via: '[*]' }
      : stepTo(graph, from, node);
  const branch = ancestor ?? new Branch(sample(), key, parent);
  if (!ancestor) parent.children.push(branch);
  parent.next.set(key, branch);
  return branch;
}

/** Merges the shortest paths to all the live instances of some classes into one tree. */
export function mergedPaths(vm: Vm, types: readonly JavaClass[], task: Task): { tree: Branch; garbage: number } {
  const graph = objectGraph(vm, task);
  const { previous } = graph;
  const isWanted = new Uint8Array(graph.objects.classes.byId.length);
  for (const { id } of types) isWanted[id] = 1;
  const tree = new Branch(undefined, '');
  const [branches, numbers] = [[tree], new Map([[tree, 1]])];
  // By node, from 1.
  const branchNumber = new Int32Array(graph.root + 1);
  branchNumber[graph.root] = 1;
  const unplaced: number[] = [];
  let garbage = 0;
  for (let node = 0; node < graph.root; node++) {
    if ((node & PROGRESS_MASK) === 0) task.progress('Merging paths', node, graph.root);
    if (!isWanted[graph.classIds[node]]) continue;
    if (previous[node] === UNREACHED) {
      garbage++;
      continue;
    }
    for (let each = node; branchNumber[each] === 0; each = previous[each]) unplaced.push(each);
    for (let each = unplaced.pop(); each !== undefined; each = unplaced.pop()) {
      const branch = branchFor(graph, branches[branchNumber[previous[each]] - 1], previous[each], each);
      branchNumber[each] = numbers.get(branch) ?? branches.push(branch);
      if (branch.objects++ === 0) numbers.set(branch, branchNumber[each]);
    }
    const own = branches[branchNumber[node] - 1];
    own.instances++;
    own.bytes += graph.sizeOf(node);
  }
  // A branch is made after its parent.
  for (const branch of branches.reverse()) {
    branch.children.sort((a, b) => b.instances - a.instances);
    if (!branch.parent) continue;
    branch.parent.instances += branch.instances;
    branch.parent.bytes += branch.bytes;
  }
  return { tree, garbage };
}
