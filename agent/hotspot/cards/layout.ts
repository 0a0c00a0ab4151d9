import { type Address, contains, hex, type Range, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import type { FactSource } from '../../typedb/fact.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';
import { flagIsOn, numericFlag } from '../runtime/flags/layout.js';
import { collectorOf, releaseOf } from '../runtime/layout.js';

export const CLEAN_CARD = 0xff;
const DIRTY_CARD = 0;

export interface CardTableLayout {
  /** The heap addresses that have cards. */
  readonly heap: Range;
  /** The card of the heap's first address. */
  readonly byteMap: Address;
  readonly cardSize: number;
  /** This collector's and release's names for the values of a card. */
  readonly stateNames: ReadonlyMap<number, string>;
  readonly covered: readonly Range[];
  readonly coveredSource: FactSource;
  /** The committed parts of the card table itself, by covered region. Releases after 20 keep no such list. */
  readonly committed: readonly Range[];
  /** Follows the last card. Through 17 it holds a known value, and later it is only reserved. */
  readonly guard?: Range & { readonly expected?: number };
}

const TABLE_TYPE = ['CardTable', 'CardTableModRefBS'];
const BASE_FIELD = ['_byte_map_base', 'byte_map_base'];
const MOST_COVERED_REGIONS = 4;

export function hasCardTable(vm: Vm): boolean {
  const { name, generational } = collectorOf(vm);
  return generational && name !== 'ZGC';
}

export const cardTableLayout = resolver((vm): CardTableLayout => {
  const { name } = collectorOf(vm);
  if (!hasCardTable(vm)) {
    const collector = name === 'Shenandoah' ? 'Shenandoah in its single-generation mode' : name;
    throw new ImageError('unsupported', `${collector} has no card table; "coldspot regions" lists its spaces`);
  }
  const table = findTable(vm);
  const heap = table.struct('_whole_heap').asRange();
  const byteMap = table.pointer('_byte_map');
  const cardSize = heap.start / (byteMap - table.pointer(BASE_FIELD));
  const stated = numericFlag(vm, 'GCCardSizeInBytes') ?? vm.types.constant(`${table.type}::card_size`);
  if (cardSize !== stated || !Number.isInteger(Math.log2(cardSize))) {
    throw new ImageError(
      'corrupt',
      `the card table at ${hex(table.address)} does not fit cards of ${stated} bytes`,
      table.address,
    );
  }
  return {
    heap,
    byteMap,
    cardSize,
    stateNames: stateNames(vm),
    ...regionsOf(vm, table, heap),
    guard: guardOf(vm, table),
  };
});

function findTable(vm: Vm): VMObject {
  // Before 11 the barrier set is the table.
  if (!vm.types.findType('CardTableBarrierSet')) {
    return vm.statics('Universe').follow('_collectedHeap').follow('_barrier_set', TABLE_TYPE);
  }
  // Shenandoah's barrier set is of another class, and has the pointer at the same offset.
  return vm.statics('BarrierSet').follow('_barrier_set', 'CardTableBarrierSet').follow('_card_table', TABLE_TYPE);
}

function regionsOf(
  vm: Vm,
  table: VMObject,
  heap: Range,
): Pick<CardTableLayout, 'covered' | 'coveredSource' | 'committed'> {
  const array = (address: Address, count: number): Range[] =>
    Array.from({ length: address === 0 ? 0 : Math.min(count, MOST_COVERED_REGIONS) }, (_, index) =>
      vm.object('MemRegion', address + index * vm.types.type('MemRegion').size).asRange(),
    );
  if (table.has('_covered')) {
    const count = table.number('_cur_covered_regions');
    const committed = array(table.pointer('_committed'), count).filter(({ start }) => start !== 0);
    return { covered: array(table.pointer('_covered'), count), committed, coveredSource: 'exported' };
  }
  // From 21, two regions lie inline after the base, unexported.
  const covered = array(table.addressOf(BASE_FIELD) + WORD, 2).filter(({ start }) => start !== 0);
  if (!covered.some(({ start }) => contains(heap, start))) {
    throw new ImageError('corrupt', 'the covered regions are not where this release should have them', table.address);
  }
  return { covered, committed: [], coveredSource: 'assumed' };
}

function guardOf(vm: Vm, table: VMObject): CardTableLayout['guard'] {
  if (!table.has('_guard_region') || collectorOf(vm).name === 'G1') return undefined;
  if (!table.has('_guard_index')) return table.struct('_guard_region').asRange();
  const start = table.pointer('_byte_map') + table.number('_guard_index');
  return { start, end: start + 1, expected: vm.types.constant(`${table.type}::last_card`) };
}

function stateNames(vm: Vm): Map<number, string> {
  const { name } = collectorOf(vm);
  const names = new Map([
    [CLEAN_CARD, 'clean'],
    [DIRTY_CARD, 'dirty'],
  ]);
  // A collector's own values start above the reserved ones, and G1's young value is twice the last of those.
  const g1Young = vm.types.findConstant(['G1CardTable::g1_young_gen', 'G1SATBCardTableModRefBS::g1_young_gen']) ?? 32;
  const youngergen = g1Young / 2 + 1;
  const hasOldValues = vm.types.findConstant('CardTableRS::youngergen_card') !== undefined;
  if (name === 'G1') {
    names.set(g1Young, 'young');
    if (hasOldValues) names.set(2, 'claimed').set(4, 'deferred').set(6, 'claimed and deferred');
    else names.set(1, 'already scanned');
  } else if (name === 'Parallel') {
    // No exported fact shows when Parallel began to leave plain dirty cards instead.
    if (releaseOf(vm).major <= 22) names.set(youngergen, 'youngergen').set(youngergen + 4, 'verify');
  } else if (hasOldValues) {
    names.set(youngergen, 'youngergen');
    if (name === 'CMS' || flagIsOn(vm, 'UseParNewGC')) {
      for (const pass of [1, 2, 3]) names.set(youngergen + pass, `youngergenP${pass}`);
      names.set(1, 'precleaned').set(youngergen + 4, 'youngergen and previously unclean');
    }
  }
  return names;
}
