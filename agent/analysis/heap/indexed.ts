// Results that are slow to work out are kept in the cache, for the next question about the same image.

import { crc32 } from 'node:zlib';
import { type Arrays, type ColumnsOf, columnsOf } from '../../base/column.js';
import { type Problem, Task } from '../../base/task.js';
import { classTable } from '../../hotspot/classes/class-table.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { usedHeapBytes } from '../../hotspot/gc/heap-model.js';
import { entryPath } from '../../io/cache.js';
import { IndexFile, writeIndex } from '../../io/index-file.js';
import { resolver, type Vm } from '../../typedb/vm.js';

/** Working out a smaller heap again is as quick as reading its index. */
const LEAST_INDEXED_BYTES = 1 << 25;

export interface Built<A extends Arrays, Facts> {
  readonly arrays: A;
  /** What JSON can hold. */
  readonly facts: Facts;
}

export interface Indexed<A extends Arrays, Facts> {
  readonly columns: ColumnsOf<A>;
  readonly facts: Facts;
}

/** All that an index depends on, beside the file's identity. Undefined if this image has none. */
const indexKey = resolver((vm): string | undefined => {
  const { file } = vm.image;
  if (!file || file.options.index === false || usedHeapBytes(heapOf(vm).spaces) < LEAST_INDEXED_BYTES) return undefined;
  const classes = classTable(vm, new Task());
  // Where the list is damaged, a class's id depends on what was read before.
  if (!classes.isWhole) return undefined;
  const classOrder = crc32(Float64Array.from(classes.loaded, ({ address }) => address));
  return JSON.stringify([process.env.COLDSPOT_BUILD, vm.image.files.locations, classOrder]);
});

/** Reads a result and its problems from the index of this name, or builds it. `build` must give the same each time. */
export function indexed<A extends Arrays, Facts>(
  vm: Vm,
  name: string,
  task: Task,
  build: (task: Task) => Built<A, Facts>,
): Indexed<A, Facts> {
  const { file } = vm.image;
  const key = indexKey(vm);
  const place = file && key ? { path: entryPath(file.identity, 'index', name), secret: file.secret, key } : undefined;
  const buildAndSave = (own: Task): Built<A, Facts> => {
    const built = build(own);
    const problems = own.everyProblem;
    // The user may yet put that file in its place.
    const mayImprove = problems.some(({ kind }) => kind === 'file-missing');
    if (place && !mayImprove) writeIndex(place, built.arrays, { facts: built.facts, problems }, own.progress);
    return built;
  };
  const index = place && IndexFile.open(place);
  if (!index) {
    const own = new Task(task.progress);
    const { arrays, facts } = buildAndSave(own);
    task.absorb(own);
    return { columns: columnsOf(arrays), facts };
  }
  file?.closeLater(index);
  const { facts, problems } = index.facts as { facts: Facts; problems: Problem[] };
  for (const problem of problems) task.report(problem);
  let rebuilt: A | undefined;
  const columns = index.columns(() => {
    rebuilt ??= buildAndSave(new Task()).arrays;
    return rebuilt;
  });
  return { columns, facts };
}
