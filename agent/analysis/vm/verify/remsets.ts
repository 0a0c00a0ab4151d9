// Verifies G1's remembered sets.

import { type Address, sizeOf } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { g1Regions } from '../../../hotspot/gc/g1/layout.js';
import { hasDeferredCardMark, remsetLayout } from '../../../hotspot/gc/g1/remsets/layout.js';
import { membershipOf, type RememberedSet, rememberedSets } from '../../../hotspot/gc/g1/remsets/remembered-sets.js';
import { heapSourceOf } from '../../../hotspot/heap/heap-source.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import { javaThreads } from '../../../hotspot/threads/java-threads.js';
import { RegisterState } from '../../../process/registers.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import { otherThreads } from '../threads/other-threads.js';

const NO_SET = -1;

/** Says of a reference on a clean card whether G1 knows of it in another way. */
export class RemsetCheck {
  private readonly sets: readonly RememberedSet[];
  /** By region: the index of its set, if that is complete. */
  private readonly setOfRegion: Int32Array;
  private readonly memberships: ((card: number) => boolean)[] = [];
  private readonly heapStart: Address;
  private readonly regionsPerByte: number;
  private deferred = { object: 0, isDeferred: false };

  constructor(
    private readonly vm: Vm,
    private readonly task: Task,
  ) {
    const regions = g1Regions(vm);
    const { stateOf } = remsetLayout(vm);
    this.sets = rememberedSets(vm);
    this.heapStart = cardTableOf(vm).layout.heap.start;
    this.regionsPerByte = 1 / sizeOf(regions[0]);
    this.setOfRegion = new Int32Array(regions[regions.length - 1].index + 1).fill(NO_SET);
    for (const [index, set] of this.sets.entries())
      for (const region of set.regions)
        if (stateOf(region.address) === 'complete') this.setOfRegion[region.index] = index;
  }

  /** G1 tracks a reference into a region whose set is complete, unless the two are collected together. */
  isTracked(holder: Address, target: Address): boolean {
    const set = this.setAt(target);
    return set !== NO_SET && set !== this.setAt(holder);
  }

  /** A set that cannot be read is reported, and is taken to have every card. */
  isRemembered(card: number, target: Address): boolean {
    const index = this.setAt(target);
    this.memberships[index] ??=
      this.task.attempt(`the remembered set of region ${this.sets[index].regions[0].index}`, () =>
        membershipOf(this.vm, this.sets[index]),
      ) ?? (() => true);
    return this.memberships[index](card);
  }

  /** Whether a thread has yet to mark the cards of this new object. */
  isDeferred(object: Address): boolean {
    const { vm, task } = this;
    if (this.deferred.object !== object) {
      const size = objectReader(vm, task).sizeOf(object);
      this.deferred = {
        object,
        isDeferred: javaThreads(vm, task).some(({ address }) => hasDeferredCardMark(vm, address, object, size)),
      };
    }
    return this.deferred.isDeferred;
  }

  /** G1 drops and skips the entries of objects that it knows to be dead. */
  isDead(object: Address): boolean {
    return !this.task.disregarding('bad-reference', (own) => objectGraph(heapSourceOf(this.vm), own)).isLive(object);
  }

  private setAt(address: Address): number {
    return this.setOfRegion[((address - this.heapStart) * this.regionsPerByte) | 0];
  }
}

/**
 * The threads that may be refining cards. Refinement cleans a card first and adds it to a set afterwards, so in between the
 * card is in neither. A thread without a name may be one of these.
 */
export function refiningThreads(vm: Vm, task: Task): string[] {
  const { cpu, threads } = vm.image.core;
  const running = new Set(
    threads.flatMap(({ tid, registers }) => (new RegisterState(cpu, registers).isInFutex ? [] : tid)),
  );
  return otherThreads(vm, task)
    .filter(({ nativeId }) => running.has(nativeId ?? 0))
    .map(({ name }) => name)
    .filter((name) => /Refine|^native thread/.test(name));
}
