import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findRetained, HOLDERS_STORED } from '../../agent/graph/dominators.ts';
import { UNREACHED } from '../../agent/graph/graph.ts';
import { extendPaths } from '../../agent/graph/shortest-paths.ts';

/** The last list is the root's. */
function graphOf(lists) {
  const firstEdge = new Uint32Array(lists.length + 1);
  for (const [node, list] of lists.entries()) firstEdge[node + 1] = firstEdge[node] + list.length;
  return { root: lists.length - 1, firstEdge, targets: Int32Array.from(lists.flat()) };
}

function solve(lists, sizeOf) {
  const graph = graphOf(lists);
  const previous = new Int32Array(lists.length).fill(UNREACHED);
  extendPaths(graph, previous, () => {});
  const { arrays, reachableCount } = findRetained(graph, previous, sizeOf, new Uint32Array(lists.length));
  const sharedAt = (node) => arrays.sharedNodes.indexOf(node);
  const dominatorOf = (node) => arrays.sharedDominators[sharedAt(node)] ?? previous[node];
  return { ...arrays, liveObjects: reachableCount, sharedAt, dominatorOf };
}

function reachable(lists, without) {
  const seen = new Set([lists.length - 1]);
  for (const node of seen) for (const target of lists[node]) if (target !== without) seen.add(target);
  return seen;
}

const graphs = fc.tuple(fc.integer({ min: 1, max: 60 }), fc.integer({ min: 1, max: 4 })).chain(([size, degree]) =>
  fc.array(fc.array(fc.nat(size - 1), { minLength: degree >> 1, maxLength: degree }), {
    minLength: size + 1,
    maxLength: size + 1,
  }),
);

test('a node dominates exactly what its removal cuts off', () => {
  fc.assert(
    fc.property(graphs, (lists) => {
      const root = lists.length - 1;
      const { liveObjects, dominatorOf, retained, sharedAt, sharedHolders } = solve(lists, (node) => node + 1);
      const live = reachable(lists);
      expect(liveObjects).toBe(live.size - 1);
      const dominates = (above, node) => node !== root && (node === above || dominates(above, dominatorOf(node)));
      for (const node of [...live].slice(1)) {
        const rest = reachable(lists, node);
        const lost = [...live].filter((each) => !rest.has(each));
        expect([...live].filter((each) => dominates(node, each))).toEqual(lost);
        expect(retained[node]).toBe(lost.reduce((sum, each) => sum + each + 1, 0));
        if (sharedAt(node) < 0) continue;
        const holders = [...rest].filter((each) => each !== root && lists[each].includes(node)).sort((a, b) => a - b);
        const kept = sharedHolders.subarray(HOLDERS_STORED * sharedAt(node)).subarray(0, HOLDERS_STORED);
        expect([...kept].filter((each) => each !== UNREACHED)).toEqual(holders.slice(0, HOLDERS_STORED));
      }
    }),
    { seed: 8, numRuns: 1500 },
  );
});

test('a long queue whose items an array also holds', () => {
  const length = 300_000;
  const links = Array.from({ length }, (_, index) =>
    index + 1 < length ? [index + 1, length + index] : [length + index],
  );
  const items = Array.from({ length }, (_, index) => length + index);
  const { retained } = solve([...links, ...items.map(() => []), items, [0, 2 * length]], () => 1);
  expect([0, 2 * length].map((node) => retained[node])).toEqual([length, 1]);
});

test.each([253, 254, 255, 256, 257])('a node with %i children, about as many as a byte counts', (count) => {
  const children = Array.from({ length: count }, (_, index) => index + 2);
  const { retained, sharedNodes } = solve([children, [0], ...children.map(() => []), [1]], () => 1);
  expect([retained[0], retained[1], retained.at(-1), sharedNodes.length]).toEqual([count + 1, count + 2, count + 2, 0]);
});
