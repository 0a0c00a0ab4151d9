// `cards --stats` and `cards --workers`: how the marked cards are spread, and how evenly a collector's workers would share
// them.

import { vmOf } from '../../../agent/analysis/image.js';
import { forEachMarkedObject, oldCardSpans } from '../../../agent/analysis/vm/cards/marked-objects.js';
import { measureRound, type Round, roundsOf } from '../../../agent/analysis/vm/cards/rounds.js';
import {
  CARD_METRICS,
  type CardDistributions,
  emptyDistributions,
  type WorkerDistributions,
} from '../../../agent/analysis/vm/cards/statistics.js';
import { STRIPE_CARDS, StripeModel } from '../../../agent/analysis/vm/cards/stripes.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { reportImageProblems } from '../../../agent/base/resolver.js';
import { cardTableOf } from '../../../agent/hotspot/gc/cards/card-table.js';
import { objectReader } from '../../../agent/hotspot/oops/readers.js';
import { numericFlag } from '../../../agent/hotspot/runtime/flags/flags.js';
import { collectorOf } from '../../../agent/hotspot/runtime/layout.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { type AnswerOf, type Context, sumOf } from '../query.js';
import type { CARD_KINDS, CardRow } from './card-columns.js';

const MOST_WORKERS = 4096;
const rounded = (value: number | undefined): number | null => (value === undefined ? null : Number(value.toFixed(2)));

export function workerCount(vm: Vm, text: string | undefined): number {
  if (!text) return Math.min(MOST_WORKERS, Math.max(1, numericFlag(vm, 'ParallelGCThreads')));
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MOST_WORKERS) return Number(text);
  throw badInput(`--workers takes a whole number from 1 to ${MOST_WORKERS}, and "${text}" is not one`);
}

function unitOf(metric: string): string {
  if (/^max|(cards|share)$/.test(metric)) return '% of chunk';
  return metric.endsWith('run') ? 'cards' : 'per chunk';
}

function statisticsRows(round: Round['name'], { all, workers }: WorkerDistributions): CardRow[] {
  // Scripts look a row up by its worker and metric, so the metrics of the second round get a prefix.
  const prefix = round === 'remembered-set scan' ? 'scan_' : '';
  const rowsOf = (metrics: CardDistributions, worker: number | 'all'): CardRow[] =>
    CARD_METRICS.map((metric) => {
      const { quartiles, size: samples } = metrics[metric];
      const [min, q1, median, q3, max] = Array.from({ length: 5 }, (_, index) => rounded(quartiles[index]));
      return { worker, metric: prefix + metric, unit: unitOf(metric), samples, min, q1, median, q3, max, round };
    });
  return [...rowsOf(all, 'all'), ...workers.flatMap(rowsOf)];
}

export function cardStatistics(
  { vm, task, open }: Context,
  workers: number,
  chunkCards: number = STRIPE_CARDS,
  otherPaths: readonly string[] = [],
): AnswerOf<typeof CARD_KINDS> {
  const others = otherPaths.map((path) => {
    const other = vmOf(open(path));
    if (collectorOf(other).name !== collectorOf(vm).name || cardTableOf(other).cardSize !== cardTableOf(vm).cardSize)
      throw badInput(`${path} has another collector or card size, so its figures cannot be added; leave it out`);
    reportImageProblems(other, task);
    return other;
  });
  const byRound = new Map<Round['name'], WorkerDistributions>();
  for (const each of [vm, ...others]) {
    for (const round of roundsOf(each, task)) {
      const distributions = byRound.get(round.name) ?? emptyDistributions(workers);
      byRound.set(round.name, distributions);
      measureRound(each, round, chunkCards, distributions, task);
    }
  }
  const [first] = byRound.values();
  return {
    summary: {
      workers,
      chunkCards,
      chunks: first.all.runs.size,
      images: 1 + others.length,
      rounds: [...byRound.keys()],
    },
    columns: [
      'worker',
      'metric',
      'unit',
      'samples',
      'min',
      'q1',
      'median',
      'q3',
      'max',
      ...(byRound.size > 1 ? (['round'] as const) : []),
    ],
    rows: [...byRound].flatMap(([round, distributions]) => statisticsRows(round, distributions)),
  };
}

export function workerBalance({ vm, task }: Context, workers: number): AnswerOf<typeof CARD_KINDS> {
  const spans = oldCardSpans(vm);
  const model = new StripeModel(spans[0]?.start ?? 0, cardTableOf(vm).cardSize, workers);
  let primitiveArrays = 0;
  forEachMarkedObject(vm, spans, task, (address, size, firstMarked, { kind }) => {
    // It has no references, so no scavenge scans it.
    if (kind === 'primitiveArray') primitiveArrays++;
    else model.add(address, size, firstMarked);
  });
  const reader = objectReader(vm, task);
  const rows = model.workers.map(({ largest, ...load }, worker) => {
    const heaviest = largest.map(({ address, size }) => ({
      address: hex(address),
      class: reader.classOf(address).name,
      bytes: size,
    }));
    return {
      worker,
      ...load,
      largestObject: heaviest[0]?.address,
      largestClass: heaviest[0]?.class,
      largestBytes: heaviest[0]?.bytes,
      largest: heaviest,
    };
  });
  return {
    summary: {
      model: `stripes of ${STRIPE_CARDS} cards, each object scanned whole by one worker; newer JDKs split large arrays`,
      workers,
      objects: sumOf(rows, 'objects'),
      bytes: sumOf(rows, 'bytes'),
      primitiveArrays,
      imbalance: rounded(model.imbalance),
      busiestWorker: rows.reduce((busiest, row) => (row.bytes > busiest.bytes ? row : busiest)).worker,
    },
    columns: ['worker', 'cards', 'objects', 'bytes', 'largestBytes', 'largestClass', 'largestObject'],
    rows,
  };
}
