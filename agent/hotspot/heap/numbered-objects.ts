// Reads a whole heap into the arrays of the object graph. It takes two walks: the first finds where objects start, which
// numbers them, and the second turns each reference into the number of its target.

import { freeNow } from '../../base/column.js';
import { totalSize } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { BYTES_FOR, checkMemory, checkNumbering } from '../../graph/limits.js';
import { availableMemory } from '../../io/resources.js';
import { classIdArray, type NumberedObjects } from '../../java/object-arrays.js';
import type { Vm } from '../../typedb/vm.js';
import { classTable } from '../oops/readers.js';
import { objectStarts } from './parts/object-starts.js';
import { walkInParts } from './parts/walk-in-parts.js';
import { type PartEdges, READ_EDGES } from './read-edges.js';
import { classLinks } from './roots/class-links.js';

function copyShifted(source: Uint32Array, target: Uint32Array, shift: number): void {
  for (let index = 0; index < source.length; index++) target[index] = source[index] + shift;
}

type NodeLists = Pick<PartEdges, 'largeNodes' | 'largeWords' | 'referenceNodes' | 'badNodes'>;

/** One of the lists of all the parts, end to end. */
const joined = (parts: readonly NodeLists[], name: keyof NodeLists): ArrayBuffer =>
  new Uint8Array(Buffer.concat(parts.map((part) => new Uint8Array(part[name].buffer)))).buffer;

export function numberObjects(vm: Vm, task: Task): NumberedObjects {
  const { starts, count, parts, gaps, mostReferences, unfinishedBytes } = objectStarts(vm, task);
  checkNumbering(count, 'objects');
  starts.seal();
  const available = availableMemory();
  const checkRoom = (edges: number): void => {
    checkNumbering(edges, 'references');
    checkMemory(`the graph of ${count} objects`, BYTES_FOR.object * count + BYTES_FOR.reference * edges, available);
  };
  // Each live object has a reference to it, so this refuses a heap that is far too large before the second walk.
  checkRoom(count);
  // An object can also have an edge to its class, and one from the root. The bound can be generous, since the pages of an
  // array take no memory until they are written.
  const mostEdges = mostReferences + classLinks(vm, task).links.length + 2 * count;
  const room = Math.min(mostEdges, 2 ** 32 - 1, Math.floor(available / BYTES_FOR.reference));
  const firstEdge = new Uint32Array(count + 2);
  const targets = new Int32Array(room);
  const labels = new Uint16Array(room);
  const classIds = classIdArray(classTable(vm, task).byId.length, count);
  const words = new Uint8Array(count);
  const lists: NodeLists[] = [];
  let edgeCount = 0;
  for (const { part, result } of walkInParts(vm, READ_EDGES, { starts: starts.data, gaps }, task, parts)) {
    checkRoom(edgeCount + result.targets.length);
    copyShifted(result.firstEdge, firstEdge.subarray(part.firstObject), edgeCount);
    targets.set(result.targets, edgeCount);
    labels.set(result.labels, edgeCount);
    classIds.set(result.classIds, part.firstObject);
    words.set(result.words, part.firstObject);
    const { largeNodes, largeWords, referenceNodes, badNodes } = result;
    lists.push({ largeNodes, largeWords, referenceNodes, badNodes });
    edgeCount += result.targets.length;
    freeNow(result.firstEdge, result.targets, result.labels, result.classIds, result.words);
  }
  return {
    count,
    starts,
    arrays: {
      firstEdge,
      targets,
      labels,
      classIds,
      words,
      largeNodes: new Int32Array(joined(lists, 'largeNodes')),
      largeWords: new Uint32Array(joined(lists, 'largeWords')),
      referenceNodes: new Int32Array(joined(lists, 'referenceNodes')),
    },
    edgeCount,
    badNodes: new Int32Array(joined(lists, 'badNodes')),
    leftOut: { unparsedBytes: totalSize(gaps), unfinishedBytes },
  };
}
