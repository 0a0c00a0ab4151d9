// The `cards` command: the card table, by space, by card or by holder.

import { youngHolders, youngReferences } from '../../../agent/analysis/vm/cards/young.js';
import { formatRange, hex, parseAddress, type Range } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { cardTableOf } from '../../../agent/hotspot/gc/cards/card-table.js';
import { objectsIn } from '../../../agent/hotspot/heap/walk/heap-walker.js';
import { objectReader } from '../../../agent/hotspot/oops/readers.js';
import { cardCounts, cardFor } from '../../../agent/model/cards.js';
import { OPTIONAL_ADDRESS } from '../arguments.js';
import { type AnswerOf, type Context, defineQuery, sumOf } from '../query.js';
import { CARD_KINDS, type CardRow } from './card-columns.js';
import { cardStatistics, workerBalance, workerCount } from './card-work.js';

function counts({ vm, task }: Context): AnswerOf<typeof CARD_KINDS> {
  const table = cardTableOf(vm);
  return {
    summary: { cardTable: formatRange(table.storage), heap: formatRange(table.layout.heap) },
    columns: ['space', 'state', 'value', 'cards'],
    rows: cardCounts(vm, task),
  };
}

function byClass({ vm, task }: Context): AnswerOf<typeof CARD_KINDS> {
  const rows = youngHolders(vm, task).map(({ type, field, references, objects, example }) => ({
    class: type.name,
    field,
    references,
    objects,
    example: hex(example),
  }));
  return {
    summary: { oldToYoung: sumOf(rows, 'references') },
    columns: ['references', 'objects', 'class', 'field', 'example'],
    rows,
  };
}

/** A row for each reference into the young generation, and one for each object that has none. */
function contents({ vm, task }: Context, card: Range): CardRow[] {
  const objects = objectReader(vm, task);
  return objectsIn(vm, card, task).flatMap((found) => {
    const row = { address: hex(found.address), class: found.type.name, bytes: found.size };
    const references = youngReferences(vm, found, card, task).map(({ slot, target }) => ({
      ...row,
      field: objects.nameAtOffset(found.address, slot - found.address),
      slot: hex(slot),
      target: hex(target),
      targetClass: task.attempt('a young object', () => objects.classOf(target).name),
    }));
    return references.length > 0 ? references : [row];
  });
}

function oneCard(context: Context, text: string): AnswerOf<typeof CARD_KINDS> {
  const { vm, task } = context;
  const { address, index, value, state, start, end, space } = cardFor(vm, parseAddress(text));
  return {
    summary: { card: hex(address), index, value, state, start: hex(start), end: hex(end), space: space ?? null },
    columns: ['address', 'class', 'bytes', 'field', 'slot', 'target', 'targetClass'],
    rows: task.attempt('the objects on the card', () => contents(context, { start, end })) ?? [],
  };
}

export const cards = defineQuery({
  name: 'cards',
  describe: 'count cards by state, show what is on one card, or explain the work that they cause',
  example: 'core --by-class',
  parameters: {
    address: { ...OPTIONAL_ADDRESS, describe: 'an address in the heap, or of a card' },
    'by-class': { type: 'boolean', describe: 'rank the classes and fields that hold old-to-young references' },
    stats: { type: 'boolean', describe: "statistics of the old generation's cards, by chunk and worker" },
    chunk: { type: 'count', describe: 'cards in a chunk, for --stats (default 128)' },
    with: { type: 'strings', isImage: true, describe: 'more images, whose samples --stats adds up' },
    workers: {
      type: 'string',
      mayBeBare: true,
      describe: 'model a parallel scavenge with this many workers (default ParallelGCThreads)',
    },
  },
  kinds: CARD_KINDS,
  needs: 'vm',
  canHideContents: true,
  restsOn: 'cards',
  run(context, { address, 'by-class': ranksClasses, stats, chunk, workers, with: others }) {
    const { cardSize } = cardTableOf(context.vm);
    if ([address, ranksClasses, stats || workers].filter((mode) => mode !== undefined && mode !== false).length > 1) {
      throw badInput('give one of an address, --by-class, and --stats or --workers');
    }
    if (chunk === 0 || (chunk !== undefined && !stats))
      throw badInput('--chunk takes 1 or more cards, and goes with --stats');
    if (others && !stats) throw badInput('--with goes with --stats');
    let answer: AnswerOf<typeof CARD_KINDS>;
    if (address !== undefined) answer = oneCard(context, address);
    else if (stats) answer = cardStatistics(context, workerCount(context.vm, workers), chunk, others);
    else if (workers !== undefined) answer = workerBalance(context, workerCount(context.vm, workers));
    else answer = ranksClasses ? byClass(context) : counts(context);
    return { ...answer, summary: { cardSize, ...answer.summary } };
  },
});
