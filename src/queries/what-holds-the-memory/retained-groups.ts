// `retained` by class, package or loader.

import { retainedByClass, retainedByGroup } from '../../../agent/analysis/heap/graph/retained.js';
import { retainedByInstances } from '../../../agent/analysis/heap/graph/retained-set.js';
import { liveHistogram } from '../../../agent/analysis/heap/histogram.js';
import type { HeapContext, Summary } from '../query.js';
import type { ClassGrouping, GroupRow } from '../the-heap/grouping.js';

/** Most retained first. If only some classes are chosen, the summary has what all their instances retain together. */
export function retainedGroups(
  { heap, task }: HeapContext,
  grouping: ClassGrouping,
): { summary: Summary; rows: (GroupRow & { retained: number })[] } {
  const chosen = grouping.chosen(liveHistogram(heap, task).classes);
  const groups = grouping.groups(chosen);
  const members = groups.map(({ types }) => types);
  const ofClasses = (): number[] => {
    const sizes = new Map(retainedByClass(heap, task).map(({ type, retained }) => [type, retained]));
    return members.map(([type]) => sizes.get(type) ?? 0);
  };
  // The sizes of classes are in the index.
  const sizes = grouping.by === 'class' ? ofClasses() : retainedByGroup(heap, members, task);
  const together = grouping.isPart ? retainedByInstances(heap, members.flat(), task) : undefined;
  const rows = groups.map(({ row, types: [{ id }] }, index) => ({ id, row: { ...row, retained: sizes[index] } }));
  return {
    summary: together
      ? {
          retained: together.bytes,
          retainedObjects: together.objects,
          none: chosen.length === 0 ? grouping.explainNone() : undefined,
        }
      : {},
    rows: rows.sort((a, b) => b.row.retained - a.row.retained || a.id - b.id).map(({ row }) => row),
  };
}
