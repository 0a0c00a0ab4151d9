// Verifies the symbol table: each symbol must be in the bucket of its hash.

import { hex } from '../../../base/address.js';
import { orRedacted, REDACTED } from '../../../base/redaction.js';
import type { Task } from '../../../base/task.js';
import { decodeName } from '../../../formats/classfile/modified-utf8.js';
import { symbolTables } from '../../../hotspot/symbols/symbol-table.js';
import type { Vm } from '../../../typedb/vm.js';
import type { Findings } from './findings.js';

const QUOTED_BYTES = 80;

/** Gives the number of symbols checked. */
export function verifySymbols(vm: Vm, findings: Findings, task: Task): number {
  let total = 0;
  for (const table of symbolTables(vm, task)) {
    const { count: bucketCount, statedSize } = table.buckets;
    let symbols = 0;
    let buckets = 0;
    for (const { index, entries } of table.readableBuckets(task)) {
      buckets++;
      symbols += entries.length;
      for (const { symbol, storedHash } of entries) {
        const name = task.attempt(`${table.name} symbol table`, () => orRedacted(() => table.reader.bytes(symbol)));
        if (!name || name === REDACTED) continue;
        const hash = table.hash.of(name);
        const report = (kind: string, fault: string): void =>
          findings.violation(kind, () => ({
            object: symbol,
            message: `"${decodeName(name.subarray(0, QUOTED_BYTES))}${name.length > QUOTED_BYTES ? '…' : ''}" in the ${table.name} table ${fault}`,
          }));
        if (hash % bucketCount !== index)
          report('symbol-misplaced', `is in bucket ${index}, and belongs in ${hash % bucketCount}`);
        if ((storedHash ?? hash) !== hash)
          report('symbol-hash', `has the stored hash ${hex(storedHash ?? 0)}, not ${hex(hash)}`);
      }
    }
    total += symbols;
    if (statedSize === undefined)
      findings.notChecked.push(`the ${table.name} symbol table's count, which needs libjvm's ELF symbols`);
    else if (statedSize !== symbols && buckets === bucketCount) {
      const details = (): { message: string } => ({
        message: `the ${table.name} table counts ${statedSize} symbols, and holds ${symbols}`,
      });
      if (table.name === 'runtime') findings.unlessInFlight('symbol-count', details);
      else findings.violation('symbol-count', details);
    }
  }
  return total;
}
