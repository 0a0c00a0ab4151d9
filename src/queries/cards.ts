import { countCards } from '../../agent/analysis/card-counts.js';
import { contains, formatRange, hex, parseAddress, rangeAt } from '../../agent/memory/address.js';
import { cardTableOf } from '../../agent/vm/cards/card-table.js';
import { heapOf } from '../../agent/vm/gc/heap.js';
import { OPTIONAL_ADDRESS } from './arguments.js';
import { type Answer, badInput, type Context, defineQuery } from './query.js';

function counts({ vm, task }: Context): Answer {
  const table = cardTableOf(vm);
  const rows = [...countCards(vm, task)].flatMap(([space, byValue]) =>
    [...byValue].flatMap((cards, value) => (cards > 0 ? [{ space, state: table.stateName(value), value, cards }] : [])),
  );
  return {
    summary: { cardTable: formatRange(table.storage), heap: formatRange(table.layout.heap) },
    columns: ['space', 'state', 'value', 'cards'],
    rows,
  };
}

function oneCard({ vm }: Context, text: string): Answer {
  const table = cardTableOf(vm);
  const address = parseAddress(text);
  const { heap } = table.layout;
  if (!contains(heap, address) && !contains(table.storage, address)) {
    throw badInput(
      `${hex(address)} is neither in the heap (${formatRange(heap)}) nor in the card table (${formatRange(table.storage)})`,
    );
  }
  const index = contains(heap, address) ? table.indexOf(address) : address - table.storage.start;
  const range = table.heapRangeOf(index);
  const space = rangeAt(heapOf(vm).spaces, range.start);
  const value = space ? table.valueOf(index) : null;
  return {
    summary: {
      card: hex(table.addressOf(index)),
      index,
      value,
      state: value === null ? 'uncommitted' : table.stateName(value),
      start: hex(range.start),
      end: hex(range.end),
      space: space?.name ?? null,
    },
    columns: [],
    rows: [],
  };
}

export const cards = defineQuery({
  name: 'cards',
  describe: 'count cards by state, or show the card of an address',
  example: 'core 0xf8001230',
  parameters: { address: { ...OPTIONAL_ADDRESS, describe: 'an address in the heap, or of a card' } },
  run(context, { address }) {
    const { cardSize } = cardTableOf(context.vm);
    const answer = address === undefined ? counts(context) : oneCard(context, address);
    return { ...answer, summary: { cardSize, ...answer.summary } };
  },
});
