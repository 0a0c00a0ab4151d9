// The classes as the dump states them, before their layout is worked out.

import { type Address, contains, hex, WORD } from '../base/address.js';
import type { Task } from '../base/task.js';
import { androidRefusal } from '../formats/hprof/header.js';
import { type ClassRecord, type FieldRecord, readClass, type StaticRecord } from '../formats/hprof/heap-records.js';
import { OBJECT_TYPE, TYPE_CODES } from '../formats/hprof/records.js';
import type { Dump } from './dump.js';
import { type BootClasses, JdkLayout } from './layout.js';

export interface StatedClass {
  readonly id: number;
  readonly internalName: string;
  /** Absent if the dump only names the class. */
  readonly record?: ClassRecord;
  /** Its java.lang.Class object, or 0. */
  readonly mirror: Address;
  superclass?: StatedClass;
  /** The static fields that Java declares. */
  readonly statics: readonly StaticRecord[];
  /** What the VM holds for the class. A dump has these as static fields with names such as `<init_lock>`. */
  readonly held: readonly StaticRecord[];
}

/** JDK 8 writes one of them without the brackets. */
const HELD_BY_VM = /^(<.*>|init_lock)$/;

/** A dump does not have the declared type of a reference. */
export const signatureOf = ({ type }: FieldRecord): string =>
  Object.keys(TYPE_CODES).find((signature) => TYPE_CODES[signature] === type) ?? 'Ljava/lang/Object;';

export class StatedClasses implements BootClasses {
  readonly byId: readonly StatedClass[];
  /** Each class comes after its superclass. */
  readonly fromTheTop: StatedClass[] = [];
  readonly jdk: JdkLayout;
  private readonly boot = new Map<string, StatedClass>();

  constructor(
    private readonly dump: Dump,
    task: Task,
  ) {
    const { names, format } = dump.classList;
    const records = new Map<number, ClassRecord>();
    for (const position of dump.survey.classPositions) {
      const record = readClass(dump.cursor.moveTo(position));
      records.set(record.id, record);
    }
    this.byId = names.map((internalName, id): StatedClass => {
      const record = records.get(format.classIds[id]);
      const all = record?.statics ?? [];
      const declared =
        all.findLastIndex(({ name, type }) => type !== OBJECT_TYPE || !HELD_BY_VM.test(dump.text(name) ?? '')) + 1;
      const address = format.scale * (record?.id ?? 0);
      const mirror = contains(format.addresses, address) && address % WORD === 0 ? address : 0;
      if (mirror !== address)
        task.report({ kind: 'corrupt', message: `the id of the class ${internalName} is damaged` });
      return { id, internalName, record, mirror, statics: all.slice(0, declared), held: all.slice(declared) };
    });
    this.linkSuperclasses(task);
    for (const type of this.byId)
      if (type.record ? type.record.loader === 0 : !this.boot.has(type.internalName))
        this.boot.set(type.internalName, type);
    // hprof-conv makes an Android dump look like HotSpot's, but its objects are still laid out as ART has them.
    if (this.fieldsOf('java/lang/Object').includes('shadow$_klass_')) throw androidRefusal();
    const hasInitLocks = this.byId.some(({ held }) => held.some(({ name }) => dump.text(name) === '<init_lock>'));
    this.jdk = new JdkLayout(this, hasInitLocks);
  }

  has(className: string): boolean {
    return this.boot.has(className);
  }

  bootClass(className: string): StatedClass | undefined {
    return this.boot.get(className);
  }

  fieldsOf(className: string): string[] {
    return this.boot.get(className)?.record?.fields.map((field) => this.nameOf(field)) ?? [];
  }

  nameOf({ name }: FieldRecord): string {
    return this.dump.text(name) ?? `unnamed-field-${hex(name)}`;
  }

  /** The value of a static int or long of one of the JDK's classes. */
  staticNumber(className: string, fieldName: string): number | undefined {
    const field = this.boot.get(className)?.statics.find((each) => this.nameOf(each) === fieldName);
    if (field?.type !== TYPE_CODES.I && field?.type !== TYPE_CODES.J) return undefined;
    const cursor = this.dump.cursor.moveTo(field.position);
    return field.type === TYPE_CODES.I ? cursor.i32() : cursor.i32() * 2 ** 32 + cursor.u32();
  }

  private linkSuperclasses(task: Task): void {
    const byRecordId = new Map(this.byId.flatMap((type) => (type.record ? [[type.record.id, type]] : [])));
    const placed = new Set<StatedClass>();
    for (const first of this.byId) {
      const chain = new Set<StatedClass>();
      for (let type: StatedClass | undefined = first; type && !placed.has(type); type = type.superclass) {
        chain.add(type);
        const id: number = type.record?.superclass ?? 0;
        const superclass = byRecordId.get(id);
        if (superclass && !chain.has(superclass)) type.superclass = superclass;
        else if (id !== 0 && this.dump.directory.isFinished)
          task.report({
            kind: 'corrupt',
            message: `the superclass of ${type.internalName} is damaged, or not in the dump`,
          });
      }
      for (const type of [...chain].reverse()) {
        placed.add(type);
        this.fromTheTop.push(type);
      }
    }
  }
}
