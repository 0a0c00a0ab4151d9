import { forEachMarkedObject, oldCardSpans } from '../../../agent/analysis/vm/cards/marked-objects.js';
import { CARD_METRICS, type CardDistributions, CardStatistics } from '../../../agent/analysis/vm/cards/statistics.js';
import { STRIPE_CARDS, StripeModel } from '../../../agent/analysis/vm/cards/stripes.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { cardTableOf } from '../../../agent/hotspot/cards/card-table.js';
import { objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { numericFlag } from '../../../agent/hotspot/runtime/flags/layout.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import type { AnswerOf } from '../query.js';
import { type Context, sumOf } from '../query.js';
import type { CARD_KINDS, CardRow } from './card-columns.js';

const MOST_WORKERS = 4096;
const rounded = (value: number | undefined): number | null => (value === undefined ? null : Number(value.toFixed(2)));

export function workerCount(vm: Vm, text: string | undefined): number {
  if (!text) return Math.min(MOST_WORKERS, Math.max(1, numericFlag(vm, 'ParallelGCThreads')));
  if (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= MOST_WORKERS) return Number(text);
  throw badInput(`--workers takes a whole number from 1 to ${MOST_WORKERS}, and "${text}" is not one`);
}

function unitOf(metric: string): string {
  if (/^max|cards$/.test(metric)) return '% of chunk';
  return metric.endsWith('run') ? 'cards' : 'per chunk';
}

export function cardStatistics(
  { vm, task }: Context,
  workers: number,
  chunkCards: number = STRIPE_CARDS,
): AnswerOf<typeof CARD_KINDS> {
  const spans = oldCardSpans(vm);
  const statistics = new CardStatistics(spans, cardTableOf(vm).cardSize, chunkCards);
  forEachMarkedObject(vm, spans, task, (_address, _size, firstMarked) => statistics.addObject(firstMarked));
  const distributions = statistics.distributions(workers);
  const rowsOf = (worker: number | 'all', metrics: CardDistributions): CardRow[] =>
    CARD_METRICS.map((metric) => {
      const [min, q1, median, q3, max] = Array.from({ length: 5 }, (_, index) =>
        rounded(metrics[metric].quartiles[index]),
      );
      const unit = unitOf(metric);
      return { worker, metric, unit, samples: metrics[metric].size, min, q1, median, q3, max };
    });
  return {
    summary: { workers, chunkCards, chunks: distributions.all.alternations.size },
    columns: ['worker', 'metric', 'unit', 'samples', 'min', 'q1', 'median', 'q3', 'max'],
    rows: [
      ...rowsOf('all', distributions.all),
      ...distributions.workers.flatMap((metrics, worker) => rowsOf(worker, metrics)),
    ],
  };
}

export function workerBalance({ vm, task }: Context, workers: number): AnswerOf<typeof CARD_KINDS> {
  const spans = oldCardSpans(vm);
  const model = new StripeModel(spans[0]?.start ?? 0, cardTableOf(vm).cardSize, workers);
  forEachMarkedObject(vm, spans, task, (address, size, firstMarked) => model.add(address, size, firstMarked));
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
      imbalance: rounded(model.imbalance),
      busiestWorker: rows.reduce((busiest, row) => (row.bytes > busiest.bytes ? row : busiest)).worker,
    },
    columns: ['worker', 'cards', 'objects', 'bytes', 'largestBytes', 'largestClass', 'largestObject'],
    rows,
  };
}
