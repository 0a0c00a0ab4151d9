// Opens the files that a process had mapped, for the pages that its core leaves out.

import { type Address, hex, PAGE } from '../base/address.js';
import { forHint, ImageError, isSystemError, probe } from '../base/errors.js';
import { type FileMapping, pageSizeOf } from '../formats/elf/core-notes.js';
import { ElfFile, PF_W, PT_LOAD } from '../formats/elf/elf.js';
import { type ByteSource, type FileSystem, openFile, readBytes } from '../io/byte-source.js';
import type { CoreFile } from './core-file.js';
import { CoreMemory, type MappedFileReader, notDumped } from './core-memory.js';
import { candidatePaths, type FileLocations, inDebuginfodCache } from './file-search.js';

/** Says whether a file is the one that the process mapped, or undefined if it cannot tell. */
export type FileCheck = (path: string, file: ByteSource) => boolean | undefined;

/** Mappings that have a name but no file behind it. */
const NOT_A_FILE = /^(\/memfd:|\/dev\/|\/SYSV|\/anon_hugepage|[^/])/;
const SAMPLED_PAGES = 64;
const MOST_OPEN = 64;

/** The files that a core names. One is used only once it has been shown to be the file that the process had. */
export class MappedFiles implements MappedFileReader {
  private readonly checks: FileCheck[] = [(path, file) => this.matchesLibrary(path, file)];
  private readonly opened = new Map<string, ByteSource | ImageError>();
  private readonly dumped: CoreMemory;
  private readonly pageSize: number;
  private readonly recent = new Map<string, ByteSource>();
  private readonly byPath = new Map<string, FileMapping[]>();
  private readonly bases = new Map<string, Address | undefined>();

  constructor(
    core: CoreFile,
    readonly fs: FileSystem,
    readonly locations: FileLocations,
  ) {
    this.dumped = new CoreMemory(core);
    this.pageSize = pageSizeOf(core.auxiliary);
  }

  /** Teaches it to recognise another kind of file. */
  addCheck(check: FileCheck): void {
    this.checks.push(check);
  }

  read(mapping: FileMapping, address: Address, target: Uint8Array): void {
    if (NOT_A_FILE.test(mapping.path)) throw notDumped(address);
    let file: ByteSource;
    try {
      file = this.open(mapping.path);
    } catch (error) {
      throw error instanceof ImageError ? new ImageError(error.kind, error.message, address) : error;
    }
    const position = mapping.fileOffset + (address - mapping.start);
    // The last page of a mapping reads as zeros past the end of its file.
    if (position + target.length > file.size + this.pageSize) {
      throw new ImageError('unmapped', `${hex(address)} is past the end of ${mapping.path}`, address);
    }
    file.readInto(position, target.fill(0).subarray(0, Math.max(0, file.size - position)));
  }

  open(path: string): ByteSource {
    if (!this.opened.has(path)) {
      // A check reads memory. This entry keeps such a read from trying to open the same file again.
      this.opened.set(path, new ImageError('file-missing', `${path} cannot be checked against the core`));
      this.opened.set(path, this.find(path));
    }
    const file = this.opened.get(path) as ByteSource | ImageError;
    if (file instanceof ImageError) throw file;
    this.markUsed(path, file);
    return file;
  }

  /** Opens a regular file, or gives undefined. */
  tryOpen(path: string): ByteSource | undefined {
    try {
      return openFile(this.fs, path);
    } catch (error) {
      if (error instanceof ImageError || isSystemError(error)) return undefined;
      throw error;
    }
  }

  /** By address. */
  mappingsOf(path: string): readonly FileMapping[] {
    if (this.byPath.size === 0)
      for (const mapping of this.dumped.mappings)
        if (!this.byPath.get(mapping.path)?.push(mapping)) this.byPath.set(mapping.path, [mapping]);
    return this.byPath.get(path) ?? [];
  }

  baseOf(path: string): Address | undefined {
    if (!this.bases.has(path))
      this.bases.set(path, this.mappingsOf(path).find(({ fileOffset }) => fileOffset === 0)?.start);
    return this.bases.get(path);
  }

  /** An ELF file as the process has it in memory. Its headers need not be at its start: patchelf moves them to its end. */
  elfIn(memory: Pick<CoreMemory, 'readInto'>, path: string): ElfFile {
    const own = this.mappingsOf(path);
    const readInto = (position: number, target: Uint8Array): void => {
      const covering = own.filter(
        ({ start, end, fileOffset }) => position >= fileOffset && position < fileOffset + end - start,
      );
      // The inaccessible mapping between two segments of a library also claims the file offsets of the later segment, so
      // the last match is the real one.
      const mapping = position < PAGE ? covering.at(0) : covering.at(-1);
      if (!mapping) throw new ImageError('corrupt', `the headers of ${path} lie outside its mappings`);
      memory.readInto(mapping.start + position - mapping.fileOffset, target);
    };
    return new ElfFile({ size: 2 ** 32, readInto, close: () => {} });
  }

  /** The build ID of a library, as the core itself records it. */
  buildIdOf(path: string): string | undefined {
    return forHint(() => this.elfIn(this.dumped, path).buildId());
  }

  close(): void {
    for (const file of this.opened.values()) if (!(file instanceof ImageError)) file.close();
    this.opened.clear();
    this.recent.clear();
  }

  /** Closes the file that was used longest ago once too many are open. It is found and checked again when it is next needed. */
  private markUsed(path: string, file: ByteSource): void {
    const { recent } = this;
    recent.delete(path);
    recent.set(path, file);
    if (recent.size <= MOST_OPEN) return;
    const [[oldest, unused]] = recent;
    unused.close();
    recent.delete(oldest);
    this.opened.delete(oldest);
  }

  private find(path: string): ByteSource | ImageError {
    let reason = 'which cannot be found or read';
    const id = this.buildIdOf(path);
    const fetched = id ? inDebuginfodCache(id, 'executable') : [];
    for (const candidate of [...candidatePaths(this.fs, path, this.locations), ...fetched]) {
      const file = this.tryOpen(candidate);
      if (!file) continue;
      const verdict = this.checks.reduce<boolean | undefined>(
        (known, check) => known ?? probe(() => check(path, file)),
        undefined,
      );
      if (verdict) return file;
      file.close();
      reason =
        verdict === false
          ? `but ${candidate} is another build`
          : `but the core holds nothing to check ${candidate} against`;
    }
    const build = id ? ` (build ID ${id})` : '';
    const remedy = 'point --java-home at the JDK that the process ran, or --sysroot at a copy of its files';
    const fetch = id ? `, or run "debuginfod-find executable ${id}"` : '';
    return new ImageError('file-missing', `the core needs ${path}${build}, ${reason}; ${remedy}${fetch}`);
  }

  private matchesLibrary(path: string, file: ByteSource): boolean | undefined {
    const base = this.baseOf(path);
    if (base === undefined) return undefined;
    // Of a library's unchanged pages, a core may have only the first. If patchelf has moved the program headers out of that
    // page, the file's own headers say what to compare, provided that there is such a page to compare.
    const isFirstPageDumped = (): boolean =>
      probe(() => this.dumped.readInto(base, Buffer.alloc(PAGE)) ?? true) ?? false;
    const loaded =
      probe(() => this.elfIn(this.dumped, path).programHeaders()) ??
      (isFirstPageDumped() ? new ElfFile(file).programHeaders() : undefined);
    if (!loaded) return undefined;
    const id = this.buildIdOf(path);
    if (id !== undefined) return probe(() => new ElfFile(file).buildId()) === id;
    const page = Buffer.alloc(PAGE);
    return loaded
      .filter((segment) => segment.type === PT_LOAD && !(segment.flags & PF_W))
      .every(({ address, offset, fileSize }) => {
        for (let at = 0; at < fileSize; at += Math.max(PAGE, Math.ceil(fileSize / SAMPLED_PAGES))) {
          const sample = page.subarray(0, Math.min(PAGE, fileSize - at));
          if (!probe(() => this.dumped.readInto(base + address + at, sample) ?? true)) continue;
          if (!probe(() => readBytes(file, offset + at, sample.length).equals(sample))) return false;
        }
        return true;
      });
  }
}
