// The VM's tables of symbols: those in the class archives, and the one that is filled at run time. See HotSpot's
// classfile/symbolTable.cpp.

import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { decodeName, reusingEncoder } from '../../formats/classfile/modified-utf8.js';
import type { FactSource } from '../../typedb/fact.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { HashTable } from '../hashtables/hash-table.js';
import { archivedSymbolTables, runtimeSymbolTable, type SymbolTableLayout, symbolReader } from './layout.js';
import type { SymbolReader } from './symbol-reader.js';

export const TABLE_NAMES = ['shared', 'dynamic', 'runtime'] as const;
export type TableName = (typeof TABLE_NAMES)[number];

export interface VmSymbol {
  readonly name: string;
  readonly address: Address;
  readonly table: TableName;
  readonly refcount: number;
  readonly bucket: number;
}

export class SymbolTable extends HashTable {
  declare readonly name: TableName;
  declare readonly reader: SymbolReader;
  readonly source: FactSource;

  constructor(name: TableName, layout: SymbolTableLayout, reader: SymbolReader) {
    super(name, `${name} symbol table`, layout, reader);
    this.source = layout.source;
  }

  *walk(task: Task): Generator<VmSymbol> {
    for (const { index, entries } of this.readableBuckets(task)) {
      for (const { symbol: address } of entries) {
        const symbol = task.attempt(`${this.name} symbol table`, () => ({
          name: decodeName(this.reader.bytes(address)),
          address,
          table: this.name,
          refcount: this.reader.refcount(address),
          bucket: index,
        }));
        if (symbol) yield symbol;
      }
    }
  }

  /** The names here that none of the other tables has. */
  *absentFrom(others: readonly SymbolTable[], task: Task): Generator<string> {
    for (const { entries } of this.readableBuckets(task)) {
      for (const { symbol } of entries) {
        const name = this.reader.bytes(symbol);
        if (others.every((other) => other.find(name) === undefined)) yield decodeName(name);
      }
    }
  }
}

/** The tables in use, in the order in which they are searched. */
export const symbolTables = partialResolver((vm: Vm, task: Task): SymbolTable[] => {
  const reader = symbolReader(vm);
  const layouts = {
    ...task.attempt('shared symbol table', () => archivedSymbolTables(vm)),
    runtime: task.attempt('runtime symbol table', () => runtimeSymbolTable(vm)),
  };
  return TABLE_NAMES.flatMap((name) => {
    const layout = layouts[name];
    return layout ? [new SymbolTable(name, layout, reader)] : [];
  });
});

export interface SymbolMatch {
  /** The spelling that was found. */
  readonly matched: string;
  readonly address: Address;
  readonly table: TableName;
}

/** The spellings to try: as typed, then with the slashes that the JVM uses for a class name's dots. */
export const spellingsOf = (name: string): string[] =>
  name.includes('.') ? [name, name.replaceAll('.', '/')] : [name];

const encodeName = reusingEncoder();

function findSpelling(tables: readonly SymbolTable[], matched: string, task: Task): SymbolMatch | undefined {
  const bytes = encodeName(matched);
  for (const table of tables) {
    try {
      const address = table.find(bytes);
      if (address !== undefined) return { matched, address, table: table.name };
    } catch (error) {
      task.recover(`${table.name} symbol table`, error);
    }
  }
  return undefined;
}

export function findSymbol(tables: readonly SymbolTable[], name: string, task: Task): SymbolMatch | undefined {
  const match = findSpelling(tables, name, task);
  const other = match ? undefined : spellingsOf(name).at(1);
  return other === undefined ? match : findSpelling(tables, other, task);
}
