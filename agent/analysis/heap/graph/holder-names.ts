import type { Task } from '../../../base/task.js';
import { UNREACHED } from './graph.js';
import type { ObjectGraph } from './object-graph.js';
import { stepTo } from './why.js';

/** What is inside these is their own business. */
const CONTAINER = /^java\/(util\/|lang\/(ThreadLocal|ref\/))|^jdk\/internal\/foreign\//;
const MOST_STEPS = 6;

/** Names the place in the program that holds an object, such as `Shop.sessions.cart`. Objects in one collection share a name. */
export class HolderNames {
  private readonly known = new Map<number, readonly string[]>();

  constructor(
    private readonly graph: ObjectGraph,
    private readonly task: Task,
  ) {}

  /** Undefined for garbage. */
  of(node: number): string | undefined {
    const { previous, root } = this.graph;
    if (node < 0 || previous[node] === UNREACHED) return undefined;
    const unnamed: number[] = [];
    let nearest = node;
    for (; nearest !== root && !this.known.has(nearest); nearest = previous[nearest]) unnamed.push(nearest);
    let steps = this.known.get(nearest) ?? [];
    for (const next of unnamed.reverse()) {
      steps = this.extended(steps, previous[next], next);
      if (next !== node) this.known.set(next, steps);
    }
    return steps.join('.');
  }

  private extended(steps: readonly string[], from: number, to: number): readonly string[] {
    const { graph } = this;
    if (from === graph.root) return [stepTo(graph, from, to, this.task).via];
    const holder = graph.typeOf(from);
    if (holder.isArray || CONTAINER.test(holder.internalName)) return steps;
    const field = graph.edgeName(from, to);
    // A static field says more than the way to its class does.
    if (field.startsWith('static ')) return [field.slice('static '.length)];
    if (steps.includes(field) || steps.at(-1) === '…') return steps;
    return [...steps, steps.length === MOST_STEPS ? '…' : field];
  }
}
