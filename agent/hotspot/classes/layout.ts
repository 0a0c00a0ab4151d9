import { type Address, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { CompressedStream } from '../code/compressed-stream.js';
import { symbolReader } from '../symbols/symbol-reader.js';

export interface FieldInfo {
  readonly name: string;
  readonly signature: string;
  /** In an instance, or for a static field in the class's mirror. */
  readonly offset: number;
  readonly isStatic: boolean;
  /** Added by the VM, and not in the class file. */
  readonly isInjected: boolean;
}

const ACC_STATIC = 0x8;

/** The offsets that a walk over all classes needs, resolved once. */
export const klassLayout = resolver((vm) => {
  const { types, memory } = vm;
  const offset = (name: string): number => types.offset('InstanceKlass', name);
  const wellKnown = [...types.type(['vmClasses', 'SystemDictionary']).fields.values()];
  const objectField = wellKnown.find(({ name }) => name.includes('::Object_klass_knum'));
  if (!objectField) throw new ImageError('unsupported', "this JVM's type database does not lead to java.lang.Object");
  const objectClass = memory.word(objectField.address);
  const loaderData = offset('_class_loader_data');
  // On 8 a loader's list of classes is not exported. The boot loader's is the field that leads to one of its classes.
  const boot = memory.word(objectClass + loaderData);
  const firstClass =
    types.findField('ClassLoaderData', '_klasses')?.offset ??
    Array.from({ length: 32 }, (_, i) => WORD * i).find(
      (at) => probe(() => memory.word(memory.word(boot + at) + loaderData)) === boot,
    );
  if (firstClass === undefined)
    throw new ImageError('unsupported', "a loader's list of classes was not found in this build");
  return {
    objectClass,
    loaderData,
    firstClass,
    nextClass: types.findField('Klass', '_next_link')?.offset ?? offset('_next_sibling') + WORD,
    name: offset('_name'),
    layoutHelper: offset('_layout_helper'),
    superclass: offset('_super'),
    firstPrimarySuper: offset('_primary_supers[0]'),
    mirror: offset('_java_mirror'),
    mirrorIsHandle: types.field('Klass', '_java_mirror').type === 'OopHandle',
  };
});

export function constantPoolName(vm: Vm, pool: Address, index: number): string {
  const symbol = vm.memory.word(pool + vm.types.type('ConstantPool').size + WORD * index);
  return symbolReader(vm).text(symbol);
}

/** The fields that a class declares, with those that the VM injects. */
export function readFields(vm: Vm, address: Address): FieldInfo[] {
  const klass = vm.object('InstanceKlass', address);
  const pool = klass.pointer('_constants');
  const builtIn = vm.types.field(['vmSymbols', 'Symbol'], ['_symbols[0]', '_vm_symbols[0]']).address;
  const field: FieldMaker = (name, signature, offset, access, isInjected) => {
    const text = (index: number): string =>
      isInjected ? symbolReader(vm).text(vm.memory.word(builtIn + WORD * index)) : constantPoolName(vm, pool, index);
    return { name: text(name), signature: text(signature), offset, isStatic: (access & ACC_STATIC) !== 0, isInjected };
  };
  return klass.has('_fieldinfo_stream')
    ? streamedFields(vm, klass.pointer('_fieldinfo_stream'), field)
    : tabledFields(vm, klass.pointer('_fields'), field);
}

type FieldMaker = (name: number, signature: number, offset: number, access: number, isInjected: boolean) => FieldInfo;

const ACC_INJECTED = 0x400;
const ACC_GENERIC = 0x800;

/** Through 20: a row of shorts for each field, then one more short for each generic signature. */
function tabledFields({ memory, types }: Vm, array: Address, field: FieldMaker): FieldInfo[] {
  const slots = types.constant('FieldInfo::field_slots');
  const data = array + types.offset('Array<u2>', '_data');
  const fields: FieldInfo[] = [];
  for (let row = 0, end = bounded(memory.i32(array), 'members of one class'); row + slots <= end; row += slots) {
    const cell = (name: string): number => memory.u16(data + 2 * (row + types.constant(`FieldInfo::${name}_offset`)));
    const access = cell('access_flags');
    if (access & ACC_GENERIC) end--;
    const offset = ((cell('high_packed') << 16) | cell('low_packed')) >>> types.constant('FIELDINFO_TAG_SIZE');
    fields.push(field(cell('name_index'), cell('signature_index'), offset, access, (access & ACC_INJECTED) !== 0));
  }
  return fields;
}

/** From 21: two counts, then for each field five numbers and one more for each of three flags. */
function streamedFields(vm: Vm, array: Address, field: FieldMaker): FieldInfo[] {
  const stream = new CompressedStream(vm, array + vm.types.offset('Array<u1>', '_data'));
  const bit = (name: string): number => 1 << vm.types.constant(`FieldInfo::FieldFlags::_ff_${name}`);
  return Array.from({ length: bounded(stream.unsigned() + stream.unsigned(), 'members of one class') }, () => {
    const [name, signature, offset, access, flags] = Array.from({ length: 5 }, () => stream.unsigned());
    for (const optional of ['initialized', 'generic', 'contended']) if (flags & bit(optional)) stream.unsigned();
    return field(name, signature, offset, access, (flags & bit('injected')) !== 0);
  });
}

/** Where an InstanceKlass's oop map lies: after the struct, its vtable and its itable. */
export function oopMapRange(vm: Vm, address: Address): { start: Address; end: Address } {
  const klass = vm.object('InstanceKlass', address);
  const start =
    address + vm.types.type('InstanceKlass').size + WORD * (klass.number('_vtable_len') + klass.number('_itable_len'));
  return { start, end: start + WORD * bounded(klass.number('_nonstatic_oop_map_size'), 'members of one class') };
}

/** Whether a class was defined by Unsafe.defineAnonymousClass, which hidden classes replaced. */
export function isAnonymous(vm: Vm, address: Address): boolean {
  const { types, memory } = vm;
  const exportedBit = types.findConstant([
    'InstanceKlass::_misc_is_anonymous',
    'InstanceKlass::_misc_is_unsafe_anonymous',
  ]);
  const flags = types.findField('InstanceKlass', '_misc_flags');
  if (flags) return (memory.u16(address + flags.offset) & (exportedBit ?? 0)) !== 0;
  // On 8 the flags are not exported, and lie just before the class file's version.
  const version = types.findField('InstanceKlass', '_minor_version');
  return version !== undefined && (memory.u16(address + version.offset - 2) & 0x8) !== 0;
}

/**
 * A loader also lists the classes that are still being parsed, that it failed to define, and that RedefineClasses parsed
 * only to take their methods. None of these is ever marked as loaded.
 */
export const isLoadedTest = resolver((vm): ((klass: Address) => boolean) => {
  const state = vm.types.offset('InstanceKlass', '_init_state');
  const loaded = vm.types.constant('InstanceKlass::loaded');
  const { layoutHelper } = klassLayout(vm);
  return (klass) => vm.memory.i32(klass + layoutHelper) < 0 || vm.memory.u8(klass + state) >= loaded;
});

/** Every Klass lists Object as its first supertype, and says where it lists itself, unless it is too deep for that list. */
export function looksLikeKlass(vm: Vm, address: Address): boolean {
  const { memory, types } = vm;
  const { firstPrimarySuper, objectClass } = klassLayout(vm);
  if (memory.word(address + firstPrimarySuper) !== objectClass) return false;
  const ownEntry = memory.u32(address + types.offset('Klass', '_super_check_offset'));
  return ownEntry === types.offset('Klass', '_secondary_super_cache') || memory.word(address + ownEntry) === address;
}
