// The `object` and `statics` commands: the fields of one object, or of one class.

import { classesNamed, objectAddress } from '../../../agent/analysis/heap/look-up.js';
import { type Address, hex } from '../../../agent/base/address.js';
import { orRedacted, REDACTED, redactedError } from '../../../agent/base/redaction.js';
import { isReferenceSignature, sourceName, typeName } from '../../../agent/formats/classfile/class-names.js';
import type { JavaClass, JavaField } from '../../../agent/java/classes.js';
import { declaredIn } from '../../../agent/java/declared-fields.js';
import type { ObjectReader } from '../../../agent/java/object-reader.js';
import type { PlainValue } from '../../../agent/java/renderer.js';
import { tableValue, wholeValue } from '../../../agent/java/values/display.js';
import { plainPrimitive } from '../../../agent/java/values/numbers.js';
import { collectionOf } from '../../../agent/java/values/renderers.js';
import { traceOf } from '../../../agent/java/values/throwable.js';
import { ADDRESS } from '../arguments.js';
import type { RowOf, Value } from '../columns.js';
import { defineQuery, type HeapContext, indexedRows } from '../query.js';
import { CLASS } from './heap-arguments.js';

const FIELD_KINDS = {
  field: 'text',
  type: 'class',
  class: 'class',
  value: 'value',
  address: 'address',
  klass: 'address',
} as const;
type FieldRow = RowOf<typeof FIELD_KINDS>;

const COLUMNS = ['field', 'type', 'value', 'address'] as const;
const CYCLE = 'a link leads back to this node, as after a change by two threads at once; a search may never end';
const LONGEST_STRING = 1 << 20;

const readerOf = ({ heap, task }: HeapContext): ObjectReader => heap.objects(task);

const shownValue = (context: HeapContext, object: Address, characters?: number): PlainValue =>
  context.wantsWholeValues ? wholeValue(readerOf(context), object) : tableValue(readerOf(context), object, characters);

/**
 * Reads cells that follow an object's references. If the source knows why they dangle, the value says that. Any
 * other failure is reported, and gives undefined.
 */
function attemptCells(
  { heap, task }: HeapContext,
  holder: Address,
  what: string,
  read: () => FieldRow,
): FieldRow | undefined {
  try {
    const cells = orRedacted(read);
    return cells === REDACTED ? { value: REDACTED, redacted: true } : cells;
  } catch (error) {
    const value = heap.explainFailedRead(holder, error, task);
    if (value) return { value, stale: true };
    task.recover(what, error);
    return undefined;
  }
}

export type ObjectRow = { address: string; class: string; bytes: number; value: Value; stale: Value };

/** An object in a listing. Its value is null where that would only repeat its class and address. */
export function objectCells(context: HeapContext, address: Address): ObjectRow {
  const objects = readerOf(context);
  const { name } = objects.classOf(address);
  const { value, stale } =
    attemptCells(context, address, `the object at ${hex(address)}`, () => ({
      value: shownValue(context, address),
    })) ?? {};
  const label = `${context.wantsWholeValues ? name : sourceName(name)}@${hex(address)}`;
  const isLabel = typeof value === 'string' && value.startsWith(label);
  return {
    address: hex(address),
    class: name,
    bytes: objects.sizeOf(address),
    value: isLabel ? value.slice(label.length + 1) || null : value,
    stale,
  };
}

export function referenceCells(
  context: HeapContext,
  target: Address,
): { value: PlainValue; address: string | null; class: string | null } {
  return {
    value: shownValue(context, target),
    address: target === 0 ? null : hex(target),
    class: target === 0 ? null : readerOf(context).classOf(target).name,
  };
}

/** A field, or an element, which has no owner. */
type Slot = Pick<JavaField, 'name' | 'signature' | 'offset'> & { readonly owner?: JavaClass };

/** Of the numbers, only those that redaction keeps may be shown where contents are hidden, such as a collection's size. */
const isContent = ({ name, owner }: Slot): boolean =>
  !owner || !declaredIn(owner.internalName).some((declared) => declared.test(name));

function slotRow(context: HeapContext, holder: Address, place: Slot): FieldRow {
  const { name: field, signature, offset } = place;
  const slot = holder + offset;
  const objects = readerOf(context);
  // This is set before the value is read, so that the row has the address even if that fails.
  let address: string | undefined;
  const cells = attemptCells(context, holder, `${field} at ${hex(slot)}`, () => {
    if (!isReferenceSignature(signature)) {
      if (context.hidesContents && isContent(place)) throw redactedError(field);
      return { value: plainPrimitive(objects.primitiveIn(holder, offset, signature), signature) };
    }
    const target = objects.referenceIn(holder, offset);
    address = hex(target);
    return referenceCells(context, target);
  });
  return { field, type: typeName(signature), value: '<unreadable>', address, ...cells, slot: hex(slot) };
}

function fieldRows(context: HeapContext, object: Address, fields: readonly JavaField[]): FieldRow[] {
  return fields.map((field) => ({
    ...slotRow(context, object, field),
    kind: field.isStatic ? 'static' : 'field',
    declaredIn: field.owner.name,
  }));
}

function* entryRows(context: HeapContext, collection: Address, offset: number): Generator<FieldRow> {
  let index = 0;
  const { entries = [], cycles = [] } = collectionOf(readerOf(context), collection) ?? {};
  for (const { key, value } of entries) {
    if (index++ < offset) continue;
    const cells = referenceCells(context, value);
    if (key === undefined) yield { field: `[${index - 1}]`, type: cells.class, ...cells, kind: 'element' };
    else {
      const shown = shownValue(context, key);
      yield { field: `[${shown}]`, type: cells.class, ...cells, kind: 'entry', key: shown, keyAddress: hex(key) };
    }
  }
  for (const node of cycles) yield { field: '(cycle)', value: CYCLE, address: hex(node), kind: 'cycle' };
}

const staticsOf = (type: JavaClass | undefined): JavaField[] => type?.fields.filter(({ isStatic }) => isStatic) ?? [];

export const object = defineQuery({
  name: 'object',
  describe: "show an object's fields, an array's elements or a collection's contents",
  example: 'core 0xf8001230',
  parameters: { address: ADDRESS, offset: { type: 'count', describe: 'start at this element or entry' } },
  kinds: FIELD_KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'memory',
  run(context, args) {
    const { heap, task } = context;
    const objects = heap.objects(task);
    const address = objectAddress(context, args.address);
    const type = objects.classOf(address);
    const offset = args.offset ?? 0;
    const summary = {
      address: hex(address),
      class: type.name,
      bytes: objects.sizeOf(address),
      space: heap.spaceOf(address),
      length: type.isArray ? objects.lengthOf(address) : undefined,
      ...(type.isArray
        ? {}
        : attemptCells(context, address, 'its value', () => ({
            value: shownValue(context, address, LONGEST_STRING),
            trace: traceOf(objects, address),
          }))),
    };
    if (summary.length !== undefined) {
      const element = (index: number): FieldRow => ({
        ...slotRow(context, address, {
          name: `[${offset + index}]`,
          signature: type.elementSignature,
          offset: type.baseSize + (offset + index) * 2 ** type.elementShift,
        }),
        kind: 'element',
      });
      return { summary, columns: COLUMNS, ...indexedRows(Math.max(0, summary.length - offset), element) };
    }
    function* rows(): Generator<FieldRow> {
      const statics = type.kind === 'mirror' ? staticsOf(objects.mirrored(address)) : [];
      if (offset === 0) yield* fieldRows(context, address, [...statics, ...objects.instanceFieldsOf(address)]);
      try {
        yield* entryRows(context, address, offset);
      } catch (error) {
        const value = heap.explainFailedRead(address, error, task);
        if (!value) throw error;
        yield { field: '[…]', value, stale: true, kind: 'element' };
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
  kinds: FIELD_KINDS,
  needs: 'heap',
  canHideContents: true,
  restsOn: 'memory',
  run(context, args) {
    const { heap, task } = context;
    const objects = heap.objects(task);
    const types = classesNamed(context, args.class).filter(({ mirror }) => mirror !== 0);
    const rows = types.flatMap((type) =>
      fieldRows(context, type.mirror, staticsOf(type)).map((row) => ({ ...row, klass: hex(type.address) })),
    );
    return {
      summary: {
        class: types[0]?.name,
        klass: types.map(({ address }) => hex(address)).join(', '),
        loader: types.map((type) => objects.loaderName(type, task)).join(', '),
      },
      columns: types.length > 1 ? ['klass', ...COLUMNS] : COLUMNS,
      rows,
    };
  },
});
