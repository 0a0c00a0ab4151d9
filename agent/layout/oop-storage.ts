import { bounded, probe } from '../formats/errors.js';
import { type Address, rangeAt, WORD } from '../memory/address.js';
import { resolver, type Vm } from '../typedb/vm.js';
import { libjvmWords } from './libjvm-data.js';

const STORAGE = { name: 0, activeArray: 8 } as const;
const ACTIVE_ARRAY = { blockCount: 8, blocks: 24 } as const;
const BLOCK = { slots: 64, allocated: 512, owner: 520 } as const;

export interface OopStorage {
  readonly name: string;
  slots(): Generator<Address>;
}

/**
 * The VM's stores of handles, from 11 on. Their layout is not exported, so each is recognised among the pointers in
 * libjvm's data: its first block points back to it.
 */
export const oopStorages = resolver((vm): OopStorage[] => {
  const { memory, image } = vm;
  const isHeapPointer = (value: number): boolean =>
    value % WORD === 0 && image.isMapped(value) && !rangeAt(image.layout.mappings, value);
  const follow = (address: Address | undefined, offset: number): Address | undefined => {
    const value = address === undefined ? undefined : probe(() => memory.word(address + offset));
    return value !== undefined && isHeapPointer(value) ? value : undefined;
  };
  return [...new Set(libjvmWords(vm).map(({ value }) => value))]
    .filter(
      (storage) =>
        isHeapPointer(storage) &&
        follow(follow(follow(storage, STORAGE.activeArray), ACTIVE_ARRAY.blocks), BLOCK.owner) === storage,
    )
    .flatMap((storage) => {
      const name = probe(() => memory.cStringAt(storage + STORAGE.name));
      return name && /^[ -~]{3,}$/.test(name) ? [{ name, slots: () => slotsOf(vm, storage) }] : [];
    });
});

function* slotsOf({ memory }: Vm, storage: Address): Generator<Address> {
  const array = memory.word(storage + STORAGE.activeArray);
  for (let index = bounded(memory.word(array + ACTIVE_ARRAY.blockCount), 'hash buckets'); index-- > 0; ) {
    const block = memory.word(array + ACTIVE_ARRAY.blocks + WORD * index);
    for (let slot = 0; slot < BLOCK.slots; slot++) {
      if (memory.u8(block + BLOCK.allocated + (slot >> 3)) & (1 << (slot & 7))) yield block + WORD * slot;
    }
  }
}
