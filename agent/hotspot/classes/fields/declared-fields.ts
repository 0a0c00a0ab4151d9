// Decodes the list of fields that an InstanceKlass has. See oops/fieldInfo.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import type { Vm } from '../../../typedb/vm.js';
import { CompressedStream } from '../../code/compressed-stream.js';
import { wellKnownClass } from '../../runtime/layout.js';
import { symbolReader } from '../../symbols/layout.js';
import { constantPoolName, decodeLayoutHelper } from '../layout.js';
import { builtInSymbols, hasFieldStream } from './layout.js';

export interface FieldInfo {
  readonly name: string;
  readonly signature: string;
  /** In an instance, or for a static field in the class's mirror. */
  readonly offset: number;
  readonly isStatic: boolean;
  /** Added by the VM, and not in the class file. */
  readonly isInjected: boolean;
  /** Its access flags, among which the VM may keep some of its own. */
  readonly access: number;
  /** In the class's constant pool, or 0. */
  readonly initialValueIndex: number;
  readonly genericSignatureIndex: number;
}

const ACC_STATIC = 0x8;

/** The fields that a class declares, with those that the VM injects. */
function declaredFields(vm: Vm, address: Address): FieldInfo[] {
  const klass = vm.object('InstanceKlass', address);
  const pool = klass.pointer('_constants');
  const builtIn = builtInSymbols(vm);
  const field: FieldMaker = (name, signature, stored) => {
    const text = (index: number): string =>
      stored.isInjected
        ? symbolReader(vm).text(vm.memory.word(builtIn + WORD * index))
        : constantPoolName(vm, pool, index);
    return { name: text(name), signature: text(signature), isStatic: (stored.access & ACC_STATIC) !== 0, ...stored };
  };
  return hasFieldStream(vm)
    ? streamedFields(vm, klass.pointer('_fieldinfo_stream'), field)
    : tabledFields(vm, klass.pointer('_fields'), field);
}

type FieldMaker = (
  name: number,
  signature: number,
  stored: Omit<FieldInfo, 'name' | 'signature' | 'isStatic'>,
) => FieldInfo;

const ACC_INJECTED = 0x400;

const ACC_GENERIC = 0x800;

/** Through 20: a row of shorts for each field, then one more short for each generic signature. */
function tabledFields({ memory, types }: Vm, array: Address, field: FieldMaker): FieldInfo[] {
  const slots = types.constant('FieldInfo::field_slots');
  const data = array + types.offset('Array<u2>', '_data');
  const cell = (row: number, name: string): number =>
    memory.u16(data + 2 * (row + types.constant(`FieldInfo::${name}_offset`)));
  const rows: number[] = [];
  let end = bounded(memory.i32(array), 'members of one class');
  for (let row = 0; row + slots <= end; row += slots) {
    rows.push(row);
    if (cell(row, 'access_flags') & ACC_GENERIC) end--;
  }
  return rows.map((row) => {
    const access = cell(row, 'access_flags');
    return field(cell(row, 'name_index'), cell(row, 'signature_index'), {
      offset: ((cell(row, 'high_packed') << 16) | cell(row, 'low_packed')) >>> types.constant('FIELDINFO_TAG_SIZE'),
      isInjected: (access & ACC_INJECTED) !== 0,
      access,
      initialValueIndex: cell(row, 'initval_index'),
      genericSignatureIndex: access & ACC_GENERIC ? memory.u16(data + 2 * end++) : 0,
    });
  });
}

/** From 21: two counts, then for each field five numbers and one more for each of three flags. */
function streamedFields(vm: Vm, array: Address, field: FieldMaker): FieldInfo[] {
  const stream = new CompressedStream(vm, array + vm.types.offset('Array<u1>', '_data'));
  const bit = (name: string): number => 1 << vm.types.constant(`FieldInfo::FieldFlags::_ff_${name}`);
  return Array.from({ length: bounded(stream.unsigned() + stream.unsigned(), 'members of one class') }, () => {
    const [name, signature, offset, access, flags] = Array.from({ length: 5 }, () => stream.unsigned());
    const [initialValueIndex, genericSignatureIndex] = ['initialized', 'generic', 'contended'].map((optional) =>
      flags & bit(optional) ? stream.unsigned() : 0,
    );
    const isInjected = (flags & bit('injected')) !== 0;
    return field(name, signature, { offset, isInjected, access, initialValueIndex, genericSignatureIndex });
  });
}

/** Gives the fields that the InstanceKlass at an address declares. */
export const fieldReader = fact<(klass: Address) => FieldInfo[]>({
  name: 'fields',
  source: 'assumed',
  check: "String's fields decode, and its array of characters lies inside it",
  read: (vm) => (klass) => declaredFields(vm, klass),
  holds(vm, fieldsOf) {
    const string = wellKnownClass(vm, 'String');
    if (string === 0) return true;
    const { baseSize } = decodeLayoutHelper(vm, string);
    const value = fieldsOf(string).find(({ name }) => name === 'value');
    return value !== undefined && /^\[[BC]$/.test(value.signature) && value.offset >= WORD && value.offset < baseSize;
  },
});
