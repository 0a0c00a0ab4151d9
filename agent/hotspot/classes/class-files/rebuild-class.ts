// Rebuilds the class file of a loaded class from the VM's metadata. See HotSpot's
// prims/jvmtiClassFileReconstituter.cpp, which does the same for agents.

import { type Address, WORD } from '../../../base/address.js';
import { counted, shorts } from '../../../formats/classfile/big-endian.js';
import {
  type Attribute,
  attribute,
  encodeAttributes,
  encodeClassFile,
  indexAttribute,
  type Member,
  tableAttribute,
} from '../../../formats/classfile/class-file.js';
import type { ConstantPool } from '../../../formats/classfile/constant-pool.js';
import type { JavaClass } from '../../../java/classes.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { symbolReader } from '../../symbols/layout.js';
import type { MetadataReader } from '../class-table.js';
import { fieldReader } from '../fields/declared-fields.js';
import { klassLayout } from '../layout.js';
import { bytesOf, pointersOf, shortsOf } from '../metadata-arrays.js';
import { declaredMethods } from '../methods/java-method.js';
import { ANNOTATIONS, bootstrapMethods, classFileHeader, laterAttributes, recordComponentLayout } from './layout.js';
import { OriginalCode } from './original-code.js';
import { lacksStackMaps, rebuildMethod } from './rebuild-method.js';

const CLASS_MODIFIERS = 0x7631;
const FIELD_MODIFIERS = 0x50df;
const INNER_CLASS_SHORTS = 4;
/** The class file version of Java 7. Older classes are verified without stack maps. */
const JAVA_7 = 51;

export interface RebuiltClass {
  readonly bytes: Buffer;
  /** The VM has dropped its stack maps, so the rebuilt class loads only with verification off. */
  readonly lacksStackMaps: boolean;
}

function annotationsOf(vm: Vm, klass: VMObject, kind: keyof typeof ANNOTATIONS): Address {
  const all = klass.pointer('_annotations');
  return all && vm.memory.word(all + WORD * ANNOTATIONS[kind]);
}

const annotationAttributes = (vm: Vm, plain: Address, ofTypes: Address): Attribute[] => [
  ...attribute('RuntimeVisibleAnnotations', bytesOf(vm, plain)),
  ...attribute('RuntimeVisibleTypeAnnotations', bytesOf(vm, ofTypes)),
];

function rebuildFields(vm: Vm, type: JavaClass, klass: VMObject, pool: ConstantPool): Member[] {
  const plain = pointersOf(vm, annotationsOf(vm, klass, 'fields'));
  const ofTypes = pointersOf(vm, annotationsOf(vm, klass, 'fieldTypes'));
  return fieldReader(vm)(type.address)
    .filter(({ isInjected }) => !isInjected)
    .map((field, index) => ({
      access: field.access & FIELD_MODIFIERS,
      name: pool.text(field.name),
      descriptor: pool.text(field.signature),
      attributes: [
        ...indexAttribute('ConstantValue', field.initialValueIndex),
        ...indexAttribute('Signature', field.genericSignatureIndex),
        ...annotationAttributes(vm, plain[index] ?? 0, ofTypes[index] ?? 0),
      ],
    }));
}

/** The VM keeps the enclosing class and method at the end of the same array. */
function innerClassAttributes(vm: Vm, klass: VMObject): Attribute[] {
  const all = shortsOf(vm, klass.pointer('_inner_classes'));
  const length = Math.floor(all.length / INNER_CLASS_SHORTS);
  const rows = Array.from({ length }, (_, row) => all.slice(INNER_CLASS_SHORTS * row, INNER_CLASS_SHORTS * (row + 1)));
  const enclosing = all.slice(INNER_CLASS_SHORTS * length);
  return [
    ...attribute('EnclosingMethod', enclosing[0] ? shorts(enclosing) : undefined),
    ...tableAttribute('InnerClasses', rows),
  ];
}

function recordComponent(vm: Vm, pool: ConstantPool, component: Address): Buffer {
  const short = (offset: number): number => vm.memory.u16(component + offset);
  const word = (offset: number): Address => vm.memory.word(component + offset);
  const { name, descriptor, signature, annotations, typeAnnotations } = recordComponentLayout(vm);
  const attributes = [
    ...indexAttribute('Signature', short(signature)),
    ...annotationAttributes(vm, word(annotations), word(typeAnnotations)),
  ];
  return Buffer.concat([shorts([short(name), short(descriptor)]), encodeAttributes(pool, attributes)]);
}

function attributesSinceJava11(vm: Vm, { address }: VMObject, pool: ConstantPool): Attribute[] {
  const { nestHostIndex, nestMembers, permittedSubclasses, recordComponents } = laterAttributes(vm);
  const array = (offset: number | undefined): Address => (offset === undefined ? 0 : vm.memory.word(address + offset));
  const classes = (offset: number | undefined): number[][] => shortsOf(vm, array(offset)).map((index) => [index]);
  const components = pointersOf(vm, array(recordComponents)).map((component) => recordComponent(vm, pool, component));
  return [
    ...indexAttribute('NestHost', nestHostIndex === undefined ? 0 : vm.memory.u16(address + nestHostIndex)),
    ...tableAttribute('NestMembers', classes(nestMembers)),
    ...tableAttribute('PermittedSubclasses', classes(permittedSubclasses)),
    ...attribute('Record', array(recordComponents) === 0 ? undefined : counted(components)),
  ];
}

/** The class file of a class as the VM holds it now, after any agent has changed it. */
export function rebuildClass(objects: MetadataReader, type: JavaClass): RebuiltClass {
  const { vm } = objects;
  const { memory } = vm;
  const klass = vm.object('InstanceKlass', type.address);
  const header = classFileHeader(vm, klass);
  const original = new OriginalCode(vm, klass.follow('_constants'));
  const { pool } = original;
  const entryOf = (address: Address): number =>
    address && pool.class(symbolReader(vm).bytes(memory.word(address + klassLayout(vm).name)));
  const methods = declaredMethods(objects, type);
  const debugExtension = klass.cString('_source_debug_extension');
  const majorVersion = header.number('_major_version');
  const bytes = encodeClassFile({
    minorVersion: header.number('_minor_version'),
    majorVersion,
    pool,
    access: memory.u16(klass.addressOf('_access_flags')) & CLASS_MODIFIERS,
    thisClass: entryOf(type.address),
    superClass: entryOf(klass.pointer('_super')),
    interfaces: pointersOf(vm, klass.pointer('_local_interfaces')).map(entryOf),
    fields: rebuildFields(vm, type, klass, pool),
    methods: methods.map((method) => rebuildMethod(vm, method, original)),
    attributes: [
      ...indexAttribute('Signature', header.number('_generic_signature_index')),
      ...indexAttribute('SourceFile', header.number('_source_file_name_index')),
      ...attribute('SourceDebugExtension', debugExtension === null ? undefined : Buffer.from(debugExtension)),
      ...annotationAttributes(vm, annotationsOf(vm, klass, 'class'), annotationsOf(vm, klass, 'classTypes')),
      ...attributesSinceJava11(vm, klass, pool),
      ...tableAttribute('BootstrapMethods', bootstrapMethods(vm, klass.follow('_constants'))),
      ...innerClassAttributes(vm, klass),
    ],
  });
  return {
    bytes,
    lacksStackMaps: majorVersion >= JAVA_7 && methods.some((method) => lacksStackMaps(vm, method, original)),
  };
}
