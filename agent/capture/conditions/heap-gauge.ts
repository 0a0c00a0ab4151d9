// Measures what collections leave in use in a running JVM's heap, from the figures that the JVM keeps itself.

import type { Address } from '../../base/address.js';
import { badInput } from '../../base/errors.js';
import { lastCollectionFields } from '../../hotspot/gc/layout.js';
import { numericFlag } from '../../hotspot/runtime/flags/flags.js';
import { collectorOf } from '../../hotspot/runtime/layout.js';
import { counterPlaces, lackOfCounters } from '../../hotspot/runtime/perf-data.js';
import type { LiveJvm } from '../live-jvm.js';
import type { Gauge } from './gauges.js';

/** jstat's counters for the two survivor spaces and the old generation. Eden has what was made since the collection. */
const BEYOND_EDEN = ['0.space.1', '0.space.2', '1.space.0'].map((space) => `sun.gc.generation.${space}.used`);
const SURVIVOR_SIZES = [1, 2].map((space) => `sun.gc.generation.0.space.${space}.capacity`);
/** From this share of its capacity, the JVM may throw OutOfMemoryError at any moment. */
const NEARLY_FULL = 0.9;
/** Time for a collection of the old generation to start and end, if one is due. */
const PATIENCE_MS = 3000;
/** A fall by this share of the heap shows that garbage gets into the old generation. */
const GARBAGE_SHARE = 0.1;
/** What the first of two concurrent cycles finds dead is gone by the end of the second. */
const SURE_CYCLES = 2;

/** Gives a function that counts G1's marking cycles. It always gives 0 without jstat's counters. */
function g1Cycles(jvm: LiveJvm, counter: (name: string) => Address | undefined): () => number {
  const [young, full, concurrent] = [0, 1, 2].map((index) => counter(`sun.gc.collector.${index}.invocations`));
  // The third counts the two pauses of each cycle. Before 11 there is none, and the VM's total has one of those pauses.
  if (concurrent !== undefined) return () => jvm.word(concurrent) / 2;
  if (young === undefined || full === undefined) return () => 0;
  return () => jvm.collections - jvm.word(young) - jvm.word(full);
}

/**
 * Only a collection of the whole heap tells what is alive. A young one leaves the old generation's garbage, and a concurrent one
 * leaves what was made while it ran. So their figures count once they have lasted through whole cycles or, in a JVM that has shown
 * no such garbage, for a few seconds.
 */
export class HeapGauge implements Gauge {
  readonly limit: number;
  readonly limitName = 'heap limit';
  private readonly afterLast: Address | undefined;
  /** Set for the collectors that keep `afterLast` only for full collections. */
  private readonly beyondEden: readonly Address[] | undefined;
  private readonly markingCycles: () => number;
  private readonly hasExactFull: boolean;
  /** The survivor spaces that a full collection leaves empty: both of Parallel's, and one of Serial's or CMS's. */
  private readonly emptyBytes: () => number;
  private latest = 0;
  private peak = 0;
  private hasShownGarbage = false;
  private over: { since: number; cycles: number } | undefined;

  constructor(private readonly jvm: LiveJvm) {
    const vm = jvm.first;
    const { name } = collectorOf(vm);
    const counter = (key: string): Address | undefined =>
      lackOfCounters(vm) ? undefined : counterPlaces(vm).get(key)?.address;
    const spaces = ['Serial', 'Parallel', 'CMS'].includes(name) ? BEYOND_EDEN.flatMap((key) => counter(key) ?? []) : [];
    this.limit = numericFlag(vm, 'MaxHeapSize');
    this.afterLast = lastCollectionFields(vm)?.used;
    this.beyondEden = spaces.length > 0 ? spaces : undefined;
    this.markingCycles = name === 'G1' ? g1Cycles(jvm, counter) : () => 0;
    this.hasExactFull = name === 'Serial' || name === 'Parallel';
    const survivors = spaces.length > 0 ? SURVIVOR_SIZES.flatMap((key) => counter(key) ?? []) : [];
    const empty = name === 'Parallel' ? survivors : survivors.slice(1);
    // Without the counters, Parallel's are taken to be as large as they can grow.
    const assumed =
      name === 'Parallel' && empty.length === 0
        ? (2 * numericFlag(vm, 'MaxNewSize')) / numericFlag(vm, 'MinSurvivorRatio')
        : 0;
    this.emptyBytes = () => empty.reduce((sum, address) => sum + jvm.word(address), assumed);
    if (name === 'Epsilon' || (this.afterLast === undefined && !this.beyondEden)) {
      const cause = name === 'Epsilon' ? 'Epsilon never collects' : 'this libjvm has no symbols to find that figure by';
      throw badInput(`heap is what a collection left in use, and ${cause}; use rss instead`);
    }
  }

  capacity(): number {
    return this.limit - this.emptyBytes();
  }

  isUrgent(): boolean {
    return this.latest > NEARLY_FULL * this.capacity();
  }

  read(isOver: (value: number) => boolean): number | undefined {
    const used = this.counted(isOver);
    this.latest = used ?? 0;
    return used;
  }

  private counted(isOver: (value: number) => boolean): number | undefined {
    const { jvm } = this;
    const afterLast = this.afterLast === undefined ? 0 : jvm.word(this.afterLast);
    if (this.hasExactFull && isOver(afterLast)) return afterLast;
    const used = this.beyondEden?.reduce((sum, address) => sum + jvm.word(address), 0) ?? afterLast;
    this.peak = Math.max(this.peak, used);
    this.hasShownGarbage ||= this.peak - used > GARBAGE_SHARE * this.limit;
    if (!isOver(used)) {
      this.over = undefined;
      return undefined;
    }
    const cycles = jvm.fullCollections + this.markingCycles();
    this.over ??= { since: performance.now(), cycles };
    const hasLasted = !this.hasShownGarbage && performance.now() - this.over.since >= PATIENCE_MS;
    // A full collection of Serial or Parallel that left as much has been seen above.
    const hasSurvived =
      !(this.hasExactFull && this.afterLast !== undefined) && cycles - this.over.cycles >= SURE_CYCLES;
    return hasLasted || hasSurvived ? used : undefined;
  }
}
