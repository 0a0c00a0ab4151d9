// Writes a snapshot: an ELF core without the zeros, code and unused heap that no answer needs. docs/snapshots.md has the
// format.

import { type Address, alignDown, alignUp, byStart, PAGE, type Range, rangeAt, sizeOf } from '../../base/address.js';
import { forHint, probe } from '../../base/errors.js';
import { mergeRanges, splitBy, totalSize } from '../../base/ranges.js';
import { reportImageProblems } from '../../base/resolver.js';
import { NOT_PAUSED, type Task } from '../../base/task.js';
import { isActivityNote } from '../../formats/elf/activity-note.js';
import { encodeCoreHead } from '../../formats/elf/core-writer.js';
import { type Note, PF_R, type ProgramHeader } from '../../formats/elf/elf.js';
import type { ElfSymbols } from '../../formats/elf/elf-symbols.js';
import { encodeSnapshotNotes, type SnapshotExtras } from '../../formats/elf/snapshot-notes.js';
import { bufferForPages } from '../../io/copy-speed.js';
import type { createAtomically, OutputOptions } from '../../io/output-file.js';
import { writeOutput } from '../../io/write-output.js';
import { PF_UNUSED, PF_ZERO_TAIL, type Segment } from '../../process/core-memory.js';
import type { Vm } from '../../typedb/vm.js';
import { aliasKey, fileSelection, type Need, type Selection } from './selection.js';
import { type Kept, PageChooser, WINDOW } from './stored-pages.js';

type Piece = Omit<ProgramHeader, 'type'>;

/** Higher levels take several times as long, for a tenth less. */
const GZIP_LEVEL = 2;

/** The core's segments, and one for each file mapping that gcore gave none. */
function allSegments({ image: { layout } }: Vm): Segment[] {
  const unlisted = layout.mappings.filter(({ start }) => !rangeAt(layout.segments, start));
  return [
    ...layout.segments,
    ...unlisted.map(({ start, end }) => ({ start, end, storedEnd: start, flags: PF_R, offset: 0 })),
  ].sort(byStart);
}

function partOf(segment: Segment, { start, end }: Range): Segment {
  const storedEnd = Math.max(start, Math.min(end, segment.storedEnd));
  return { ...segment, start, end, storedEnd, offset: segment.offset + (start - segment.start) };
}

const wholePagesIn = ({ start, end }: Range = { start: 0, end: 0 }): Range[] =>
  mergeRanges([{ start: alignUp(start, PAGE), end: alignDown(end, PAGE) }]);

/**
 * Splits a segment by how much each part is needed. A library's relocations are left out, and its unwind tables are kept if
 * the image has them.
 */
function splitByNeed({ image }: Vm, segment: Segment, select: Selection): (Segment & { need: Need })[] {
  const path = rangeAt(image.layout.mappings, segment.start)?.path;
  if (segment.flags & PF_UNUSED) return [{ ...segment, need: 'none' }];
  if (path === undefined) return [{ ...segment, need: 'useful' }];
  const need = select({ ...segment, path });
  if (need === 'none') return [{ ...segment, need }];
  const library = probe(() => image.library(path));
  const relocations = wholePagesIn(probe(() => library?.relocations));
  const unwinding = wholePagesIn(library?.unwindTail);
  return splitBy(segment, relocations).flatMap((part): (Segment & { need: Need })[] => {
    if (part.isInside) return [{ ...partOf(segment, part), need: 'none' }];
    return splitBy(part, unwinding).map((each) => ({
      ...partOf(segment, each),
      need: each.isInside ? 'useful' : need,
    }));
  });
}

function plan(vm: Vm, task: Task, kept?: Kept, heap: readonly Range[] = []): { pieces: Piece[]; stored: Range[] } {
  const { layout } = vm.image;
  const select = fileSelection(vm);
  const segments = allSegments(vm).flatMap((segment) => splitByNeed(vm, segment, select));
  const total = segments.reduce((sum, { start, storedEnd }) => sum + storedEnd - start, 0);
  const pieces: Piece[] = [];
  const stored: Range[] = [];
  const aliases = new Map<string | undefined, Piece[]>();
  let offset = 0;
  let done = 0;
  const pages = new PageChooser(vm, kept, (bytes) => {
    done += bytes;
    task.progress('Choosing pages', done, total);
  });
  for (const segment of segments) {
    const { start, end, need } = segment;
    const flags = segment.flags & ~PF_ZERO_TAIL;
    const file = rangeAt(layout.mappings, start);
    if (need === 'none') {
      pieces.push({ address: start, offset, fileSize: 0, memorySize: end - start, flags });
      continue;
    }
    const key = file && aliasKey({ start, end, path: file.path, fileOffset: file.fileOffset + (start - file.start) });
    const twin = key === undefined ? undefined : aliases.get(key);
    if (twin) {
      for (const piece of twin) pieces.push({ ...piece, address: piece.address - twin[0].address + start });
      continue;
    }

    const isHeap = file === undefined && (rangeAt(heap, start)?.end ?? 0) >= end;
    const read = (readEnd: Address) => (): { runs: Range[]; end: Address } => ({
      runs: isHeap ? pages.runsOfHeap({ start, end: readEnd }) : pages.nonZeroRuns({ start, end: readEnd }),
      end: readEnd,
    });
    const endsInZeros = (segment.flags & PF_ZERO_TAIL) !== 0 && layout.presentEnd(segment) === segment.storedEnd;
    const wantsFile = file !== undefined && (flags & PF_R) !== 0 && !endsInZeros;
    const readWhole = (): { runs: Range[]; end: Address } | undefined =>
      need === 'essential' ? task.attempt('the snapshot is not whole', read(end)) : probe(read(end));
    const whole = wantsFile ? readWhole() : undefined;
    const content = whole ?? read(layout.presentEnd(segment))();
    const knownEnd = endsInZeros ? end : content.end;
    const first = pieces.length;
    // Each piece is a run of stored bytes and the zeros that follow it.
    const runs =
      content.runs[0]?.start === start || knownEnd === start ? content.runs : [{ start, end: start }, ...content.runs];
    runs.forEach((run, index) => {
      const memorySize = (runs[index + 1]?.start ?? knownEnd) - run.start;
      pieces.push({
        address: run.start,
        offset,
        fileSize: sizeOf(run),
        memorySize,
        flags: memorySize > sizeOf(run) ? flags | PF_ZERO_TAIL : flags,
      });
      stored.push(run);
      offset += sizeOf(run);
    });
    if (knownEnd < end) pieces.push({ address: knownEnd, offset, fileSize: 0, memorySize: end - knownEnd, flags });
    aliases.set(key, pieces.slice(first));
  }
  return { pieces, stored };
}

export function fullSymbolTables({ image }: Vm): Map<string, ElfSymbols> {
  const tables = new Map<string, ElfSymbols>();
  for (const path of new Set(image.layout.mappings.map((mapping) => mapping.path))) {
    const symbols = forHint(() => image.library(path)?.fullSymbols);
    if (symbols) tables.set(path, symbols);
  }
  return tables;
}

/** What a snapshot of this image carries beyond its memory. */
export function extrasOf(vm: Vm): SnapshotExtras {
  const { image } = vm;
  // That problem is not stored, since the note about the capture already says that the JVM was not paused.
  const problems = image.problems.filter(({ kind }) => kind !== NOT_PAUSED);
  return { symbols: fullSymbolTables(vm), problems, capture: image.snapshot?.capture, redacted: image.redacted };
}

/** Writes a self-contained core that holds what analysis needs of an image, and gives its size. */
export function writeSnapshot(vm: Vm, output: OutputOptions, task: Task): number {
  reportImageProblems(vm, task);
  return writeWithExtras(vm, extrasOf(vm), output, task);
}

export interface Rewriting {
  readonly create?: typeof createAtomically;
  /** Every other byte is written as zero. */
  readonly kept?: Kept;
  /** In place of the image's own. */
  readonly notes?: readonly Note[];
}

export function writeWithExtras(
  vm: Vm,
  extras: SnapshotExtras,
  output: OutputOptions,
  task: Task,
  { create, kept, notes = vm.image.core.notes }: Rewriting = {},
): number {
  const { core } = vm.image;
  const { pieces, stored } = plan(vm, task, kept, extras.redacted?.heap);
  const head = encodeCoreHead(
    core.cpu,
    [
      ...notes.filter((note) => ['CORE', 'LINUX'].includes(note.owner) || isActivityNote(note)),
      ...encodeSnapshotNotes(extras),
    ],
    pieces,
  );
  const total = totalSize(stored);
  const window = bufferForPages(WINDOW);
  return writeOutput(output, { gzip: { level: GZIP_LEVEL }, create }, (write) => {
    write(head);
    let done = 0;
    for (const { start, end } of stored) {
      for (let address = start; address < end; address += WINDOW) {
        const bytes = window.subarray(0, Math.min(WINDOW, end - address));
        vm.memory.scanning.readInto(address, bytes);
        kept?.apply(address, bytes);
        write(bytes);
        done += bytes.length;
        task.progress('Writing the snapshot', done, total);
      }
    }
  });
}
