// The `tables` and `interned` commands: the VM's hash tables, and the strings in its string table.

import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import type { KnownTable } from '../../../agent/hotspot/tables/tables.js';
import {
  allTables,
  entriesIn,
  findIn,
  keyOf,
  spellingsIn,
  stringTables,
} from '../../../agent/hotspot/tables/tables.js';
import { linesOf, matcher, PATTERN } from '../arguments.js';
import type { RowOf } from '../columns.js';
import type { AnswerOf, Context } from '../query.js';
import { defineQuery, sumOf } from '../query.js';
import type { ProbeRow } from './probes.js';
import { explanationText, probeRow } from './probes.js';

const KINDS = {
  name: 'text',
  text: 'text',
  table: 'text',
  structure: 'text',
  hash: 'text',
  address: 'address',
  found: 'value',
  probes: 'value',
  bucket: 'id',
  entries: 'count',
  cleared: 'count',
  buckets: 'count',
  loadFactor: 'count',
  longest: 'count',
  histogram: 'value',
} as const;
type TableAnswer = AnswerOf<typeof KINDS>;

const LOOKUP = {
  texts: { type: 'strings', positional: true, describe: 'the texts to look up; without any, all are listed' },
  stdin: { type: 'boolean', isForShell: true, describe: 'read more texts from standard input, one a line' },
  explain: { type: 'boolean', describe: 'show the hash, the bucket and each entry compared' },
  match: PATTERN,
  stats: { type: 'boolean', describe: 'counts, load factor and the number of buckets of each length' },
} as const;

interface Request {
  readonly texts?: string[];
  readonly stdin?: boolean;
  readonly explain?: boolean;
  readonly match?: string;
  readonly stats?: boolean;
}

function statistics(tables: readonly KnownTable[], task: Task): TableAnswer {
  const rows = tables.map(({ name, table }) => ({
    name,
    structure: table.buckets.structure,
    hash: table.hash.name,
    ...table.statistics(task),
  }));
  return {
    summary: { entries: sumOf(rows, 'entries') },
    columns: ['name', 'structure', 'entries', 'cleared', 'buckets', 'loadFactor', 'longest', 'hash'],
    rows,
  };
}

function listing(tables: readonly KnownTable[], pattern: string | undefined, task: Task): TableAnswer {
  const matches = matcher(pattern);
  function* rows(): Generator<RowOf<typeof KINDS>> {
    for (const known of tables)
      for (const { address, bucket, text } of entriesIn(known, task))
        if (matches(text)) yield { address: hex(address), table: known.table.name, bucket, text };
  }
  return {
    summary: { tables: tables.map(({ name }) => name) },
    columns: ['address', 'table', 'bucket', 'text'],
    rows: rows(),
  };
}

function probesOf(tables: readonly KnownTable[], text: string, task: Task): ProbeRow[] {
  const probes = tables.flatMap((known) =>
    spellingsIn(known, text).flatMap((spelling) => probeRow(known.table, spelling, keyOf(known, spelling), task) ?? []),
  );
  const last = probes.findIndex(({ compared }) => compared.at(-1)?.outcome === 'match');
  return last < 0 ? probes : probes.slice(0, last + 1);
}

function lookUp(tables: readonly KnownTable[], texts: readonly string[], explain: boolean, task: Task): TableAnswer {
  const opaque = tables.find(({ holds }) => holds === 'records');
  if (opaque) throw badInput(`the keys of ${opaque.name} are not read; leave the text out to list its records`);
  const rows = texts.map((text) => {
    const match = findIn(tables, text, task);
    const probes = explain ? probesOf(tables, text, task) : undefined;
    return {
      text,
      found: match !== undefined,
      address: match ? hex(match.address) : null,
      table: match?.known.table.name ?? null,
      probes,
    };
  });
  const found = sumOf(rows, 'found');
  return {
    summary: { found, absent: rows.length - found },
    columns: ['text', 'found', 'address', 'table', ...(explain ? (['probes'] as const) : [])],
    rows,
    // The answer is not "no" if a table could not be read, since the text may be in that one.
    isNo: () => found < rows.length && task.problems.length === 0,
    text: explain ? explanationText : undefined,
  };
}

function answer(
  { task, input }: Context,
  tables: readonly KnownTable[],
  { texts = [], stdin, explain = false, match, stats }: Request,
): TableAnswer {
  const isLookup = texts.length > 0 || stdin;
  if ([isLookup, match !== undefined, stats].filter(Boolean).length > 1)
    throw badInput('give one of texts, --match and --stats');
  if (explain && !isLookup) throw badInput('--explain needs a text to look up');
  if (stdin && input === undefined) throw badInput('standard input is in use here; put the texts on the line');
  if (isLookup) return lookUp(tables, texts.concat(stdin ? linesOf(input ?? '') : []), explain, task);
  return stats ? statistics(tables, task) : listing(tables, match, task);
}

export const tables = defineQuery({
  name: 'tables',
  describe: "list the VM's hash tables, or list or search one of them",
  example: 'core shared-classes java.util.HashMap --explain',
  parameters: { table: { type: 'string', positional: true, describe: "a table's name" }, ...LOOKUP },
  kinds: KINDS,
  needs: 'vm',
  restsOn: 'tables',
  run(context, { table, ...request }) {
    const all = allTables(context.vm, context.task);
    const names = all.map(({ name }) => name).join(', ');
    if (table === undefined) {
      if (request.stdin || request.explain || request.match !== undefined)
        throw badInput(`name a table first: ${names}`);
      return statistics(all, context.task);
    }
    const chosen = all.filter(
      ({ name }) =>
        name ===
        table
          .trim()
          .toLowerCase()
          .replace(/[\s_]+/g, '-'),
    );
    if (chosen.length === 0) throw badInput(`no table named "${table}" can be read in this image; use ${names}`);
    return answer(context, chosen, request);
  },
});

export const interned = defineQuery({
  name: 'interned',
  describe: 'list the interned strings, or look some up; exits 1 if one is absent',
  example: 'core main --explain',
  parameters: LOOKUP,
  kinds: KINDS,
  needs: 'vm',
  restsOn: 'tables',
  run: (context, request) => answer(context, stringTables(context.vm, context.task), request),
});
