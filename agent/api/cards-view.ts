// The library's view of the card table: `vm.cards`.

import { cardAt, countCards } from '../analysis/vm/cards/counts.js';
import { type Address, contains, formatRange, hex } from '../base/address.js';
import { badInput } from '../base/errors.js';
import { cardTableOf } from '../hotspot/gc/cards/card-table.js';
import { objectsIn } from '../hotspot/heap/walk/heap-walker.js';
import type { Reading } from '../model/reading.js';
import { type AddressLike, addressOf } from './arguments.js';
import { javaObject } from './java-object.js';
import type { JavaObject } from './views.js';

export interface CardView {
  /** The address of the card's own byte. */
  readonly address: number;
  /** In the collector's own words, such as clean or dirty. */
  readonly state: string;
  /** The range of the heap that it covers. */
  readonly start: number;
  readonly end: number;
  readonly space: string | undefined;
  /** The objects that lie on it, wholly or in part. */
  readonly objects: readonly JavaObject[];
}

export interface CardsView {
  readonly cardSize: number;
  /** The card of a heap address, or of an object's header. */
  at(place: AddressLike): CardView;
  /** How many cards of each space are in each state. */
  counts(): { space: string; state: string; cards: number }[];
}

export function cardsView(reading: Reading): CardsView {
  const { vm, task } = reading;
  const table = cardTableOf(vm);
  const cardOf = (address: Address): CardView => {
    if (!contains(table.layout.heap, address))
      throw badInput(`${hex(address)} is not in the heap, ${formatRange(table.layout.heap)}`);
    const index = table.indexOf(address);
    const range = table.heapRangeOf(index);
    const { state, space } = cardAt(vm, index);
    return {
      address: table.addressOf(index),
      state,
      ...range,
      space: space?.name,
      get objects() {
        return reading.read('a card', () =>
          objectsIn(vm, range, task).map((found) => javaObject(reading, found.address, found.type)),
        );
      },
    };
  };
  const counts: CardsView['counts'] = () =>
    [...countCards(vm, task)].flatMap(([space, byValue]) =>
      [...byValue].flatMap((cards, value) => (cards > 0 ? [{ space, state: table.stateName(value), cards }] : [])),
    );
  return {
    cardSize: table.cardSize,
    at: (place) => reading.read('a card', () => cardOf(addressOf(place))),
    counts: () => reading.read('the cards', counts),
  };
}
