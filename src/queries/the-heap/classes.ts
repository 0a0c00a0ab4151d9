// The `histo` and `classes` commands: instances and bytes by class, and the loaded classes.

import { histogram, liveHistogram } from '../../../agent/analysis/heap/histogram.js';
import { hex } from '../../../agent/base/address.js';
import type { Task } from '../../../agent/base/task.js';
import type { JavaClass } from '../../../agent/java/classes.js';
import type { ObjectReader } from '../../../agent/java/object-reader.js';
import { PATTERN } from '../arguments.js';
import { defineQuery, sumOf } from '../query.js';
import { classesMatching, LIVE } from './heap-arguments.js';

type Identity = { class: string; loader: string; loaderAddress: string | null; klass: string };

function identity(objects: ObjectReader, type: JavaClass, task: Task): Identity {
  const loader = task.attempt('a class loader', () => objects.classes.loaderOf(type)?.object);
  return {
    class: type.name,
    loader: objects.loaderName(type, task),
    loaderAddress: loader ? hex(loader) : null,
    klass: hex(type.address),
  };
}

export const histo = defineQuery({
  name: 'histo',
  describe: 'count objects and bytes by class',
  example: 'core --live --limit 20',
  parameters: { live: LIVE },
  kinds: { instances: 'count', bytes: 'bytes', class: 'class', loader: 'class' },
  needs: 'heap',
  restsOn: 'heap',
  run({ heap, task }, { live }) {
    const { classes, unparsedBytes, unfinishedBytes } = (live ? liveHistogram : histogram)(heap, task);
    const objects = heap.objects(task);
    const rows = classes.map(({ type, instances, bytes }) => ({ ...identity(objects, type, task), instances, bytes }));
    return {
      summary: {
        instances: sumOf(rows, 'instances'),
        bytes: sumOf(rows, 'bytes'),
        classes: rows.length,
        unparsedBytes,
        unfinishedBytes: unfinishedBytes || undefined,
        counted: live ? 'live objects' : heap.coverage,
      },
      columns: ['instances', 'bytes', 'class', 'loader'],
      rows,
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
  restsOn: 'tables',
  run({ heap, task }, { pattern }) {
    const objects = heap.objects(task);
    const rows = classesMatching(objects, pattern).map((type) => ({
      ...identity(objects, type, task),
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
