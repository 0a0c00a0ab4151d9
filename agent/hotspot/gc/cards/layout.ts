// Finds each collector's card table, and says what the values of its cards mean in each release.

import { type Address, contains, hex, type Range, WORD } from '../../../base/address.js';
import { ImageError, probe } from '../../../base/errors.js';
import { type FactSource, fact, NotInUse } from '../../../typedb/fact.js';
import { isAmong, optionalConstant, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { type CollectorName, collectorOf, optionalFlag } from '../../runtime/layout.js';
import { collectedHeap, hasHeap } from '../layout.js';

export const CLEAN_CARD = 0xff;
const DIRTY_CARD = 0;

export interface CardTableLayout {
  /** The heap addresses that have cards. */
  readonly heap: Range;
  /** The card of the heap's first address. */
  readonly byteMap: Address;
  /** The same in G1's refinement table, which from JEP 522 on holds the marks that are being refined. The two swap roles. */
  readonly refinementByteMap?: Address;
  readonly cardSize: number;
  /** This collector's and release's names for the values of a card. */
  readonly stateNames: ReadonlyMap<number, string>;
  /** Whether every card of a young region has the value `young`, by which the barrier skips stores there. */
  readonly marksYoungRegions: boolean;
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

function readLayout(vm: Vm): CardTableLayout {
  const { name } = collectorOf(vm);
  if (!hasCardTable(vm)) {
    const collector = name === 'Shenandoah' ? 'Shenandoah in its single-generation mode' : name;
    throw new NotInUse(`${collector} has no card table; "coldspot regions" lists its spaces`);
  }
  const table = findTable(vm);
  const heap = table.struct('_whole_heap').asRange();
  const byteMap = table.pointer('_byte_map');
  const cardSize = heap.start / (byteMap - table.pointer(BASE_FIELD));
  const stated = optionalFlag(vm, 'GCCardSizeInBytes', { since: 21 }) ?? vm.types.constant(`${table.type}::card_size`);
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
    marksYoungRegions: name === 'G1' && !hasTwoTables(vm),
    refinementByteMap: hasTwoTables(vm) ? g1RefinementTable(vm).pointer('_byte_map') : undefined,
    ...regionsOf(vm, table, heap),
    guard: guardOf(vm, table),
  };
}

export const cardTableLayout = fact<CardTableLayout>({
  name: 'card table',
  source: 'exported',
  check: 'its base fits the size of a card, and clean and dirty have their usual values',
  read: readLayout,
  holds(vm) {
    const exported = (state: string): number => vm.types.constant(TABLE_TYPE.map((type) => `${type}::${state}_card`));
    // A card was a signed byte through 11.
    return (exported('clean') & 0xff) === CLEAN_CARD && exported('dirty') === DIRTY_CARD;
  },
  detail: ({ cardSize }) => `cards of ${cardSize} bytes`,
});

export const coveredRegions = fact<CardTableLayout>({
  name: 'covered regions',
  source: ({ coveredSource }) => coveredSource,
  check: 'one of them lies in the heap',
  read: cardTableLayout,
});

function findTable(vm: Vm): VMObject {
  // Before 11 the barrier set is the table.
  if (!optionalField(vm, 'CardTableBarrierSet', '_card_table', { since: 11 })) {
    return vm.statics('Universe').follow('_collectedHeap').follow('_barrier_set', TABLE_TYPE);
  }
  if (collectorOf(vm).name === 'Shenandoah') return shenandoahCardTable(vm);
  return vm.statics('BarrierSet').follow('_barrier_set', 'CardTableBarrierSet').follow('_card_table', TABLE_TYPE);
}

const shenandoahFields = (vm: Vm): Address =>
  vm.statics('BarrierSet').pointer('_barrier_set') + vm.types.type('BarrierSet').size;

/** ShenandoahBarrierSet's own fields, which are not exported, start with `_heap` and `_card_table`. */
export const shenandoahCardTable = fact<VMObject>({
  name: "Shenandoah's card table",
  appliesTo: (vm) => collectorOf(vm).name === 'Shenandoah' && hasCardTable(vm) && hasHeap(vm),
  source: 'assumed',
  check: "the barrier set's field before it points to the heap",
  read: (vm) => vm.object('CardTable', vm.memory.word(shenandoahFields(vm) + WORD)),
  holds: (vm) => vm.memory.word(shenandoahFields(vm)) === collectedHeap(vm).address,
});

/** The cards that the last cycle's scan read. ShenandoahCardTable's own fields start with its read map and its write map. */
export const shenandoahReadTable = fact<Address>({
  name: "Shenandoah's read table",
  appliesTo: shenandoahCardTable.declaration.appliesTo,
  source: 'assumed',
  check: 'the field after it points to the cards that are written, and it to others',
  read: (vm) => vm.memory.word(shenandoahMaps(vm)),
  holds(vm, readMap) {
    const { byteMap } = cardTableLayout(vm);
    return vm.memory.word(shenandoahMaps(vm) + WORD) === byteMap && readMap !== byteMap && vm.image.isMapped(readMap);
  },
});

const shenandoahMaps = (vm: Vm): Address => shenandoahCardTable(vm).address + vm.types.type('CardTable').size;

const hasTwoTables = (vm: Vm): boolean => collectorOf(vm).name === 'G1' && isAmong(vm, { since: 26 });

const BARRIER_SET_WORDS = 256;

/** G1BarrierSet::_refinement_table, which is not exported, and follows that class's queues. */
function searchRefinementTable(vm: Vm): VMObject {
  const { memory } = vm;
  const main = findTable(vm);
  const heap = main.struct('_whole_heap').asRange();
  const isTwin = (table: VMObject): boolean =>
    memory.word(table.address) === memory.word(main.address) &&
    table.struct('_whole_heap').asRange().end === heap.end &&
    table.pointer('_byte_map') !== main.pointer('_byte_map');
  const barrierSet = vm.statics('BarrierSet').pointer('_barrier_set');
  for (let field = barrierSet; field < barrierSet + WORD * BARRIER_SET_WORDS; field += WORD) {
    const table = vm.object(main.type, memory.word(field));
    if (vm.image.mayBeMalloced(table.address) && probe(() => isTwin(table))) return table;
  }
  throw new ImageError('unsupported', "G1's second card table was not found in this build", barrierSet);
}

export const g1RefinementTable = fact({
  name: "G1's refinement table",
  appliesTo: (vm) => hasTwoTables(vm) && hasHeap(vm),
  source: 'derived by a scan',
  check: 'it is of the class of the card table, for the same heap, and has other cards',
  read: searchRefinementTable,
});

function regionsOf(
  vm: Vm,
  table: VMObject,
  heap: Range,
): Pick<CardTableLayout, 'covered' | 'coveredSource' | 'committed'> {
  const array = (address: Address, count: number): Range[] =>
    Array.from({ length: address === 0 ? 0 : Math.min(count, MOST_COVERED_REGIONS) }, (_, index) =>
      vm.object('MemRegion', address + index * vm.types.type('MemRegion').size).asRange(),
    );
  if (optionalField(vm, table.type, '_covered', { until: 17 })) {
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
  if (!optionalField(vm, table.type, '_guard_region', { until: 21 }) || collectorOf(vm).name === 'G1') return undefined;
  if (!optionalField(vm, table.type, '_guard_index', { until: 17 })) return table.struct('_guard_region').asRange();
  const start = table.pointer('_byte_map') + table.number('_guard_index');
  return { start, end: start + 1, expected: vm.types.constant(`${table.type}::last_card`) };
}

type StateNames = [value: number, name: string][];

/** CardTable::CardValues and the collectors' extensions of it, as they were while CMS existed. */
const OLD_VALUES = { precleaned: 1, claimed: 2, deferred: 4, g1Young: 32 } as const;
const G1_ALREADY_SCANNED = 1;
/** G1CardTable::G1CardValues since JEP 522. */
const G1_TWO_TABLE_STATES: StateNames = [
  [G1_ALREADY_SCANNED, 'already scanned'],
  [2, 'to collection set'],
  [4, 'from remembered set'],
];

const hasOldValues = (vm: Vm): boolean =>
  optionalConstant(vm, 'CardTableRS::youngergen_card', { until: 11 }) !== undefined;

function g1States(vm: Vm): StateNames {
  if (hasTwoTables(vm)) return G1_TWO_TABLE_STATES;
  const young = g1YoungValue(vm);
  if (!hasOldValues(vm))
    return [
      [young, 'young'],
      [G1_ALREADY_SCANNED, 'already scanned'],
    ];
  const { claimed, deferred } = OLD_VALUES;
  return [
    [young, 'young'],
    [claimed, 'claimed'],
    [deferred, 'deferred'],
    [claimed | deferred, 'claimed and deferred'],
  ];
}

const g1YoungValue = (vm: Vm): number =>
  optionalConstant(vm, 'G1CardTable::g1_young_gen', { since: 11 }) ?? OLD_VALUES.g1Young;

/**
 * The first of the values that Serial, Parallel and CMS add. It is not exported, but follows CardTable's last reserved
 * value, which is half of G1's value for young.
 */
const youngergenValue = (vm: Vm): number => g1YoungValue(vm) / 2 + 1;

function parallelStates(vm: Vm): StateNames {
  // From 23 Parallel leaves only plain dirty cards. Nothing exported shows that, so the release decides.
  if (isAmong(vm, { since: 23 })) return [];
  const youngergen = youngergenValue(vm);
  return [
    [youngergen, 'youngergen'],
    [youngergen + 4, 'verify'],
  ];
}

/** CardTableRS's, for Serial and CMS. */
function generationalStates(vm: Vm): StateNames {
  if (!hasOldValues(vm)) return [];
  const youngergen = youngergenValue(vm);
  const isParallel = collectorOf(vm).name === 'CMS' || optionalFlag(vm, 'UseParNewGC', { until: 8 }) === true;
  if (!isParallel) return [[youngergen, 'youngergen']];
  return [
    [youngergen, 'youngergen'],
    ...[1, 2, 3].map((pass): StateNames[number] => [youngergen + pass, `youngergenP${pass}`]),
    [OLD_VALUES.precleaned, 'precleaned'],
    [youngergen + 4, 'youngergen and previously unclean'],
  ];
}

const STATES_BY_COLLECTOR: Partial<Record<CollectorName, (vm: Vm) => StateNames>> = {
  G1: g1States,
  Parallel: parallelStates,
};

function stateNames(vm: Vm): Map<number, string> {
  const ownStates = STATES_BY_COLLECTOR[collectorOf(vm).name] ?? generationalStates;
  return new Map([[CLEAN_CARD, 'clean'], [DIRTY_CARD, 'dirty'], ...ownStates(vm)]);
}
