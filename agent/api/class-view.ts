import { instancesOf } from '../analysis/heap/find-objects.js';
import { instantiableClasses } from '../analysis/heap/look-up.js';
import type { MethodReport } from '../analysis/vm/methods.js';
import { methodReports } from '../analysis/vm/methods.js';
import { hex } from '../base/address.js';
import { badInput, ImageError } from '../base/errors.js';
import { typeName } from '../formats/classfile/class-names.js';
import { rebuildClass } from '../hotspot/classes/class-files/rebuild-class.js';
import type { JavaClass, JavaField } from '../hotspot/classes/java-class.js';
import { archiveOf } from '../hotspot/runtime/archive/layout.js';
import type { FieldValue } from './field-proxy.js';
import { withFields } from './field-proxy.js';
import type { JavaObject } from './java-object.js';
import { javaObject, slotValue } from './java-object.js';
import type { Reading } from './reading.js';

/** One loaded class. */
export interface ClassView {
  /** As Class.getName() gives it. */
  readonly name: string;
  /** Of its Klass. It tells apart the classes of one name that several loaders have. */
  readonly address: number;
  readonly superclass: ClassView | undefined;
  /** Null for the bootstrap loader. */
  readonly loader: JavaObject | null;
  /** Those that it declares. */
  readonly fields: readonly { readonly name: string; readonly type: string; readonly isStatic: boolean }[];
  /** The static fields that it declares, as properties. */
  readonly statics: { readonly [field: string]: FieldValue };
  /** Garbage too, and not those of its subclasses. */
  instances(): Generator<JavaObject>;
  /** Those that it declares, with their compiled state, counters and code. */
  readonly methods: readonly MethodReport[];
  /** Its class file, as the class is in memory. */
  classFile(): Uint8Array;
  /** The archive that it was loaded from, if any. */
  readonly archive: string | undefined;
}

export function instanceViews(reading: Reading, types: readonly JavaClass[]): Generator<JavaObject> {
  return reading.each(`the instances of ${types[0].name}`, function* () {
    for (const { address, type } of instancesOf(reading.vm, types, reading.task))
      yield javaObject(reading, address, type);
  });
}

class LoadedClass implements ClassView {
  readonly name: string;
  readonly address: number;
  readonly #reading: Reading;
  readonly #type: JavaClass;

  constructor(reading: Reading, type: JavaClass) {
    this.name = type.name;
    this.address = type.address;
    this.#reading = reading;
    this.#type = type;
  }

  get superclass(): ClassView | undefined {
    const superclass = this.#read(() => this.#type.superclass);
    return superclass && classView(this.#reading, superclass);
  }

  get loader(): JavaObject | null {
    return this.#read(() => {
      const { objects } = this.#reading;
      const object = objects.classes.loaderOf(this.#type)?.object;
      if (object === undefined) throw new ImageError('corrupt', 'no loader lists it', this.address);
      return object === 0 ? null : javaObject(this.#reading, object, objects.classOf(object));
    });
  }

  get fields(): ClassView['fields'] {
    return this.#read(() =>
      this.#type.fields.map(({ name, signature, isStatic }) => ({ name, type: typeName(signature), isStatic })),
    );
  }

  get statics(): ClassView['statics'] {
    const fields = this.#read(
      () => new Map(this.#type.fields.filter(({ isStatic }) => isStatic).map((field) => [field.name, field])),
    );
    const get = (name: string): FieldValue =>
      this.#read(() => {
        const { offset, signature } = fields.get(name) as JavaField;
        const { mirror } = this.#type;
        if (mirror === 0) throw badInput(`${this.name} was still being loaded, and has no static fields yet`);
        return slotValue(this.#reading, mirror + offset, signature);
      });
    return withFields(
      { label: () => `class ${this.name}`, names: () => [...fields.keys()], has: (name) => fields.has(name), get },
      {},
    );
  }

  instances(): Generator<JavaObject> {
    const { vm } = this.#reading;
    const types = this.#reading.apart(this.name, (task) => instantiableClasses({ vm, task }, hex(this.address)));
    return instanceViews(this.#reading, types);
  }

  get methods(): MethodReport[] {
    const { vm, task } = this.#reading;
    return this.#read(() => methodReports(vm, this.#type, task)).map((method) => ({
      ...method,
      listing: () => this.#read(method.listing),
    }));
  }

  get archive(): string | undefined {
    return this.#read(() => archiveOf(this.#reading.vm, this.address));
  }

  classFile(): Uint8Array {
    if (this.#type.isArray) throw badInput(`${this.name} is an array class, and has no class file`);
    return this.#read(() => rebuildClass(this.#reading.objects, this.#type).bytes);
  }

  toString(): string {
    return this.name;
  }

  #read<T>(step: () => T): T {
    return this.#reading.read(`the class ${this.name}`, step);
  }
}

const views = new WeakMap<JavaClass, ClassView>();

/** One for each class, so that they can be compared with ===. */
export function classView(reading: Reading, type: JavaClass): ClassView {
  const view = views.get(type) ?? new LoadedClass(reading, type);
  views.set(type, view);
  return view;
}

export const isClassView = (value: unknown): value is ClassView => value instanceof LoadedClass;
