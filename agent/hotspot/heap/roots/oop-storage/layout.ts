// Which OopStorages, the VM's tables of handles to Java objects, each JDK release has.

import { type Address, WORD } from '../../../../base/address.js';
import { ImageError } from '../../../../base/errors.js';
import { isAmong, staticMember, staticMemberSize } from '../../../../typedb/layout.js';
import type { Vm } from '../../../../typedb/vm.js';

/** The strong stores that a JVM always has, each with a release that is known to have it. */
const EXPECTED: readonly [string, number][] = [
  ['JNI Global', 11],
  ['VM Global', 14],
  ['Thread OopStorage', 17],
];

/** The stores that the VM is known to have: the exported one and, with ELF symbols, all of OopStorageSet. */
export function listedStorages(vm: Vm): Address[] {
  const listed = [vm.statics('JNIHandles').pointer('_global_handles')];
  const set = staticMember(vm, 'OopStorageSet', '_storages');
  const size = staticMemberSize(vm, 'OopStorageSet', '_storages') ?? 0;
  for (let offset = 0; offset < size; offset += WORD) listed.push(vm.memory.word((set ?? 0) + offset));
  return listed.filter((address) => address !== 0);
}

/** Whether JNI's global handles are in an OopStorage (JDK-8194312), or in a chain of JNIHandleBlocks. */
export function hasOopStorage(vm: Vm): boolean {
  const type = vm.types.field('JNIHandles', '_global_handles').type ?? '';
  if (/^(OopStorage|JNIHandleBlock)/.test(type)) return type.startsWith('OopStorage');
  throw new ImageError('unsupported', `they are kept in a ${type}, which is not known`);
}

/** The names of the stores that this release must have. */
export const expectedStorages = (vm: Vm): string[] =>
  EXPECTED.flatMap(([name, since]) => (isAmong(vm, { since }) ? name : []));
