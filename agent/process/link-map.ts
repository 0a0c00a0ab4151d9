// Linux leaves its list of mapped files (NT_FILE) out of a core once that would pass 4 MiB, which takes some 30,000 files.
// The dynamic linker's own list still has the program and its libraries.

import { type Address, alignDown, alignUp, WORD } from '../base/address.js';
import { attemptCall, bounded, probe } from '../base/errors.js';
import { type FileMapping, pageSizeOf } from '../formats/elf/core-notes.js';
import { ElfFile, type ProgramHeader, PT_DYNAMIC, PT_LOAD, parseProgramHeaders } from '../formats/elf/elf.js';
import { type FileSystem, openFile } from '../io/byte-source.js';
import { AddressSpace } from './address-space.js';
import type { CoreFile } from './core-file.js';
import { CoreMemory } from './core-memory.js';
import { candidatePaths, type FileLocations } from './file-search.js';
import { dynamicTags } from './library.js';

const AT = { PHDR: 3, PHENT: 4, PHNUM: 5, EXECFN: 31 } as const;
const PT_PHDR = 6;
const DT_DEBUG = 21;
const FIRST_IN_R_DEBUG = WORD;
const LINK_MAP = { bias: 0, name: 8, dynamic: 16, next: 24 } as const;

interface Linked {
  readonly path: string;
  /** What turns the file's own addresses into the process's. */
  readonly bias: number;
  readonly dynamic: Address;
}

const addressOf = (headers: readonly ProgramHeader[], type: number): number =>
  headers.find((header) => header.type === type)?.address ?? Number.NaN;

function* linkedFrom(memory: AddressSpace, debug: Address): Generator<Linked> {
  let count = 0;
  for (let link = memory.word(debug + FIRST_IN_R_DEBUG); link !== 0; link = memory.word(link + LINK_MAP.next)) {
    bounded(++count, 'type database entries');
    const path = probe(() => memory.cStringAt(link + LINK_MAP.name));
    // The program has no name there, and the vdso no file.
    if (path?.includes('/'))
      yield { path, bias: memory.word(link + LINK_MAP.bias), dynamic: memory.word(link + LINK_MAP.dynamic) };
  }
}

/** From memory or, where patchelf has moved them to pages that the core lacks, from the file. */
function headersOf(memory: AddressSpace, linked: Linked, fs: FileSystem, locations: FileLocations): ProgramHeader[] {
  const { path, bias, dynamic } = linked;
  const fits = (headers: ProgramHeader[] = []): boolean => bias + addressOf(headers, PT_DYNAMIC) === dynamic;
  const readInto = (position: number, target: Uint8Array): void => memory.readInto(bias + position, target);
  const inMemory = probe(() => new ElfFile({ size: 2 ** 32, readInto, close: () => {} }).programHeaders());
  if (inMemory && fits(inMemory)) return inMemory;
  for (const candidate of candidatePaths(fs, path, locations)) {
    const file = attemptCall(() => probe(() => openFile(fs, candidate)));
    const headers = file && probe(() => new ElfFile(file).programHeaders());
    file?.close();
    if (headers && fits(headers)) return headers;
  }
  return [];
}

/** The mappings of the program and its libraries. None if the dynamic linker's list cannot be found. */
export function linkedMappings(core: CoreFile, fs: FileSystem, locations: FileLocations): FileMapping[] {
  const memory = new AddressSpace(new CoreMemory(core));
  const pageSize = pageSizeOf(core.auxiliary);
  const given = (key: number): number => core.auxiliary.get(key) ?? 0;
  const mappings: FileMapping[] = [];
  const add = (path: string, bias: number, headers: readonly ProgramHeader[]): void => {
    let floor = 0;
    for (const { address, offset, fileSize } of headers.filter(({ type }) => type === PT_LOAD)) {
      const start = Math.max(floor, alignDown(bias + address, pageSize));
      const end = alignUp(bias + address + fileSize, pageSize);
      if (end > start) mappings.push({ start, end, fileOffset: offset + start - (bias + address), path });
      floor = end;
    }
  };
  probe(() => {
    const own = parseProgramHeaders(memory.bytes(given(AT.PHDR), given(AT.PHENT) * given(AT.PHNUM)));
    const bias = given(AT.PHDR) - addressOf(own, PT_PHDR);
    const debug = dynamicTags(memory, bias + addressOf(own, PT_DYNAMIC)).get(DT_DEBUG);
    if (!debug) return;
    add(memory.cString(given(AT.EXECFN)), bias, own);
    for (const linked of linkedFrom(memory, debug))
      add(linked.path, linked.bias, headersOf(memory, linked, fs, locations));
  });
  return mappings;
}
