// Reads the keys of the VM's hash tables: the text of a String, or the name of a class.

import { type Address, hex } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { decodeName } from '../../formats/classfile/modified-utf8.js';
import type { Vm } from '../../typedb/vm.js';
import { klassLayout } from '../classes/layout.js';
import type { KeyReader } from '../hashtables/hash-table.js';
import { objectReader } from '../oops/readers.js';
import { symbolReader } from '../symbols/layout.js';

function keysOf(bytes: (entry: Address) => Buffer, decode: (bytes: Buffer) => string): KeyReader {
  return {
    bytes,
    length: (entry) => bytes(entry).length,
    text: (entry) => decode(bytes(entry)),
    equals: (entry, key) => bytes(entry).equals(key),
  };
}

export const encodeString = (text: string): Buffer => Buffer.from(text, 'utf16le');

/** Of Strings, in UTF-16. */
export function stringKeys(vm: Vm): KeyReader {
  const objects = objectReader(vm, Task.reportedElsewhere());
  const bytes = (string: Address): Buffer => {
    if (objects.classOf(string).internalName !== 'java/lang/String')
      throw new ImageError('corrupt', `no String is at ${hex(string)}`, string);
    return encodeString(objects.string(string, Number.POSITIVE_INFINITY).text);
  };
  return keysOf(bytes, (key) => key.toString('utf16le'));
}

/** Of Klasses, by their names. */
export const classKeys = (vm: Vm): KeyReader =>
  keysOf((klass) => symbolReader(vm).bytes(vm.memory.word(klass + klassLayout(vm).name)), decodeName);

/** For a table whose records are not understood. */
export const NO_KEYS: KeyReader = keysOf(() => Buffer.alloc(0), decodeName);
