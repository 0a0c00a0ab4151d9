// The card table, in the one form from which the `cards` command and the library's `vm.cards` both show it.

import { cardAt, countCards } from '../analysis/vm/cards/counts.js';
import { type Address, contains, formatRange, hex, type Range } from '../base/address.js';
import { badInput } from '../base/errors.js';
import type { Task } from '../base/task.js';
import { cardTableOf } from '../hotspot/gc/cards/card-table.js';
import type { Vm } from '../typedb/vm.js';

export type CardCount = {
  /** The role of the space, such as eden or old. */
  readonly space: string;
  /** In the collector's own words, such as clean or dirty. */
  readonly state: string;
  /** The byte that stands for that state. */
  readonly value: number;
  readonly cards: number;
};

/** One card. Its range is the part of the heap that it covers. */
export interface Card extends Range {
  /** The address of the card's own byte. */
  readonly address: Address;
  readonly index: number;
  /** Null where the heap is not committed. */
  readonly value: number | null;
  /** In the collector's own words, such as clean or dirty. */
  readonly state: string;
  readonly space: string | undefined;
}

/** How many cards of each space are in each state. */
export function cardCounts(vm: Vm, task: Task): CardCount[] {
  const table = cardTableOf(vm);
  return [...countCards(vm, task)].flatMap(([space, byValue]) =>
    [...byValue].flatMap((cards, value) => (cards > 0 ? [{ space, state: table.stateName(value), value, cards }] : [])),
  );
}

/** The card that covers a heap address, or the card whose own address this is. */
export function cardFor(vm: Vm, address: Address): Card {
  const table = cardTableOf(vm);
  const { heap } = table.layout;
  if (!contains(heap, address) && !contains(table.storage, address)) {
    throw badInput(
      `${hex(address)} is neither in the heap (${formatRange(heap)}) nor in the card table (${formatRange(table.storage)})`,
    );
  }
  const index = contains(heap, address) ? table.indexOf(address) : address - table.storage.start;
  const { value, state, space } = cardAt(vm, index);
  return { address: table.addressOf(index), index, value, state, ...table.heapRangeOf(index), space: space?.name };
}
