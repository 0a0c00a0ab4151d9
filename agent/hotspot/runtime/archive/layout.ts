import type { Address, Range } from '../../../base/address.js';
import { contains, rangeAt } from '../../../base/address.js';
import { probe } from '../../../base/errors.js';
import { readBytes } from '../../../io/byte-source.js';
import type { FileCheck } from '../../../process/mapped-files.js';
import { optionalConstant, optionalField, staticMember } from '../../../typedb/layout.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { wellKnownClass } from '../../classes/layout.js';
import { flagIsOn, optionalFlag } from '../flags/layout.js';

const STATIC_MAGIC = 0xf00baba2;
const DYNAMIC_MAGIC = 0xf00baba8;
/** Magic, CRC and version. The JVM patches later fields of its copy at run time. */
const IDENTITY_SIZE = 12;
/** On 8 nothing of FileMapInfo is exported, and the header starts with a vtable pointer that the file lacks. */
const JDK8 = { headerPointer: 16, vtable: 8 } as const;

function headerCopy(vm: Vm, info: Address, magic: number): Address | undefined {
  const field = optionalField(vm, 'FileMapInfo', '_header', { since: 11 });
  const header = vm.memory.word(info + (field?.offset ?? JDK8.headerPointer));
  return [header, header + JDK8.vtable].find((start) => vm.memory.u32(start) === magic);
}

/** Recognises a CDS archive by the copy of its header that the JVM keeps. */
export function archiveCheck(vm: Vm): FileCheck {
  return (_path, file) => {
    const identity = readBytes(file, 0, IDENTITY_SIZE);
    const magic = identity.readUInt32LE();
    if (magic !== STATIC_MAGIC && magic !== DYNAMIC_MAGIC) return undefined;
    const variable = staticMember(
      vm,
      'FileMapInfo',
      magic === STATIC_MAGIC ? '_current_info' : '_dynamic_archive_info',
    );
    const infos = variable === undefined ? libjvmWords(vm).map(({ value }) => value) : [vm.memory.word(variable)];
    for (const info of infos) {
      const header = vm.image.isMapped(info) ? probe(() => headerCopy(vm, info, magic)) : undefined;
      if (header !== undefined) return vm.memory.equals(header, identity);
    }
    return undefined;
  };
}

/** Where the archives' classes and symbols are mapped. Undefined where that is not exported. */
export function archiveBounds(vm: Vm): Range | undefined {
  const [start, end] = ['base', 'top'].map((bound) =>
    optionalField(vm, 'MetaspaceObj', [`_shared_metaspace_${bound}`, `_aot_metaspace_${bound}`], { since: 17 }),
  );
  return start && end && { start: vm.memory.word(start.address), end: vm.memory.word(end.address) };
}

export function isArchiveMapped(vm: Vm): boolean {
  const bounds = archiveBounds(vm);
  return bounds ? bounds.start !== 0 : flagIsOn(vm, 'UseSharedSpaces');
}

/** Whether a Klass, or other metadata, came from an archive. */
export function isInArchive(vm: Vm, address: Address): boolean {
  const bounds = archiveBounds(vm);
  // No other metadata lies in a mapped file.
  return bounds ? contains(bounds, address) : rangeAt(vm.image.layout.mappings, address) !== undefined;
}

/** The bytes for which one unit of an offset in an archive stands. */
export const archiveOffsetScale = (vm: Vm): number =>
  2 ** (optionalConstant(vm, 'AOTCompressedPointers::MetadataOffsetShift', { since: 27 }) ?? 0);

export type ArchiveKind = 'CDS archive' | 'dynamic archive' | 'AOT cache';

/** Where a Klass came from. Undefined for one that was parsed or generated in this run. */
export function archiveOf(vm: Vm, klass: Address): ArchiveKind | undefined {
  if (!isInArchive(vm, klass)) return undefined;
  if (optionalFlag(vm, 'AOTCache', { since: 24 })) return 'AOT cache';
  // Object is always of the base archive.
  const [own, base] = [klass, wellKnownClass(vm, 'Object')].map(
    (each) => rangeAt(vm.image.layout.mappings, each)?.path,
  );
  return own === base ? 'CDS archive' : 'dynamic archive';
}
