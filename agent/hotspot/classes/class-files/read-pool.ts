// Reads a class's ConstantPool back into the form that a class file has. See HotSpot's oops/constantPool.hpp.

import { type Address, hex, WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import { shorts } from '../../../formats/classfile/big-endian.js';
import { ConstantPool, TAG } from '../../../formats/classfile/constant-pool.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { symbolReader } from '../../symbols/layout.js';
import { bytesOf } from '../metadata-arrays.js';
import { classEntryName, stringEntrySymbol } from './layout.js';

/** The VM's own tags for entries that are not resolved, or could not be. */
const INTERNAL_TAGS: Readonly<Record<number, number>> = {
  100: TAG.Class,
  103: TAG.Class,
  104: TAG.MethodHandle,
  105: TAG.MethodType,
  106: TAG.Dynamic,
};
const UNUSED = 0;
const isWide = (tag: number): boolean => tag === TAG.Long || tag === TAG.Double;

/** Unsafe.defineAnonymousClass can put any object in the place of a string, which a class file cannot hold. */
const PATCHED = '<an object that was patched in>';

/** By index, the tag that each constant has in a class file. */
export function poolTags(vm: Vm, source: VMObject): number[] {
  const kept = bytesOf(vm, source.pointer('_tags'))?.subarray(0, source.number('_length')) ?? [];
  return Array.from(kept, (tag) => INTERNAL_TAGS[tag] ?? tag);
}

/** The VM's ConstantPool as a class file has it, with the same indexes. */
export function readPool(vm: Vm, source: VMObject): ConstantPool {
  const { memory } = vm;
  const symbols = symbolReader(vm);
  const firstSlot = source.address + vm.types.type('ConstantPool').size;
  const tags = poolTags(vm, source);
  const pool = new ConstantPool(bounded(tags.length, 'members of one class'));

  function bodyOf(tag: number, slot: Address): Buffer {
    const [low, high] = [memory.u16(slot), memory.u16(slot + 2)];
    switch (tag) {
      case TAG.Integer:
      case TAG.Float:
      case TAG.Long:
      case TAG.Double:
        return memory.bytes(slot, isWide(tag) ? 8 : 4).reverse();
      case TAG.Class:
        return shorts([pool.utf8(symbols.bytes(classEntryName(vm, slot, firstSlot)))]);
      case TAG.String: {
        const symbol = stringEntrySymbol(vm, slot);
        return shorts([symbol === undefined ? pool.text(PATCHED) : pool.utf8(symbols.bytes(symbol))]);
      }
      case TAG.MethodHandle:
        return Buffer.concat([Buffer.of(low), shorts([high])]);
      case TAG.MethodType:
        return shorts([low]);
      default:
        if (Object.values<number>(TAG).includes(tag)) return shorts([low, high]);
        throw new ImageError('corrupt', `the constant at ${hex(slot)} has the unknown tag ${tag}`, slot);
    }
  }

  // The Utf8 entries are set first. The VM's class and string entries point straight to Symbols, so they must look up which
  // Utf8 entry has their text.
  const others: number[] = [];
  for (let index = 1; index < tags.length; index += isWide(tags[index]) ? 2 : 1) {
    const tag = tags[index];
    if (tag === TAG.Utf8) pool.set(index, { tag, body: symbols.bytes(memory.word(firstSlot + WORD * index)) });
    else if (tag === UNUSED) pool.set(index, { tag: TAG.Utf8, body: Buffer.alloc(0) });
    else others.push(index);
  }
  for (const index of others)
    pool.set(index, { tag: tags[index], body: bodyOf(tags[index], firstSlot + WORD * index) });
  return pool;
}
