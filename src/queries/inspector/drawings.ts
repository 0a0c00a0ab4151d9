// Queries that only the inspector asks, shaped for drawing.

import { cardPairs, NO_CARD } from '../../../agent/analysis/diff/cards.js';
import { OTHER_PROCESS } from '../../../agent/analysis/diff/changes.js';
import { heapLimitOf, isDump, vmOf } from '../../../agent/analysis/image.js';
import { cardsBySpace } from '../../../agent/analysis/vm/cards/counts.js';
import { describePointer } from '../../../agent/analysis/vm/whatis/whatis.js';
import { hex, parseAddress, sizeOf, WORD } from '../../../agent/base/address.js';
import { badInput, forHint } from '../../../agent/base/errors.js';
import { REDACTED } from '../../../agent/base/redaction.js';
import { cardTableOf } from '../../../agent/hotspot/gc/cards/card-table.js';
import { CLEAN_CARD } from '../../../agent/hotspot/gc/cards/layout.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { usedBytes } from '../../../agent/hotspot/gc/heap-model.js';
import { ADDRESS, mappedAddress } from '../arguments.js';
import { defineQuery, indexedRows } from '../query.js';

export const usage = defineQuery({
  name: 'usage',
  describe: 'how full the spaces of each role are',
  example: '',
  parameters: {},
  kinds: { space: 'text', regions: 'count', used: 'bytes', bytes: 'bytes' },
  needs: 'any',
  restsOn: 'tables',
  run({ image: vm, heap }) {
    if (isDump(vm)) {
      const used = heap.usedBytes;
      const row = { space: 'heap', used, bytes: Math.max(used, heapLimitOf(vm) ?? 0) };
      return { summary: {}, columns: ['space', 'used', 'bytes'], rows: [row] };
    }
    const byRole = new Map<string, { space: string; regions: number; used: number; bytes: number; start: string }>();
    for (const space of heapOf(vm).spaces) {
      const row = byRole.get(space.role) ?? {
        space: space.role,
        regions: 0,
        used: 0,
        bytes: 0,
        start: hex(space.start),
      };
      byRole.set(space.role, {
        ...row,
        regions: row.regions + 1,
        used: row.used + usedBytes(space),
        bytes: row.bytes + sizeOf(space),
      });
    }
    return { summary: {}, columns: ['space', 'used', 'bytes'], rows: [...byRole.values()] };
  },
});

/** One square of a card map. With an earlier image, `dirtied` and `cleaned` count the cards that changed. */
export type MapCell = {
  space: string;
  isOld: boolean;
  cards: number;
  marked: number;
  young: number;
  dirtied: number;
  cleaned: number;
  state: string;
};

export const cardMap = defineQuery({
  name: 'card-map',
  describe: 'the cards of a range of the heap, folded into at most so many cells',
  example: '',
  parameters: {
    cells: { type: 'count', required: true, describe: 'the most cells' },
    start: { type: 'count', describe: 'the first address, if not the whole heap' },
    cardsPerCell: { type: 'count', describe: 'the scale, if not the whole heap' },
    before: { type: 'string', describe: 'an earlier image to compare with' },
  },
  kinds: {},
  needs: 'vm',
  restsOn: 'cards',
  run({ vm, task, open }, args) {
    const table = cardTableOf(vm);
    const earlierVm = args.before === undefined ? undefined : vmOf(open(args.before));
    if (earlierVm && !earlierVm.image.isSameProcess(vm.image))
      throw badInput(`cards cannot be compared: ${OTHER_PROCESS}`);
    const spans = earlierVm
      ? [...cardPairs(earlierVm, vm, task)]
      : [...cardsBySpace(vm, task)].map(({ space, values }) => ({ space, later: values, earlier: undefined }));
    const start = args.start ?? spans[0]?.space.start ?? 0;
    const cardCount = Math.max(0, ((spans.at(-1)?.space.end ?? 0) - start) / table.cardSize);
    const cardsPerCell = args.cardsPerCell ?? 2 ** Math.max(0, Math.ceil(Math.log2(cardCount / args.cells)));
    const empty: MapCell = {
      space: '',
      isOld: false,
      cards: 0,
      marked: 0,
      young: 0,
      dirtied: 0,
      cleaned: 0,
      state: 'uncommitted',
    };
    const cells = Array.from({ length: Math.min(args.cells, Math.ceil(cardCount / cardsPerCell)) }, () => ({
      ...empty,
    }));
    const young = [...table.layout.stateNames].find(([, name]) => name === 'young')?.[0];
    for (const { space, earlier, later } of spans) {
      const first = (space.start - start) / table.cardSize;
      for (
        let index = Math.max(0, -first);
        index < Math.min(later.length, cells.length * cardsPerCell - first);
        index++
      ) {
        const cell = cells[Math.floor((first + index) / cardsPerCell)];
        const value = later[index];
        if (cell.cards++ === 0)
          Object.assign(cell, { space: space.role, isOld: space.generation === 'old', state: table.stateName(value) });
        const isMarked = value !== CLEAN_CARD && value !== young;
        if (isMarked) cell.marked++;
        else if (value === young) cell.young++;
        if (!earlier) continue;
        const wasMarked = earlier[index] !== CLEAN_CARD && earlier[index] !== young && earlier[index] !== NO_CARD;
        if (isMarked !== wasMarked) cell[isMarked ? 'dirtied' : 'cleaned']++;
      }
    }
    return { summary: { start, cardsPerCell, cardSize: table.cardSize, cells }, columns: [], rows: [] };
  },
});

/** How many words before its address the hex view starts. */
export const WORDS_BEFORE = 4096;
const WORDS_IN_VIEW = 1 << 22;

export const words = defineQuery({
  name: 'words',
  describe: 'the memory around an address, with what each word points to',
  example: '',
  parameters: { address: ADDRESS },
  kinds: { address: 'address', word: 'word', text: 'text', 'points to': 'text' },
  needs: 'vm',
  restsOn: 'memory',
  run({ vm, task }, args) {
    const first = mappedAddress(vm, args.address) - (parseAddress(args.address) % WORD) - WORD * WORDS_BEFORE;
    return {
      summary: {},
      columns: ['address', 'word', 'text', 'points to'],
      ...indexedRows(WORDS_IN_VIEW, (index) => {
        const address = first + WORD * index;
        const bytes = forHint(() => vm.memory.scanning.bytes(address, WORD));
        if (bytes && vm.image.redacted && !bytes.some(Boolean)) return { address: hex(address), 'points to': REDACTED };
        if (!bytes)
          return {
            address: hex(Math.max(0, address)),
            'points to': vm.image.isMapped(address) ? '(not in the image)' : '(not mapped)',
          };
        const pointer = describePointer(vm, address, task);
        const word = `0x${bytes.readBigUInt64LE().toString(16).padStart(16, '0')}`;
        return {
          address: hex(address),
          word,
          text: bytes.toString('latin1').replace(/[^ -~]/g, '.'),
          'points to': pointer?.text,
          target: pointer && hex(pointer.target),
        };
      }),
    };
  },
});
