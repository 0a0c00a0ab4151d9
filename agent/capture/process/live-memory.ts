// Reads a running process's memory without making more of it resident.

import * as fs from 'node:fs';
import type { Address, Range } from '../../base/address.js';
import { alignDown, alignUp, hex, rangeAt, WORD } from '../../base/address.js';
import { attemptCall, ImageError } from '../../base/errors.js';
import { splitBy } from '../../base/ranges.js';
import type { ByteSource } from '../../io/byte-source.js';
import { systemCalls } from '../../io/system-calls.js';
import { PROCESS_MEMORY, type Run, readRun } from '../spool-copy.js';

export interface ProcessMapping extends Range {
  readonly flags: number;
  readonly fileOffset: number;
  readonly isShared: boolean;
  readonly inode: bigint;
  /** Absent for anonymous memory. */
  readonly path: string | undefined;
  /** The kernel's own code, which has contents although no file backs it. */
  readonly isVdso: boolean;
}

/** A range of one mapping, and where its bytes can be read. */
export interface MemoryPart extends Range {
  /** Absent for zeros. */
  readonly run?: Run;
  /** Its bytes are those of its file, and the process cannot change them. */
  readonly isConstant?: boolean;
  /** Reading it would allocate memory in the process, so it is left out. */
  readonly isUnknown?: boolean;
}

const PAGEMAP_WINDOW = 1 << 16;
/** The top byte of a pagemap entry. A guard page counts as swapped, and shows itself when it cannot be read. */
const PAGE_IS = { present: 0x80, swapped: 0x40, ofFile: 0x20 } as const;
const SEEK = { data: 3, hole: 4 } as const;

/**
 * The memory of a running process. Reading a page through the process makes it resident there, so that is done only for the
 * pages that the process has written. The others are zeros, or are read from their files.
 */
export class LiveMemory {
  /**
   * /proc/PID/pagemap, which says which pages are present. gVisor has none, and reading another user's needs
   * CAP_DAC_READ_SEARCH.
   */
  private readonly pagemap: number | undefined;
  private readonly entries = Buffer.allocUnsafeSlow(WORD * PAGEMAP_WINDOW);
  private readonly files = new Map<string, { fd: number; size: number } | undefined>();

  constructor(
    private readonly pid: number,
    readonly pageSize: number,
  ) {
    this.pagemap = attemptCall(() => fs.openSync(`/proc/${pid}/pagemap`, 'r'));
  }

  /**
   * Splits a range of whole pages by where its bytes are. If the range `isInUse`, the pagemap is not consulted for
   * anonymous memory: an untouched page then reads as the kernel's shared page of zeros, which only costs time.
   */
  partsOf(mapping: ProcessMapping, range: Range, isInUse: boolean = false): MemoryPart[] {
    const inProcess = ({ start, end }: Range): MemoryPart => ({
      start,
      end,
      run: { fd: PROCESS_MEMORY, position: start, length: end - start },
    });
    const file = this.fileOf(mapping);
    // To read a page of shared memory that was never used would allocate it, in the process's container.
    if (!file && mapping.isShared && !isInUse)
      return splitBy(range, this.pagesOf(range, 0) ?? [range]).map((part) =>
        part.isInside ? inProcess(part) : { ...part, isUnknown: true },
      );
    const isAnonymous = mapping.path === undefined || mapping.path === '/dev/zero';
    if (!file && (!isAnonymous || mapping.isVdso || isInUse)) return [inProcess(range)];
    const elsewhere = ({ start, end }: Range): MemoryPart => ({
      start,
      end,
      run: file && { fd: file.fd, position: mapping.fileOffset + start - mapping.start, length: end - start },
      isConstant: !mapping.isShared,
    });
    if (file && mapping.isShared) {
      const stored = isInUse ? [range] : this.withoutHoles(file.fd, range, mapping.fileOffset - mapping.start);
      return splitBy(range, stored).map((part) => (part.isInside ? elsewhere(part) : part));
    }
    const own = this.pagesOf(range, PAGE_IS.ofFile) ?? [range];
    return splitBy(range, own).map((part) => (part.isInside ? inProcess(part) : elsewhere(part)));
  }

  /** The file behind a mapping, also if it is deleted or has no name. Undefined if we may not open it. */
  fileOf(mapping: ProcessMapping): { fd: number; size: number } | undefined {
    if (mapping.path === undefined) return undefined;
    const key = `${mapping.inode} ${mapping.path}`;
    if (!this.files.has(key)) this.files.set(key, this.openFile(mapping));
    return this.files.get(key);
  }

  /** A source in which a position is an address. */
  sourceOver(mappings: readonly ProcessMapping[]): ByteSource {
    const readInto = (address: Address, target: Uint8Array): void => {
      for (let done = 0; done < target.length; ) {
        const start = address + done;
        const mapping = rangeAt(mappings, start);
        if (!mapping) throw this.unreadable(start);
        const end = Math.min(mapping.end, address + target.length);
        for (const part of this.partsOf(
          mapping,
          {
            start: alignDown(start, this.pageSize),
            end: alignUp(end, this.pageSize),
          },
          true,
        )) {
          const from = Math.max(start, part.start);
          this.read(part, from, target.subarray(from - address, Math.min(end, part.end) - address));
        }
        done = end - address;
      }
    };
    return { size: Number.MAX_SAFE_INTEGER, readInto, close: () => {} };
  }

  /** Reads a part from this address on. The last page of a file reads as zeros past its end. */
  read({ start, run }: MemoryPart, address: Address, target: Uint8Array): void {
    let done = 0;
    while (run && done < target.length) {
      const position = run.position + address - start + done;
      const count = readRun(this.pid, { fd: run.fd, position, length: target.length - done }, target.subarray(done));
      if (count === 0 && (run.fd === PROCESS_MEMORY || target.length - done >= this.pageSize))
        throw this.unreadable(address + done);
      if (count === 0) break;
      done += count;
    }
    target.fill(0, done);
  }

  close(): void {
    for (const fd of [this.pagemap, ...[...this.files.values()].map((file) => file?.fd)])
      if (fd !== undefined) fs.closeSync(fd);
  }

  private unreadable(address: Address): ImageError {
    return new ImageError('not-dumped', `the kernel will not read ${hex(address)} of process ${this.pid}`, address);
  }

  /** The pages of a range that its file has data for. `toOffset` is added to an address to give its place in the file. */
  private withoutHoles(fd: number, range: Range, toOffset: number): Range[] {
    const { lseek } = systemCalls();
    const runs: Range[] = [];
    for (let at = range.start; at < range.end; ) {
      const data = lseek(fd, at + toOffset, SEEK.data);
      if (data < 0) return systemCalls().errorCode() === 'ENXIO' ? runs : [range];
      at = alignUp(lseek(fd, data, SEEK.hole) - toOffset, this.pageSize);
      runs.push({ start: alignDown(data - toOffset, this.pageSize), end: at });
    }
    return runs;
  }

  /** The pages that the process has in memory or in swap, but for those with an `excluded` bit. Undefined without a pagemap. */
  private pagesOf(range: Range, excluded: number): Range[] | undefined {
    const { entries, pageSize, pagemap } = this;
    if (pagemap === undefined) return undefined;
    const runs: { start: number; end: number }[] = [];
    let last = { start: 0, end: -1 };
    for (let page = range.start; page < range.end; ) {
      const wanted = Math.min(entries.length, (WORD * (range.end - page)) / pageSize);
      const length = fs.readSync(pagemap, entries, 0, wanted, WORD * (page / pageSize));
      if (length === 0) throw this.unreadable(page);
      for (let at = WORD - 1; at < length; at += WORD, page += pageSize) {
        if (!(entries[at] & (PAGE_IS.present | PAGE_IS.swapped)) || entries[at] & excluded) continue;
        if (last.end !== page) {
          last = { start: page, end: page };
          runs.push(last);
        }
        last.end += pageSize;
      }
    }
    return runs;
  }

  private *placesOf({ start, end, path = '' }: ProcessMapping): Generator<string> {
    const proc = `/proc/${this.pid}`;
    // The places where the file may be found. map_files needs CAP_SYS_ADMIN or CAP_CHECKPOINT_RESTORE. The plain path is
    // right for a process under chroot.
    yield* [`${proc}/map_files/${start.toString(16)}-${end.toString(16)}`, `${proc}/root${path}`, path];
    for (const fd of attemptCall(() => fs.readdirSync(`${proc}/fd`)) ?? []) {
      const link = `${proc}/fd/${fd}`;
      if (attemptCall(() => fs.readlinkSync(link)) === path) yield link;
    }
  }

  private openFile(mapping: ProcessMapping): { fd: number; size: number } | undefined {
    for (const place of this.placesOf(mapping)) {
      // Checked before opening, since opening a device can have effects.
      const status = attemptCall(() => fs.statSync(place, { bigint: true }));
      const fd =
        status?.isFile() && status.ino === mapping.inode ? attemptCall(() => fs.openSync(place, 'r')) : undefined;
      if (fd !== undefined) return { fd, size: Number(status?.size) };
    }
    return undefined;
  }
}
