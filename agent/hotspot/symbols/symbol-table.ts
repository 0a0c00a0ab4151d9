import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { decodeName, reusingEncoder } from '../../formats/classfile/modified-utf8.js';
import type { FactSource } from '../../typedb/fact.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import type { Bucket, BucketEntry, Buckets } from './buckets.js';
import type { SymbolHash } from './hashes.js';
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

export type Comparison = 'match' | 'hash differs' | 'name differs';

/** One lookup, step by step. */
export interface Probe {
  readonly hash: number;
  readonly bucket: number;
  readonly kind: Bucket['kind'];
  readonly compared: readonly (BucketEntry & { readonly outcome: Comparison })[];
}

const UNREADABLE_BUCKETS_BEFORE_GIVING_UP = 10_000;

export class SymbolTable {
  readonly buckets: Buckets;
  readonly hash: SymbolHash;
  readonly source: FactSource;

  constructor(
    readonly name: TableName,
    layout: SymbolTableLayout,
    readonly reader: SymbolReader,
  ) {
    this.buckets = layout.buckets;
    this.hash = layout.hash;
    this.source = layout.source;
  }

  find(name: Uint8Array): Address | undefined {
    const hash = this.hash.of(name);
    for (const entry of this.buckets.at(hash % this.buckets.count, hash).entries) {
      if (this.compare(entry, hash, name) === 'match') return entry.symbol;
    }
    return undefined;
  }

  explain(name: Uint8Array): Probe {
    const hash = this.hash.of(name);
    const bucket = hash % this.buckets.count;
    const { kind, entries } = this.buckets.at(bucket);
    const compared = entries.map((entry) => ({ ...entry, outcome: this.compare(entry, hash, name) }));
    const match = compared.findIndex(({ outcome }) => outcome === 'match');
    return { hash, bucket, kind, compared: match < 0 ? compared : compared.slice(0, match + 1) };
  }

  /** Every bucket that can be read. The task is told of the others. */
  *readableBuckets(task: Task): Generator<Bucket & { index: number }> {
    for (let index = 0, failures = 0; index < this.buckets.count; index++) {
      if (index % 8192 === 0) task.progress(`Reading the ${this.name} symbol table`, index, this.buckets.count);
      const bucket = task.attempt(`${this.name} symbol table`, () => this.buckets.at(index));
      if (bucket) yield { kind: bucket.kind, entries: bucket.entries, index };
      else if (++failures > UNREADABLE_BUCKETS_BEFORE_GIVING_UP) return;
    }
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

  private compare({ symbol, storedHash }: BucketEntry, hash: number, name: Uint8Array): Comparison {
    if (storedHash !== undefined && storedHash !== hash) return 'hash differs';
    return this.reader.equals(symbol, name) ? 'match' : 'name differs';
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

export function findSymbol(tables: readonly SymbolTable[], name: string, task: Task): SymbolMatch | undefined {
  for (const matched of spellingsOf(name)) {
    const bytes = encodeName(matched);
    for (const table of tables) {
      try {
        const address = table.find(bytes);
        if (address !== undefined) return { matched, address, table: table.name };
      } catch (error) {
        task.recover(`${table.name} symbol table`, error);
      }
    }
  }
  return undefined;
}
