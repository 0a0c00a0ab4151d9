// The notes that make a core a snapshot. docs/snapshots.md specifies them.

import type { Range } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { withoutRepeats } from '../../base/ranges.js';
import type { Problem } from '../../base/task.js';
import { wordAt } from '../../io/byte-source.js';
import type { Note } from './elf.js';
import { ElfSymbols } from './elf-symbols.js';
import { decodeRedactedMemory, encodeRedactedMemory, type RedactedMemory } from './redaction-note.js';

/** Only a redacted snapshot has the later version. A release that cannot know its zeros from true ones then refuses it. */
const VERSION = { whole: 2, redacted: 3 } as const;
export const OWNER = 'COLDSPOT';
/** Far from the types that readelf and gdb know, some of which they take from any owner. */
export const NOTE = {
  version: 0x43530001,
  symbols: 0x43530002,
  problem: 0x43530003,
  capture: 0x43530004,
  resident: 0x43530005,
  activity: 0x43530006,
  redaction: 0x43530007,
} as const;
const SYMBOLS_HEADER = 8;

const CAPTURE = { takenAt: 0, memoryLimit: 8, flags: 16, size: 24 } as const;
const WAS_RUNNING = 1;
const RESIDENT = { start: 0, end: 8, resident: 16, swapped: 24, size: 32 } as const;

/** The bytes of one mapping that were in memory, and in swap. */
export interface ResidentSize extends Range {
  readonly resident: number;
  readonly swapped: number;
}

/** What only a copy of a running process knows. */
export interface CaptureFacts {
  /** In milliseconds since 1970. */
  readonly takenAt: number;
  /** The process ran while it was copied, so the image is of no single moment. */
  readonly wasRunning: boolean;
  /** Of its container. */
  readonly memoryLimit: number | undefined;
  readonly residentSizes: readonly ResidentSize[];
}

export interface SnapshotExtras {
  /** Absent in version 1, and in a snapshot that was made from a core. */
  readonly capture?: CaptureFacts;
  /** The full symbol table of each library that had one, by its path in the list of mapped files. */
  readonly symbols: ReadonlyMap<string, ElfSymbols>;
  /** What was already wrong with the image that this one was made from. */
  readonly problems: readonly Problem[];
  readonly redacted?: RedactedMemory;
}

const u32 = (...values: number[]): Buffer => Buffer.from(Uint32Array.from(values).buffer);

const u64 = (values: readonly number[]): Buffer => Buffer.from(BigUint64Array.from(values, BigInt).buffer);

const encodeCapture = ({ takenAt, memoryLimit = 0, wasRunning, residentSizes }: CaptureFacts): Note[] => [
  { owner: OWNER, type: NOTE.capture, data: u64([takenAt, memoryLimit, wasRunning ? WAS_RUNNING : 0]) },
  {
    owner: OWNER,
    type: NOTE.resident,
    data: u64(residentSizes.flatMap(({ start, end, resident, swapped }) => [start, end, resident, swapped])),
  },
];

function decodeCapture(capture: Buffer, sizes: Buffer = Buffer.alloc(0)): CaptureFacts {
  const listed = Array.from({ length: Math.floor(sizes.length / RESIDENT.size) }, (_, index) => {
    const field = (name: keyof ResidentSize): number => wordAt(sizes, RESIDENT.size * index + RESIDENT[name]);
    return { start: field('start'), end: field('end'), resident: field('resident'), swapped: field('swapped') };
  });
  return {
    takenAt: wordAt(capture, CAPTURE.takenAt),
    memoryLimit: wordAt(capture, CAPTURE.memoryLimit) || undefined,
    wasRunning: (capture[CAPTURE.flags] & WAS_RUNNING) !== 0,
    // Some snapshots have a mapping twice, as the kernel listed it.
    residentSizes: withoutRepeats(listed),
  };
}

export function encodeSnapshotNotes({ symbols, problems, capture, redacted }: SnapshotExtras): Note[] {
  return [
    { owner: OWNER, type: NOTE.version, data: u32(redacted ? VERSION.redacted : VERSION.whole) },
    ...(redacted ? [{ owner: OWNER, type: NOTE.redaction, data: encodeRedactedMemory(redacted) }] : []),
    ...(capture ? encodeCapture(capture) : []),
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
  if (version > VERSION.redacted) {
    throw new ImageError(
      'unsupported',
      `this snapshot has format ${version}, and this coldspot reads up to ${VERSION.redacted}; upgrade coldspot`,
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
  const capture = ofType(NOTE.capture, CAPTURE.size).at(0);
  return {
    symbols: new Map(symbols),
    problems,
    redacted: version === VERSION.redacted ? decodeRedactedMemory(ofType(NOTE.redaction, 0)[0]) : undefined,
    capture: capture && decodeCapture(capture, ofType(NOTE.resident, 0).at(0)),
  };
}
