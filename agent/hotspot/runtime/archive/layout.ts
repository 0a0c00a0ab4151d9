// Finds where the CDS archives are mapped, and which of them a class came from. See cds/filemap.hpp.

import { type Address, contains, type Range, rangeAt } from '../../../base/address.js';
import { optionalConstant, optionalField, staticMember } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';
import { flagIsOn } from '../flags/flags.js';
import { optionalFlag, wellKnownClass } from '../layout.js';

/** On 8 nothing of FileMapInfo is exported, and the header starts with a vtable pointer that the file lacks. */
const JDK8 = { headerPointer: 16, vtable: 8 } as const;

export function headerCopy(vm: Vm, info: Address, magic: number): Address | undefined {
  const field = optionalField(vm, 'FileMapInfo', '_header', { since: 11 });
  const header = vm.memory.word(info + (field?.offset ?? JDK8.headerPointer));
  return [header, header + JDK8.vtable].find((start) => vm.memory.u32(start) === magic);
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

/** The variable that points to the VM's FileMapInfo for an archive. Undefined without libjvm's symbols. */
export const fileMapInfoVariable = (vm: Vm, isDynamic: boolean): Address | undefined =>
  staticMember(vm, 'FileMapInfo', isDynamic ? '_dynamic_archive_info' : '_current_info');
