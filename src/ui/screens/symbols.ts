// The screens that list symbols, and that explain a lookup.

import { grouped } from '../../../agent/base/figures.js';
import type { Value } from '../../queries/columns.js';
import type { ProbeRow } from '../../queries/symbols-and-vm-structures/probes.js';
import { cellText, visible } from '../../queries/text.js';
import { bar, type Line, plain, span } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Binding, type Host, notice, opens, pageOf, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';

export function symbolsScreen(host: Host, bucket?: { table: string; bucket: number }): Screen {
  return new ListScreen(host, {
    title: bucket ? `${bucket.table} bucket ${bucket.bucket}` : 'Symbols',
    question: { query: 'symbols', args: bucket },
    columns: () => ['address', 'table', 'bucket', { key: 'refcount', title: 'refs' }, 'name'],
    enter: { label: 'probe', open: ({ name }) => host.destinations.symbol(`${name}`) },
    keys: (row) => [
      ...(row && !bucket
        ? [opens(host, 'b', 'bucket', () => symbolsScreen(host, { table: `${row.table}`, bucket: Number(row.bucket) }))]
        : []),
      opens(host, 't', 'bucket lengths', () => bucketLengthsScreen(host)),
    ],
  });
}

function probeLines(probes: readonly ProbeRow[]): Line[] {
  let step = 0;
  const numbered = (...line: Line): Line => [span(`${++step}. `.padStart(6), { dim: true }), ...line];
  return probes.flatMap(({ table, spelling, hash, hashFunction, bucket, kind, compared }) => [
    plain(` In the ${table} table, as "${visible(spelling)}"`, { bold: true }),
    numbered(span(`hash by ${hashFunction}: ${hash}`)),
    numbered(span(`bucket ${grouped(bucket)}: ${kind}${compared.length === 0 ? ', empty' : ''}`)),
    ...compared.map(({ address, outcome, name }) =>
      numbered(
        span(`${address}  `),
        span(outcome.padEnd(14), outcome === 'match' ? { colour: 'green', bold: true } : { dim: true }),
        span(cellText(name)),
      ),
    ),
    [],
  ]);
}

/** One lookup, step by step. */
export function probeScreen(host: Host, name: string): Screen {
  const question = { query: 'symbol', args: { names: [name], explain: true } };
  const load = (): ReturnType<Host['load']> => host.load(question);
  const probesOf = (value: Value): ProbeRow[] => (value ?? []) as ProbeRow[];
  const keys = (): Binding[] => {
    const [row] = pageOf(load())?.rows ?? [];
    const last = probesOf(row?.probes).at(-1);
    if (!last || !row.found) return [];
    return [
      opens(host, 'b', 'bucket', () => symbolsScreen(host, { table: last.table, bucket: last.bucket })),
      opens(host, 'enter', 'Symbol struct', () => host.destinations.struct('Symbol', `${row.address}`)),
    ];
  };
  const lines = (width: number): Line[] => {
    const [row] = pageOf(load())?.rows ?? [];
    if (!row) return notice(load(), width);
    return [
      ...probeLines(probesOf(row.probes)),
      plain(row.found ? ` Found at ${row.address}.` : ' It is in no table.', { bold: true }),
    ];
  };
  return new TextScreen(`probe ${name}`, lines, keys, question);
}

function bucketLengthsScreen(host: Host): Screen {
  return new TextScreen('Bucket lengths', (width) => {
    const reply = host.load({ query: 'symbols', args: { stats: true } });
    const page = pageOf(reply);
    if (!page) return notice(reply, width);
    return page.rows.flatMap(({ table, inUse, symbols, buckets, loadFactor, histogram }): Line[] => {
      if (!inUse) return [plain(` ${table}: not in use`, { dim: true }), []];
      const counts = Object.entries(histogram as Record<string, number>);
      const most = Math.max(...counts.map(([, count]) => count));
      return [
        [
          span(` ${table}`, { bold: true }),
          span(
            `: ${grouped(Number(symbols))} symbols in ${grouped(Number(buckets))} buckets, load factor ${loadFactor}`,
          ),
        ],
        plain('  length  buckets', { dim: true }),
        ...counts.map(([length, count]) => [
          span(`${length.padStart(8)}${grouped(count).padStart(9)}  `),
          span(bar(count / most, Math.min(80, width - 21)), { colour: 'blue' }),
        ]),
        [],
      ];
    });
  });
}
