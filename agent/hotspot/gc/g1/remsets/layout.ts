// Nothing of G1's remembered sets is exported. They are found from a region by its set's pointer back to it.

import { type Address, alignUp, sizeOf, WORD } from '../../../../base/address.js';
import { ImageError, probe } from '../../../../base/errors.js';
import { fact, NotInUse } from '../../../../typedb/fact.js';
import { isAmong } from '../../../../typedb/layout.js';
import type { Vm } from '../../../../typedb/vm.js';
import { numericFlag } from '../../../runtime/flags/flags.js';
import { collectorOf } from '../../../runtime/layout.js';
import { cardTableLayout } from '../../cards/layout.js';
import { collectedHeap, hasHeap, pauseFlagAddress } from '../../layout.js';
import { G1_REGION, g1Regions, g1RegionTypes } from '../layout.js';
import { CARD_SET_SIZE, isCardSet, readCardSet } from './card-set.js';
import { type OtherRegionsLayout, readOtherRegions } from './other-regions-table.js';
import type { SetVisitor } from './visitor.js';

/** HeapRegionRemSet::RemSetState. */
const REMSET_STATES = ['untracked', 'updating', 'complete'] as const;
export type RemsetState = (typeof REMSET_STATES)[number];

export interface RemsetLayout {
  readonly form: 'card sets' | 'card sets, shared by groups of regions' | 'sparse, fine and coarse tables';
  /** Of a HeapRegion. Undefined for a value that is no state. */
  stateOf(region: Address): RemsetState | undefined;
  /** Regions of one group share it. 0 if it has none. */
  setOf(region: Address): Address;
  read(set: Address, visitor: SetVisitor): void;
}

const LARGEST_REMSET = 1024;
const LARGEST_GROUP = 128;
const SAMPLED_REGIONS = 32;

const wordOffsets = (size: number): number[] => Array.from({ length: size / WORD }, (_, index) => WORD * index);
const notFound = (what: string): ImageError =>
  new ImageError('unsupported', `${what} of G1's remembered sets was not found in this build`);

/**
 * Finds the offset at which a region points to its remembered set, and each offset at which that set points back to the
 * region.
 */
function findRemsets(vm: Vm, regions: readonly Address[]): { field: number; backPointers: number[] } {
  const { memory, image } = vm;
  const regionSize = vm.types.type(G1_REGION).size;
  const isRegion = new Set(g1Regions(vm).map(({ address }) => address));
  for (const field of wordOffsets(regionSize)) {
    const sets = regions.map((region) => memory.word(region + field));
    if (!sets.every((set) => image.mayBeMalloced(set) && !isRegion.has(set)) || new Set(sets).size < sets.length)
      continue;
    const backPointers = wordOffsets(LARGEST_REMSET).filter((offset) =>
      sets.every((set, index) => probe(() => memory.word(set + offset)) === regions[index]),
    );
    if (backPointers.length > 0) return { field, backPointers };
  }
  throw notFound("a region's pointer to one");
}

/**
 * Makes a function that finds a region's card set. Through 23 each region has its own. From 24 the young regions share one,
 * and from 25 a set belongs to a G1CSetCandidateGroup.
 */
function cardSetFinder(
  { memory }: Vm,
  remsets: readonly Address[],
  backPointer: number,
): { isShared: boolean; setIn(remset: Address): Address } {
  const before = (remset: Address, words: number): Address => memory.word(remset + backPointer - WORD * words);
  const inGroup =
    (offset: number) =>
    (remset: Address): Address =>
      before(remset, 1) && before(remset, 1) + offset;
  const ways = [
    (remset: Address): Address => remset + backPointer - CARD_SET_SIZE,
    // A G1CardSet's fields follow its vtable pointer.
    (remset: Address): Address => before(remset, 2) + WORD,
    ...wordOffsets(LARGEST_GROUP).map(inGroup),
  ];
  const index = ways.findIndex((setIn) => {
    const sets = remsets.map(setIn).filter((set) => set !== 0);
    return sets.length > 0 && sets.every((set) => isCardSet(memory, set));
  });
  if (index >= 0) return { isShared: index > 0, setIn: ways[index] };
  // Straight after a full collection, no region is in a group.
  if (remsets.every((remset) => before(remset, 1) === 0)) return { isShared: true, setIn: () => 0 };
  throw notFound('the card set');
}

function otherRegionsLayout(
  vm: Vm,
  remset: Address,
  backPointers: readonly number[],
): OtherRegionsLayout & { state?: number } {
  const { memory } = vm;
  const [{ start, end }] = g1Regions(vm);
  const table = wordOffsets(LARGEST_REMSET).find(
    (offset) => memory.word(remset + offset) === collectedHeap(vm).address,
  );
  if (table === undefined) throw notFound('the table');
  // From 12 a SparsePRT has one table. Before, it had the current one, the next, its region and two fields for growing.
  const hasOneTable = isAmong(vm, { since: 12 });
  const backPointer = backPointers[hasOneTable ? 0 : 1];
  if (backPointer === undefined) throw notFound('the sparse table');
  const sparse = backPointer - (hasOneTable ? WORD : 2 * WORD);
  const coarseMap = table + 3 * WORD;
  const bitmapSize = sparse - 6 * WORD - coarseMap;
  const wanted = numericFlag(vm, 'G1RSetSparseRegionEntries');
  const hasShortCards = isAmong(vm, { since: 9 });
  const capacity = hasShortCards ? alignUp(wanted, 2) : Math.max(4, wanted & ~3);
  return {
    coarseMap,
    // On 8 a BitMap starts with its allocator.
    bitmap: { size: bitmapSize, bits: isAmong(vm, { since: 9 }) ? 0 : bitmapSize - 2 * WORD },
    firstFine: sparse - 3 * WORD,
    sparseTable: backPointer - WORD,
    sparse: { capacity: hasShortCards ? WORD : 0, entries: WORD * (isAmong(vm, { since: 9, until: 14 }) ? 5 : 4) },
    entry: hasShortCards
      ? { size: 12 + 2 * capacity, count: 8, cards: 12, cardSize: 2, capacity }
      : { size: 8 + 4 * capacity, cards: 8, cardSize: 4, capacity },
    cardsPerRegion: sizeOf({ start, end }) / cardTableLayout(vm).cardSize,
    regionIndexes: new Map(g1Regions(vm).map(({ address, index }) => [address, index])),
    // Before 11 every region was tracked.
    state: isAmong(vm, { since: 11 }) ? backPointer + (hasOneTable ? WORD : 3 * WORD) : undefined,
  };
}

function readLayout(vm: Vm): RemsetLayout {
  const { name } = collectorOf(vm);
  if (name !== 'G1')
    throw new NotInUse(`only G1 has a remembered set for each region, and this JVM ran ${name}; see "coldspot cards"`);
  const { memory } = vm;
  const all = g1Regions(vm).map(({ address }) => address);
  const step = Math.ceil(all.length / SAMPLED_REGIONS);
  const { field, backPointers } = findRemsets(
    vm,
    all.filter((_, index) => index % step === 0),
  );
  const remsetOf = (region: Address): Address => memory.word(region + field);
  const stateAt =
    (offset: number | undefined) =>
    (region: Address): RemsetState | undefined =>
      offset === undefined ? 'complete' : REMSET_STATES[memory.u32(remsetOf(region) + offset)];
  if (isAmong(vm, { since: 18 })) {
    const { isShared, setIn } = cardSetFinder(vm, all.map(remsetOf), backPointers[0]);
    return {
      form: isShared ? 'card sets, shared by groups of regions' : 'card sets',
      stateOf: stateAt(backPointers[0] + WORD),
      setOf: (region) => setIn(remsetOf(region)),
      read: (set, visitor) => readCardSet(memory, set, visitor),
    };
  }
  const tables = otherRegionsLayout(vm, remsetOf(all[0]), backPointers);
  return {
    form: 'sparse, fine and coarse tables',
    stateOf: stateAt(tables.state),
    setOf: remsetOf,
    read: (set, visitor) => readOtherRegions(memory, tables, set, visitor),
  };
}

export const remsetLayout = fact<RemsetLayout>({
  name: "G1's remembered sets",
  appliesTo: (vm) => collectorOf(vm).name === 'G1' && hasHeap(vm),
  source: 'derived by a scan',
  check: 'each set points back to its region, and the sets of young regions are complete',
  read: readLayout,
  detail: ({ form }) => form,
  holds(vm, { stateOf }) {
    const { kindAt } = g1RegionTypes(vm);
    const regions = g1Regions(vm).map(({ address }) => address);
    const young = regions.filter((region) => kindAt(region).generation === 'young');
    // A few misfits are allowed, since a thread may be setting a region up, and a pause changes many.
    const misfits = young.filter((region) => stateOf(region) !== 'complete').length;
    return (
      regions.every((region) => stateOf(region) !== undefined) &&
      (misfits <= 1 || vm.memory.u8(pauseFlagAddress(vm)) !== 0)
    );
  },
});

/** JavaThread::_deferred_card_mark: compiled code fills a new old object without barriers, and leaves its cards to the next pause. */
export function hasDeferredCardMark(vm: Vm, thread: Address, object: Address, size: number): boolean {
  const { memory } = vm;
  return wordOffsets(alignUp(vm.types.type('JavaThread').size, WORD)).some(
    (offset) => memory.word(thread + offset) === object && WORD * memory.word(thread + offset + WORD) === size,
  );
}
