import type { Task } from '../../agent/formats/task.js';
import { type Address, hex, rangeAt } from '../../agent/memory/address.js';
import { isReferenceSignature, typeName } from '../../agent/vm/classes/class-names.js';
import type { JavaClass, JavaField } from '../../agent/vm/classes/java-class.js';
import { heapOf } from '../../agent/vm/gc/heap.js';
import { type ObjectReader, objectReader } from '../../agent/vm/oops/object-reader.js';
import { collectionOf, displayValue, plainPrimitive } from '../../agent/vm/oops/values.js';
import { ADDRESS } from './arguments.js';
import { CLASS, classesNamed, objectAddress } from './heap-arguments.js';
import { defineQuery, indexedRows, type Row } from './query.js';

const COLUMNS = ['field', 'type', 'value', 'address'];
const LONGEST_STRING = 1 << 20;

/** An object in a listing. Its value is null where that would only repeat its class and address. */
export function objectCells(objects: ObjectReader, address: Address, task: Task): Row {
  const { name } = objects.classOf(address);
  const value = task.attempt(`the object at ${hex(address)}`, () => displayValue(objects, address));
  const label = `${name}@${hex(address)}`;
  const isLabel = typeof value === 'string' && value.startsWith(label);
  return {
    address: hex(address),
    class: name,
    bytes: objects.sizeOf(address),
    value: isLabel ? value.slice(label.length + 1) || null : value,
  };
}

function referenceCells(objects: ObjectReader, target: Address): Row {
  return {
    value: displayValue(objects, target),
    address: target === 0 ? null : hex(target),
    class: target === 0 ? null : objects.classOf(target).name,
  };
}

function slotRow(objects: ObjectReader, task: Task, field: string, signature: string, slot: Address): Row {
  const cells = task.attempt(`${field} at ${hex(slot)}`, () =>
    isReferenceSignature(signature)
      ? referenceCells(objects, objects.references.inHeap(slot))
      : { value: plainPrimitive(objects.primitiveAt(slot, signature), signature) },
  );
  return { field, type: typeName(signature), ...(cells ?? { value: '<unreadable>' }), slot: hex(slot) };
}

function fieldRows(objects: ObjectReader, task: Task, object: Address, fields: readonly JavaField[]): Row[] {
  return fields.map(({ name, signature, offset, owner, isStatic }) => ({
    ...slotRow(objects, task, name, signature, object + offset),
    kind: isStatic ? 'static' : 'field',
    declaredIn: owner.name,
  }));
}

const staticsOf = (type: JavaClass | undefined): JavaField[] => type?.fields.filter(({ isStatic }) => isStatic) ?? [];

export const object = defineQuery({
  name: 'object',
  describe: "show an object's fields, an array's elements or a collection's contents",
  example: 'core 0xf8001230',
  parameters: { address: ADDRESS, offset: { type: 'count', describe: 'start at this element or entry' } },
  run(context, args) {
    const { vm, task } = context;
    const objects = objectReader(vm, task);
    const address = objectAddress(context, args.address);
    const type = objects.classOf(address);
    const offset = args.offset ?? 0;
    const summary = {
      address: hex(address),
      class: type.name,
      bytes: objects.sizeOf(address),
      space: rangeAt(heapOf(vm).spaces, address)?.name,
      length: type.isArray ? objects.lengthOf(address) : undefined,
      value: type.isArray ? undefined : task.attempt('its value', () => displayValue(objects, address, LONGEST_STRING)),
    };
    if (summary.length !== undefined) {
      const element = (index: number): Row => ({
        ...slotRow(
          objects,
          task,
          `[${offset + index}]`,
          type.elementSignature,
          address + type.baseSize + (offset + index) * 2 ** type.elementShift,
        ),
        kind: 'element',
      });
      return { summary, columns: COLUMNS, ...indexedRows(Math.max(0, summary.length - offset), element) };
    }
    function* rows(): Generator<Row> {
      const statics = type.kind === 'mirror' ? staticsOf(objects.mirrored(address)) : [];
      if (offset === 0) yield* fieldRows(objects, task, address, [...statics, ...type.instanceFields]);
      let index = 0;
      for (const { key, value } of collectionOf(objects, address)?.entries ?? []) {
        if (index++ < offset) continue;
        const cells = referenceCells(objects, value);
        if (key === undefined) yield { field: `[${index - 1}]`, type: cells.class, ...cells, kind: 'element' };
        else
          yield {
            field: `[${displayValue(objects, key)}]`,
            type: cells.class,
            ...cells,
            kind: 'entry',
            key: displayValue(objects, key),
            keyAddress: hex(key),
          };
      }
    }
    return { summary, columns: COLUMNS, rows: rows() };
  },
});

export const statics = defineQuery({
  name: 'statics',
  describe: "show a class's static fields",
  example: 'core java.lang.System',
  parameters: { class: { ...CLASS, positional: true, required: true } },
  run(context, args) {
    const { vm, task } = context;
    const objects = objectReader(vm, task);
    const types = classesNamed(context, args.class).filter(({ mirror }) => mirror !== 0);
    const rows = types.flatMap((type) =>
      fieldRows(objects, task, type.mirror, staticsOf(type)).map((row) => ({ ...row, klass: hex(type.address) })),
    );
    return {
      summary: {
        class: types[0]?.name,
        klass: types.map(({ address }) => hex(address)).join(', '),
        loader: types.map((type) => objects.loaderName(type)).join(', '),
      },
      columns: types.length > 1 ? ['klass', ...COLUMNS] : COLUMNS,
      rows,
    };
  },
});
