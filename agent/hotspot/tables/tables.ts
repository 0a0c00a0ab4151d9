// Lists all the VM's hash tables under their names, for the `tables` and `interned` commands.

import type { Address } from '../../base/address.js';
import { redactedError } from '../../base/redaction.js';
import type { Task } from '../../base/task.js';
import { encodeName } from '../../formats/classfile/modified-utf8.js';
import { NotInUse } from '../../typedb/fact.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { HashTable } from '../hashtables/hash-table.js';
import type { SymbolHash } from '../hashtables/hashes.js';
import { spellingsOf, symbolTables } from '../symbols/symbol-table.js';
import { classKeys, encodeString, NO_KEYS, stringKeys } from './keys.js';
import { archivedTables, runtimeStringTable, sharedStringTable } from './layout.js';

/** A table, and how to look a text up in it. */
export interface KnownTable {
  /** Such as shared-strings. */
  readonly name: string;
  readonly holds: 'symbols' | 'strings' | 'classes' | 'records';
  readonly table: HashTable;
}

export interface TableEntry {
  readonly address: Address;
  readonly bucket: number;
  readonly text: string;
}

function inUse<T>(title: string, task: Task, read: () => T): T | undefined {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof NotInUse)) task.recover(title, error);
    return undefined;
  }
}

/** Those of the archive and of the running VM, in the order in which String.intern searches them. */
export const stringTables = partialResolver((vm, task): KnownTable[] =>
  Object.entries({ shared: sharedStringTable, runtime: runtimeStringTable }).flatMap(([name, known]) => {
    const title = `${name} string table`;
    const layout = inUse(title, task, () => {
      if (vm.image.redacted) throw redactedError('the text of strings');
      return known(vm);
    });
    return layout
      ? { name: `${name}-strings`, holds: 'strings', table: new HashTable(name, title, layout, stringKeys(vm)) }
      : [];
  }),
);

const UNKNOWN_HASH: SymbolHash = { name: 'unknown', of: () => 0 };

export function allTables(vm: Vm, task: Task): KnownTable[] {
  const archived = inUse("the archive's dictionaries", task, () => archivedTables(vm)) ?? [];
  return [
    ...symbolTables(vm, task).map((table): KnownTable => ({ name: `${table.name}-symbols`, holds: 'symbols', table })),
    ...stringTables(vm, task),
    ...Array.from(
      archived,
      ([name, { buckets, hash }]): KnownTable => ({
        name,
        holds: hash ? 'classes' : 'records',
        table: new HashTable(
          name,
          `table ${name}`,
          { buckets, hash: hash ?? UNKNOWN_HASH },
          hash ? classKeys(vm) : NO_KEYS,
        ),
      }),
    ),
  ];
}

export const keyOf = ({ holds }: KnownTable, text: string): Uint8Array =>
  holds === 'strings' ? encodeString(text) : encodeName(text);

/** A string is looked up as it is, and a name also with slashes for its dots. */
export const spellingsIn = ({ holds }: KnownTable, text: string): string[] =>
  holds === 'strings' ? [text] : spellingsOf(text);

export function findIn(
  tables: readonly KnownTable[],
  text: string,
  task: Task,
): { known: KnownTable; address: Address } | undefined {
  for (const known of tables) {
    for (const spelling of spellingsIn(known, text)) {
      const address = task.attempt(known.table.title, () => known.table.find(keyOf(known, spelling)));
      if (address !== undefined) return { known, address };
    }
  }
  return undefined;
}

/** Without the entries that the collector has cleared. */
export function* entriesIn({ table }: KnownTable, task: Task): Generator<TableEntry> {
  for (const { index: bucket, entries } of table.readableBuckets(task)) {
    for (const { symbol: address } of entries) {
      const text = address === 0 ? undefined : task.attempt(table.title, () => table.reader.text(address));
      if (text !== undefined) yield { address, bucket, text };
    }
  }
}
