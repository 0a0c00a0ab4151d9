// Reads a whole heap into the arrays of the object graph. It takes two walks: the first finds where objects start, which
// numbers them, and the second turns each reference into the number of its target.

import { totalSize } from '../../base/ranges.js';
import type { Task } from '../../base/task.js';
import { EdgeJoiner } from '../../java/edges/edge-joiner.js';
import type { NumberedObjects } from '../../java/object-arrays.js';
import type { Vm } from '../../typedb/vm.js';
import { classTable } from '../oops/readers.js';
import { objectStarts } from './parts/object-starts.js';
import { walkInParts } from './parts/walk-in-parts.js';
import { READ_EDGES } from './read-edges.js';
import { classLinks } from './roots/class-links.js';

export function numberObjects(vm: Vm, task: Task): NumberedObjects {
  const { starts, count, parts, gaps, mostReferences, unfinishedBytes } = objectStarts(vm, task);
  const joiner = new EdgeJoiner(
    count,
    classTable(vm, task).byId.length,
    mostReferences + classLinks(vm, task).links.length,
  );
  starts.seal();
  for (const { part, result } of walkInParts(vm, READ_EDGES, { starts: starts.data, gaps }, task, parts))
    joiner.add(result, [part.firstObject, part.objectCount]);
  vm.image.file?.helpers.dismiss();
  return { ...joiner.finish(), starts, leftOut: { unparsedBytes: totalSize(gaps), unfinishedBytes } };
}
