import { freeNow } from '../../../base/column.js';
import { type Graph, PROGRESS_MASK } from './graph.js';
import { TO_SEARCH } from './tree-sums.js';

type OnProgress = (done: number, total: number) => void;

/** The working arrays, by number. Several change their use, since they can be most of our memory. */
interface Search {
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
  numberOf: Int32Array,
  { ancestor, label, semi, link, firstSource }: Search,
  onProgress: OnProgress,
): void {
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
    if (number === 0) continue;
    if (number === TO_SEARCH) {
      if ((count & PROGRESS_MASK) === 0) onProgress(count, 2 * label.length);
      numberOf[target] = count;
      label[count] = target;
      ancestor[count] = current;
      semi[count] = current;
      current = count++;
    } else if (number < current) firstSource[number]++;
    else if (current < semi[number]) semi[number] = current;
  }
}

function sourcesFromAbove(
  { firstEdge, targets }: Graph,
  numberOf: Int32Array,
  { label: nodeOf, firstSource }: Search,
): Int32Array {
  const count = nodeOf.length;
  for (let number = 1; number <= count; number++) firstSource[number] += firstSource[number - 1];
  const sources = new Int32Array(firstSource[count]);
  for (let source = 1; source < count; source++) {
    for (let edge = firstEdge[nodeOf[source]], end = firstEdge[nodeOf[source] + 1]; edge < end; edge++) {
      const number = numberOf[targets[edge]];
      if (number !== 0 && number < source) sources[--firstSource[number]] = source;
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

/** Numbered in depth-first order, so that a dominator comes before all that it dominates. The root is 0. */
export interface SearchedNodes {
  /** By node. It is 0 also for those that were not searched. */
  readonly numberOf: Int32Array;
  readonly nodeOf: Int32Array;
  /** By number: the number of its immediate dominator. */
  readonly dominator: Int32Array;
}

/** Among the `count` nodes that are TO_SEARCH in `marks`, which then holds their numbers. */
export function searchDominators(
  graph: Graph,
  marks: Int32Array,
  count: number,
  onProgress: OnProgress,
): SearchedNodes {
  const search: Search = {
    ancestor: new Int32Array(count),
    label: new Int32Array(count),
    semi: new Int32Array(count),
    link: new Int32Array(count),
    firstSource: new Uint32Array(count + 1),
  };
  depthFirst(graph, marks, search, onProgress);
  const sources = sourcesFromAbove(graph, marks, search);
  const nodeOf = search.label.slice();
  findDominators(search, sources, count, onProgress);
  const { link: dominator, ...rest } = search;
  freeNow(sources, ...Object.values(rest));
  return { numberOf: marks, nodeOf, dominator };
}
