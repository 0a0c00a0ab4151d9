// Looks keys up in one of the VM's hash tables, lists them, and measures the table.

import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import type { Bucket, BucketEntry, Buckets } from './buckets.js';
import type { SymbolHash } from './hashes.js';

/** Reads the key of what an entry leads to. */
export interface KeyReader {
  /** In bytes. */
  length(entry: Address): number;
  bytes(entry: Address): Buffer;
  text(entry: Address): string;
  equals(entry: Address, key: Uint8Array): boolean;
}

export interface TableStatistics {
  readonly entries: number;
  readonly buckets: number;
  readonly loadFactor: number;
  readonly longest: number;
  readonly valueOnly: number;
  /** Of the entries, those whose object the collector has freed. */
  readonly cleared: number;
  /** The number of buckets of each length. */
  readonly histogram: Record<number, number>;
}

export type Comparison = 'match' | 'hash differs' | 'name differs' | 'cleared';

/** One lookup, step by step. */
export interface Probe {
  readonly hash: number;
  readonly bucket: number;
  readonly kind: Bucket['kind'];
  readonly compared: readonly (BucketEntry & { readonly outcome: Comparison })[];
}

const UNREADABLE_BUCKETS_BEFORE_GIVING_UP = 10_000;

/** One of the VM's hash tables, whatever its storage and its keys. */
export class HashTable {
  readonly buckets: Buckets;
  readonly hash: SymbolHash;

  constructor(
    readonly name: string,
    /** For messages. */
    readonly title: string,
    layout: { readonly buckets: Buckets; readonly hash: SymbolHash },
    readonly reader: KeyReader,
  ) {
    this.buckets = layout.buckets;
    this.hash = layout.hash;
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
      if (index % 8192 === 0) task.progress(`Reading the ${this.title}`, index, this.buckets.count);
      const bucket = task.attempt(this.title, () => this.buckets.at(index));
      if (bucket) yield { kind: bucket.kind, entries: bucket.entries, index };
      else if (++failures > UNREADABLE_BUCKETS_BEFORE_GIVING_UP) return;
    }
  }

  statistics(task: Task): TableStatistics {
    const histogram: Record<number, number> = {};
    const counts = { entries: 0, longest: 0, valueOnly: 0, cleared: 0 };
    for (const { kind, entries } of this.readableBuckets(task)) {
      histogram[entries.length] = (histogram[entries.length] ?? 0) + 1;
      counts.entries += entries.length;
      counts.longest = Math.max(counts.longest, entries.length);
      if (kind === 'value-only') counts.valueOnly++;
      for (const { symbol } of entries) if (symbol === 0) counts.cleared++;
    }
    const buckets = this.buckets.count;
    return { ...counts, buckets, loadFactor: Number((counts.entries / buckets).toFixed(3)), histogram };
  }

  private compare({ symbol, storedHash }: BucketEntry, hash: number, name: Uint8Array): Comparison {
    if (symbol === 0) return 'cleared';
    if (storedHash !== undefined && storedHash !== hash) return 'hash differs';
    return this.reader.equals(symbol, name) ? 'match' : 'name differs';
  }
}
