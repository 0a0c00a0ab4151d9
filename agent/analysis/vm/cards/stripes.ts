// Models how a Parallel scavenge divides the old generation among its workers, in stripes of cards.

import { type Address, alignUp } from '../../../base/address.js';

export const STRIPE_CARDS = 128;
const LARGEST_KEPT = 5;

export interface WorkerLoad {
  cards: number;
  objects: number;
  bytes: number;
  /** The largest objects that it scans, largest first. */
  readonly largest: { address: Address; size: number }[];
}

/** How a parallel scavenge shares out the old generation. It is fed the objects that touch a marked card, in order. */
export class StripeModel {
  readonly workers: readonly WorkerLoad[];
  private stripe = -1;
  /** How far the worker of the current stripe has scanned. */
  private covered: Address = 0;

  constructor(
    private readonly start: Address,
    private readonly cardSize: number,
    workerCount: number,
  ) {
    this.workers = Array.from({ length: workerCount }, () => ({ cards: 0, objects: 0, bytes: 0, largest: [] }));
  }

  /** The busiest worker's bytes over the mean: 1 is even, and the number of workers is the worst. */
  get imbalance(): number {
    const bytes = this.workers.map((worker) => worker.bytes);
    const total = bytes.reduce((sum, each) => sum + each, 0);
    return total === 0 ? 1 : (Math.max(...bytes) * bytes.length) / total;
  }

  /** Gives the object to the worker of the stripe that holds its head, and gives that worker's number. */
  add(address: Address, size: number, firstMarked: Address): number {
    const stripe = Math.floor((address - this.start) / (STRIPE_CARDS * this.cardSize));
    if (stripe !== this.stripe) this.covered = 0;
    this.stripe = stripe;
    const worker = this.workers[stripe % this.workers.length];
    // The run of cards goes on to the end of its last object.
    const end = alignUp(address + size, this.cardSize);
    worker.cards += (end - Math.max(firstMarked, this.covered)) / this.cardSize;
    this.covered = end;
    worker.objects++;
    worker.bytes += size;
    if (size > (worker.largest[LARGEST_KEPT - 1]?.size ?? 0)) {
      worker.largest.push({ address, size });
      worker.largest.sort((a, b) => b.size - a.size).splice(LARGEST_KEPT);
    }
    return stripe % this.workers.length;
  }
}
