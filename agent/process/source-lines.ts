// The source lines and inlined functions of one library's addresses, from its own DWARF or from its debug file.

import * as nodeFs from 'node:fs';
import type { Address } from '../base/address.js';
import { ImageError, probe, reportedElsewhere } from '../base/errors.js';
import { groupsOf } from '../base/groups.js';
import type { ProgressListener } from '../base/task.js';
import { DebugInfo, type SourceFrame } from '../formats/dwarf/debug-info.js';
import { ElfDebugSections, NotAtHand } from '../formats/elf/debug-sections.js';
import { ElfFile } from '../formats/elf/elf.js';
import type { ByteSource } from '../io/byte-source.js';
import { inDebugFile, inSupplement } from './debug-files.js';
import type { Library } from './library.js';
import type { MappedFiles } from './mapped-files.js';

/** A unit leads to others, and those to still others, only where the linker has optimised across files. */
const MOST_PASSES = 8;

function tolerate<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch (error) {
    if (error instanceof NotAtHand) return undefined;
    throw error;
  }
}

export class SourceLines {
  /** Why some of its addresses, or all, have no line. */
  lack: string | undefined;
  private readonly known = new Map<Address, readonly SourceFrame[]>();
  /** The debug files are open only during a lookup. */
  private readonly open = new Map<string, ByteSource>();
  private dwarf?: { readonly sections: readonly ElfDebugSections[]; readonly info: DebugInfo; readonly path: string };

  constructor(
    private readonly library: Library,
    private readonly files: MappedFiles,
  ) {
    const { path } = library;
    const own = probe(() => this.sectionsOf(new ElfFile(files.open(path)), () => files.open(path)));
    const found = own?.hasLines ? { sections: own, path } : this.inDebugFile();
    if (found) this.use(found.sections, found.path);
    else this.lack = this.remedy();
    this.closeFiles();
  }

  /** Whether another lookup would unpack hundreds of megabytes again. */
  get isCostly(): boolean {
    return this.known.size > 0 && (this.dwarf?.sections.some(({ isStreamed }) => isStreamed) ?? false);
  }

  has(address: Address): boolean {
    return !this.dwarf || this.known.has(address);
  }

  /** Of an address that has been looked up. */
  framesAt(address: Address): readonly SourceFrame[] {
    return this.known.get(address) ?? [];
  }

  /** Many addresses cost little more than one. */
  lookUp(addresses: Iterable<Address>, progress: ProgressListener): void {
    let pending = [...new Set(addresses)].filter((address) => !this.has(address));
    const unitOf = (address: Address): number | undefined =>
      reportedElsewhere(() => tolerate(() => this.dwarf?.info.unitOf(address - this.library.bias)));
    const report = (): void => progress(`Reading the lines of ${this.library.name}`, 0, 1);
    try {
      for (let pass = 0; pending.length > 0; pass++) {
        if (pass === MOST_PASSES) throw new ImageError('corrupt', 'its units refer to each other without end');
        for (const sections of this.dwarf?.sections ?? []) if (sections.missing.size > 0) sections.fetchMissing(report);
        pending = groupsOf(pending, unitOf).flatMap(([, ofUnit]) => ofUnit.filter((address) => !this.settle(address)));
      }
    } catch (error) {
      this.fail(error);
      this.dwarf = undefined;
    } finally {
      this.closeFiles();
    }
  }

  /** False if it needs a unit that is not unpacked yet. */
  private settle(address: Address): boolean {
    const { info, sections } = this.dwarf as NonNullable<SourceLines['dwarf']>;
    const countMisses = (): number => sections.reduce((sum, { misses }) => sum + misses, 0);
    const before = countMisses();
    let frames: SourceFrame[] | undefined = [];
    try {
      frames = tolerate(() => info.framesAt(address - this.library.bias));
    } catch (error) {
      this.fail(error);
    }
    if (!frames || countMisses() > before) return false;
    this.known.set(address, frames);
    return true;
  }

  private fail(error: unknown): void {
    if (!(error instanceof ImageError)) throw error;
    const isDamaged = error.kind === 'corrupt' || error.kind === 'truncated';
    const why = isDamaged ? 'is damaged; install or copy that file again' : `cannot be read: ${error.message}`;
    this.lack = `the debug information in ${this.dwarf?.path} ${why}`;
  }

  private remedy(): string {
    const id = this.files.buildIdOf(this.library.path);
    if (id === undefined) return 'it has no debug information, and no build ID to find any by';
    return `its debug file is missing; install that, or run "debuginfod-find debuginfo ${id}"`;
  }

  private inDebugFile(): { sections: ElfDebugSections; path: string } | undefined {
    return inDebugFile(this.files, this.library.path, (elf, path) => {
      const sections = this.sectionsOf(elf, () => this.fileAt(path));
      return sections.hasLines ? { sections, path } : undefined;
    });
  }

  private use(sections: ElfDebugSections, path: string): void {
    const link = probe(() => sections.supplementLink());
    const supplement =
      link && inSupplement(this.files, link, path, (elf, found) => this.sectionsOf(elf, () => this.fileAt(found)));
    if (link && !supplement)
      this.lack = `some inlined functions' names are in ${link.path}; install that, or run "debuginfod-find debuginfo ${link.id}"`;
    sections.supplement = supplement;
    this.dwarf = { sections: [sections, supplement ?? []].flat(), info: new DebugInfo(sections, tolerate), path };
  }

  private sectionsOf(elf: ElfFile, file: () => ByteSource): ElfDebugSections {
    return new ElfDebugSections(elf, file, this.files.fs.readSync === nodeFs.readSync);
  }

  private fileAt(path: string): ByteSource {
    const file = this.open.get(path) ?? this.files.tryOpen(path);
    if (!file) throw new ImageError('file-missing', 'it is gone');
    this.open.set(path, file);
    return file;
  }

  private closeFiles(): void {
    for (const file of this.open.values()) file.close();
    this.open.clear();
  }
}
