// The constant pool of a class file that is being written, from section 4.4 of the JVM Specification.

import { ImageError } from '../../base/errors.js';
import { shorts } from './big-endian.js';
import { encodeName } from './modified-utf8.js';

export const TAG = {
  Utf8: 1,
  Integer: 3,
  Float: 4,
  Long: 5,
  Double: 6,
  Class: 7,
  String: 8,
  Fieldref: 9,
  Methodref: 10,
  InterfaceMethodref: 11,
  NameAndType: 12,
  MethodHandle: 15,
  MethodType: 16,
  Dynamic: 17,
  InvokeDynamic: 18,
} as const;

const LARGEST_POOL = 0xffff;

/** One entry: its tag, and the bytes that follow the tag in a class file. A text's length is left out. */
export interface Constant {
  readonly tag: number;
  readonly body: Buffer;
}

/**
 * Entries that are given with `set` keep their indexes, so that existing bytecode stays valid. Any other that is asked for
 * is added at the end.
 */
export class ConstantPool {
  /** Index 0 is unused, and so is the one after a long or a double. */
  private readonly entries: (Constant | undefined)[];
  private readonly indexes = new Map<string, number>();

  constructor(length: number) {
    this.entries = Array(length).fill(undefined);
  }

  set(index: number, constant: Constant): void {
    this.entries[index] = constant;
    if (!this.indexes.has(keyOf(constant))) this.indexes.set(keyOf(constant), index);
  }

  at(index: number): Constant {
    const constant = this.entries[index];
    if (!constant) throw new ImageError('corrupt', `the constant pool has no entry ${index}`);
    return constant;
  }

  utf8(body: Buffer): number {
    return this.indexOf({ tag: TAG.Utf8, body });
  }

  text(text: string): number {
    return this.utf8(Buffer.from(encodeName(text)));
  }

  class(name: Buffer): number {
    return this.indexOf({ tag: TAG.Class, body: shorts([this.utf8(name)]) });
  }

  encode(): Buffer {
    const encoded = this.entries.flatMap((constant) => {
      if (!constant) return [];
      const length = constant.tag === TAG.Utf8 ? [constant.body.length] : [];
      return [Buffer.of(constant.tag), shorts(length), constant.body];
    });
    return Buffer.concat([shorts([this.entries.length]), ...encoded]);
  }

  private indexOf(constant: Constant): number {
    const known = this.indexes.get(keyOf(constant));
    if (known !== undefined) return known;
    const index = this.entries.length;
    if (index >= LARGEST_POOL)
      throw new ImageError('unsupported', 'the constant pool has grown too large for a class file');
    this.set(index, constant);
    return index;
  }
}

const keyOf = ({ tag, body }: Constant): string => `${tag} ${body.toString('latin1')}`;
