import { type Address, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { flagIsOn, numericFlag } from '../runtime/flags/layout.js';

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

function compression(vm: Vm, owner: string, member: string): Compression {
  const holder = vm.statics(vm.types.findField(owner, ['_base', `${member}._base`]) ? owner : 'Universe');
  const shift = holder.number([`${member}._shift`, '_shift']);
  if (shift < 0 || shift > 16)
    throw new ImageError('corrupt', `compressed pointers have the impossible shift ${shift}`);
  return { base: holder.pointer([`${member}._base`, '_base']), scale: 2 ** shift };
}

export const objectLayout = resolver((vm): ObjectLayout => {
  const oops = flagIsOn(vm, 'UseCompressedOops') ? compression(vm, 'CompressedOops', '_narrow_oop') : undefined;
  const klasses = flagIsOn(vm, 'UseCompressedClassPointers')
    ? compression(vm, 'CompressedKlassPointers', '_narrow_klass')
    : undefined;
  const hasCompactHeaders = flagIsOn(vm, 'UseCompactObjectHeaders');
  const alignment = numericFlag(vm, 'ObjectAlignmentInBytes') ?? WORD;
  if (![8, 16, 32, 64, 128, 256].includes(alignment))
    throw new ImageError('corrupt', `objects have the impossible alignment ${alignment}`);
  return {
    alignment,
    referenceSize: oops ? 4 : 8,
    oops,
    klasses,
    hasCompactHeaders,
    klassOffset: hasCompactHeaders ? 4 : 8,
    klassShift: hasCompactHeaders ? vm.types.constant('markWord::klass_shift') - 32 : 0,
    arrayLengthOffset: hasCompactHeaders ? 8 : klasses ? 12 : 16,
  };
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
