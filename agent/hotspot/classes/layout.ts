// Where each release keeps the fields of a Klass. See oops/klass.hpp and oops/instanceKlass.hpp.

import { type Address, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import type { ClassShape } from '../../java/classes.js';
import { type FactSource, fact } from '../../typedb/fact.js';
import { agreesWithConstants, isAmong, optionalConstant, optionalField } from '../../typedb/layout.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { isHandle, wellKnownClass } from '../runtime/layout.js';
import { symbolReader } from '../symbols/layout.js';
import { pointersOf } from './metadata-arrays.js';

const LOADER_DATA_WORDS = 32;

/**
 * JDK 8 does not export ClassLoaderData::_klasses. This finds its offset: it is the field of the boot loader's data that
 * points to one of that loader's classes.
 */
function searchFirstClass({ memory }: Vm, objectClass: Address, loaderData: number): number {
  const boot = memory.word(objectClass + loaderData);
  for (let offset = 0; offset < WORD * LOADER_DATA_WORDS; offset += WORD) {
    if (probe(() => memory.word(memory.word(boot + offset) + loaderData)) === boot) return offset;
  }
  throw new ImageError('unsupported', "a loader's list of classes was not found in this build");
}

/** The offsets that a walk over all classes needs. */
export const klassLayout = fact({
  name: 'class layout',

  read(vm) {
    const offset = (name: string): number => vm.types.offset('InstanceKlass', name);
    const objectClass = wellKnownClass(vm, 'Object');
    const loaderData = offset('_class_loader_data');
    const firstClass = optionalField(vm, 'ClassLoaderData', '_klasses', { since: 11 });
    const nextClass = optionalField(vm, 'Klass', '_next_link', { since: 11 });
    return {
      isExported: firstClass !== undefined,
      objectClass,
      loaderData,
      firstClass: firstClass?.offset ?? searchFirstClass(vm, objectClass, loaderData),
      nextClass: nextClass?.offset ?? offset('_next_sibling') + WORD,
      name: offset('_name'),
      layoutHelper: offset('_layout_helper'),
      superclass: offset('_super'),
      firstPrimarySuper: offset('_primary_supers[0]'),
      mirror: offset('_java_mirror'),
      mirrorIsHandle: isHandle(vm, vm.types.field('Klass', '_java_mirror')),
    };
  },
  source: ({ isExported }): FactSource => (isExported ? 'exported' : 'derived by a scan'),
  check: "the boot loader's list leads to its own classes, and the layout helper has its usual fields",
  holds: (vm) =>
    agreesWithConstants(vm, {
      'Klass::_lh_header_size_shift': HELPER.headerSizeShift,
      'Klass::_lh_header_size_mask': HELPER.headerSizeMask,
      'Klass::_lh_log2_element_size_shift': 0,
      'Klass::_lh_array_tag_shift': HELPER.arrayTagShift,
      'Klass::_lh_array_tag_obj_value': HELPER.objectArrayTag,
    }),
});

/** Klass::_layout_helper is an instance's size, or for an array a negative number with these fields. */
const HELPER = {
  elementShiftMask: 0x3,
  headerSizeShift: 16,
  headerSizeMask: 0xff,
  arrayTagShift: 30,
  objectArrayTag: -2,
} as const;

export function decodeLayoutHelper(vm: Vm, klass: Address): ClassShape {
  const helper = vm.memory.i32(klass + klassLayout(vm).layoutHelper);
  // For an instance the lowest bit is a flag, which makes allocation take the slow path, and is no part of the size.
  if (helper >= 0) return { arrayKind: undefined, baseSize: helper & ~(WORD - 1), elementShift: 0 };
  return {
    arrayKind: helper >> HELPER.arrayTagShift === HELPER.objectArrayTag ? 'objectArray' : 'primitiveArray',
    baseSize: (helper >> HELPER.headerSizeShift) & HELPER.headerSizeMask,
    elementShift: helper & HELPER.elementShiftMask,
  };
}

const ACC_ABSTRACT = 0x400;

/** An interface is abstract too. */
export function isAbstractKlass(vm: Vm, klass: Address): boolean {
  return (vm.memory.u16(klass + vm.types.offset('InstanceKlass', '_access_flags')) & ACC_ABSTRACT) !== 0;
}

/** Before JDK-8071507, the collector left a phantom reference for the application to clear. */
export const clearsPhantomReferences = (vm: Vm): boolean => isAmong(vm, { since: 9 });

export function constantPoolName(vm: Vm, pool: Address, index: number): string {
  const symbol = vm.memory.word(pool + vm.types.type('ConstantPool').size + WORD * index);
  return symbolReader(vm).text(symbol);
}

/** Where an InstanceKlass's oop map lies: after the struct, its vtable and its itable. */
export function oopMapRange(vm: Vm, address: Address): { start: Address; end: Address } {
  const klass = vm.object('InstanceKlass', address);
  const start =
    address + vm.types.type('InstanceKlass').size + WORD * (klass.number('_vtable_len') + klass.number('_itable_len'));
  return { start, end: start + WORD * bounded(klass.number('_nonstatic_oop_map_size'), 'members of one class') };
}

/** On 8 InstanceKlass::_misc_flags is not exported, and lies just before the class file's version. */
const JDK8_MISC_FLAGS = { beforeVersion: 2, isAnonymous: 0x8 } as const;

/** Whether a class was defined by Unsafe.defineAnonymousClass, which the hidden classes of JEP 371 replaced. */
function isAnonymous(vm: Vm, klass: Address): boolean {
  if (isAmong(vm, { since: 17 })) return false;
  const flags = optionalField(vm, 'InstanceKlass', '_misc_flags', { since: 11 });
  if (!flags) {
    const version = klass + vm.types.offset('InstanceKlass', '_minor_version');
    return (vm.memory.u16(version - JDK8_MISC_FLAGS.beforeVersion) & JDK8_MISC_FLAGS.isAnonymous) !== 0;
  }
  const names = ['InstanceKlass::_misc_is_anonymous', 'InstanceKlass::_misc_is_unsafe_anonymous'];
  const bit = optionalConstant(vm, names, { since: 11, until: 11 }) ?? 0;
  return (vm.memory.u16(klass + flags.offset) & bit) !== 0;
}

/** Of markOopDesc, before 11. */
const MARK = { lockMask: 7n, unlocked: 1n, hashShift: 8n, hashMask: 0x7fffffffn } as const;

/** An anonymous class's name ends in its Klass's address, or before 11 in its mirror's identity hash. */
export function anonymousSuffix(vm: Vm, klass: Address, mirror: () => Address): string {
  if (!isAnonymous(vm, klass)) return '';
  if (isAmong(vm, { since: 11 })) return `/0x${klass.toString(16).padStart(16, '0')}`;
  const mark = vm.memory.u64(mirror());
  const hash = (mark & MARK.lockMask) === MARK.unlocked ? (mark >> MARK.hashShift) & MARK.hashMask : 0n;
  return hash === 0n ? '' : `/${hash}`;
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

export const hasBegunInitialization = (vm: Vm, klass: Address): boolean =>
  vm.memory.u8(klass + vm.types.offset('InstanceKlass', '_init_state')) >=
  vm.types.constant('InstanceKlass::being_initialized');

/**
 * Whether an address seems to be a Klass. Every Klass has an array of its superclasses that starts with Object. Its
 * `_super_check_offset` points to its own entry there or, if it is too deep for the array, to a fixed other field.
 */
export function looksLikeKlass(vm: Vm, address: Address): boolean {
  const { memory, types } = vm;
  const { firstPrimarySuper, objectClass } = klassLayout(vm);
  if (memory.word(address + firstPrimarySuper) !== objectClass) return false;
  const ownEntry = memory.u32(address + types.offset('Klass', '_super_check_offset'));
  return ownEntry === types.offset('Klass', '_secondary_super_cache') || memory.word(address + ownEntry) === address;
}

/** The interfaces that a class implements, and any superclasses that are too deep for its fixed array of superclasses. */
export function secondarySupers(vm: Vm, klass: Address): Address[] {
  return pointersOf(vm, vm.object('Klass', klass).pointer('_secondary_supers'));
}
