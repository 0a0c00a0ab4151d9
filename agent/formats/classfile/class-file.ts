// The structure of a class file, from chapter 4 of the JVM Specification.

import { counted, int, shorts } from './big-endian.js';
import type { ConstantPool } from './constant-pool.js';

const MAGIC = 0xcafebabe;

export interface Attribute {
  readonly name: string;
  readonly body: Uint8Array;
}

/** A field or a method. Its name and descriptor are indexes into the pool. */
export interface Member {
  readonly access: number;
  readonly name: number;
  readonly descriptor: number;
  readonly attributes: readonly Attribute[];
}

export interface ClassFile {
  readonly minorVersion: number;
  readonly majorVersion: number;
  readonly pool: ConstantPool;
  readonly access: number;
  readonly thisClass: number;
  readonly superClass: number;
  readonly interfaces: readonly number[];
  readonly fields: readonly Member[];
  readonly methods: readonly Member[];
  readonly attributes: readonly Attribute[];
}

/** The attribute, if there is anything to put in it. */
export const attribute = (name: string, body: Uint8Array | undefined): Attribute[] => (body ? [{ name, body }] : []);

/** An attribute that is one index into the pool, where 0 stands for none. */
export const indexAttribute = (name: string, index: number): Attribute[] =>
  attribute(name, index === 0 ? undefined : shorts([index]));

/** An attribute that is a count and that many rows of shorts. */
export const tableAttribute = (name: string, rows: readonly (readonly number[])[]): Attribute[] =>
  attribute(name, rows.length === 0 ? undefined : counted(rows.map(shorts)));

export const encodeAttributes = (pool: ConstantPool, attributes: readonly Attribute[]): Buffer =>
  counted(attributes.map(({ name, body }) => Buffer.concat([shorts([pool.text(name)]), int(body.length), body])));

export function encodeClassFile(file: ClassFile): Buffer {
  const { pool } = file;
  const member = ({ access, name, descriptor, attributes }: Member): Buffer =>
    Buffer.concat([shorts([access, name, descriptor]), encodeAttributes(pool, attributes)]);
  // The body is encoded before the constant pool, since the names of its attributes may add entries to the pool.
  const body = [
    shorts([file.access, file.thisClass, file.superClass, file.interfaces.length, ...file.interfaces]),
    counted(file.fields.map(member)),
    counted(file.methods.map(member)),
    encodeAttributes(pool, file.attributes),
  ];
  return Buffer.concat([int(MAGIC), shorts([file.minorVersion, file.majorVersion]), pool.encode(), ...body]);
}
