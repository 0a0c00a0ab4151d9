// The promised members of the classes that the library's functions take and give. Each class has more members, which are internal
// and may change in any release.

import type { ObjectGraph as InternalGraph } from '../../analysis/heap/graph/object-graph.js';
import type { CardTable as InternalCardTable } from '../../hotspot/gc/cards/card-table.js';
import type { Heap as InternalHeap } from '../../hotspot/gc/heap.js';
import type { SymbolTable as InternalSymbolTable } from '../../hotspot/symbols/symbol-table.js';
import type { JavaClass as InternalClass } from '../../java/classes.js';
import type { AddressSpace as InternalMemory } from '../../process/address-space.js';
import type { TypeDatabase as InternalTypes } from '../../typedb/type-database.js';
import type { VMObject as InternalObject } from '../../typedb/vm-object.js';

/** One HotSpot VM in one image. `openImage` gives one, and so does `vm.raw`. */
export interface Vm {
  /** The memory of the process. */
  readonly memory: AddressSpace;
  /** The C++ types, fields and constants that the VM exports for debuggers. */
  readonly types: TypeDatabase;
  /** The C++ object of this type at an address. Of a list of names, the first that exists is used. */
  object(type: string | readonly string[], address: number): VMObject;
  /** The static fields of a C++ class. */
  statics(type: string | readonly string[]): VMObject;
  /** Closes the image's files and ends its threads. */
  close(): void;
}

/** Reads the memory of the process, in little-endian order. A read of memory that the image lacks throws an ImageError. */
export type AddressSpace = Pick<
  InternalMemory,
  | 'bytes'
  | 'readInto'
  | 'u8'
  | 'i8'
  | 'u16'
  | 'i16'
  | 'u32'
  | 'i32'
  | 'u64'
  | 'i64'
  | 'f32'
  | 'f64'
  | 'word'
  | 'cString'
  | 'cStringAt'
>;

/** The VM's description of its own C++ types. A method whose name starts with `find` gives undefined where the others throw. */
export type TypeDatabase = Pick<
  InternalTypes,
  | 'typeNames'
  | 'type'
  | 'findType'
  | 'field'
  | 'findField'
  | 'offset'
  | 'constant'
  | 'findConstant'
  | 'intConstants'
  | 'longConstants'
>;

/** Reads a C++ object's fields by name. For a field that was renamed, give a list of names, and the first that exists is used. */
export type VMObject = Pick<
  InternalObject,
  'type' | 'address' | 'has' | 'addressOf' | 'number' | 'pointer' | 'cString' | 'struct' | 'follow'
>;

/** One Java class. */
export type JavaClass = Pick<
  InternalClass,
  | 'id'
  | 'address'
  | 'name'
  | 'internalName'
  | 'kind'
  | 'isArray'
  | 'isAbstract'
  | 'isLoaded'
  | 'baseSize'
  | 'superclass'
  | 'mirror'
  | 'fields'
  | 'instanceFields'
  | 'field'
  | 'extends'
  | 'referent'
>;

/** All the classes of a VM. */
export interface ClassTable {
  /** The classes that Java code can see. */
  readonly loaded: readonly JavaClass[];
  /** Every class, at the index of its id. It grows when a walk meets an archived class that was never loaded. */
  readonly byId: readonly JavaClass[];
  /** The class that has this `address`, or undefined if there is none. */
  at(address: number): JavaClass | undefined;
}

/** Reads single Java objects by their addresses. For static fields, use the `statics` of a class's view. */
export interface ObjectReader {
  /** The class of an object. It throws if no object is there. */
  classOf(object: number): JavaClass;
  /** The size of an object in bytes. */
  sizeOf(object: number): number;
  lengthOf(array: number): number;
  /** Whether an object has an instance field of this name. */
  has(object: number, name: string): boolean;
  /** The value of a primitive instance field. A char is a string, and a long is a bigint. */
  primitive(object: number, name: string): boolean | number | bigint | string;
  /** The object in an instance field, or 0 for null. */
  reference(object: number, name: string): number;
  /** One element of an array of references, or 0 for null. */
  element(array: number, index: number): number;
  /** The text of a String, a builder or a char[], up to `limit` characters, and the length of all of it. */
  string(object: number, limit?: number): { text: string; length: number };
  /** The class that a java.lang.Class object stands for. Undefined for a primitive type, such as int.class. */
  mirrored(mirror: number): JavaClass | undefined;
}

/** The Java heap as the collector divides it. */
export type Heap = Pick<InternalHeap, 'collector' | 'spaces' | 'collections' | 'collecting'>;

/** The collector's card table, which has a byte for each `cardSize` bytes of the heap. */
export type CardTable = Pick<
  InternalCardTable,
  'cardSize' | 'storage' | 'indexOf' | 'addressOf' | 'heapRangeOf' | 'valueOf' | 'valuesIn' | 'stateName'
>;

/** One of the VM's tables of symbols. */
export type SymbolTable = Pick<InternalSymbolTable, 'name' | 'walk'>;

/** The objects of a heap as nodes, numbered from 0 in address order, and their references as edges. */
export type ObjectGraph = Pick<
  InternalGraph,
  | 'root'
  | 'nodeAt'
  | 'addressOf'
  | 'isLive'
  | 'typeOf'
  | 'classIdOf'
  | 'sizeOf'
  | 'targetsOf'
  | 'edgeName'
  | 'rootAt'
  | 'firstEdge'
  | 'targets'
  | 'previous'
>;
