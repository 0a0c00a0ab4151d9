// Results that are slow to work out are kept in the cache, for the next question about the same image.

import { type Arrays, type ColumnsOf, columnsOf } from '../base/column.js';
import { type Problem, Task } from '../base/task.js';
import type { IndexStore } from './index-store.js';

export interface Built<A extends Arrays, Metadata> {
  readonly arrays: A;
  /** Small values that are stored as JSON beside the arrays. */
  readonly metadata: Metadata;
}

export interface Indexed<A extends Arrays, Metadata> {
  readonly columns: ColumnsOf<A>;
  readonly metadata: Metadata;
}

/** Reads a result and its problems from the index of this name, or builds it. `build` must give the same each time. */
export function indexed<A extends Arrays, Metadata>(
  { indexStore: store }: { readonly indexStore?: IndexStore },
  name: string,
  task: Task,
  build: (task: Task) => Built<A, Metadata>,
): Indexed<A, Metadata> {
  const buildAndSave = (own: Task): Built<A, Metadata> => {
    const built = build(own);
    const problems = own.everyProblem;
    // A missing file is not cached as a result, since the user may still supply it.
    const mayImprove = problems.some(({ kind }) => kind === 'file-missing');
    if (!mayImprove) store?.save(name, built.arrays, { metadata: built.metadata, problems }, own.progress);
    return built;
  };
  const index = store?.open(name);
  if (!index) {
    const own = new Task(task.progress);
    const { arrays, metadata } = buildAndSave(own);
    task.absorb(own);
    return { columns: columnsOf(arrays), metadata };
  }
  const { metadata, problems } = index.metadata as { metadata: Metadata; problems: Problem[] };
  for (const problem of problems) task.report(problem);
  let rebuilt: A | undefined;
  const columns = index.columns(() => {
    rebuilt ??= buildAndSave(Task.reportedElsewhere()).arrays;
    return rebuilt;
  });
  return { columns, metadata };
}
