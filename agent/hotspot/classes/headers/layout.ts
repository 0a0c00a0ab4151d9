// The layout of an object's header, and how compressed pointers are decoded. See oops/oop.hpp and oops/markWord.hpp.

import { type Address, alignUp, WORD } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { fact } from '../../../typedb/fact.js';
import { optionalField } from '../../../typedb/layout.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import { flagIsOn, numericFlag } from '../../runtime/flags/flags.js';
import { optionalFlag } from '../../runtime/layout.js';
import { decodeLayoutHelper, klassLayout } from '../layout.js';

/** A compressed pointer stands for `base + value * scale`. */
export interface Compression {
  readonly base: Address;
  readonly scale: number;
}

export interface ObjectLayout {
  readonly alignment: number;
  readonly referenceSize: 4 | 8;
  readonly oops: Compression | undefined;
  readonly klasses: Compression | undefined;
  /** The 32-bit word of the header that holds the class pointer, or its low half. */
  readonly klassOffset: number;
  /** With compact headers, how far up that word the class pointer starts. */
  readonly klassShift: number;
  readonly hasCompactHeaders: boolean;
  readonly arrayLengthOffset: number;
}

const LARGEST_SHIFT = 16;
const ALIGNMENTS = [8, 16, 32, 64, 128, 256];
/** The size of a compressed pointer, and of an array's length. */
const HALF_WORD = 4;

/**
 * The base and shift of compressed references or class pointers. They were first in Universe, then in a NarrowPtrStruct in
 * a class of their own, and are now plain fields of that class.
 */
function compression(vm: Vm, owner: string, member: string): Compression {
  const bases = [`${member}._base`, '_base'];
  const holder = vm.statics(optionalField(vm, owner, bases, { since: 17 }) ? owner : 'Universe');
  const shift = holder.number([`${member}._shift`, '_shift']);
  if (shift < 0 || shift > LARGEST_SHIFT)
    throw new ImageError('corrupt', `compressed pointers have the impossible shift ${shift}`);
  return { base: holder.pointer(bases), scale: 2 ** shift };
}

function readObjectLayout(vm: Vm): ObjectLayout {
  const oops = flagIsOn(vm, 'UseCompressedOops') ? compression(vm, 'CompressedOops', '_narrow_oop') : undefined;
  // From 27 they are always compressed.
  const compressesKlasses = optionalFlag(vm, 'UseCompressedClassPointers', { until: 26 }) !== false;
  const klasses = compressesKlasses ? compression(vm, 'CompressedKlassPointers', '_narrow_klass') : undefined;
  const alignment = numericFlag(vm, 'ObjectAlignmentInBytes');
  if (!ALIGNMENTS.includes(alignment))
    throw new ImageError('corrupt', `objects have the impossible alignment ${alignment}`);
  const common = { alignment, referenceSize: oops ? HALF_WORD : WORD, oops, klasses } as const;
  if (optionalFlag(vm, 'UseCompactObjectHeaders', { since: 24 }) === true) {
    // JEP 450 puts the class in the upper half of the mark word.
    const klassShift = vm.types.constant('markWord::klass_shift') - 32;
    return { ...common, hasCompactHeaders: true, klassOffset: HALF_WORD, klassShift, arrayLengthOffset: WORD };
  }
  const arrayLengthOffset = WORD + (klasses ? HALF_WORD : WORD);
  return { ...common, hasCompactHeaders: false, klassOffset: WORD, klassShift: 0, arrayLengthOffset };
}

export const objectLayout = fact<ObjectLayout>({
  name: 'object headers',
  source: 'assumed',
  check: 'a header is as large as an instance of Object, and as the part of an array before its length',
  read: readObjectLayout,
  holds(vm, { arrayLengthOffset, alignment }) {
    const { objectClass } = klassLayout(vm);
    if (objectClass === 0) return true;
    const headerSize = decodeLayoutHelper(vm, objectClass).baseSize;
    if (headerSize !== alignUp(arrayLengthOffset, alignment)) return false;
    const arrayClass = vm.object('InstanceKlass', objectClass).pointer('_array_klasses');
    if (arrayClass === 0) return true;
    const elements = decodeLayoutHelper(vm, arrayClass).baseSize;
    return [HALF_WORD, WORD].some((size) => elements === alignUp(arrayLengthOffset + HALF_WORD, size));
  },
});

/** The offsets of the fields that the VM adds to java.lang.Class. */
export const mirrorLayout = resolver((vm) => {
  const offsets = vm.statics('java_lang_Class');
  return {
    klass: offsets.number('_klass_offset'),
    sizeInWords: offsets.number('_oop_size_offset'),
    staticReferenceCount: offsets.number('_static_oop_field_count_offset'),
  };
});
