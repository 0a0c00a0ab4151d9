// Reads the records of classes, roots, frames and traces. Objects have a faster reader of their own, in object-records.ts.

import { bounded, ImageError } from '../../base/errors.js';
import { decodeName } from '../classfile/modified-utf8.js';
import type { Cursor } from './cursor.js';
import type { Names } from './directory.js';
import { DUMP, NO_FRAME, OBJECT_TYPE, RECORD_HEADER_SIZE, TYPE_WIDTHS } from './records.js';

export interface FieldRecord {
  /** The id of a string. */
  readonly name: number;
  /** The code of its type. */
  readonly type: number;
}

export interface StaticRecord extends FieldRecord {
  /** Where its value is in the file. */
  readonly position: number;
  /** The id that it holds, or 0 if it is null or a primitive. */
  readonly target: number;
}

/** The ids in it are those of objects, and 0 for none. */
export interface ClassRecord {
  readonly id: number;
  readonly superclass: number;
  readonly loader: number;
  readonly signers: number;
  readonly protectionDomain: number;
  readonly statics: readonly StaticRecord[];
  /** Its own instance fields, in the order of their values in an instance's record. */
  readonly fields: readonly FieldRecord[];
}

/** The bytes that a value takes in the file. */
export function widthOf(type: number, idSize: number): number {
  const width = type === OBJECT_TYPE ? idSize : TYPE_WIDTHS[type];
  if (width === 0) throw new ImageError('corrupt', `a field has the unknown type ${type}`);
  return width;
}

/** The cursor starts after the tag, and ends after the record. */
export function readClass(cursor: Cursor): ClassRecord {
  const { idSize } = cursor;
  const id = cursor.id();
  const [superclass, loader, signers, protectionDomain] = [cursor.skip(4).id(), cursor.id(), cursor.id(), cursor.id()];
  // Two ids are reserved. The size of an instance follows them, which is that of its record and not that in the JVM.
  cursor.skip(2 * idSize + 4);
  for (let constants = cursor.u16(); constants > 0; constants--) cursor.skip(widthOf(cursor.skip(2).u8(), idSize));
  const statics: StaticRecord[] = [];
  for (let left = cursor.u16(); left > 0; left--) {
    const name = cursor.id();
    const type = cursor.u8();
    const { position } = cursor;
    statics.push({ name, type, position, target: type === OBJECT_TYPE ? cursor.id() : 0 });
    cursor.moveTo(position + widthOf(type, idSize));
  }
  const fields: FieldRecord[] = [];
  for (let left = cursor.u16(); left > 0; left--) fields.push({ name: cursor.id(), type: cursor.u8() });
  for (const { type } of fields) widthOf(type, idSize);
  return { id, superclass, loader, signers, protectionDomain, statics, fields };
}

export interface RootRecord {
  readonly id: number;
  /** The serial number of its thread, or 0. */
  readonly thread: number;
  /** The depth of its frame or, for a thread's own root, the serial number of its trace. */
  readonly detail: number;
}

/** The cursor starts after the tag, and ends after the record. Undefined if the tag is not that of a root. */
export function readRoot(cursor: Cursor, tag: number): RootRecord | undefined {
  if (tag === 0 || (tag > DUMP.threadRoot && tag !== DUMP.unknownRoot)) return undefined;
  const id = cursor.id();
  const hasDetail = tag === DUMP.jniLocal || tag === DUMP.frameRoot || tag === DUMP.threadRoot;
  const hasThread = hasDetail || tag === DUMP.nativeStackRoot || tag === DUMP.threadBlockRoot;
  if (tag === DUMP.jniGlobal) cursor.skip(cursor.idSize);
  return { id, thread: hasThread ? cursor.u32() : 0, detail: hasDetail ? cursor.i32() : NO_FRAME };
}

/** Moves into the top-level record at a position, and gives the length of its contents. */
const enter = (cursor: Cursor, position: number): number => cursor.moveTo(position + RECORD_HEADER_SIZE - 4).u32();

/** Undefined if the file has no string with this id. */
export function readString(cursor: Cursor, { stringPositions }: Names, id: number): string | undefined {
  const position = stringPositions.get(id);
  if (position === undefined) return undefined;
  const length = enter(cursor, position) - cursor.idSize;
  return decodeName(cursor.skip(cursor.idSize).bytes(length));
}

export interface FrameRecord {
  /** These three are the ids of strings. */
  readonly method: number;
  readonly signature: number;
  readonly sourceFile: number;
  readonly classSerial: number;
  /** Above 0, or one of LINE. */
  readonly line: number;
}

export function readFrame(cursor: Cursor, position: number): FrameRecord {
  enter(cursor, position);
  const [method, signature, sourceFile] = [cursor.skip(cursor.idSize).id(), cursor.id(), cursor.id()];
  return { method, signature, sourceFile, classSerial: cursor.u32(), line: cursor.i32() };
}

/** The serial number of a trace's thread, and the ids of its frames, the innermost first. */
export function readTrace(cursor: Cursor, position: number): { thread: number; frames: number[] } {
  const length = bounded((enter(cursor, position) - 12) / cursor.idSize, 'frames of one stack');
  const thread = cursor.skip(4).u32();
  cursor.skip(4);
  return { thread, frames: Array.from({ length }, () => cursor.id()) };
}
