// The library's view of a loaded class.

import { instantiableClasses } from '../analysis/heap/look-up.js';
import { type MethodReport, methodReports } from '../analysis/vm/methods.js';
import { type Address, hex } from '../base/address.js';
import { badInput, ImageError } from '../base/errors.js';
import { typeName } from '../formats/classfile/class-names.js';
import { rebuildClass } from '../hotspot/classes/class-files/rebuild-class.js';
import { objectReader } from '../hotspot/oops/readers.js';
import type { JavaClass, JavaField } from '../java/classes.js';
import type { Reading } from '../model/reading.js';
import { type FieldValue, withFields } from './field-proxy.js';
import type { Sequence } from './sequence.js';
import { bindMethods, guardingPrototype, INSPECT, membersOf } from './strict-view.js';
import type { ClassView, JavaObject } from './views.js';

/** How a class makes views of objects. It is passed in because those views, in turn, make views of classes. */
export interface ObjectViews {
  object(reading: Reading, address: Address, type: JavaClass): JavaObject;
  instances(reading: Reading, types: readonly JavaClass[]): Sequence<JavaObject>;
  slotValue(reading: Reading, holder: Address, offset: number, signature: string): FieldValue;
}

export class LoadedClass implements ClassView {
  readonly name: string;
  readonly address: number;
  readonly #reading: Reading;
  readonly #type: JavaClass;
  readonly #views: ObjectViews;

  /** There is one view for each class, so that views can be compared with ===. */
  static of(reading: Reading, type: JavaClass, views: ObjectViews): ClassView {
    const view = knownViews.get(type) ?? new LoadedClass(reading, type, views);
    knownViews.set(type, view);
    return view;
  }

  private constructor(reading: Reading, type: JavaClass, views: ObjectViews) {
    this.#views = views;
    this.name = type.name;
    this.address = type.address;
    this.#reading = reading;
    this.#type = type;
    bindMethods(this);
  }

  get superclass(): ClassView | undefined {
    const superclass = this.#read(() => this.#type.superclass);
    return superclass && LoadedClass.of(this.#reading, superclass, this.#views);
  }

  get loader(): JavaObject | null {
    return this.#read(() => {
      const { objects } = this.#reading;
      const object = objects.classes.loaderOf(this.#type)?.object;
      if (object === undefined) throw new ImageError('corrupt', 'no loader lists it', this.address);
      return object === 0 ? null : this.#views.object(this.#reading, object, objects.classOf(object));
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
        return this.#views.slotValue(this.#reading, mirror, offset, signature);
      });
    return withFields(
      { label: () => `class ${this.name}`, names: () => [...fields.keys()], has: (name) => fields.has(name), get },
      {},
    );
  }

  instances(): Sequence<JavaObject> {
    const { heap } = this.#reading;
    const types = this.#reading.apart(this.name, (task) => instantiableClasses({ heap, task }, hex(this.address)));
    return this.#views.instances(this.#reading, types);
  }

  get methods(): MethodReport[] {
    const { vm, task } = this.#reading;
    return this.#read(() => methodReports(vm, this.#type, task)).map((method) => ({
      ...method,
      listing: () => this.#read(method.listing),
    }));
  }

  get archive(): string | undefined {
    return this.#read(() => this.#type.archive);
  }

  classFile(): Uint8Array {
    if (this.#type.isArray) throw badInput(`${this.name} is an array class, and has no class file`);
    const { vm, task } = this.#reading;
    return this.#read(() => rebuildClass(objectReader(vm, task), this.#type).bytes);
  }

  toString(): string {
    return this.name;
  }

  #read<T>(step: () => T): T {
    return this.#reading.read(`the class ${this.name}`, step);
  }
}

const knownViews = new WeakMap<JavaClass, ClassView>();

Object.setPrototypeOf(LoadedClass.prototype, guardingPrototype('a class'));
Object.defineProperty(LoadedClass.prototype, INSPECT, {
  value(this: LoadedClass, depth: number, options: { depth: number | null }): string {
    // In a list the members would only be repeated.
    return `class ${this.name}${depth === options.depth ? ` { ${membersOf(this).join(', ')} }` : ''}`;
  },
});
