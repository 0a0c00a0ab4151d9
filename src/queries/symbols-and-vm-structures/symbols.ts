// The `symbol` and `symbols` commands: look names up in the VM's symbol tables, or list those.

import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { encodeName } from '../../../agent/formats/classfile/modified-utf8.js';
import {
  findSymbol,
  type SymbolMatch,
  type SymbolTable,
  spellingsOf,
  symbolTables,
  TABLE_NAMES,
} from '../../../agent/hotspot/symbols/symbol-table.js';
import { linesOf, matcher, PATTERN } from '../arguments.js';
import type { RowOf } from '../columns.js';
import type { AnswerOf } from '../query.js';
import { defineQuery, sumOf } from '../query.js';
import type { ProbeRow } from './probes.js';
import { explanationText, probeRow } from './probes.js';

/** Each table that a lookup tries, up to the one that has the name. */
function explain(tables: readonly SymbolTable[], name: string, task: Task): ProbeRow[] {
  const probes: ProbeRow[] = [];
  for (const spelling of spellingsOf(name)) {
    for (const table of tables) {
      const probe = probeRow(table, spelling, encodeName(spelling), task);
      if (probe) probes.push(probe);
      if (probe?.compared.at(-1)?.outcome === 'match') return probes;
    }
  }
  return probes;
}

const LOOKUP_KINDS = {
  name: 'text',
  table: 'text',
  matched: 'text',
  address: 'address',
  found: 'value',
  probes: 'value',
} as const;
type LookupRow = RowOf<typeof LOOKUP_KINDS>;

const NEEDS_NO_ESCAPE = /^[ !#-[\]-~]*$/;

/**
 * Writes a lookup's row by hand, since JSON.stringify would take longer than the lookup. The matched text needs no check of
 * its own: it differs from the name only by slashes and spaces.
 */
function lookupJson({ name, found, address, table, matched }: LookupRow): string | undefined {
  if (!found || !NEEDS_NO_ESCAPE.test(name as string)) return undefined;
  return `{"name":"${name}","found":true,"address":"${address}","table":"${table}","matched":"${matched}"}`;
}

export const symbol = defineQuery({
  name: 'symbol',
  describe: 'look names up in the symbol tables; exits 1 if one is absent',
  example: 'core java.lang.String --explain',
  parameters: {
    names: { type: 'strings', positional: true, describe: 'the names to look up' },
    stdin: { type: 'boolean', isForShell: true, describe: 'read more names from standard input, one a line' },
    explain: { type: 'boolean', describe: 'show the hash, the bucket and each entry compared' },
  },
  kinds: LOOKUP_KINDS,
  needs: 'vm',
  restsOn: 'tables',
  run({ vm, task, input }, args) {
    if (args.stdin && input === undefined) throw badInput('standard input is in use here; put the names on the line');
    if (!args.stdin && !args.names?.length)
      throw badInput('no name was given; add names, or --stdin to read them from standard input');
    const tables = symbolTables(vm, task);
    const names = (args.names ?? []).concat(args.stdin ? linesOf(input ?? '') : []);
    const summary = { found: 0, absent: 0 };
    const lookUp = (name: string): SymbolMatch | undefined => {
      // A symbol can have spaces around it, so the name is trimmed only once it has failed as typed.
      const match =
        findSymbol(tables, name, task) ?? (name === name.trim() ? undefined : findSymbol(tables, name.trim(), task));
      summary[match ? 'found' : 'absent']++;
      return match;
    };
    function* rows(): Generator<LookupRow> {
      let next = 0;
      try {
        while (next < names.length) {
          const name = names[next++];
          const match = lookUp(name);
          const row = match
            ? { name, found: true, address: hex(match.address), table: match.table, matched: match.matched }
            : { name, found: false, address: null, table: null, matched: null };
          yield args.explain
            ? { ...row, probes: explain(tables, match && name !== name.trim() ? match.matched : name, task) }
            : row;
        }
      } finally {
        // The exit status covers every name, also when the listing is shortened.
        names.slice(next).forEach(lookUp);
      }
    }
    return {
      summary,
      columns: ['name', 'found', 'address', 'table', 'matched', ...(args.explain ? (['probes'] as const) : [])],
      rows: rows(),
      // The answer is not "no" if a table could not be read, since the name may be in that one.
      isNo: () => summary.absent > 0 && task.problems.length === 0,
      text: args.explain ? explanationText : undefined,
      jsonOf: args.explain ? undefined : lookupJson,
    };
  },
});

const TABLE_KINDS = {
  address: 'address',
  table: 'text',
  name: 'text',
  structure: 'text',
  hash: 'text',
  bucket: 'id',
  refcount: 'count',
  symbols: 'count',
  buckets: 'count',
  loadFactor: 'count',
  longest: 'count',
  inUse: 'value',
  histogram: 'value',
} as const;
type TableRow = RowOf<typeof TABLE_KINDS>;

function statistics(
  names: readonly string[],
  tables: readonly SymbolTable[],
  task: Task,
): AnswerOf<typeof TABLE_KINDS> {
  const rows = names.map((name): TableRow => {
    const table = tables.find((candidate) => candidate.name === name);
    if (!table) return { table: name, inUse: false, symbols: 0, buckets: 0 };
    const { entries: symbols, cleared, ...figures } = table.statistics(task);
    return { table: name, inUse: true, structure: table.buckets.structure, hash: table.hash.name, symbols, ...figures };
  });
  return {
    summary: { symbols: sumOf(rows, 'symbols') },
    columns: ['table', 'inUse', 'structure', 'hash', 'symbols', 'buckets', 'loadFactor', 'longest', 'histogram'],
    rows,
  };
}

export const symbols = defineQuery({
  name: 'symbols',
  describe: 'list the symbols, or give statistics of each table',
  example: 'core --match "java/util/*Map"',
  parameters: {
    match: PATTERN,
    table: { type: 'string', choices: TABLE_NAMES, describe: 'only this table' },
    bucket: { type: 'count', describe: 'only this bucket' },
    stats: { type: 'boolean', describe: 'counts, load factor and the number of buckets of each length' },
  },
  kinds: TABLE_KINDS,
  needs: 'vm',
  restsOn: 'tables',
  run({ vm, task }, { match, table, bucket, stats }) {
    const names = TABLE_NAMES.filter((name) => (table ?? name) === name);
    const tables = symbolTables(vm, task).filter(({ name }) => names.includes(name));
    if (stats) return statistics(names, tables, task);
    const matches = matcher(match);
    function* rows(): Generator<TableRow> {
      for (const each of tables) {
        for (const found of each.walk(task)) {
          if ((bucket ?? found.bucket) === found.bucket && matches(found.name))
            yield { ...found, address: hex(found.address) };
        }
      }
    }
    return {
      summary: { tables: tables.map(({ name }) => name) },
      columns: ['address', 'table', 'bucket', 'refcount', 'name'],
      rows: rows(),
    };
  },
});
