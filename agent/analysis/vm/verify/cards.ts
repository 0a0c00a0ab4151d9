// Verifies the card table: every reference that the collector must know of has to be on a marked card, or in a remembered
// set.

import { type Address, contains, hex, rangeAt } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { type CardTable, cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { CLEAN_CARD } from '../../../hotspot/gc/cards/layout.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import type { Space } from '../../../hotspot/gc/heap-model.js';
import { certainAllocationResults } from '../../../hotspot/heap/walk/collect-for-allocation.js';
import type { Vm } from '../../../typedb/vm.js';
import { cardsBySpace } from '../cards/counts.js';
import { youngTest } from '../cards/young.js';
import type { Finding, Findings } from './findings.js';
import { RemsetCheck, refiningThreads } from './remsets.js';

export type ReferenceDescriber = (object: Address, slot: Address, target: Address) => Partial<Finding>;

/** Checks references from old objects against the cards and G1's remembered sets, and then the cards themselves. */
export class CardCheck {
  readonly counts = { oldToYoung: 0, precise: 0, imprecise: 0, missing: 0, refined: 0, markedWithoutYoung: 0 };
  /** Counts of the references that G1 tracks, whether into young regions or into others. */
  readonly tracked = { references: 0, marked: 0, remembered: 0, deferred: 0, missing: 0 };
  /** Absent outside G1, and where its sets cannot be read. */
  readonly remsets?: RemsetCheck;
  private fromGarbage = 0;
  private refiners?: readonly string[];
  private readonly isYoung: (address: Address) => boolean;
  /** The old generation's marked cards, by the name of their value. */
  readonly markedCards: Record<string, number> = {};
  private readonly table: CardTable;
  private readonly isG1: boolean;
  /** The cards that some reference needs, by the heap address at which they start. */
  private readonly needed: AddressSet;
  private readonly fillers = new Map<Space, Address>();

  constructor(
    private readonly vm: Vm,
    private readonly findings: Findings,
    private readonly describe: ReferenceDescriber,
    private readonly task: Task,
    /** Whether to demand that the cards are exactly as a Parallel scavenge leaves them, with no needless mark. */
    private readonly isPrecise: boolean,
  ) {
    this.isYoung = youngTest(vm);
    this.table = cardTableOf(vm);
    this.isG1 = heapOf(vm).collector.name === 'G1';
    this.needed = new AddressSet(heapOf(vm).spaces);
    this.remsets = this.isG1 ? task.attempt('the remembered sets', () => new RemsetCheck(vm, task)) : undefined;
  }

  /** G1 fills the rest of a young region that it retires with an array, whose cards it leaves clean. */
  noteLastArray(array: Address): void {
    const space = rangeAt(heapOf(this.vm).spaces, array);
    if (space?.generation === 'young') this.fillers.set(space, array);
  }

  /** Checks one reference that the collector must know of. */

  check(object: Address, slot: Address, target: Address, isArray: boolean): void {
    const { table, counts, tracked, remsets } = this;
    const card = table.indexOf(slot);
    const isOwnMarked = table.valueOf(card) !== CLEAN_CARD;
    const isMarked = isOwnMarked || (!isArray && table.valueOf(table.indexOf(object)) !== CLEAN_CARD);
    let isKnown = isMarked;
    if (remsets?.isTracked(object, target)) {
      tracked.references++;
      if (isMarked) tracked.marked++;
      else isKnown = this.isInRemset(remsets, object, slot, target);
    } else if (this.isG1) isKnown = true;
    else if (!isMarked)
      this.report(
        'missing-card-mark',
        object,
        slot,
        target,
        'an old object refers to a young one, and no card is marked for it',
      );
    if (!this.isYoung(target)) return;
    counts.oldToYoung++;
    this.needed.add(slot - (slot % table.cardSize));
    if (isOwnMarked) counts.precise++;
    else if (!isMarked) counts[isKnown ? 'refined' : 'missing']++;
    else {
      counts.imprecise++;
      if (this.isPrecise)
        this.report(
          'imprecise-card-mark',
          object,
          slot,
          target,
          "only the object's first card is marked, and not that of the reference",
        );
      else this.needed.add(object - (object % table.cardSize));
    }
  }

  private isInRemset(remsets: RemsetCheck, object: Address, slot: Address, target: Address): boolean {
    const { tracked } = this;
    if (remsets.isRemembered(this.table.indexOf(slot), target)) tracked.remembered++;
    else if (remsets.isDeferred(object)) tracked.deferred++;
    else if (remsets.isDead(object)) {
      tracked.references--;
      this.fromGarbage++;
    } else {
      tracked.missing++;
      this.refiners ??= refiningThreads(this.vm, this.task);
      const message =
        "the reference crosses regions, and its card is neither marked nor in the target's remembered set";
      this.report('missing-remset-entry', object, slot, target, message, this.refiners);
      return false;
    }
    return true;
  }

  private report(
    kind: string,
    object: Address,
    slot: Address,
    target: Address,
    message: string,
    alsoRunning?: readonly string[],
  ): void {
    const { table } = this;
    this.findings.unlessInFlight(
      kind,
      () => ({ ...this.describe(object, slot, target), card: table.addressOf(table.indexOf(slot)), message }),
      alsoRunning,
    );
  }

  /** To be called after every reference was given. */
  finish(): void {
    const { task } = this;
    for (const { space, values } of cardsBySpace(this.vm, task)) {
      // G1 leaves it to the thread to mark the cards of what a collection allocated for it.
      const results = certainAllocationResults(this.vm, task).filter(({ start }) => contains(space, start));
      const used = { ...space, top: this.fillers.get(space) ?? space.top };
      for (let index = 0; index < values.length; index++) {
        const start = space.start + index * this.table.cardSize;
        const mustBeMarked =
          this.table.layout.marksYoungRegions &&
          space.generation === 'young' &&
          !results.some((result) => contains(result, start));
        if (values[index] !== CLEAN_CARD || mustBeMarked) this.checkValue(used, start, values[index]);
      }
    }
    const { notChecked } = this.findings;
    if (this.isG1 && !this.remsets)
      notChecked.push(
        `${this.counts.refined} references on clean cards: G1 has refined those into remembered sets, which could not be read`,
      );
    if (this.fromGarbage > 0)
      notChecked.push(`${this.fromGarbage} references from garbage that are in no remembered set`);
  }

  private checkValue(space: Space, start: Address, value: number): void {
    const { table, findings } = this;
    // Outside G1, the young generation's cards hold leftovers that nothing reads.
    if (!this.isG1 && space.generation !== 'old') return;
    const state = table.stateName(value);
    const details = (fault: string) => (): Omit<Finding, 'kind' | 'severity'> => ({
      card: table.addressOf(table.indexOf(start)),
      message: `the card of ${hex(start)} in ${space.name} is ${state}, ${fault}`,
    });
    if (!table.layout.stateNames.has(value))
      findings.violation('unknown-card-value', details('which this collector never writes'));
    else if (space.generation === 'young') {
      if (table.layout.marksYoungRegions && start < space.top && state !== 'young')
        findings.unlessInFlight('young-card-unmarked', details('and should be young'));
    } else if (space.generation === 'none') findings.unlessInFlight('free-card-marked', details('and should be clean'));
    else if (state === 'young') findings.violation('old-card-young', details('so the barrier ignores stores there'));
    else if (start < space.top) {
      this.markedCards[state] = (this.markedCards[state] ?? 0) + 1;
      if (this.needed.has(start)) return;
      this.counts.markedWithoutYoung++;
      if (this.isPrecise)
        findings.unlessInFlight('needless-card-mark', details('and has no reference to a young object'));
    }
  }
}
