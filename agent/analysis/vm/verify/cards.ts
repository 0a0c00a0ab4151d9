import { type Address, contains, hex, type Range } from '../../../base/address.js';
import { AddressSet } from '../../../base/address-set.js';
import type { Task } from '../../../base/task.js';
import { type CardTable, cardTableOf } from '../../../hotspot/cards/card-table.js';
import { CLEAN_CARD } from '../../../hotspot/cards/layout.js';
import type { JavaClass } from '../../../hotspot/classes/java-class.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import type { Space } from '../../../hotspot/gc/heap-model.js';
import { certainAllocationResults } from '../../../hotspot/oops/walk/collect-for-allocation.js';
import type { Vm } from '../../../typedb/vm.js';
import { cardsBySpace } from '../cards/counts.js';
import type { Finding, Findings } from './findings.js';

export type ReferenceDescriber = (object: Address, slot: Address, target: Address) => Partial<Finding>;

/** Checks old-to-young references against the cards, and then the cards themselves. */
export class CardCheck {
  readonly counts = { oldToYoung: 0, precise: 0, imprecise: 0, missing: 0, refined: 0, markedWithoutYoung: 0 };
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
  ) {
    this.table = cardTableOf(vm);
    this.isG1 = heapOf(vm).collector.name === 'G1';
    this.needed = new AddressSet(heapOf(vm).spaces);
  }

  /** G1 fills the rest of a young region that it retires with an array, whose cards it leaves clean. */
  noteLastObject(space: Space, object: Range, type: JavaClass): void {
    if (space.generation === 'young' && object.end === space.end && type.kind === 'primitiveArray')
      this.fillers.set(space, object.start);
  }

  oldToYoung(object: Address, slot: Address, target: Address, isArray: boolean): void {
    const { table, counts } = this;
    counts.oldToYoung++;
    this.needed.add(slot - (slot % table.cardSize));
    if (table.valueOf(table.indexOf(slot)) !== CLEAN_CARD) counts.precise++;
    else if (!isArray && table.valueOf(table.indexOf(object)) !== CLEAN_CARD) {
      counts.imprecise++;
      this.needed.add(object - (object % table.cardSize));
    } else if (this.isG1) counts.refined++;
    else {
      counts.missing++;
      this.findings.unlessInFlight('missing-card-mark', () => ({
        ...this.describe(object, slot, target),
        card: table.addressOf(table.indexOf(slot)),
        message: 'an old object refers to a young one, and no card is marked for it',
      }));
    }
  }

  /** To be called after every reference was given. */
  finish(task: Task): void {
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
    if (this.isG1) {
      this.findings.notChecked.push(
        `${this.counts.refined} references on clean cards: G1 has refined those cards into remembered sets, which are not read`,
      );
    }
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
      if (!this.needed.has(start)) this.counts.markedWithoutYoung++;
    }
  }
}
