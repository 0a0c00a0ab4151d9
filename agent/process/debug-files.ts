// Finds the file that has a library's debug information, by its build ID. It never asks the network.

import { posix } from 'node:path';
import { PAGE } from '../base/address.js';
import { probe } from '../base/errors.js';
import { ElfFile } from '../formats/elf/elf.js';
import { cStringAt, readBytes } from '../io/byte-source.js';
import { candidatePaths, inDebuginfodCache, withoutDeletedMark } from './file-search.js';
import type { MappedFiles } from './mapped-files.js';

/** Where a debug file with this build ID may be. `paths` are as the process's machine would have them. */
function placesOf({ fs, locations }: MappedFiles, id: string, paths: readonly string[]): Set<string> {
  const installed = `/usr/lib/debug/.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`;
  const there = [installed, ...paths].flatMap((place) => candidatePaths(fs, place, locations));
  return new Set([...there, installed, ...inDebuginfodCache(id, 'debuginfo')]);
}

/** What `read` makes of the first such file that it has a use for. */
function firstOf<T>(
  files: MappedFiles,
  id: string,
  places: Iterable<string>,
  read: (elf: ElfFile, path: string) => T | undefined,
): T | undefined {
  for (const path of places) {
    const file = files.tryOpen(path);
    const elf = file && probe(() => new ElfFile(file));
    const result = elf && probe(() => (elf.buildId() === id ? read(elf, path) : undefined));
    file?.close();
    if (result) return result;
  }
  return undefined;
}

/** The name that a stripped library gives for its debug file. */
function debugLinkOf(elf: ElfFile): string | undefined {
  const section = elf.namedSections().get('.gnu_debuglink');
  return section && posix.basename(cStringAt(readBytes(elf.source, section.offset, Math.min(PAGE, section.size)), 0));
}

export function inDebugFile<T>(
  files: MappedFiles,
  library: string,
  read: (elf: ElfFile, path: string) => T | undefined,
): T | undefined {
  const id = files.buildIdOf(library);
  const path = withoutDeletedMark(library);
  const link = probe(() => debugLinkOf(new ElfFile(files.open(library))));
  const folder = posix.dirname(path);
  const linked = link ? [folder, `${folder}/.debug`, `/usr/lib/debug${folder}`].map((each) => `${each}/${link}`) : [];
  const beside = [...linked, `/usr/lib/debug${path}.debug`, `${path}.debug`, path.replace(/\.so$/, '.debuginfo')];
  return id === undefined ? undefined : firstOf(files, id, placesOf(files, id, beside), read);
}

/** The same for the file into which dwz has moved a part of another. A relative link starts at that other's folder. */
export const inSupplement = <T>(
  files: MappedFiles,
  link: { readonly path: string; readonly id: string },
  from: string,
  read: (elf: ElfFile, path: string) => T | undefined,
): T | undefined =>
  firstOf(files, link.id, [...placesOf(files, link.id, [link.path]), posix.resolve(from, '..', link.path)], read);
