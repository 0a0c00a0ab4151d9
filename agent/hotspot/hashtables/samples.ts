// A table that is not exported is recognised by a sample of its keys, which must hash to the buckets that hold them.

import type { Address } from '../../base/address.js';
import { WORD } from '../../base/address.js';
import { probe } from '../../base/errors.js';
import { libjvmWords } from '../../typedb/libjvm-data.js';
import type { Vm } from '../../typedb/vm.js';
import type { Buckets } from './buckets.js';
import { concurrentBuckets } from './buckets.js';
import type { KeyReader } from './hash-table.js';
import type { SymbolHash } from './hashes.js';
import { halfSipHash, murmurHash } from './hashes.js';

export interface Sample {
  readonly name: Buffer;
  readonly bucket: number;
  readonly storedHash: number | undefined;
}

export const SAMPLE_SIZE = 24;
/** Beside an archive the runtime table is nearly empty, and a full sample of it would cost a tenth of a command's time. */
export const SPARSE_SAMPLE_SIZE = 6;
const DENSE_BUCKETS = 256;
export const SAMPLED_BUCKETS = 1 << 16;
const LONGEST_SAMPLED_NAME = 512;

export function* entriesOf(
  reader: KeyReader,
  buckets: Buckets,
  bucketLimit: number,
  patience: number,
): Generator<Sample> {
  for (let bucket = 0, failures = 0; bucket < Math.min(buckets.count, bucketLimit) && failures < patience; bucket++) {
    const entries = probe(() => buckets.at(bucket).entries);
    if (!entries) failures++;
    for (const { symbol, storedHash } of entries ?? []) {
      if (symbol === 0) continue;
      const name = probe(() => (reader.length(symbol) <= LONGEST_SAMPLED_NAME ? reader.bytes(symbol) : undefined));
      if (name) yield { name, bucket, storedHash };
      else failures++;
    }
  }
}

export function sampleOf(reader: KeyReader, buckets: Buckets): Sample[] {
  const sample: Sample[] = [];
  for (const entry of entriesOf(reader, buckets, SAMPLED_BUCKETS, SAMPLE_SIZE))
    if (sample.push(entry) >= (entry.bucket < DENSE_BUCKETS ? SAMPLE_SIZE : SPARSE_SAMPLE_SIZE)) break;
  return sample;
}

/** Whether a sample is where this hash puts it. A few misfits are allowed: a damaged table is still the table. */
export function fits(sample: readonly Sample[], buckets: Buckets, hash: SymbolHash): boolean {
  let allowance = sample.length >> 2;
  return (
    sample.some(({ name }) => name.length > 0) &&
    sample.every(({ name, bucket, storedHash }) => {
      const value = hash.of(name);
      return (value % buckets.count === bucket && (storedHash ?? value) === value) || allowance-- > 0;
    })
  );
}

/** Finds the seed of a rehashed table by trying each candidate on the sample. */
export function alternateHash(vm: Vm, buckets: Buckets, sample: readonly Sample[]): SymbolHash | undefined {
  // The seed is in a variable whose name and width vary, so every word is tried.
  for (const { address } of libjvmWords(vm)) {
    const halves = [vm.memory.u32(address), vm.memory.u32(address + 4)];
    const hashes = [
      halfSipHash(vm.memory.u64(address)),
      ...halves.flatMap((half) => [halfSipHash(BigInt(half)), murmurHash(half)]),
    ];
    // One symbol rules out nearly every seed; the second is there in case the first is damaged.
    const hash = hashes.find(
      (tried) => sample.slice(0, 2).some((one) => fits([one], buckets, tried)) && fits(sample, buckets, tried),
    );
    if (hash) return hash;
  }
  return undefined;
}

/** Each way in which a variable can be read as a pointer to a concurrent table. */
export function concurrentReadings({ memory, image }: Vm, variable: Address): Buckets[] {
  const table = memory.word(variable);
  if (!image.mayBeMalloced(table)) return [];
  return [0, WORD, 2 * WORD]
    .filter((offset) => probe(() => image.isMapped(memory.word(table + offset))))
    .flatMap((offset) =>
      [true, false].flatMap((inline) => probe(() => concurrentBuckets(memory, table + offset, inline)) ?? []),
    );
}
