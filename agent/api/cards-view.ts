// The library's view of the card table: `vm.cards`.

import { cardTableOf } from '../hotspot/gc/cards/card-table.js';
import { objectsIn } from '../hotspot/heap/walk/heap-walker.js';
import { type Card, type CardCount, cardCounts, cardFor } from '../model/cards.js';
import type { Reading } from '../model/reading.js';
import { type AddressLike, addressOf } from './arguments.js';
import { javaObject } from './java-object.js';
import { viewsOf } from './strict-view.js';
import type { JavaObject } from './views.js';

export interface CardView extends Card {
  /** The objects that lie on it, wholly or in part. */
  readonly objects: readonly JavaObject[];
}

export interface CardsView {
  readonly cardSize: number;
  /** The card of a heap address or of an object's header, or the card at its own address. */
  at(place: AddressLike): CardView;
  /** How many cards of each space are in each state. */
  counts(): CardCount[];
}

const cardView = viewsOf<CardView>('a card', {});
const tableView = viewsOf<CardsView>('the card table', {});

export function cardsView(reading: Reading): CardsView {
  const { vm, task } = reading;
  const viewOf = (card: Card): CardView =>
    cardView({
      ...card,
      get objects() {
        return reading.read('a card', () =>
          objectsIn(vm, card, task).map((found) => javaObject(reading, found.address, found.type)),
        );
      },
    });
  return tableView({
    cardSize: cardTableOf(vm).cardSize,
    at: (place) => reading.read('a card', () => viewOf(cardFor(vm, addressOf(place)))),
    counts: () => reading.read('the cards', () => cardCounts(vm, task)),
  });
}
