// Decodes the fields of any C++ struct that the type database describes.

import { type Address, hex } from '../../base/address.js';
import { forHint } from '../../base/errors.js';
import { reportImageProblems } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { symbolReader } from '../../hotspot/symbols/layout.js';
import { unqualified, type VmField } from '../../typedb/type-database.js';
import type { Vm } from '../../typedb/vm.js';
import { readInteger } from '../../typedb/vm-object.js';

export interface StructField {
  /** Dotted for a field of a nested struct. */
  readonly field: string;
  readonly owner: string;
  readonly type: string | null;
  readonly address: Address;
  /** Pointers are hex, and integers beyond 2^53 are decimal strings. Null if it is unreadable or has no exported type. */
  readonly value: string | number | boolean | null;
  /** The name behind a pointer to a Symbol or a Klass. */
  readonly note?: string;
  /** The struct that a pointer leads to, if the type database describes it. */
  readonly pointsTo?: string;
}

const DEEPEST_NESTING = 6;
const WORD_LIKE = /^(address|uintptr_t|markWord|markOop|\w*[oO]op|OopHandle|jobject|pthread_t|zoffset(_end)?)$/;

/** The fields of a VM struct, inherited ones first, with nested structs spread out. */
export function structFields(vm: Vm, type: string, address: Address, task: Task, path: string[] = []): StructField[] {
  reportImageProblems(vm, task);
  return instanceFields(vm, type).flatMap((field) => decodeField(vm, field, address + field.offset, task, path));
}

export function instanceFields(vm: Vm, type: string): VmField[] {
  return vm.types
    .lineage(type)
    .flatMap(({ fields }) => [...fields.values()])
    .filter((field) => !field.isStatic)
    .sort((a, b) => a.offset - b.offset);
}

export function isEmbeddedStruct(vm: Vm, field: VmField): boolean {
  const type = unqualified(field.type ?? '');
  const isScalar = type.endsWith('*') || WORD_LIKE.test(type);
  return !isScalar && instanceFields(vm, type).length > 0;
}

export function decodeField(vm: Vm, field: VmField, address: Address, task: Task, path: string[] = []): StructField[] {
  const names = [...path, field.name];
  const type = unqualified(field.type ?? '');
  if (names.length < DEEPEST_NESTING && isEmbeddedStruct(vm, field)) {
    return structFields(vm, type, address, task, names);
  }
  const decoded = task.attempt(`${field.owner}::${field.name}`, () => decodeValue(vm, type, address));
  return [{ field: names.join('.'), owner: field.owner, type: field.type, address, value: null, ...decoded }];
}

export function decodeValue(vm: Vm, type: string, address: Address): Pick<StructField, 'value' | 'note' | 'pointsTo'> {
  const { memory, types } = vm;
  const declared = types.declared(type);
  if (type === 'bool') return { value: memory.u8(address) !== 0 };
  if (/^j?double$/.test(type)) return { value: memory.f64(address) };
  if (/^j?float$/.test(type)) return { value: memory.f32(address) };
  if (type.endsWith('*') || WORD_LIKE.test(type)) {
    const value = hex(declared?.size === 4 ? memory.u32(address) : memory.u64(address));
    return {
      value,
      ...(type.endsWith('*') && memory.word(address) !== 0 ? pointee(vm, type.slice(0, -1), address) : {}),
    };
  }
  if (!declared || ![1, 2, 4, 8].includes(declared.size)) return { value: null };
  const integer = readInteger(memory, address, declared);
  return { value: Number.isSafeInteger(Number(integer)) ? Number(integer) : integer.toString() };
}

function pointee(vm: Vm, type: string, pointer: Address): Partial<StructField> {
  const address = vm.memory.word(pointer);
  if (type === 'char') {
    // HotSpot also uses char* for plain addresses, such as the bounds of a space.
    const text = forHint(() => vm.memory.cString(address));
    return text && /^[^\p{Cc}\ufffd]{2}[^\ufffd]*$/u.test(text) ? { value: text } : {};
  }
  const isKlass = vm.types.lineage(type).some(({ name }) => name === 'Klass');
  const note = forHint(() => {
    if (type === 'Symbol') return symbolReader(vm).text(address);
    return isKlass ? symbolReader(vm).text(vm.object('Klass', address).pointer('_name')) : undefined;
  });
  return { note, pointsTo: instanceFields(vm, type).length > 0 ? type : undefined };
}
