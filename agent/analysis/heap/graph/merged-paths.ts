// Merges the paths from the GC roots to all the instances of a class into one tree, which answers "who holds these?".

import type { Task } from '../../../base/task.js';
import { PROGRESS_MASK, UNREACHED } from '../../../graph/graph.js';
import type { JavaClass } from '../../../java/classes.js';
import type { HeapSource } from '../../../java/heap-source.js';
import { objectGraph } from './build-graph.js';
import type { ObjectGraph } from './object-graph.js';
import { LIVE_STRENGTHS, type LiveStrength } from './weak-paths.js';
import { type PathStep, stepTo } from './why.js';

/**
 * A kind of step from one object to another: a field and the class that it leads to. Steps with the same key are merged, so
 * a key names classes but not their loaders.
 */
interface Step {
  readonly key: string;
  readonly via: string;
  readonly reference?: PathStep['reference'];
  /** Set for a field that leads to another object of its own class, as in a tree or a linked list. */
  readonly recursesIn?: JavaClass;
}

/** The steps of many paths that go through the same field to the same class. */
export class Branch {
  readonly children: Branch[] = [];
  /** The instances whose path goes through here. */
  instances = 0;
  bytes = 0;
  /** How many objects this branch stands for. */
  objects = 0;
  /** Whether paths come back to this branch, as they do along a linked list. The repeats are folded into it. */
  repeats = false;
  readonly depth: number;
  /** Where each next step leads: to a child, or back to an ancestor. */
  readonly next = new Map<Step, Branch>();

  constructor(
    /**
     * The first of its objects. If the branch stands for several fields, this names them all; for several classes, their
     * common superclass.
     */
    public sample: PathStep | undefined,
    readonly key: string,
    /** Its index in the tree's list of branches. */
    readonly number: number,
    readonly strength: LiveStrength = 'strong',
    readonly parent?: Branch,
  ) {
    this.depth = parent ? parent.depth + 1 : 0;
  }
}

export interface MergedPaths {
  readonly tree: Branch;
  readonly garbage: number;
  /** How many of the instances are held in each way. */
  readonly byStrength: Readonly<Record<LiveStrength, number>>;
  /** Set if the paths were too many to tell apart below this depth. */
  readonly foldedBelow?: number;
}

/** The depths to which paths are told apart. The first one at which the tree stays within its size limit is used. */
const DEPTHS = [200, 32, 16, 10, 7, 5, 3, 1];
const MOST_STEPS = 150_000;
const FURTHER: Step = { key: '…', via: '… (further steps)' };

/** Interns steps, so that each of the millions of objects that take the same step costs only two lookups. */
class Steps {
  private readonly byField = new Map<number, Map<number, Step>>();
  private readonly ofRoots = new Map<string, Step>();

  constructor(
    private readonly graph: ObjectGraph,
    private readonly isWanted: Uint8Array,
    private readonly task: Task,
  ) {}

  between(from: number, node: number): Step {
    const { graph } = this;
    if (from === graph.root) return this.fromRoot(node);
    const field = this.holderId(from) * 0x10000 + (graph.typeOf(from).isArray ? 0 : (graph.labelOf(from, node) ?? 0));
    const steps = this.byField.get(field) ?? new Map<number, Step>();
    if (steps.size === 0) this.byField.set(field, steps);
    const target = this.holderId(node) * LIVE_STRENGTHS.length + graph.strengths[node];
    const known = steps.get(target);
    if (known) return known;
    const step = this.describe(from, node);
    steps.set(target, step);
    return step;
  }

  /** Each class object is a holder of its own, with its own static fields. */
  private holderId(node: number): number {
    const type = this.graph.typeOf(node);
    return type.kind === 'mirror' ? -1 - node : type.id;
  }

  private holderName(node: number): string {
    const { graph } = this;
    const type = graph.typeOf(node);
    return type.kind === 'mirror' ? `class ${graph.objects.mirroredName(graph.addressOf(node))}` : type.name;
  }

  private fromRoot(node: number): Step {
    const { via } = stepTo(this.graph, this.graph.root, node, this.task);
    const key = `${via.replace(/ "[^"]*"/, '')} ${this.holderName(node)}`;
    const step = this.ofRoots.get(key) ?? { key, via };
    this.ofRoots.set(key, step);
    return step;
  }

  private describe(from: number, node: number): Step {
    const { graph } = this;
    const holder = graph.typeOf(from);
    const type = graph.typeOf(node);
    const { via, reference } = holder.isArray
      ? { via: '[*]', reference: undefined }
      : stepTo(graph, from, node, this.task);
    const strength = graph.strengths[node];
    const owner = holder.kind === 'instance' && !reference ? holder.field(via)?.owner : undefined;
    if (!owner || !type.lineage.includes(owner))
      return { key: `${strength} ${this.holderName(from)} ${via} ${this.holderName(node)}`, via, reference };
    return { key: `${strength} ${owner.name} ${this.isWanted[type.id] ? type.name : ''}`, via, recursesIn: owner };
  }
}

/** Once a path has taken a step this often it is folded as a loop, even if what lies between the repeats differs. */
const MOST_ROUNDS = 3;

/**
 * Finds the ancestor branch at which a loop began, if this step closes one. A step that occurs twice is not enough: a map
 * inside a map's value repeats the outer map's steps, but has a different holder.
 */
function roundStart(parent: Branch, step: Step): Branch | undefined {
  if (parent.key === step.key) return parent;
  const path: Branch[] = [];
  for (let each: Branch | undefined = parent; each; each = each.parent) path.push(each);
  const period = path.findIndex(({ key }) => key === step.key) + 1;
  if (period === 0) return undefined;
  const isRepeated = path.slice(0, period).every(({ key }, index) => key === path[index + period]?.key);
  return isRepeated || path.filter(({ key }) => key === step.key).length >= MOST_ROUNDS ? path[period - 1] : undefined;
}

class PathTree {
  readonly branches = [new Branch(undefined, '', 0)];
  stepCount = 0;
  isFolded = false;
  private readonly children = new Map<string, Branch>();

  constructor(
    private readonly graph: ObjectGraph,
    private readonly deepest: number,
  ) {}

  branchFor(parent: Branch, wanted: Step, node: number): Branch {
    const step = parent.depth < this.deepest ? wanted : FURTHER;
    const known = parent.next.get(step);
    if (known) return known;
    this.stepCount++;
    this.isFolded ||= step === FURTHER;
    const ancestor = roundStart(parent, step);
    if (ancestor && step !== FURTHER) ancestor.repeats = true;
    const branch = ancestor ?? this.childFor(parent, step, node);
    if (step.recursesIn) this.widen(branch, step, node);
    parent.next.set(step, branch);
    return branch;
  }

  private childFor(parent: Branch, { key, via, reference }: Step, node: number): Branch {
    const { graph, branches } = this;
    const place = `${parent.number} ${key}`;
    const known = this.children.get(place);
    if (known) return known;
    const root = parent.parent ? undefined : graph.rootAt(node);
    const sample = { address: graph.addressOf(node), type: graph.typeOf(node), via, reference, root };
    const child = new Branch(sample, key, branches.length, LIVE_STRENGTHS[graph.strengths[node]], parent);
    this.children.set(place, child);
    branches.push(child);
    parent.children.push(child);
    return child;
  }

  private widen(branch: Branch, { via, recursesIn }: Step, node: number): void {
    if (!branch.sample || !recursesIn) return;
    const { sample } = branch;
    const fields = [...new Set([...sample.via.split('|'), via])].sort();
    const type = sample.type.name === this.graph.typeOf(node).name ? sample.type : recursesIn;
    branch.sample = { ...sample, via: fields.join('|'), type };
  }
}

/** Undefined if the tree outgrows its bound. */
function merge(
  graph: ObjectGraph,
  steps: Steps,
  isWanted: Uint8Array,
  deepest: number,
  task: Task,
): MergedPaths | undefined {
  const { previous, root } = graph;
  const tree = new PathTree(graph, deepest);
  const { branches } = tree;
  const branchOf = new Int32Array(root + 1).fill(UNREACHED);
  branchOf[root] = 0;
  const unplaced = new Int32Array(root);
  const byStrength = { strong: 0, soft: 0, finalizer: 0 };
  let garbage = 0;
  for (let node = 0; node < root; node++) {
    if ((node & PROGRESS_MASK) === 0) task.progress('Merging paths', node, root);
    if (!isWanted[graph.classIdOf(node)]) continue;
    if (previous[node] === UNREACHED) {
      garbage++;
      continue;
    }
    let count = 0;
    for (let each = node; branchOf[each] === UNREACHED; each = previous[each]) unplaced[count++] = each;
    while (count > 0) {
      const each = unplaced[--count];
      const branch = tree.branchFor(branches[branchOf[previous[each]]], steps.between(previous[each], each), each);
      branchOf[each] = branch.number;
      branch.objects++;
      if (tree.stepCount > MOST_STEPS && deepest > 1) return undefined;
    }
    branches[branchOf[node]].instances++;
    branches[branchOf[node]].bytes += graph.sizeOf(node);
    byStrength[LIVE_STRENGTHS[graph.strengths[node]]]++;
  }
  // A branch is made after its parent.
  for (const branch of branches.toReversed()) {
    branch.children.sort((a, b) => b.instances - a.instances);
    if (!branch.parent) continue;
    branch.parent.instances += branch.instances;
    branch.parent.bytes += branch.bytes;
  }
  return { tree: branches[0], garbage, byStrength, foldedBelow: tree.isFolded ? deepest : undefined };
}

/** Merges the strongest paths to all the live instances of some classes into one tree. */
export function mergedPaths(heap: HeapSource, types: readonly JavaClass[], task: Task): MergedPaths {
  const graph = objectGraph(heap, task);
  const isWanted = new Uint8Array(graph.objects.classes.byId.length);
  for (const { id } of types) isWanted[id] = 1;
  const steps = new Steps(graph, isWanted, task);
  for (let attempt = 0; ; attempt++) {
    const merged = merge(graph, steps, isWanted, DEPTHS[attempt], task);
    if (merged) return merged;
  }
}
