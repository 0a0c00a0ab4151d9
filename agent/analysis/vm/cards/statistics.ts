// Statistics of how marked cards are spread over the old generation, like those that -XX:+ShenandoahEnableCardStats prints.

import type { Address } from '../../../base/address.js';
import { CLEAN_CARD } from '../../../hotspot/gc/cards/layout.js';
import type { CardSpan } from './marked-objects.js';

/**
 * The names are those of HotSpot's ShenandoahCardStats. HotSpot gives runs as percentages of a chunk, and counts runs as
 * alternations: those are the last three here. The first two are in cards.
 */
export const CARD_METRICS = [
  'dirty_run',
  'clean_run',
  'dirty_cards',
  'clean_cards',
  'max_dirty_run',
  'max_clean_run',
  'dirty_scan_objs',
  'alternations',
  'dirty_run_share',
  'clean_run_share',
  'runs',
] as const;
export type CardMetric = (typeof CARD_METRICS)[number];
export type ChunkSamples = Record<CardMetric, number[]>;

/** What one chunk adds to each metric. Any card that is not clean counts as dirty. */
export function measureChunk(values: Uint8Array, objectsScanned: number): ChunkSamples {
  const [dirty, clean]: number[][] = [[], []];
  for (let start = 0, end = 0; start < values.length; start = end) {
    const isClean = values[start] === CLEAN_CARD;
    while (end < values.length && (values[end] === CLEAN_CARD) === isClean) end++;
    (isClean ? clean : dirty).push(end - start);
  }
  const share = (cards: number): number => (100 * cards) / values.length;
  const percent = (runs: number[], combine: (a: number, b: number) => number): number[] => [
    share(runs.reduce((a, b) => combine(a, b), 0)),
  ];
  const sum = (a: number, b: number): number => a + b;
  return {
    dirty_run: dirty,
    clean_run: clean,
    dirty_cards: percent(dirty, sum),
    clean_cards: percent(clean, sum),
    max_dirty_run: percent(dirty, Math.max),
    max_clean_run: percent(clean, Math.max),
    dirty_scan_objs: [objectsScanned],
    alternations: [dirty.length + clean.length - 1],
    dirty_run_share: dirty.map(share),
    clean_run_share: clean.map(share),
    runs: [dirty.length + clean.length],
  };
}

/** Samples kept as a count for each value, since a large heap has millions of them and few distinct ones. */
export class Distribution {
  private readonly counts = new Map<number, number>();
  size = 0;

  add(value: number): void {
    this.counts.set(value, (this.counts.get(value) ?? 0) + 1);
    this.size++;
  }

  /** The minimum, the three quartiles and the maximum, by nearest rank. Empty if there are no samples. */
  get quartiles(): number[] {
    const ranks = [0, 0.25, 0.5, 0.75, 1].map((share) => Math.max(1, Math.ceil(share * this.size)));
    const found: number[] = [];
    let seen = 0;
    for (const [value, count] of [...this.counts].sort(([a], [b]) => a - b)) {
      seen += count;
      while (ranks[found.length] <= seen) found.push(value);
    }
    return found;
  }
}

export type CardDistributions = Record<CardMetric, Distribution>;

/** Samples of each metric, for each worker and for all. */
export interface WorkerDistributions {
  readonly all: CardDistributions;
  readonly workers: readonly CardDistributions[];
}

export function emptyDistributions(workerCount: number): WorkerDistributions {
  const empty = (): CardDistributions =>
    Object.fromEntries(CARD_METRICS.map((metric) => [metric, new Distribution()])) as CardDistributions;
  return { all: empty(), workers: Array.from({ length: workerCount }, empty) };
}

/** Cuts the spans into chunks, which are dealt to the workers in turn. */
export class CardStatistics {
  private readonly objectsByChunk = new Map<number, number>();
  private readonly start: Address;

  constructor(
    private readonly spans: readonly CardSpan[],
    private readonly cardSize: number,
    private readonly chunkCards: number,
  ) {
    this.start = spans[0]?.start ?? 0;
  }

  /** Counts an object in the chunk of its first marked card. */
  addObject(firstMarked: Address): void {
    const chunk = Math.floor((firstMarked - this.start) / (this.cardSize * this.chunkCards));
    this.objectsByChunk.set(chunk, (this.objectsByChunk.get(chunk) ?? 0) + 1);
  }

  addTo({ all, workers }: WorkerDistributions): void {
    for (const { start, values } of this.spans) {
      const first = (start - this.start) / this.cardSize;
      for (let chunk = Math.floor(first / this.chunkCards); chunk * this.chunkCards < first + values.length; chunk++) {
        const cards = values.subarray(
          Math.max(0, chunk * this.chunkCards - first),
          (chunk + 1) * this.chunkCards - first,
        );
        const samples = measureChunk(cards, this.objectsByChunk.get(chunk) ?? 0);
        this.objectsByChunk.delete(chunk);
        for (const metric of CARD_METRICS) {
          for (const sample of samples[metric])
            for (const each of [all, workers[chunk % workers.length]]) each[metric].add(sample);
        }
      }
    }
  }
}
