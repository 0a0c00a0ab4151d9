import { type Graph, PROGRESS_MASK, UNREACHED } from './graph.js';

/** The reachable nodes, numbered in depth-first order, so that a dominator comes before all that it dominates. The root is 0. */
export interface DominatorTree {
  readonly count: number;
  /** By node: its number, or UNREACHED. */
  readonly numberOf: Int32Array;
  /** By number. */
  readonly nodeOf: Int32Array;
  /** By number: the number of its immediate dominator. */
  readonly dominator: Int32Array;
  /** By number: its own size and that of all that it dominates. */
  readonly retained: Float64Array;
}

type OnProgress = (done: number, total: number) => void;

/** The working arrays, all but the first indexed by number. Several change their use, since they are most of our memory. */
interface Search {
  readonly numberOf: Int32Array;
  /** The parent in the search, and then an ancestor. */
  readonly ancestor: Int32Array;
  /** The node, and then the ancestor with the least semidominator. */
  readonly label: Int32Array;
  readonly semi: Int32Array;
  /** The next edge to follow, then the head of a bucket, then the next in a bucket, and at last the dominator. */
  readonly link: Int32Array;
  /** Indexes the edges that come from higher numbers. The others are settled during the search. */
  readonly firstSource: Uint32Array;
}

function depthFirst(
  { root, firstEdge, targets }: Graph,
  { numberOf, ancestor, label, semi, link, firstSource }: Search,
  onProgress: OnProgress,
): number {
  let count = 1;
  numberOf[root] = 0;
  label[0] = root;
  ancestor[0] = -1;
  for (let current = 0; current >= 0; ) {
    const node = label[current];
    const edge = firstEdge[node] + link[current];
    if (edge === firstEdge[node + 1]) {
      current = ancestor[current];
      continue;
    }
    link[current]++;
    const target = targets[edge];
    const number = numberOf[target];
    if (number === UNREACHED) {
      if ((count & PROGRESS_MASK) === 0) onProgress(count, 2 * root);
      numberOf[target] = count;
      label[count] = target;
      ancestor[count] = current;
      semi[count] = current;
      current = count++;
    } else if (number < current) firstSource[number]++;
    else if (current < semi[number]) semi[number] = current;
  }
  return count;
}

function sourcesFromAbove(
  { root, firstEdge, targets }: Graph,
  { numberOf, firstSource }: Search,
  count: number,
): Int32Array {
  for (let number = 1; number <= count; number++) firstSource[number] += firstSource[number - 1];
  const sources = new Int32Array(firstSource[count]);
  for (let node = 0; node < root; node++) {
    const source = numberOf[node];
    for (let edge = firstEdge[node], end = source === UNREACHED ? 0 : firstEdge[node + 1]; edge < end; edge++) {
      const number = numberOf[targets[edge]];
      if (number < source) sources[--firstSource[number]] = source;
    }
  }
  return sources;
}

/** Lengauer and Tarjan's algorithm with path compression, and no recursion. Semi-NCA is quadratic on a queue whose items a map also holds. */
function findDominators(
  { ancestor, label, semi, link, firstSource }: Search,
  sources: Int32Array,
  count: number,
  onProgress: OnProgress,
): void {
  const path = new Int32Array(count);
  const leastAbove = (start: number, unlinked: number): number => {
    let depth = 0;
    for (let each = start; ancestor[each] > unlinked; each = ancestor[each]) path[depth++] = each;
    while (depth > 0) {
      const each = path[--depth];
      const above = ancestor[each];
      if (semi[label[above]] < semi[label[each]]) label[each] = label[above];
      ancestor[each] = ancestor[above];
    }
    return label[start];
  };
  link.fill(0);
  for (let number = 0; number < count; number++) label[number] = number;
  for (let number = count - 1; number >= 0; number--) {
    if ((number & PROGRESS_MASK) === 0) onProgress(2 * count - number, 2 * count);
    for (let member = link[number]; member !== 0; ) {
      const next = link[member];
      const least = leastAbove(member, number);
      link[member] = semi[least] < number ? least : number;
      member = next;
    }
    if (number === 0) break;
    for (let index = firstSource[number]; index < firstSource[number + 1]; index++)
      semi[number] = Math.min(semi[number], semi[leastAbove(sources[index], number)]);
    if (semi[number] === ancestor[number]) link[number] = semi[number];
    else {
      link[number] = link[semi[number]];
      link[semi[number]] = number;
    }
  }
  link[0] = 0;
  for (let number = 1; number < count; number++) if (link[number] !== semi[number]) link[number] = link[link[number]];
}

export function dominatorTree(
  graph: Graph,
  sizeOf: (node: number) => number,
  onProgress: OnProgress = () => {},
): DominatorTree {
  const size = graph.root + 1;
  const retained = new Float64Array(size);
  const search: Search = {
    numberOf: new Int32Array(size).fill(UNREACHED),
    ancestor: new Int32Array(retained.buffer, 0, size),
    label: new Int32Array(retained.buffer, 4 * size, size),
    semi: new Int32Array(size),
    link: new Int32Array(size),
    firstSource: new Uint32Array(size + 1),
  };
  const count = depthFirst(graph, search, onProgress);
  findDominators(search, sourcesFromAbove(graph, search, count), count, onProgress);

  const { numberOf, semi: nodeOf, link: dominator } = search;
  retained.fill(0);
  for (let node = 0; node < size; node++) {
    if (numberOf[node] === UNREACHED) continue;
    nodeOf[numberOf[node]] = node;
    if (node !== graph.root) retained[numberOf[node]] = sizeOf(node);
  }
  for (let number = count - 1; number > 0; number--) retained[dominator[number]] += retained[number];
  return { count, numberOf, nodeOf, dominator, retained };
}
