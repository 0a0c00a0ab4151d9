// A CDS archive is a file of class metadata that the JVM maps. This checks that a file is the very archive that the JVM
// used.

import { probe } from '../../../base/errors.js';
import { readBytes } from '../../../io/byte-source.js';
import type { FileCheck } from '../../../process/mapped-files.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { fileMapInfoVariable, headerCopy } from './layout.js';

const STATIC_MAGIC = 0xf00baba2;
const DYNAMIC_MAGIC = 0xf00baba8;
/** Magic, CRC and version. The JVM patches later fields of its copy at run time. */
const IDENTITY_SIZE = 12;

/** Recognises a CDS archive by the copy of its header that the JVM keeps. */
export function archiveCheck(vm: Vm): FileCheck {
  return (_path, file) => {
    const identity = readBytes(file, 0, IDENTITY_SIZE);
    const magic = identity.readUInt32LE();
    if (magic !== STATIC_MAGIC && magic !== DYNAMIC_MAGIC) return undefined;
    const variable = fileMapInfoVariable(vm, magic === DYNAMIC_MAGIC);
    const infos = variable === undefined ? libjvmWords(vm).map(({ value }) => value) : [vm.memory.word(variable)];
    for (const info of infos) {
      const header = vm.image.isMapped(info) ? probe(() => headerCopy(vm, info, magic)) : undefined;
      if (header !== undefined) return vm.memory.equals(header, identity);
    }
    return undefined;
  };
}
