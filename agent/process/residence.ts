// The process's mappings, and how much of each was in memory.

import type { Address, Range } from '../base/address.js';
import { byStart, firstEndingAfter, PAGE, rangeAt, sizeOf } from '../base/address.js';
import { mergeRanges, subtract } from '../base/ranges.js';
import { PF_R, PF_W, PF_X } from '../formats/elf/elf.js';
import type { Image } from './image.js';

export interface Mapping extends Range {
  /** False for addresses that are only set aside. */
  readonly isCommitted: boolean;
  readonly path?: string;
  /** Where the snapshot recorded it. */
  readonly resident?: number;
}

const ACCESS = PF_R | PF_W | PF_X;
const MOST_SAMPLES = 512;
const ZERO_PAGE = new Uint8Array(PAGE);

/** The kernel gives such memory a name, though no file backs it. */
export const isSharedAnonymous = (path: string): boolean => /^\/(dev\/zero|SYSV|memfd:|anon_hugepage)/.test(path);

/** gcore calls every segment readable, and anonymous memory that can only be read holds nothing. */
function isCommitted({ layout, listsFiles }: Image, address: Address): boolean {
  const flags = rangeAt(layout.segments, address)?.flags ?? PF_R;
  return (flags & (!listsFiles || rangeAt(layout.mappings, address) ? ACCESS : PF_W | PF_X)) !== 0;
}

/** A snapshot cuts a mapping into many segments. */
function joinedSegments({ layout, snapshot }: Image): Range[] {
  const joined: { start: number; end: number; access: number; file: unknown }[] = [];
  for (const { start, end, flags } of layout.segments) {
    const last = joined.at(-1);
    const next = { start, end, access: flags & ACCESS, file: rangeAt(layout.mappings, start) };
    if (snapshot && last?.end === start && last.access === next.access && last.file === next.file) last.end = end;
    else joined.push(next);
  }
  // gcore writes no segment for a file's unchanged pages.
  return [...joined, ...subtract(layout.mappings, mergeRanges(joined))].sort(byStart);
}

export function mappingsOf(image: Image): Mapping[] {
  const { layout, snapshot } = image;
  const recorded = snapshot?.capture?.residentSizes ?? [];
  const ranges: readonly (Range & Pick<Mapping, 'resident'>)[] =
    recorded.length > 0
      ? recorded
      : image.estimated('mappings', () => joinedSegments(image).map(({ start, end }) => ({ start, end })));
  return ranges
    .filter(({ end }) => end <= Number.MAX_SAFE_INTEGER)
    .map(({ start, end, resident }) => ({
      start,
      end,
      resident: resident && Math.min(resident, end - start),
      path: rangeAt(layout.mappings, start)?.path,
      isCommitted: isCommitted(image, start),
    }));
}

/** The parts of a range whose bytes the image itself has. */
function storedIn({ layout }: Image, range: Range): Range[] {
  const parts: Range[] = [];
  for (let index = firstEndingAfter(layout.segments, range.start); layout.segments[index]?.start < range.end; index++) {
    const segment = layout.segments[index];
    const part = { start: Math.max(range.start, segment.start), end: Math.min(range.end, layout.presentEnd(segment)) };
    if (part.end > part.start) parts.push(part);
  }
  return parts;
}

function countWritten(image: Image, range: Range): number {
  const isWritten = (page: number): boolean => !image.memory.equals(page, ZERO_PAGE);
  let bytes = 0;
  for (const part of storedIn(image, range)) {
    const pages = Math.floor(sizeOf(part) / PAGE);
    const samples = image.snapshot ? 0 : Math.min(pages, MOST_SAMPLES);
    let written = 0;
    for (let sample = 0; sample < samples; sample++)
      if (isWritten(part.start + PAGE * Math.floor((sample * pages) / samples))) written++;
    bytes += samples === 0 ? sizeOf(part) : PAGE * Math.round((pages * written) / samples);
  }
  return bytes;
}

/** A stack is used from its end, so the search stops at this many pages of zeros. */
const UNUSED_STACK_PAGES = 24;

function countWrittenStack(image: Image, range: Range): number {
  if (image.snapshot) return countWritten(image, range);
  let bytes = 0;
  for (const { start, end } of storedIn(image, range)) {
    for (let page = end - PAGE, zeros = 0; page >= start && zeros < UNUSED_STACK_PAGES; page -= PAGE) {
      const isWritten = !image.memory.equals(page, ZERO_PAGE);
      zeros = isWritten ? 0 : zeros + 1;
      if (isWritten) bytes += PAGE;
    }
  }
  return bytes;
}

/** The bytes of a range that are in pages which are not all zero. In a core, a large range is sampled. */
export const writtenBytes = (image: Image, range: Range): number =>
  image.estimated(`written ${range.start} ${sizeOf(range)}`, () => countWritten(image, range));

export const writtenStackBytes = (image: Image, range: Range): number =>
  image.estimated(`stack ${range.start} ${sizeOf(range)}`, () => countWrittenStack(image, range));
