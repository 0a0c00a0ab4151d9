// The `histo` and `classes` commands: instances and bytes by class, package or loader, and the loaded classes.

import { type ClassCount, histogram, liveHistogram } from '../../../agent/analysis/heap/histogram.js';
import { hex } from '../../../agent/base/address.js';
import { PATTERN } from '../arguments.js';
import { defineQuery } from '../query.js';
import { ClassGrouping, classIdentity, GROUPING_KINDS, GROUPING_PARAMETERS } from './grouping.js';
import { classesMatching, LIVE } from './heap-arguments.js';

const totalOf = (counts: readonly ClassCount[], key: 'instances' | 'bytes'): number =>
  counts.reduce((sum, count) => sum + count[key], 0);

export const histo = defineQuery({
  name: 'histo',
  describe: 'count objects and bytes by class, package or loader',
  example: `core 'org.h2.*' --live --limit 20`,
  parameters: {
    pattern: { ...PATTERN, positional: true, describe: `only such classes, with a subtotal: ${PATTERN.describe}` },
    live: LIVE,
    ...GROUPING_PARAMETERS,
  },
  kinds: GROUPING_KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'heap',
  run(context, { live, ...args }) {
    const { heap, task } = context;
    const grouping = new ClassGrouping(context, args);
    const { classes: all, unparsedBytes, unfinishedBytes } = (live ? liveHistogram : histogram)(heap, task);
    const chosen = grouping.chosen(all);
    return {
      summary: {
        instances: totalOf(chosen, 'instances'),
        bytes: totalOf(chosen, 'bytes'),
        classes: chosen.length,
        ...(grouping.isPart && { heapInstances: totalOf(all, 'instances'), heapBytes: totalOf(all, 'bytes') }),
        none: grouping.isPart && chosen.length === 0 ? grouping.explainNone() : undefined,
        unparsedBytes,
        unfinishedBytes: unfinishedBytes || undefined,
        counted: live ? 'live objects' : heap.coverage,
      },
      columns: ['instances', 'bytes', ...grouping.columns],
      rows: grouping.groups(chosen).map(({ row }) => row),
    };
  },
});

export const classes = defineQuery({
  name: 'classes',
  describe: 'list the loaded classes',
  example: 'core "java.util.*Map"',
  parameters: { pattern: { ...PATTERN, positional: true } },
  kinds: {
    klass: 'address',
    instanceBytes: 'bytes',
    class: 'class',
    superclass: 'class',
    loader: 'class',
    archive: 'text',
  },
  needs: 'heap',
  canHideContents: true,
  restsOn: 'tables',
  run(context, { pattern }) {
    const { heap, task } = context;
    const objects = heap.objects(task);
    const rows = classesMatching(objects, pattern).map((type) => ({
      ...classIdentity(context, type),
      instanceBytes: type.isArray ? null : type.baseSize,
      ...task.attempt(type.name, () => {
        // A name leaves out a part that cannot be read. This call reports that.
        type.checkName();
        return {
          superclass: type.superclass?.name ?? null,
          mirror: hex(type.mirror),
          archive: type.archive ?? null,
        };
      }),
    }));
    return {
      summary: { classes: rows.length, archived: rows.filter(({ archive }) => archive).length },
      columns: ['klass', 'instanceBytes', 'class', 'superclass', 'loader', 'archive'],
      rows,
    };
  },
});
