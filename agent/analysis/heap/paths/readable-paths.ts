// Paths as people would write them: Shop.sessions["k17"].cart.

import type { Task } from '../../../base/task.js';
import type { Paths } from '../../../graph/graph.js';
import type { ObjectGraph } from '../graph/object-graph.js';
import { CollectionInternals, NO_COLLECTION } from './collection-internals.js';
import { ElementNames } from './element-names.js';
import { HolderPaths } from './holder-paths.js';
import { fieldStep, objectName, rootStep } from './step-text.js';

export interface ReadableStep {
  /** The node from which the step starts. For an element, that is its collection. */
  readonly from: number;
  readonly text: string;
  /** Whether the step is a root or a static field. A path can be shown from there, without the steps before it. */
  readonly isStart: boolean;
}

/** This many steps through the same field, or more, are shown as one step with a count. */
const SHORTEST_RUN = 3;
const MOST_STEPS = 24;

export class ReadablePaths {
  readonly internals: CollectionInternals;
  private readonly elements: ElementNames;
  private general?: HolderPaths;

  constructor(
    private readonly graph: ObjectGraph,
    private readonly task: Task,
    private readonly search: Paths = graph.paths,
  ) {
    this.internals = new CollectionInternals(graph, task, search);
    this.elements = new ElementNames(graph);
  }

  /** The step by which a holder refers to a node, with a collection's internals left out. */
  stepInto(node: number, holder: number = this.search.before(node)): ReadableStep {
    const { graph, task } = this;
    if (holder === graph.root) return { from: holder, text: rootStep(graph, node, task), isStart: true };
    const container = this.containerOf(node, holder);
    if (container === NO_COLLECTION) return { from: holder, ...fieldStep(graph.edgeName(holder, node)) };
    const text = task.attempt("an element's place", () => this.elements.of(container, holder, node)) ?? '[…]';
    return { from: container, text, isStart: false };
  }

  /**
   * Like `stepInto`, but a run of steps through one field becomes one step. Undefined if the run is longer than `longest`.
   */
  foldedStepInto(node: number, longest: number = Number.POSITIVE_INFINITY): ReadableStep | undefined {
    const { from, length } = this.runTo(node, longest);
    if (length > longest) return undefined;
    const step = this.stepInto(node);
    return length < SHORTEST_RUN ? step : { ...step, from, text: `${step.text}×${length}` };
  }

  /** Such as `[7]`. */
  indexIn(array: number, node: number): string {
    return this.elements.of(array, array, node);
  }

  /** The nodes at which the folded steps of a path end, root first. */
  stopsTo(last: number): Int32Array {
    const before = (node: number): number => {
      const container = this.containerOf(node, this.search.before(node));
      if (container !== NO_COLLECTION) return container;
      const { from, length } = this.runTo(node, Number.POSITIVE_INFINITY);
      return length < SHORTEST_RUN ? this.search.before(node) : from;
    };
    // The array is as long as the graph, but the pages that are never written take no memory.
    const stops = new Int32Array(this.graph.root);
    let count = 0;
    for (let node = last; node !== this.graph.root; node = before(node)) stops[count++] = node;
    return stops.slice(0, count).reverse();
  }

  /**
   * The path to a node as text, from the nearest static field, or else from the root. A path that is too long to spell out
   * is given as its holder path.
   */
  textOf(node: number, options: { holder?: number; longestRun?: number } = {}): string {
    const { holder, longestRun = 1000 } = options;
    let text = '';
    let each = node;
    for (let count = 0; count < MOST_STEPS; count++) {
      const step =
        count === 0 && holder !== undefined ? this.stepInto(each, holder) : this.foldedStepInto(each, longestRun);
      if (!step) break;
      text = step.text + text;
      if (step.isStart) return text;
      each = step.from;
    }
    this.general ??= new HolderPaths(this.graph, this.task, this.search);
    return `${this.general.pathOf(each).name}…${text}`;
  }

  nameOf(node: number): string | undefined {
    return objectName(this.graph, node, this.task);
  }

  /** The array or collection whose element the node is. */
  private containerOf(node: number, holder: number): number {
    const { graph, internals } = this;
    if (holder === graph.root) return NO_COLLECTION;
    const collection = internals.collectionAt(holder);
    if (collection !== NO_COLLECTION && internals.roleBetween(holder, node) === 'element') return collection;
    return graph.typeOf(holder).isArray ? holder : NO_COLLECTION;
  }

  private runTo(node: number, longest: number): { from: number; length: number } {
    const { graph, search } = this;
    let from = search.before(node);
    let length = 1;
    if (from === graph.root || graph.typeOf(from).kind !== 'instance' || this.containerOf(node, from) !== NO_COLLECTION)
      return { from, length };
    const id = graph.classIdOf(from);
    const label = graph.labelOf(from, node);
    for (
      ;
      length <= longest &&
      graph.classIdOf(search.before(from)) === id &&
      graph.labelOf(search.before(from), from) === label;
      length++
    )
      from = search.before(from);
    return { from, length };
  }
}
