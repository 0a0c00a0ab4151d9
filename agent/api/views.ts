// The types of the library's views of objects and classes.

import type { MethodReport } from '../analysis/vm/methods.js';
import type { FieldValue } from './field-proxy.js';
import type { Sequence } from './sequence.js';

/** One step of the path from a root to an object. */
export interface Step {
  /** The root, or the field of the step before, that leads here. */
  readonly via: string;
  readonly object: JavaObject;
  /** Set where this step is not a strong one. */
  readonly reference?: 'soft' | 'weak' | 'finalizer' | 'phantom';
}

/**
 * A view of one Java object. Its fields are its properties, an array has `length`, it and a list take an index, and all else starts with $.
 * Strings and boxes come as values, and a long as a number, or as a bigint beyond 2^53.
 */
export interface JavaObject extends Iterable<FieldValue> {
  readonly [field: string]: FieldValue;
  /** Compare objects by this: each read makes a new view. */
  readonly $address: number;
  readonly $class: ClassView;
  /** Its own bytes. */
  readonly $size: number;
  /** The number of elements or entries of an array or a collection. */
  readonly $length: number;
  /** The bytes that would be freed with it, or 0 for garbage. The first use builds the object graph. */
  readonly $retained: number;
  /** The objects that would be freed with it and with no object below it, the largest first: its children in the dominator tree. */
  readonly $dominated: Sequence<JavaObject>;
  /** The nearest object through which every path to it goes. Null if there is none, and undefined for garbage. */
  readonly $dominator: JavaObject | null | undefined;
  /** The objects that refer to it, each once, garbage too. A static field's holder is its Class. Each use walks the heap. */
  readonly $referrers: Sequence<JavaObject>;
  /** The elements of an array or a collection, or a map's [key, value] pairs. */
  readonly $items: Sequence<FieldValue>;
  /** The strongest path that keeps it alive, root first. Empty for garbage. */
  readonly $path: readonly Step[];
  /** That path as people write it, such as `Shop.sessions["k17"].cart`. Undefined for garbage. */
  readonly $via: string | undefined;
  /** An exception's stack trace and causes, as printStackTrace lays them out. Undefined for any other object. */
  readonly $trace: string | undefined;
  /** Reads a field whose name is hidden by a subclass's field, or by one of these members. */
  $field(name: string, declaringClass?: string | ClassView): FieldValue;
  /** In a map, the value of a key, which is a value or an object. Undefined if there is none. It searches from the start. */
  $get(key: unknown): FieldValue;
}

/** One loaded class. */
export interface ClassView {
  /** As Class.getName() gives it. */
  readonly name: string;
  /** The address of its Klass. It tells apart classes that have one name but different loaders. */
  readonly address: number;
  readonly superclass: ClassView | undefined;
  /** Null for the bootstrap loader. */
  readonly loader: JavaObject | null;
  /** The fields that it declares. */
  readonly fields: readonly { readonly name: string; readonly type: string; readonly isStatic: boolean }[];
  /** The static fields that it declares, as properties. */
  readonly statics: { readonly [field: string]: FieldValue };
  /** Its instances, including garbage, but not those of its subclasses. */
  instances(): Sequence<JavaObject>;
  /** The methods that it declares, with their compiled state, counters and code. */
  readonly methods: readonly MethodReport[];
  /** Its class file, as the class is in memory. */
  classFile(): Uint8Array;
  /** The archive that it was loaded from, if any. */
  readonly archive: string | undefined;
}
