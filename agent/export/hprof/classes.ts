// Writes the classes of a heap into an hprof file: their names, fields and static values.

import type { Address } from '../../base/address.js';
import { reportedElsewhere } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { isReferenceSignature } from '../../formats/classfile/class-names.js';
import { type HprofWriter, ID_SIZE, NO_TRACE } from '../../formats/hprof/hprof-writer.js';
import { DUMP, RECORD, typeCodeOf } from '../../formats/hprof/records.js';
import { resolvedConstants } from '../../hotspot/heap/roots/class-links.js';
import type { OopReader } from '../../hotspot/oops/oop-reader.js';
import type { JavaClass, JavaField } from '../../java/classes.js';
import { PRIMITIVE_WIDTHS } from '../../java/object-reader.js';

/**
 * A class's id in the file is the address of its mirror, so that references to the mirror resolve. `declareClasses` reports
 * a mirror that cannot be read.
 */
export const classIdOf = (type: JavaClass | undefined): Address =>
  type ? reportedElsewhere(() => type.mirror) || type.address : 0;

/**
 * The fields that a class itself declares. Of those that the VM injects, only references are written. `declareClasses`
 * reports fields that cannot be read.
 */
export const dumpedFields = (type: JavaClass, isStatic: boolean): JavaField[] =>
  reportedElsewhere(() =>
    type.fields.filter(
      (field) => field.isStatic === isStatic && (!field.isInjected || isReferenceSignature(field.signature)),
    ),
  ) ?? [];

export const dumpedWidth = (signature: string): number => PRIMITIVE_WIDTHS[signature] ?? ID_SIZE;

/** An object's id in the file, or 0 for one that is left out. */
export type IdOf = (object: Address) => Address;

interface StaticValue {
  readonly name: number;
  readonly signature: string;
  /** An object's address, or a primitive's bytes. */
  readonly value: Address | Buffer;
}

/**
 * The static fields of a class. What the mirror and the VM hold for the class is added as static fields with names in angle
 * brackets, so that it stays reachable in the dump.
 */
function staticValues(out: HprofWriter, objects: OopReader, type: JavaClass, idOf: IdOf): StaticValue[] {
  const { mirror } = type;
  if (mirror === 0) return [];
  const read = ({ signature, offset }: JavaField): StaticValue['value'] =>
    isReferenceSignature(signature)
      ? idOf(objects.references.inHeap(mirror + offset))
      : objects.memory.bytes(mirror + offset, dumpedWidth(signature)).reverse();
  const held = objects.classOf(mirror).instanceFields.filter(({ signature }) => isReferenceSignature(signature));
  const hidden = [
    ...held.map((field) => ({ name: field.name, value: read(field) })),
    { name: 'resolved_references', value: idOf(resolvedConstants(objects, type)) },
  ];
  return [
    ...dumpedFields(type, true).map((field) => ({
      name: out.string(field.name),
      signature: field.signature,
      value: read(field),
    })),
    ...hidden
      .filter(({ value }) => value !== 0)
      .map(({ name, value }) => ({ name: out.string(`<${name}>`), signature: 'L', value })),
  ];
}

/** Writes each class's name, and gives the function that writes their dumps, which must follow all strings. */
export function declareClasses(
  out: HprofWriter,
  objects: OopReader,
  types: readonly JavaClass[],
  idOf: IdOf,
  task: Task,
): () => void {
  const classes = types.map((type) => ({
    type,
    // A hidden class goes by the VM's own spelling, with a plus sign.
    name: out.string(type.internalName),
    statics: task.attempt(`the statics of ${type.name}`, () => staticValues(out, objects, type, idOf)) ?? [],
    lineage: task.attempt(`the class ${type.name}`, () => type.instanceFields && type.lineage) ?? [type],
    loader: task.attempt(`the loader of ${type.name}`, () => idOf(objects.classes.loaderOf(type)?.object ?? 0)) ?? 0,
    fields: dumpedFields(type, false).map(({ name, signature }) => ({ name: out.string(name), signature })),
  }));
  for (const { type, name } of classes)
    out
      .record(RECORD.loadClass, 8 + 2 * ID_SIZE)
      .u32(type.id + 1)
      .id(classIdOf(type))
      .u32(NO_TRACE)
      .id(name);
  return () => {
    for (const { type, lineage, loader, statics, fields } of classes) {
      const instanceSize = lineage
        .flatMap((each) => dumpedFields(each, false))
        .reduce((sum, { signature }) => sum + dumpedWidth(signature), 0);
      const staticsSize = statics.reduce((sum, { signature }) => sum + ID_SIZE + 1 + dumpedWidth(signature), 0);
      out.reserve(15 + 7 * ID_SIZE + staticsSize + fields.length * (ID_SIZE + 1));
      out
        .u8(DUMP.class)
        .id(classIdOf(type))
        .u32(NO_TRACE)
        .id(classIdOf(type.isArray ? lineage.at(-1) : lineage[1]));
      out.id(loader).id(0).id(0).id(0).id(0).u32(instanceSize).u16(0).u16(statics.length);
      for (const { name, signature, value } of statics) {
        out.id(name).u8(typeCodeOf(signature));
        if (typeof value === 'number') out.id(value);
        else out.at += value.copy(out.bytes, out.at);
      }
      out.u16(fields.length);
      for (const { name, signature } of fields) out.id(name).u8(typeCodeOf(signature));
    }
  };
}
