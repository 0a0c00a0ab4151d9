import type { Task } from '../../agent/formats/task.js';
import { type Address, hex, rangeAt } from '../../agent/memory/address.js';
import { isReferenceSignature, typeName } from '../../agent/vm/classes/class-names.js';
import type { JavaClass, JavaField } from '../../agent/vm/classes/java-class.js';
import { heapOf } from '../../agent/vm/gc/heap.js';
import { type ObjectReader, objectReader } from '../../agent/vm/oops/object-reader.js';
import { isStaleRead } from '../../agent/vm/oops/stale.js';
import { collectionOf, displayValue, plainPrimitive } from '../../agent/vm/oops/values.js';
import { ADDRESS } from './arguments.js';
import { CLASS, classesNamed, objectAddress } from './heap-arguments.js';
import { defineQuery, indexedRows, type Row } from './query.js';

const COLUMNS = ['field', 'type', 'value', 'address'];
const LONGEST_STRING = 1 << 20;
const STALE = '<stale: refers to freed memory, so probably dead>';

/** Cells that are read through an object's references. Undefined if that fails, which is then reported. */
function cellsThrough(
  objects: ObjectReader,
  task: Task,
  holder: Address,
  what: string,
  read: () => Row,
): Row | undefined {
  try {
    return read();
  } catch (error) {
    if (isStaleRead(objects.vm, holder, error, task)) return { value: STALE, stale: true };
    task.recover(what, error);
    return undefined;
  }
}

/** An object in a listing. Its value is null where that would only repeat its class and address. */
export function objectCells(objects: ObjectReader, address: Address, task: Task): Row {
  const { name } = objects.classOf(address);
  const { value, stale } =
    cellsThrough(objects, task, address, `the object at ${hex(address)}`, () => ({
      value: displayValue(objects, address),
    })) ?? {};
  const label = `${name}@${hex(address)}`;
  const isLabel = typeof value === 'string' && value.startsWith(label);
  return {
    address: hex(address),
    class: name,
    bytes: objects.sizeOf(address),
    value: isLabel ? value.slice(label.length + 1) || null : value,
    stale,
  };
}

function referenceCells(objects: ObjectReader, target: Address): Row {
  return {
    value: displayValue(objects, target),
    address: target === 0 ? null : hex(target),
    class: target === 0 ? null : objects.classOf(target).name,
  };
}

function slotRow(
  objects: ObjectReader,
  task: Task,
  holder: Address,
  field: string,
  signature: string,
  slot: Address,
): Row {
  // A reference keeps its address where its value cannot be read.
  let address: string | undefined;
  const cells = cellsThrough(objects, task, holder, `${field} at ${hex(slot)}`, () => {
    if (!isReferenceSignature(signature))
      return { value: plainPrimitive(objects.primitiveAt(slot, signature), signature) };
    const target = objects.references.inHeap(slot);
    address = hex(target);
    return referenceCells(objects, target);
  });
  return { field, type: typeName(signature), value: '<unreadable>', address, ...cells, slot: hex(slot) };
}

function fieldRows(objects: ObjectReader, task: Task, object: Address, fields: readonly JavaField[]): Row[] {
  return fields.map(({ name, signature, offset, owner, isStatic }) => ({
    ...slotRow(objects, task, object, name, signature, object + offset),
    kind: isStatic ? 'static' : 'field',
    declaredIn: owner.name,
  }));
}

function* entryRows(objects: ObjectReader, collection: Address, offset: number): Generator<Row> {
  let index = 0;
  for (const { key, value } of collectionOf(objects, collection)?.entries ?? []) {
    if (index++ < offset) continue;
    const cells = referenceCells(objects, value);
    if (key === undefined) yield { field: `[${index - 1}]`, type: cells.class, ...cells, kind: 'element' };
    else {
      const shown = displayValue(objects, key);
      yield { field: `[${shown}]`, type: cells.class, ...cells, kind: 'entry', key: shown, keyAddress: hex(key) };
    }
  }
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
      ...(type.isArray
        ? {}
        : cellsThrough(objects, task, address, 'its value', () => ({
            value: displayValue(objects, address, LONGEST_STRING),
          }))),
    };
    if (summary.length !== undefined) {
      const element = (index: number): Row => ({
        ...slotRow(
          objects,
          task,
          address,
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
      try {
        yield* entryRows(objects, address, offset);
      } catch (error) {
        if (!isStaleRead(vm, address, error, task)) throw error;
        yield { field: '[…]', value: STALE, stale: true, kind: 'element' };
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
