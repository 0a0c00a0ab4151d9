// The notes that make a core a snapshot. docs/snapshots.md specifies them.

import { ImageError } from '../../base/errors.js';
import type { Problem } from '../../base/task.js';
import type { Note } from './elf.js';
import { ElfSymbols } from './elf-symbols.js';

const SNAPSHOT_VERSION = 1;
const OWNER = 'COLDSPOT';
/** Far from the types that readelf and gdb know, some of which they take from any owner. */
const NOTE = { version: 0x43530001, symbols: 0x43530002, problem: 0x43530003 } as const;
const SYMBOLS_HEADER = 8;

export interface SnapshotExtras {
  /** The full symbol table of each library that had one, by its path in the list of mapped files. */
  readonly symbols: ReadonlyMap<string, ElfSymbols>;
  /** What was already wrong with the image that this one was made from. */
  readonly problems: readonly Problem[];
}

const u32 = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);

export function encodeSnapshotNotes({ symbols, problems }: SnapshotExtras): Note[] {
  return [
    { owner: OWNER, type: NOTE.version, data: u32(SNAPSHOT_VERSION) },
    ...[...symbols].map(([path, { entries, names }]) => ({
      owner: OWNER,
      type: NOTE.symbols,
      data: Buffer.concat([u32(entries.length, names.length), entries, names, Buffer.from(path)]),
    })),
    ...problems.map(({ kind, message }) => ({
      owner: OWNER,
      type: NOTE.problem,
      data: Buffer.from(`${kind}\0${message}`),
    })),
  ];
}

/** Undefined for a core that is not a snapshot. */
export function decodeSnapshotNotes(notes: readonly Note[]): SnapshotExtras | undefined {
  const ofType = (type: number, leastSize: number): Buffer[] =>
    notes
      .filter((note) => note.owner === OWNER && note.type === type && note.data.length >= leastSize)
      .map(({ data }) => data);
  const version = ofType(NOTE.version, 4).at(0)?.readUInt32LE();
  if (version === undefined) return undefined;
  if (version > SNAPSHOT_VERSION) {
    throw new ImageError(
      'unsupported',
      `this snapshot has format ${version}, and this coldspot reads up to ${SNAPSHOT_VERSION}; upgrade coldspot`,
    );
  }
  const symbols = ofType(NOTE.symbols, SYMBOLS_HEADER).map((data): [string, ElfSymbols] => {
    const namesStart = SYMBOLS_HEADER + data.readUInt32LE(0);
    const pathStart = namesStart + data.readUInt32LE(4);
    return [
      data.subarray(pathStart).toString(),
      new ElfSymbols(data.subarray(SYMBOLS_HEADER, namesStart), data.subarray(namesStart, pathStart)),
    ];
  });
  const problems = ofType(NOTE.problem, 1).map((data) => {
    const [kind, message = ''] = data.toString().split('\0');
    return { kind, message };
  });
  return { symbols: new Map(symbols), problems };
}
