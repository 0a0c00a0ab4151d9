// Brings together a core, its memory, its mapped files and its libraries.

import { type Address, contains, firstEndingAfter, hex, PAGE, rangeAt, WORD } from '../base/address.js';
import { forHint } from '../base/errors.js';
import { REDACTED } from '../base/redaction.js';
import { NOT_PAUSED, type Problem } from '../base/task.js';
import { ElfFile, PF_R, PF_W, PF_X } from '../formats/elf/elf.js';
import type { RedactedMemory } from '../formats/elf/redaction-note.js';
import { decodeSnapshotNotes, type SnapshotExtras } from '../formats/elf/snapshot-notes.js';
import type { FileSystem } from '../io/byte-source.js';
import type { ImageFile } from '../io/image-file.js';
import { AddressSpace, type MemorySource } from './address-space.js';
import { type CoreFile, truncationOf } from './core-file.js';
import { CoreMemory } from './core-memory.js';
import type { FileLocations } from './file-search.js';
import { Library } from './library.js';
import { linkedMappings } from './link-map.js';
import { MappedFiles } from './mapped-files.js';
import { RedactedSpace } from './redacted-space.js';

const AT_SYSINFO_EHDR = 33;
/** A fault below this is at a field of a null pointer. */
const NEAR_NULL = 1 << 16;
const VDSO = '[vdso]';
const LARGEST_VDSO = 4 * PAGE;

export interface ImageView {
  memoryOver?(source: MemorySource): AddressSpace;
  readonly redacted?: RedactedMemory;
}

/** A process as a core shows it. Knows nothing of Java. */
export class Image {
  readonly core: CoreFile;
  /** False if the core has no list of mapped files, so that only the program and its libraries are known. */
  readonly listsFiles: boolean;
  readonly files: MappedFiles;
  readonly layout: CoreMemory;
  readonly memory: AddressSpace;
  /** What a snapshot carries beyond a core's contents. */
  readonly snapshot: SnapshotExtras | undefined;
  /** Set if the image is redacted. */
  readonly redacted: RedactedMemory | undefined;
  /** What `estimated` has given so far. */
  readonly estimates: Record<string, unknown>;
  private readonly libraries = new Map<string, Library>();
  private readonly libraryPaths = new Map<string, boolean>();
  private knownProblems?: Problem[];

  constructor(
    private readonly stored: CoreFile,
    private readonly fs: FileSystem,
    private readonly locations: FileLocations,
    /** Absent for a live process, in a helper thread, and for a file that is read through the `fs` option. */
    readonly file?: ImageFile,
    view: ImageView = {},
  ) {
    this.listsFiles = stored.mappings.length > 0;
    const core = this.listsFiles ? stored : { ...stored, mappings: linkedMappings(stored, fs, locations) };
    this.core = core;
    this.snapshot = decodeSnapshotNotes(core.notes);
    this.files = new MappedFiles(core, fs, locations);
    // A snapshot holds all the data that it needs, so none of that comes from this machine's files.
    this.layout = new CoreMemory(core, this.snapshot ? undefined : this.files);
    this.redacted = view.redacted ?? this.snapshot?.redacted;
    this.estimates = { ...this.redacted?.estimates };
    this.memory =
      view.memoryOver?.(this.layout) ??
      (this.redacted ? new RedactedSpace(this.layout, this.redacted) : new AddressSpace(this.layout));
  }

  /**
   * For an estimate that rests on bytes which redaction removes, such as how many pages are not zero. Redaction stores the result,
   * so that is plain data.
   */
  estimated<T>(key: string, estimate: () => T): T {
    this.estimates[key] ??= estimate();
    return this.estimates[key] as T;
  }

  /** The same core, read in another way, with no helper threads and no index. Close only the `files` of the result. */
  viewed(view: ImageView, core: CoreFile = this.stored): Image {
    return new Image(core, this.fs, this.locations, undefined, view);
  }

  /** What makes every answer from this image partial. */
  get problems(): Problem[] {
    this.knownProblems ??= this.findProblems();
    return this.knownProblems;
  }

  /** The process ran while it was copied, so the image is of no single moment. */
  get wasRunning(): boolean {
    return this.snapshot?.capture?.wasRunning ?? false;
  }

  private findProblems(): Problem[] {
    const problems: Problem[] = [];
    if (this.wasRunning)
      problems.push({
        kind: NOT_PAUSED,
        message: 'the process ran while it was copied, so what changed meanwhile may be missing or inconsistent',
      });
    const message = truncationOf(this.core);
    if (message) problems.push({ kind: 'truncated', message });
    const overlap = this.core.segments.find(
      ({ address }, index, all) => index > 0 && address < all[index - 1].address + all[index - 1].memorySize,
    );
    if (overlap) {
      problems.push({
        kind: 'corrupt',
        message: `the core's segments overlap at ${hex(overlap.address)}, so its headers are damaged; copy it again`,
        address: overlap.address,
      });
    }
    return [...problems, ...(this.snapshot?.problems ?? [])];
  }

  /**
   * Whether two images are of one process. A pid can be reused, so the random addresses that the kernel chose at the start
   * are compared too.
   */
  isSameProcess({ core: other }: Image): boolean {
    const { pid, auxiliary } = this.core;
    return pid === other.pid && [...auxiliary].every(([key, value]) => other.auxiliary.get(key) === value);
  }

  /** Whether the process had anything at this address. Cheaper than a read that fails. */
  isMapped(address: Address): boolean {
    return (rangeAt(this.layout.segments, address) ?? rangeAt(this.layout.mappings, address)) !== undefined;
  }

  /** Whether the application's values are gone, or must not be shown. */
  get hidesValues(): boolean {
    return this.memory.hidesContents || this.redacted !== undefined;
  }

  /** An address that the process never had is whatever overwrote a pointer, and so may be the application's data. */
  mayBeData(address: Address | bigint): boolean {
    return address >= NEAR_NULL && !this.isMapped(Number(address));
  }

  /** For an address that the process tried to use, such as a fault's or a return address. */
  addressText(address: Address | bigint): string {
    return this.hidesValues && this.mayBeData(address) ? REDACTED : hex(address);
  }

  /** Whether the process had set this address aside, and could not read it. */
  isOnlyReserved(address: Address): boolean {
    return ((rangeAt(this.layout.segments, address)?.flags ?? PF_R) & PF_R) === 0;
  }

  /** Whether a word could point to what the process allocated: it is aligned, and in memory that no file backs. */
  mayBeMalloced(value: number): boolean {
    return value % WORD === 0 && this.isMapped(value) && !rangeAt(this.layout.mappings, value);
  }

  library(path: string): Library | undefined {
    const base = this.files.baseOf(path);
    if (base !== undefined && !this.libraries.has(path) && this.mayBeLibrary(path)) {
      this.libraries.set(path, new Library(this.memory, this.files, path, base, this.snapshot?.symbols.get(path)));
    }
    return this.libraries.get(path);
  }

  /**
   * Whether a file is mapped as a library is: with code, or in parts with different permissions. A server can map 50,000
   * other files, and those are never opened.
   */
  private mayBeLibrary(path: string): boolean {
    const known = this.libraryPaths.get(path);
    if (known !== undefined) return known;
    const starts = this.files.mappingsOf(path).map(({ start }) => start);
    const accesses = new Set(starts.map((start) => (rangeAt(this.layout.segments, start)?.flags ?? 0) & (PF_R | PF_W)));
    const mayBe = accesses.size > 1 || starts.some((start) => this.isCode(start));
    this.libraryPaths.set(path, mayBe);
    return mayBe;
  }

  libraryAt(address: Address): Library | undefined {
    const vdso = this.core.auxiliary.get(AT_SYSINFO_EHDR);
    if (
      vdso &&
      contains({ start: vdso, end: vdso + LARGEST_VDSO }, address) &&
      !rangeAt(this.layout.mappings, address) &&
      this.isCode(address)
    )
      return forHint(() => this.vdsoAt(vdso));
    // A library's bss is anonymous memory just after its last mapping.
    const { mappings } = this.layout;
    const mapping = rangeAt(mappings, address) ?? mappings[firstEndingAfter(mappings, address) - 1];
    const library = mapping && forHint(() => this.library(mapping.path));
    return library && [mapping, ...library.writableRanges].some((range) => contains(range, address))
      ? library
      : undefined;
  }

  /** gcore writes no segment for a library's code. */
  isCode(address: Address): boolean {
    const segment = rangeAt(this.layout.segments, address);
    return segment ? (segment.flags & PF_X) !== 0 : rangeAt(this.layout.mappings, address) !== undefined;
  }

  /** The kernel's own library, which no file backs. */
  private vdsoAt(base: Address): Library {
    const { memory, libraries } = this;
    const readInto = (position: number, target: Uint8Array): void => memory.readInto(base + position, target);
    const library =
      libraries.get(VDSO) ??
      new Library(
        memory,
        this.files,
        VDSO,
        base,
        undefined,
        new ElfFile({ size: LARGEST_VDSO, readInto, close: () => {} }),
      );
    libraries.set(VDSO, library);
    return library;
  }

  close(): void {
    this.file?.close();
    this.files.close();
    this.core.source.close();
  }
}
