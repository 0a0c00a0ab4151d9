// What --explain shows of a lookup in a hash table.

import { hex } from '../../../agent/base/address.js';
import type { Task } from '../../../agent/base/task.js';
import type { HashTable } from '../../../agent/hotspot/hashtables/hash-table.js';
import type { Row, Value } from '../columns.js';

export type ProbeRow = {
  table: string;
  spelling: string;
  hash: string;
  hashFunction: string;
  bucket: number;
  kind: string;
  compared: ComparedRow[];
};
type ComparedRow = { address: string; storedHash: string | null; name: string | null; outcome: string };

export function probeRow(table: HashTable, spelling: string, key: Uint8Array, task: Task): ProbeRow | undefined {
  const probe = task.attempt(table.title, () => table.explain(key));
  if (!probe) return undefined;
  const compared = probe.compared.map(({ symbol, storedHash, outcome }) => ({
    address: hex(symbol),
    storedHash: storedHash === undefined ? null : hex(storedHash),
    name: symbol === 0 ? null : (task.attempt(table.title, () => table.reader.text(symbol)) ?? null),
    outcome,
  }));
  return { ...probe, table: table.name, spelling, hash: hex(probe.hash), hashFunction: table.hash.name, compared };
}

export function* explanationText(rows: Iterable<Row>): Generator<string> {
  for (const { text, name = text, found, address, table, probes } of rows) {
    yield found ? `${name}: found at ${address} in the ${table} table` : `${name}: absent`;
    for (const probe of probes as Value as ProbeRow[]) {
      const bucket = `bucket ${probe.bucket} (${probe.kind}${probe.compared.length === 0 ? ', empty' : ''})`;
      yield `  ${probe.table} table: ${probe.spelling} hashes to ${probe.hash} by ${probe.hashFunction}, ${bucket}`;
      for (const entry of probe.compared) {
        yield `    ${entry.address}  ${entry.storedHash ? `hash ${entry.storedHash}  ` : ''}${entry.outcome.padEnd(12)}  ${entry.name ?? ''}`;
      }
    }
  }
}
