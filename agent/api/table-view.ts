// The library's view of the VM's hash tables: `vm.tables`.

import type { HashTable } from '../hotspot/hashtables/hash-table.js';
import type { TableEntry } from '../hotspot/tables/tables.js';
import { allTables, entriesIn, findIn } from '../hotspot/tables/tables.js';
import type { Reading } from '../model/reading.js';
import { textOf } from './arguments.js';
import { type Sequence, sequenceOf } from './sequence.js';
import { viewsOf } from './strict-view.js';

export interface TableView {
  /** As "coldspot tables" lists it. */
  readonly name: string;
  statistics(): ReturnType<HashTable['statistics']>;
  /** The address of the symbol, string or class of this text. */
  find(text: string): number | undefined;
  entries(): Sequence<TableEntry>;
}

const tableView = viewsOf<TableView>('a table', {});

export function tableViews(reading: Reading): TableView[] {
  const { vm, task } = reading;
  return allTables(vm, task).map((known) =>
    tableView({
      name: known.name,
      statistics: () => reading.read(known.name, () => known.table.statistics(task)),
      find: (text) => reading.read(known.name, () => findIn([known], textOf(text, 'a text'), task)?.address),
      entries: () => sequenceOf(reading, known.name, () => entriesIn(known, task)),
    }),
  );
}
