// Copies the planned pieces of a process into the spool, and lists them as the segments of a core.

import type { Range } from '../base/address.js';
import { rangeAt, sizeOf } from '../base/address.js';
import { splitBy } from '../base/ranges.js';
import type { ProgramHeader } from '../formats/elf/elf.js';
import { PT_LOAD } from '../formats/elf/elf.js';
import type { ByteSource } from '../io/byte-source.js';
import type { Piece } from './pieces.js';
import type { LiveMemory } from './process/live-memory.js';
import type { Spool } from './spool.js';
import type { Run } from './spool-copy.js';

/**
 * A piece that the process cannot change is not copied in the pause, but read from its file when the snapshot is written.
 * Such pieces get offsets from here on, far above those of the spool.
 */
const CONSTANTS_START = 2 ** 48;

const NEVER = new Int32Array(1);

const runKey = ({ fd, position, length }: Run): string => `${fd} ${position} ${length}`;

/** The runs of bytes that must be copied. Memory that is mapped at several addresses, as ZGC's heap is, is copied once. */
function runsOf(pieces: readonly Piece[]): Map<string, Run> {
  return new Map(pieces.flatMap(({ run, isConstant }) => (run && !isConstant ? [[runKey(run), run]] : [])));
}

export const bytesToCopy = (pieces: readonly Piece[]): number =>
  [...runsOf(pieces).values()].reduce((sum, { length }) => sum + length, 0);

/** The segments of a core, and their bytes. */
export class Copy {
  private readonly segments: ProgramHeader[] = [];
  /** By their offsets. */
  private readonly constants: (Range & { readonly piece: Piece })[] = [];

  constructor(
    private readonly memory: LiveMemory,
    private readonly spool: Spool,
  ) {
    spool.rewind();
  }

  /** Copies the pieces. It gives a function that records them as segments, which can wait until the JVM runs again. */
  take(pieces: readonly Piece[], cancelled: Int32Array = NEVER): () => void {
    const runs = runsOf(pieces);
    const { start, unreadable } = this.spool.append([...runs.values()], cancelled);
    return () => {
      const offsets = new Map<string, number>();
      let offset = start;
      for (const [key, { length }] of runs) {
        offsets.set(key, offset);
        offset += length;
      }
      for (const piece of pieces) this.add(piece, piece.run && offsets.get(runKey(piece.run)), unreadable);
    };
  }

  stored(): { source: ByteSource; segments: ProgramHeader[] } {
    const readInto = (offset: number, target: Uint8Array): void => {
      const constant = rangeAt(this.constants, offset);
      if (constant) this.memory.read(constant.piece, constant.piece.start + offset - constant.start, target);
      else this.spool.readInto(offset, target);
    };
    const segments = this.segments.sort((a, b) => a.address - b.address);
    return { segments, source: { size: Number.MAX_SAFE_INTEGER, readInto, close: () => {} } };
  }

  private add(piece: Piece, offset: number | undefined, unreadable: readonly Range[]): void {
    const { segments, constants } = this;
    if (!piece.run) segments.push(segmentOf(piece, piece.flags));
    else if (offset === undefined) {
      const start = constants.at(-1)?.end ?? CONSTANTS_START;
      constants.push({ start, end: start + sizeOf(piece), piece });
      segments.push(segmentOf(piece, piece.flags, start));
    } else {
      // A page that the kernel will not read, such as a guard page, is left out.
      for (const { start, end, isInside } of splitBy({ start: offset, end: offset + sizeOf(piece) }, unreadable)) {
        const range = { start: piece.start + start - offset, end: piece.start + end - offset };
        segments.push(segmentOf(range, piece.flags, isInside ? undefined : start));
      }
    }
  }
}

function segmentOf(range: Range, flags: number, offset?: number): ProgramHeader {
  const memorySize = sizeOf(range);
  return {
    type: PT_LOAD,
    flags,
    address: range.start,
    offset: offset ?? 0,
    fileSize: offset === undefined ? 0 : memorySize,
    memorySize,
  };
}
