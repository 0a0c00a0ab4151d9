// Where each release keeps the parts of a class file that running the class does not need, such as annotations and
// bootstrap methods. See oops/constantPool.hpp and oops/instanceKlass.hpp.

import type { Address } from '../../../base/address.js';
import { WORD } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { isAmong, optionalField } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { klassLayout } from '../layout.js';
import { arrayElements, shortsOf } from '../metadata-arrays.js';

/** The Symbol that names a class in a pool. Before JDK-8171392 the slot has the Klass, or the Symbol with its lowest bit set. */
export function classEntryName(vm: Vm, slot: Address, firstSlot: Address): Address {
  const { memory } = vm;
  if (optionalField(vm, 'ConstantPool', '_resolved_klasses', { since: 11 }))
    return memory.word(firstSlot + WORD * memory.u16(slot + 2));
  const word = memory.word(slot);
  return word % 2 === 1 ? word - 1 : memory.word(word + klassLayout(vm).name);
}

/**
 * The Symbol in the slot of a string constant. Undefined for a "pseudo-string", which is any object that
 * Unsafe.defineAnonymousClass has put in a string's place. See CPSlot in constantPool.hpp.
 */
export function stringEntrySymbol(vm: Vm, slot: Address): Address | undefined {
  const word = vm.memory.word(slot);
  // JDK 8 clears the slot of a pseudo-string, and from 10 its lowest bit is set. On 9 every Symbol has that bit, and a
  // pseudo-string has the next one too.
  const symbol = isAmong(vm, { since: 9, until: 9 }) ? word - 1 : word;
  return word === 0 || symbol % 4 !== 0 ? undefined : symbol;
}

/**
 * The VM object that has the class file's version and the indexes of its source file and generic signature. In 15 these
 * moved from the InstanceKlass to its ConstantPool.
 */
export function classFileHeader(vm: Vm, klass: VMObject): VMObject {
  return optionalField(vm, 'ConstantPool', '_major_version', { since: 17 }) ? klass.follow('_constants') : klass;
}

/**
 * The entries of the BootstrapMethods attribute. Each is the index of a method handle, a count, and that many indexes of
 * arguments.
 */
export function bootstrapMethods(vm: Vm, pool: VMObject): number[][] {
  const entry = (all: number[], at: number): number[] => all.slice(at, at + 2 + all[at + 1]);
  if (optionalField(vm, 'ConstantPool', '_bsm_entries', { since: 26 })) {
    const entries = pool.struct('_bsm_entries');
    const all = shortsOf(vm, entries.pointer('_bootstrap_methods'));
    return arrayElements(vm, entries.pointer('_offsets'), 4).map((at) => entry(all, vm.memory.u32(at)));
  }
  // One array has the entries' offsets and then the entries. Each offset takes two shorts, so the first offset also says
  // how many entries there are.
  const all = shortsOf(vm, pool.pointer('_operands'));
  const offset = (index: number): number => all[2 * index] + all[2 * index + 1] * 0x10000;
  const length = all.length === 0 ? 0 : bounded(offset(0) / 2, 'members of one class');
  return Array.from({ length }, (_, index) => entry(all, offset(index)));
}

/** The tables through which rewritten instructions name their constants. */
export type OperandTable = 'field' | 'method' | 'indy' | 'reference';

const OWN_ARRAYS = {
  field: { type: 'ResolvedFieldEntry', since: 25 },
  method: { type: 'ResolvedMethodEntry', since: 25 },
  indy: { type: 'ResolvedIndyEntry', since: 21 },
} as const;

/**
 * For each entry of one of those tables, its index in the constant pool. All kinds were in one ConstantPoolCache, until
 * each got an array of its own in 21 or 22.
 */
export function poolIndexes(vm: Vm, pool: VMObject, table: OperandTable): number[] {
  const { memory, types } = vm;
  const cache = pool.follow('_cache');
  if (table === 'reference') {
    const isInCache = optionalField(vm, 'ConstantPoolCache', '_reference_map', { since: 11 });
    return shortsOf(vm, (isInCache ? cache : pool).pointer('_reference_map'));
  }
  const { type, since } = OWN_ARRAYS[table];
  const own = optionalField(vm, 'ConstantPoolCache', `_resolved_${table}_entries`, { since });
  if (own) {
    const entries = arrayElements(vm, cache.pointer(own.name), types.type(type).size);
    return entries.map((entry) => memory.u16(entry + types.offset(type, '_cpool_index')));
  }
  const first =
    cache.address + types.type('ConstantPoolCache').size + types.offset('ConstantPoolCacheEntry', '_indices');
  const { size } = types.type('ConstantPoolCacheEntry');
  const length = bounded(cache.number('_length'), 'members of one class');
  return Array.from({ length }, (_, index) => memory.u16(first + size * index));
}

/** Offsets in an InstanceKlass, for the attributes that this release knows. */
interface LaterAttributes {
  readonly nestMembers?: number;
  readonly nestHostIndex?: number;
  readonly permittedSubclasses?: number;
  readonly recordComponents?: number;
  /** Where the exported field after them must be. */
  readonly end: number;
}

/** The fields of nests (11), and of sealed classes and records (17), lie between two that are exported. */
export const laterAttributes = fact<LaterAttributes>({
  name: 'class attributes',
  source: 'assumed',
  check: 'the fields of nests, records and sealed classes fill the gap between their exported neighbours',
  read(vm) {
    const word = (count: number): number => vm.types.offset('InstanceKlass', '_inner_classes') + WORD * count;
    if (isAmong(vm, { until: 10 })) return { end: word(1) };
    if (isAmong(vm, { until: 16 })) return { nestMembers: word(1), nestHostIndex: word(2), end: word(4) };
    const nestHostIndex =
      optionalField(vm, 'InstanceKlass', '_nest_host_index', { since: 25 })?.offset ??
      vm.types.offset('InstanceKlass', '_static_oop_field_count') - 4;
    return {
      nestMembers: word(1),
      nestHostIndex,
      permittedSubclasses: word(3),
      recordComponents: word(4),
      end: word(5),
    };
  },
  holds: (vm, { end }) => vm.types.offset('InstanceKlass', '_source_debug_extension') === end,
});

/** The words of an Annotations, which is exported from 25 on, in this order. */
export const ANNOTATIONS = { class: 0, fields: 1, classTypes: 2, fieldTypes: 3 } as const;

/** Offsets in a RecordComponent. Through 22 a count of its attributes comes before the signature. */
export const recordComponentLayout = (
  vm: Vm,
): Record<'annotations' | 'typeAnnotations' | 'name' | 'descriptor' | 'signature', number> => ({
  annotations: 0,
  typeAnnotations: 8,
  name: 16,
  descriptor: 18,
  signature: isAmong(vm, { until: 22 }) ? 22 : 20,
});
