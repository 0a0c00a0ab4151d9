// The library's view of a Java object, with its fields and its `$` members.

import { instancesOf } from '../analysis/heap/find-objects.js';
import { objectGraph } from '../analysis/heap/graph/build-graph.js';
import { referrersOf } from '../analysis/heap/graph/referrers.js';
import { retentionOf } from '../analysis/heap/graph/retained.js';
import { pathTo } from '../analysis/heap/graph/why.js';
import { ReadablePaths } from '../analysis/heap/paths/readable-paths.js';
import { type Address, hex } from '../base/address.js';
import { AddressSet } from '../base/address-set.js';
import { badInput } from '../base/errors.js';
import { comparableName, isReferenceSignature } from '../formats/classfile/class-names.js';
import type { JavaClass, JavaField } from '../java/classes.js';
import type { Primitive } from '../java/object-reader.js';
import { displayValue } from '../java/values/display.js';
import { BOX, plainPrimitive } from '../java/values/numbers.js';
import { contentsOf, listedContents, rendererOf } from '../java/values/renderers.js';
import { traceOf } from '../java/values/throwable.js';
import type { Reading } from '../model/reading.js';
import { LoadedClass, type ObjectViews } from './class-view.js';
import { type FieldSource, type FieldValue, withFields } from './field-proxy.js';
import { cursorIn } from './list-cursor.js';
import { Sequence, sequenceOf } from './sequence.js';
import { viewsOf } from './strict-view.js';
import type { ClassView, JavaObject, Step } from './views.js';

export function primitiveValue(value: Primitive, signature: string): Primitive {
  if (typeof value === 'bigint') return Number.isSafeInteger(Number(value)) ? Number(value) : value;
  // With the fewest digits that identify it, so that 0.1f equals 0.1.
  return signature === 'F' ? Number(plainPrimitive(value, signature)) : value;
}

export function referenceValue(reading: Reading, object: Address): FieldValue {
  if (object === 0) return null;
  const { objects } = reading;
  const type = objects.classOf(object);
  if (type.internalName === 'java/lang/String') return objects.string(object, Number.POSITIVE_INFINITY).text;
  const boxed = BOX.test(type.internalName) ? type.field('value') : undefined;
  return boxed ? slotValue(reading, object, boxed.offset, boxed.signature) : javaObject(reading, object, type);
}

function slotValue(reading: Reading, holder: Address, offset: number, signature: string): FieldValue {
  const { objects } = reading;
  reading.lastWasLong = signature === 'J';
  if (isReferenceSignature(signature)) return referenceValue(reading, objects.referenceIn(holder, offset));
  return primitiveValue(objects.primitiveIn(holder, offset, signature), signature);
}

/** Whether a map's key is the wanted one. An enum constant, a UUID and the like also match their text. */
function isKey(reading: Reading, key: Address, wanted: unknown): boolean {
  const value = referenceValue(reading, key);
  return Object.is(typeof value === 'object' && value !== null ? `${value}` : value, wanted);
}

const visibleFields = new WeakMap<JavaClass, ReadonlyMap<string, JavaField>>();

/** As in Java, a subclass's field hides an inherited one of its name. */
function fieldsOf(type: JavaClass): ReadonlyMap<string, JavaField> {
  const fields = visibleFields.get(type) ?? new Map(type.instanceFields.map((field) => [field.name, field]));
  visibleFields.set(type, fields);
  return fields;
}

const readablePaths = new WeakMap<Reading, ReadablePaths>();
const SCALAR =
  /^java\/(math\/Big(Integer|Decimal)|util\/concurrent\/atomic\/(Atomic(Boolean|Integer|Long)|(Long|Double)Adder))$/;
const MOMENT = /^java\/(util\/Date|sql\/(Date|Time|Timestamp)|time\/Instant)$/;
const INDEX = /^(0|[1-9]\d*)$/;

const stepView = viewsOf<Step>('a step of a path', { reference: true });

class ObjectMembers implements FieldSource {
  private knownFields?: ReadonlyMap<string, JavaField>;

  constructor(
    private readonly reading: Reading,
    readonly $address: Address,
    private readonly type: JavaClass,
  ) {}

  get $class(): ClassView {
    return classView(this.reading, this.type);
  }

  get $size(): number {
    return this.read(() => this.reading.objects.sizeOf(this.$address, this.type));
  }

  get $length(): number {
    return this.read(() => (this.type.isArray ? this.length : cursorIn(this.reading.objects, this.$address).length));
  }

  get $items(): Sequence<FieldValue> {
    return new Sequence(this[Symbol.iterator]());
  }

  get $referrers(): Sequence<JavaObject> {
    const { heap, task } = this.reading;
    const object = this.$address;
    return objectViews(this.reading, `the referrers of ${this.label()}`, function* () {
      const seen = new AddressSet(heap.usedRanges);
      for (const { address } of referrersOf(heap, object, task)) {
        if (address === undefined || seen.has(address)) continue;
        seen.add(address);
        yield address;
      }
    });
  }

  get $dominated(): Sequence<JavaObject> {
    const { heap, task } = this.reading;
    const object = this.$address;
    return objectViews(this.reading, `what ${this.label()} dominates`, function* () {
      const retention = retentionOf(heap, task);
      const { graph } = retention;
      if (!graph.isLive(object)) return;
      for (const node of retention.largestFirst(retention.childrenOf(graph.nodeAt(object))))
        yield graph.addressOf(node);
    });
  }

  get $dominator(): JavaObject | null | undefined {
    const { reading } = this;
    return this.read(() => {
      const retention = retentionOf(reading.heap, reading.task);
      const { graph } = retention;
      if (!graph.isLive(this.$address)) return undefined;
      const node = retention.dominatorOf(graph.nodeAt(this.$address));
      return node === graph.root ? null : javaObject(reading, graph.addressOf(node), graph.typeOf(node));
    });
  }

  get $retained(): number {
    const { heap, task } = this.reading;
    return this.read(() => {
      const retention = retentionOf(heap, task);
      return retention.bytesOf(retention.graph.nodeAt(this.$address));
    });
  }

  get $path(): Step[] {
    const { reading } = this;
    return this.read(() => {
      const path = pathTo(reading.heap, this.$address, reading.task);
      return Array.from({ length: path.length }, (_, index): Step => {
        const { via, address, type, reference } = path.at(index);
        return stepView({ via, object: javaObject(reading, address, type), ...(reference && { reference }) });
      });
    });
  }

  get $via(): string | undefined {
    const { heap, task } = this.reading;
    return this.read(() => {
      const graph = objectGraph(heap, task);
      const paths = readablePaths.get(this.reading) ?? new ReadablePaths(graph, task);
      readablePaths.set(this.reading, paths);
      return graph.isLive(this.$address) ? paths.textOf(graph.nodeAt(this.$address)) : undefined;
    });
  }

  get $trace(): string | undefined {
    return this.read(() => traceOf(this.reading.objects, this.$address)?.join('\n'));
  }

  $field(name: string, declaringClass?: string | ClassView): FieldValue {
    const isDeclarer = ({ owner }: JavaField): boolean =>
      declaringClass === undefined || comparableName(owner.name) === comparableName(`${declaringClass}`);
    return this.read(() => {
      const field = this.type.instanceFields.findLast((each) => each.name === name && isDeclarer(each));
      if (!field)
        throw badInput(`${this.label()} has no field named ${name}${declaringClass ? ` from ${declaringClass}` : ''}`);
      return slotValue(this.reading, this.$address, field.offset, field.signature);
    });
  }

  $get(wanted: unknown): FieldValue {
    const { reading } = this;
    const isView = typeof wanted === 'object' && wanted !== null;
    const plain = typeof wanted === 'bigint' ? primitiveValue(wanted, 'J') : wanted;
    return this.read(() => {
      const { isMap, entries } = contentsOf(reading.objects, this.$address);
      if (!isMap) throw badInput(`${this.label()} is no map; iterate over it instead`);
      for (const { key = 0, value } of entries) {
        const matches = isView ? key === (wanted as JavaObject).$address : isKey(reading, key, plain);
        if (matches) return referenceValue(reading, value);
      }
      return undefined;
    });
  }

  /** The elements of an array, list or set, or a map's [key, value] pairs. */
  [Symbol.iterator](): Generator<FieldValue> {
    return this.reading.each(this.label(), () => (this.type.isArray ? this.elements() : this.contents()));
  }

  label(): string {
    return `${this.type.name}@${hex(this.$address)}`;
  }

  text(): string {
    return this.read(() => `${displayValue(this.reading.objects, this.$address, Number.POSITIVE_INFINITY)}`);
  }

  scalar(hint?: string): number | bigint | boolean | undefined {
    const { internalName } = this.type;
    // As in JavaScript, a date is a number only where nothing else would do.
    if (MOMENT.test(internalName)) return hint === 'number' ? Date.parse(this.text()) : undefined;
    if (!SCALAR.test(internalName)) return undefined;
    const text = this.text();
    if (internalName.endsWith('Boolean')) return text === 'true';
    return /^-?\d+$/.test(text) && !/Decimal|Double/.test(internalName)
      ? (primitiveValue(BigInt(text), 'J') as number | bigint)
      : Number(text);
  }

  /** The same object, or the same value of a class such as UUID. */
  equals(other: FieldSource): boolean {
    if (!(other instanceof ObjectMembers)) return false;
    if (other.$address === this.$address) return true;
    const { value, isInherited } = this.read(() => rendererOf(this.type));
    const isByValue = other.type === this.type && value !== undefined && !isInherited && this.type.kind !== 'mirror';
    return isByValue && other.text() === this.text();
  }

  preview(): string {
    return this.read(() => `${displayValue(this.reading.objects, this.$address)}`);
  }

  description(): string {
    return this.$trace ?? this.preview();
  }

  names(): readonly string[] {
    return this.type.isArray ? ['length'] : [...this.fields.keys()];
  }

  elementCount(): number | undefined {
    return this.type.isArray ? this.read(() => this.length) : undefined;
  }

  has(name: string): boolean {
    if (this.type.isArray) return name === 'length' || INDEX.test(name);
    return this.fields.has(name) || (INDEX.test(name) && this.isMap() === false);
  }

  hintFor(name: string): string | undefined {
    if (INDEX.test(name) || name === 'get') return this.isMap() ? "$get(key) gives a map's value" : undefined;
    if (name in Sequence.prototype && (this.type.isArray || this.isMap() !== undefined)) return `use $items.${name}`;
    return `$${name}` in this ? `did you mean $${name}?` : undefined;
  }

  get(name: string): FieldValue {
    if (this.type.isArray) return this.read(() => (name === 'length' ? this.length : this.element(Number(name))));
    const { reading } = this;
    const field = this.fields.get(name);
    return this.read(() => {
      if (field) return slotValue(reading, this.$address, field.offset, field.signature);
      const element = cursorIn(reading.objects, this.$address).at(Number(name));
      return element === undefined ? undefined : referenceValue(reading, element);
    });
  }

  /** Undefined if it is no collection that can be listed. */
  private isMap(): boolean | undefined {
    return this.read(() => listedContents(this.reading.objects, this.$address)?.isMap);
  }

  private get fields(): ReadonlyMap<string, JavaField> {
    this.knownFields ??= visibleFields.get(this.type) ?? this.read(() => fieldsOf(this.type));
    return this.knownFields;
  }

  private get length(): number {
    return this.reading.objects.lengthOf(this.$address);
  }

  private element(index: number): FieldValue {
    const { baseSize, elementShift, elementSignature } = this.type;
    if (index >= this.length) return undefined;
    return slotValue(this.reading, this.$address, baseSize + index * 2 ** elementShift, elementSignature);
  }

  private *elements(): Generator<FieldValue> {
    for (let index = 0; index < this.length; index++) yield this.element(index);
  }

  private *contents(): Generator<FieldValue> {
    const { reading } = this;
    const { isMap, entries } = contentsOf(reading.objects, this.$address);
    for (const { key = 0, value } of entries)
      yield isMap ? [referenceValue(reading, key), referenceValue(reading, value)] : referenceValue(reading, value);
  }

  private read<T>(step: () => T): T {
    return this.reading.read(`a ${this.type.name}`, step);
  }
}

export function javaObject(reading: Reading, address: Address, type: JavaClass): JavaObject {
  const members = new ObjectMembers(reading, address, type);
  return withFields(members, members);
}

export function objectViews(reading: Reading, what: string, addresses: () => Iterable<Address>): Sequence<JavaObject> {
  return sequenceOf(reading, what, function* () {
    for (const address of addresses()) yield javaObject(reading, address, reading.objects.classOf(address));
  });
}

export function instanceViews(reading: Reading, types: readonly JavaClass[]): Sequence<JavaObject> {
  return sequenceOf(reading, `the instances of ${types[0].name}`, function* () {
    for (const { address, type } of instancesOf(reading.heap, types, reading.task))
      yield javaObject(reading, address, type);
  });
}

const OBJECT_VIEWS: ObjectViews = { object: javaObject, instances: instanceViews, slotValue };

export const classView = (reading: Reading, type: JavaClass): ClassView => LoadedClass.of(reading, type, OBJECT_VIEWS);
