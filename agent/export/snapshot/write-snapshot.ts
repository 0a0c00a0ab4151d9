import {
  type Address,
  alignDown,
  alignUp,
  byStart,
  contains,
  PAGE,
  type Range,
  rangeAt,
  sizeOf,
} from '../../base/address.js';
import { probe } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { encodeCoreHead } from '../../formats/elf/core-writer.js';
import { PF_R, type ProgramHeader } from '../../formats/elf/elf.js';
import type { ElfSymbols } from '../../formats/elf/elf-symbols.js';
import { encodeSnapshotNotes } from '../../formats/elf/snapshot-notes.js';
import { type OutputOptions, writeOutput } from '../../io/output-file.js';
import { PF_ZERO_TAIL, type Segment } from '../../process/core-memory.js';
import { reportImageProblems, type Vm } from '../../typedb/vm.js';
import { aliasKey, fileSelection, type Need, type Selection } from './selection.js';

type Piece = Omit<ProgramHeader, 'type'>;

const WINDOW = 1 << 20;
const ZERO_PAGE = Buffer.alloc(PAGE);
/** A shorter run of zeros is stored, which costs less than a segment of its own is worth. */
const SHORTEST_HOLE = 4 * PAGE;
const GZIP_LEVEL = 6;

/** The core's segments, and one for each file mapping that gcore gave none. */
function allSegments({ image: { layout } }: Vm): Segment[] {
  const unlisted = layout.mappings.filter(({ start }) => !rangeAt(layout.segments, start));
  return [
    ...layout.segments,
    ...unlisted.map(({ start, end }) => ({ start, end, storedEnd: start, flags: PF_R, offset: 0 })),
  ].sort(byStart);
}

/** A third of a library's read-only pages are tables for the linker. */
function splitOffUnneeded({ image }: Vm, segment: Segment, select: Selection): (Segment & { need: Need })[] {
  const path = rangeAt(image.layout.mappings, segment.start)?.path;
  const need = path === undefined ? 'useful' : select({ ...segment, path });
  const unneeded = ((path && probe(() => image.library(path)?.linkerOnlyRanges)) || []).map(({ start, end }) => ({
    start: alignUp(start, PAGE),
    end: alignDown(end, PAGE),
  }));
  const cuts = unneeded
    .flatMap(({ start, end }) => (start < end ? [start, end] : []))
    .filter((cut) => cut > segment.start && cut < segment.end);
  return [segment.start, ...new Set(cuts.sort((a, b) => a - b))].map((start, index, starts) => {
    const end = starts[index + 1] ?? segment.end;
    const storedEnd = Math.max(start, Math.min(end, segment.storedEnd));
    return {
      ...segment,
      start,
      end,
      storedEnd,
      offset: segment.offset + (start - segment.start),
      need: unneeded.some((range) => contains(range, start)) ? 'none' : need,
    };
  });
}

/** The runs of a range that are not zero. */
function nonZeroRuns(vm: Vm, range: Range, window: Buffer, onWindow: (bytes: number) => void): Range[] {
  const runs: { start: Address; end: Address }[] = [];
  for (let base = range.start; base < range.end; base += WINDOW) {
    const length = Math.min(WINDOW, range.end - base);
    vm.memory.readInto(base, window.subarray(0, length));
    onWindow(length);
    for (let at = 0; at < length; at += PAGE) {
      const end = Math.min(length, at + PAGE);
      if (ZERO_PAGE.compare(window, at, end, 0, end - at) === 0) continue;
      const last = runs.at(-1);
      if (last && base + at - last.end < SHORTEST_HOLE) last.end = base + end;
      else runs.push({ start: base + at, end: base + end });
    }
  }
  return runs;
}

function plan(vm: Vm, task: Task): { pieces: Piece[]; stored: Range[] } {
  const { layout } = vm.image;
  const select = fileSelection(vm);
  const segments = allSegments(vm).flatMap((segment) => splitOffUnneeded(vm, segment, select));
  const total = segments.reduce((sum, { start, storedEnd }) => sum + storedEnd - start, 0);
  const window = Buffer.allocUnsafe(WINDOW);
  const pieces: Piece[] = [];
  const stored: Range[] = [];
  const aliases = new Map<string | undefined, Piece[]>();
  let offset = 0;
  let done = 0;
  const onWindow = (bytes: number): void => {
    done += bytes;
    task.progress('Choosing pages', done, total);
  };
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

    const read = (readEnd: Address) => (): { runs: Range[]; end: Address } => ({
      runs: nonZeroRuns(vm, { start, end: readEnd }, window, onWindow),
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

function fullSymbolTables({ image }: Vm): Map<string, ElfSymbols> {
  const tables = new Map<string, ElfSymbols>();
  for (const path of new Set(image.layout.mappings.map((mapping) => mapping.path))) {
    const symbols = probe(() => image.library(path)?.fullSymbols);
    if (symbols) tables.set(path, symbols);
  }
  return tables;
}

/** Writes a self-contained core that holds what analysis needs of an image, and gives its size. */
export function writeSnapshot(vm: Vm, output: OutputOptions, task: Task): number {
  reportImageProblems(vm, task);
  const { core } = vm.image;
  const { pieces, stored } = plan(vm, task);
  const extras = encodeSnapshotNotes({ symbols: fullSymbolTables(vm), problems: vm.image.problems });
  const head = encodeCoreHead(core.cpu, [...core.notes.filter(({ owner }) => owner === 'CORE'), ...extras], pieces);
  const total = stored.reduce((sum, run) => sum + sizeOf(run), 0);
  const window = Buffer.allocUnsafe(WINDOW);
  return writeOutput(output, GZIP_LEVEL, (write) => {
    write(head);
    let done = 0;
    for (const { start, end } of stored) {
      for (let address = start; address < end; address += WINDOW) {
        const bytes = window.subarray(0, Math.min(WINDOW, end - address));
        vm.memory.readInto(address, bytes);
        write(bytes);
        done += bytes.length;
        task.progress('Writing the snapshot', done, total);
      }
    }
  });
}
