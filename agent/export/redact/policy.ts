// Decides which values of Java objects redaction keeps: those that our readers declare, and those that the user names.

import { objectGraph } from '../../analysis/heap/graph/build-graph.js';
import { nodesOf } from '../../analysis/heap/graph/instances.js';
import type { Address } from '../../base/address.js';
import { AddressSet } from '../../base/address-set.js';
import { badInput, forHint } from '../../base/errors.js';
import type { Redaction } from '../../base/redaction.js';
import type { Task } from '../../base/task.js';
import { sourceName } from '../../formats/classfile/class-names.js';
import type { JavaClass, JavaField } from '../../java/classes.js';
import { declaredIn, fieldKey, isPlainNumber } from '../../java/declared-fields.js';
import type { HeapSource } from '../../java/heap-source.js';
import type { ObjectReader } from '../../java/object-reader.js';
import { directMemorySetting } from '../../java/system.js';

export interface RedactOptions {
  /** Classes, or fields as CLASS.FIELD, whose values stay. */
  readonly keep?: readonly string[];
  /** Keep every primitive field and box, but no hash. */
  readonly keepNumbers?: boolean;
}

/** The objects that are nothing but a value. */
const BOX =
  /^java\/(lang\/(Boolean|Byte|Character|Short|Integer|Long|Float|Double)|time\/Instant|net\/InetAddress\$InetAddressHolder|util\/concurrent\/atomic\/Atomic(Boolean|Integer|Long))$/;
/** The objects whose value is in other objects. Of an address the host's name is not kept. */
const PARTS_OF_VALUE: Readonly<Record<string, readonly string[]>> = {
  'java/lang/String': ['value'],
  'java/net/InetSocketAddress': ['holder'],
  'java/net/InetSocketAddress$InetSocketAddressHolder': ['addr'],
  'java/net/Inet4Address': ['holder'],
  'java/net/Inet6Address': ['holder6'],
  'java/net/Inet6Address$Inet6AddressHolder': ['ipaddress'],
};
/** The JDK's own messages that triage looks for. */
const KNOWN_MESSAGE =
  /^(Too many open files|Direct buffer memory|Cannot reserve \d+ bytes of direct buffer memory \(allocated: \d+, limit: \d+\)|unable to create (new )?native thread(: possibly out of memory or process\/resource limits reached)?|Java heap space|Metaspace|Compressed class space|GC overhead limit exceeded)$/;
const LONGEST_MESSAGE = 200;

const isPrimitive = ({ signature }: JavaField): boolean => signature.length === 1;

interface Named {
  readonly type: JavaClass;
  /** Absent for all of them. */
  readonly field?: string;
}

/** A name may stand for several classes, of different loaders. */
export function resolveName(classes: readonly JavaClass[], typed: string): Named[] {
  const text = typed.trim().replaceAll('/', '.');
  const named = (name: string): JavaClass[] =>
    classes.filter((type) => [type.name, sourceName(type.name)].includes(name));
  const whole = named(text).map((type) => ({ type }));
  if (whole.length > 0) return whole;
  const [, name = text, field = ''] = /^(.*)\.([^.]*)$/s.exec(text) ?? [];
  const owners = named(name).filter((type) =>
    [...type.fields, ...type.instanceFields].some((each) => each.name === field),
  );
  if (owners.length > 0) return owners.map((type) => ({ type, field }));
  const cause = named(name).length > 0 ? `${name} has no field "${field}"` : 'no such class is loaded';
  throw badInput(
    `--keep ${typed}: ${cause}; give a class's whole name, as "coldspot classes" lists it, or CLASS.FIELD`,
  );
}

export function refuseRedacted(redaction: object | undefined): void {
  if (redaction) throw badInput('this image is redacted already; to keep more or less, redact the original');
}

export class Policy {
  readonly record: Redaction;
  /** The arrays and boxes whose contents stay, because a field that stays refers to them. */
  readonly keptObjects: AddressSet;
  private readonly objects: ObjectReader;
  private readonly named: readonly Named[];
  private readonly declared = new Map<JavaClass, RegExp[]>();

  constructor(
    private readonly heap: HeapSource,
    private readonly options: RedactOptions,
    private readonly task: Task,
  ) {
    const { keep = [], keepNumbers = false } = options;
    this.objects = heap.objects(task);
    refuseRedacted(this.objects.redaction);
    const { loaded } = this.objects.classes;
    this.named = keep.flatMap((name) => resolveName(loaded, name));
    this.keptObjects = new AddressSet(heap.usedRanges);
    const fields = loaded.flatMap((type) =>
      this.fieldsOf(type).filter((field) => isPrimitive(field) && this.isListed(type, field)),
    );
    this.record = { fields: [...new Set(fields.map(fieldKey))], keep, keepNumbers };
    this.findKeptObjects();
  }

  /** Whether a primitive field stays in the instances of a class or, if it is static, in that class. */
  keeps(type: JavaClass, field: JavaField): boolean {
    return (
      field.isInjected || (this.options.keepNumbers === true && isPlainNumber(field)) || this.isListed(type, field)
    );
  }

  /** Whether all arrays of a class keep their elements. */
  keepsArrays(type: JavaClass): boolean {
    return this.named.some((each) => each.type === type);
  }

  /** Whether some instances of a class may be among `keptObjects`. */
  mayKeepSome(type: JavaClass): boolean {
    return type.kind === 'primitiveArray' || BOX.test(type.internalName);
  }

  private fieldsOf(type: JavaClass): readonly JavaField[] {
    return type.isArray ? [] : (this.task.attempt(`the class ${type.name}`, () => type.fields) ?? []);
  }

  private isListed(type: JavaClass, { owner, name, isStatic }: JavaField): boolean {
    const patterns = this.declared.get(owner) ?? declaredIn(owner.internalName);
    this.declared.set(owner, patterns);
    if (patterns.some((pattern) => pattern.test(name))) return true;
    return this.named.some(
      (each) => (each.field ?? name) === name && (isStatic ? each.type === type : type.lineage.includes(each.type)),
    );
  }

  /** Only live objects count. A dead one's reference may by now lead to any other object. */
  private findKeptObjects(): void {
    const { objects, task } = this;
    const graph = objectGraph(this.heap, task);
    const slotsIn = (type: JavaClass, fields: readonly JavaField[]): number[] =>
      fields.flatMap((field) => (!isPrimitive(field) && this.isListed(type, field) ? field.offset : []));
    for (const type of objects.classes.loaded) {
      const statics = this.fieldsOf(type).filter(({ isStatic }) => isStatic);
      for (const offset of type.mirror === 0 ? [] : slotsIn(type, statics)) this.keepTarget(type.mirror, offset);
    }
    const slots = new Map<JavaClass, number[]>();
    const hasSlots = (type: JavaClass): boolean =>
      slots.set(type, slotsIn(type, type.instanceFields)).get(type)?.length !== 0;
    for (const node of nodesOf(graph, hasSlots, task)) {
      const object = graph.addressOf(node);
      if (graph.isLive(object))
        for (const offset of slots.get(graph.typeOf(node)) ?? []) this.keepTarget(object, offset);
    }
    for (const node of nodesOf(graph, (type) => type.extends('java/lang/Throwable'), task))
      forHint(() => this.keepOfThrowable(graph.addressOf(node), graph.isLive(graph.addressOf(node))));
    for (const string of forHint(() => directMemorySetting(objects)) ?? []) this.keepValue(string);
  }

  /** What cannot be read is not kept, and the walk that zeroes the rest reports it. */
  private keepTarget(holder: Address, offset: number): void {
    forHint(() => this.keepValue(this.objects.referenceIn(holder, offset)));
  }

  private keepValue(object: Address): void {
    const type = object === 0 ? undefined : this.objects.tryClassOf(object);
    if (!type) return;
    if (this.mayKeepSome(type)) this.keptObjects.add(object);
    for (const field of PARTS_OF_VALUE[type.internalName] ?? [])
      if (type.field(field)) this.keepValue(this.objects.reference(object, field));
  }

  /** Its stack trace stays, and a message that the JDK wrote. Triage reads those of dead errors too. */
  private keepOfThrowable(error: Address, isLive: boolean): void {
    const { objects } = this;
    const message = objects.reference(error, 'detailMessage');
    const isKnown = message !== 0 && KNOWN_MESSAGE.test(objects.string(message, LONGEST_MESSAGE).text);
    if (isKnown) this.keepValue(message);
    if (!isKnown && !isLive) return;
    // Each chunk of the backtrace has an array of methods, one of positions, and the next chunk.
    const seen = new Set<Address>();
    for (let chunk: Address | undefined = objects.reference(error, 'backtrace'); chunk && !seen.has(chunk); ) {
      const current: Address = chunk;
      seen.add(current);
      if (objects.classOf(current).kind !== 'objectArray' || objects.lengthOf(current) > BACKTRACE.mostParts) return;
      const parts = Array.from({ length: objects.lengthOf(current) }, (_, index) => objects.element(current, index));
      const isOf = (part: Address, name: string): boolean => part !== 0 && objects.classOf(part).internalName === name;
      if (!isOf(parts[0], '[S') || !isOf(parts[1], '[I') || objects.lengthOf(parts[1]) !== BACKTRACE.frames) return;
      for (const part of parts.slice(0, 2)) this.keptObjects.add(part);
      chunk = parts.slice(BACKTRACE.firstLink).find((part) => isOf(part, '[Ljava/lang/Object;'));
    }
  }
}

/** java_lang_Throwable's trace_chunk_size. The arrays of mirrors and names come before the link to the next chunk. */
const BACKTRACE = { frames: 32, mostParts: 8, firstLink: 3 } as const;
