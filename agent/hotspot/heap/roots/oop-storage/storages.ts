// An OopStorage is where the VM keeps its global handles to objects. This finds them all, and lists their slots. See
// gc/shared/oopStorage.hpp.

import { type Address, hex, WORD } from '../../../../base/address.js';
import { bounded, ImageError, probe } from '../../../../base/errors.js';
import { fact } from '../../../../typedb/fact.js';
import { libjvmWords } from '../../../../typedb/libjvm-data.js';
import type { Vm } from '../../../../typedb/vm.js';
import { expectedStorages, hasOopStorage, listedStorages } from './layout.js';

const STORAGE = { name: 0, activeArray: 8 } as const;
const ACTIVE_ARRAY = { capacity: 0, blockCount: 8, blocks: 24 } as const;
const BLOCK = { allocated: 512, owner: 520 } as const;
/** A block starts with its slots. `allocated` has a bit for each. */
const SLOTS_PER_BLOCK = 64;

export interface OopStorage {
  readonly address: Address;
  readonly name: string;
  slots(): Generator<Address>;
}

/**
 * Tries an address as an OopStorage, whose layout is not exported. It must have a name, and an array of blocks whose first
 * block, if there is one, points back to it.
 */
function storageAt(vm: Vm, address: Address): OopStorage | undefined {
  const { memory, image } = vm;
  if (!image.mayBeMalloced(address)) return undefined;
  const array = memory.word(address + STORAGE.activeArray);
  if (!image.mayBeMalloced(array)) return undefined;
  const [capacity, count] = [ACTIVE_ARRAY.capacity, ACTIVE_ARRAY.blockCount].map((at) => memory.word(array + at));
  if (count > capacity || !Number.isInteger(Math.log2(capacity))) return undefined;
  if (count > 0 && memory.word(memory.word(array + ACTIVE_ARRAY.blocks) + BLOCK.owner) !== address) return undefined;
  const name = memory.cStringAt(address + STORAGE.name) ?? '';
  return /^[ -~]{3,}$/.test(name) ? { address, name, slots: () => slotsOf(vm, address) } : undefined;
}

function searchStorages(vm: Vm): { found: OopStorage[]; missing: string[] } {
  const candidates = new Set(libjvmWords(vm).map(({ value }) => value));
  const found = [...candidates].flatMap((address) => probe(() => storageAt(vm, address)) ?? []);
  const lostNames = expectedStorages(vm)
    .filter((name) => !found.some((storage) => storage.name === name))
    .map((name) => `"${name}"`);
  const lostAddresses = listedStorages(vm).filter((address) => !found.some((storage) => storage.address === address));
  // Both lists describe the same stores. Names tell the user more, so addresses are used only if they show more to be lost.
  const missing = lostAddresses.length > lostNames.length ? lostAddresses.map((at) => `at ${hex(at)}`) : lostNames;
  return { found, missing };
}

/** The VM's stores of handles that were found, and the names or addresses of the expected ones that were not. */
export const oopStorages = fact({
  name: 'stores of handles',
  appliesTo: hasOopStorage,
  source: 'derived by a scan',
  check: "each store's first block points back to it",
  read: searchStorages,
  detail: ({ found, missing }) => `${found.length} of ${found.length + missing.length}`,
});

function* slotsOf({ memory }: Vm, storage: Address): Generator<Address> {
  const array = memory.word(storage + STORAGE.activeArray);
  for (let index = bounded(memory.word(array + ACTIVE_ARRAY.blockCount), 'blocks of handles'); index-- > 0; ) {
    const block = memory.word(array + ACTIVE_ARRAY.blocks + WORD * index);
    if (memory.word(block + BLOCK.owner) !== storage)
      throw new ImageError('corrupt', `the block of handles at ${hex(block)} is not one of this store`, block);
    for (let slot = 0; slot < SLOTS_PER_BLOCK; slot++) {
      if (memory.u8(block + BLOCK.allocated + (slot >> 3)) & (1 << (slot & 7))) yield block + WORD * slot;
    }
  }
}
