// The `objects` command: the instances of a class, with an optional filter and columns.

import { instancesOf } from '../../../agent/analysis/heap/find-objects.js';
import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { retentionOf } from '../../../agent/analysis/heap/graph/retained.js';
import { retainedByObjects } from '../../../agent/analysis/heap/graph/retained-set.js';
import { classesAndSubtypes, instantiableClasses } from '../../../agent/analysis/heap/look-up.js';
import type { Address } from '../../../agent/base/address.js';
import { AddressSet } from '../../../agent/base/address-set.js';
import { badInput } from '../../../agent/base/errors.js';
import type { FoundObject } from '../../../agent/java/heap-source.js';
import type { RowOf, Value } from '../columns.js';
import { ObjectExpressions, SKIPPED } from '../expressions/object-filter.js';
import { resultValue } from '../expressions/results.js';
import { type AnswerOf, defineQuery, type HeapContext, type Summary } from '../query.js';
import { CLASS, LIVE } from './heap-arguments.js';
import { objectCells } from './object.js';

const KINDS = {
  address: 'address',
  class: 'class',
  bytes: 'bytes',
  retained: 'bytes',
  value: 'value',
  key: 'value',
  instances: 'count',
} as const;

type Evaluate = (object: FoundObject) => unknown;

function groupRows(context: HeapContext, found: Iterable<FoundObject>, keyOf: Evaluate): RowOf<typeof KINDS>[] {
  // Two keys that differ only late must not be shortened into one.
  const withWholeValues = context.withWholeValues();
  const groups = new Map<unknown, { key: Value; instances: number; bytes: number }>();
  for (const object of found) {
    const result = keyOf(object);
    if (result === SKIPPED) continue;
    const key = resultValue(withWholeValues, result);
    const identity = typeof key === 'object' && key !== null ? `\0${JSON.stringify(key)}` : key;
    const group = groups.get(identity) ?? { key, instances: 0, bytes: 0 };
    groups.set(identity, group);
    group.instances++;
    group.bytes += object.size;
  }
  return [...groups.values()].sort((a, b) => b.instances - a.instances || b.bytes - a.bytes);
}

export const objects = defineQuery({
  name: 'objects',
  describe: 'list the instances of a class, or filter, select from and group them with JavaScript',
  example: `core --class com.example.Session --where 'o.user.name == "ann"' --select o.id`,
  parameters: {
    class: { ...CLASS, required: true },
    subclasses: { type: 'boolean', describe: 'take the classes that extend or implement it too' },
    live: LIVE,
    retained: { type: 'boolean', describe: 'give what each object retains, and what all of them retain together' },
    where: {
      type: 'string',
      effect: 'runs JavaScript',
      merge: (parts) => parts.map((part) => `(${part})`).join(' && '),
      describe: 'only objects for which this expression is true; o is the object',
    },
    select: { type: 'strings', effect: 'runs JavaScript', describe: 'add a column for each of these expressions' },
    'group-by': { type: 'string', effect: 'runs JavaScript', describe: "count the objects by this expression's value" },
  },
  kinds: KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'heap',
  run(context, args): AnswerOf<typeof KINDS> {
    const { class: name, subclasses, live, where, select = [], 'group-by': groupBy } = args;
    const { heap, task } = context;
    if (groupBy !== undefined && select.length > 0)
      throw badInput('--group-by gives a row for each group; leave out --select');
    const types = subclasses ? classesAndSubtypes(context, name) : instantiableClasses(context, name);
    const expressions = [where, groupBy, ...select].some((code) => code !== undefined)
      ? new ObjectExpressions(context, types)
      : undefined;
    const compile = (code: string | undefined, isShown: boolean = true): Evaluate | undefined =>
      code === undefined ? undefined : expressions?.compile(code, isShown);
    const isWanted = compile(where, false);
    const keyOf = compile(groupBy);
    const selected = select.map((code) => ({ code, valueFor: compile(code) }));
    const graph = live ? objectGraph(heap, task) : undefined;
    const summary: Summary = { class: types[0].name };
    const noteSkipped = (): void => {
      summary.skippedAtNull = expressions?.skipped.atNull;
      summary.skippedLackingField = expressions?.skipped.lackingField || undefined;
      summary.skippedUnlisted = expressions?.skipped.unlisted || undefined;
    };
    function* walk(): Generator<FoundObject> {
      for (const object of instancesOf(heap, types, task)) {
        if (graph && !graph.isLive(object.address)) continue;
        const verdict = isWanted ? isWanted(object) : true;
        if (verdict && verdict !== SKIPPED) yield object;
      }
    }
    // The set's size is in the summary even if only the first rows are read, so the walk cannot wait for them.
    const members = args.retained ? new AddressSet(heap.usedRanges) : undefined;
    const retention = members && retentionOf(heap, task);
    if (members) {
      let instances = 0;
      for (const { address } of walk()) {
        members.add(address);
        instances++;
      }
      const together = retainedByObjects(heap, members.members(), task);
      Object.assign(summary, { instances, retained: together.bytes, retainedObjects: together.objects });
      noteSkipped();
    }
    function* ofSet(addresses: Iterable<Address>): Generator<FoundObject> {
      const reader = heap.objects(task);
      for (const address of addresses) yield { address, type: reader.classOf(address), size: reader.sizeOf(address) };
    }
    const matching = (): Iterable<FoundObject> => (members ? ofSet(members.members()) : walk());
    const cellsOf = (address: Address): RowOf<typeof KINDS> => ({
      ...objectCells(context, address),
      retained: retention?.bytesOf(retention.graph.nodeAt(address)),
    });
    if (keyOf) {
      const rows = groupRows(context, matching(), keyOf);
      noteSkipped();
      return { summary, columns: ['instances', 'bytes', 'key'], rows };
    }
    function* rows(): Generator<RowOf<typeof KINDS>> {
      try {
        for (const object of matching()) {
          const cells: [string, Value][] = [];
          for (const { code, valueFor } of selected) {
            const result = valueFor?.(object);
            if (result === SKIPPED) break;
            cells.push([code, resultValue(context, result)]);
          }
          if (cells.length === selected.length) yield { ...cellsOf(object.address), ...Object.fromEntries(cells) };
        }
      } finally {
        noteSkipped();
      }
    }
    const index = (): { count: number; at(index: number): RowOf<typeof KINDS> } => {
      const addresses = Array.from(matching(), ({ address }) => address);
      return { count: addresses.length, at: (at) => cellsOf(addresses[at]) };
    };
    // Each expression's text is a column of its own.
    const columns = [
      'address',
      'class',
      'bytes',
      ...(members ? ['retained'] : []),
      ...(select.length > 0 ? select : ['value']),
    ] as (keyof typeof KINDS)[];
    return { summary, columns, rows: rows(), index: expressions ? undefined : index };
  },
});
