// Unpacks a large .debug_info in a thread, and keeps only a few of its units. libjvm's has 250 MB, and a crash needs a hundredth.

import { type PackedFile, type UnpackFailure, unpack } from '../../io/compressed.js';
import type { PoolJob } from '../../io/pool-job.js';
import { LONG_FORMAT } from '../dwarf/sections.js';

/** Of each other unit this much is kept, which has its header and its first entry. */
const HEAD_BYTES = 2048;
/** No unit is shorter than the longer of the two ways to write its length. */
const LENGTH_BYTES = 12;

export interface UnitRequest extends PackedFile {
  readonly size: number;
  /** The units that have these offsets are wanted whole. */
  readonly offsets: readonly number[];
}

export interface KeptUnit {
  readonly start: number;
  readonly bytes: Uint8Array;
}

/** Is fed a section from its start, in pieces of any size. */
class UnitPicker {
  readonly units: KeptUnit[] = [];
  position = 0;
  private readonly length = Buffer.alloc(LENGTH_BYTES);
  /** Where the present unit starts. */
  private start = 0;
  /** Undefined until its length has come. */
  private present?: { end: number; bytes: Uint8Array };

  constructor(private readonly request: UnitRequest) {}

  push(piece: Uint8Array): void {
    for (let rest = piece; rest.length > 0; ) {
      const { end, bytes } = this.present ?? { end: this.start + LENGTH_BYTES, bytes: this.length };
      const [count, filled] = [Math.min(rest.length, end - this.position), this.position - this.start];
      if (filled < bytes.length) bytes.set(rest.subarray(0, Math.min(count, bytes.length - filled)), filled);
      rest = rest.subarray(count);
      this.position += count;
      if (this.position < end) return;
      if (this.present) this.start = end;
      this.present = this.present ? undefined : this.begin();
    }
  }

  private begin(): { end: number; bytes: Uint8Array } {
    const { start, length, request } = this;
    const first = length.readUInt32LE();
    const size = first === LONG_FORMAT ? LENGTH_BYTES + Number(length.readBigUInt64LE(4)) : 4 + first;
    // A damaged length is found again by whoever reads the unit.
    const end = start + Math.max(LENGTH_BYTES + 1, size);
    const isWanted = end <= request.size && request.offsets.some((offset) => offset >= start && offset < end);
    const bytes = new Uint8Array(isWanted ? end - start : Math.min(HEAD_BYTES, end - start));
    bytes.set(length);
    this.units.push({ start, bytes });
    return { end, bytes };
  }
}

export const PICK_UNITS: PoolJob<UnitRequest, { units: KeptUnit[]; failure?: UnpackFailure }> = {
  id: 'pick-units',
  makesGarbage: true,
  mustFinish: true,
  // It reads to the end even after the last wanted unit, since the checksum is there.
  async run(request) {
    const picker = new UnitPicker(request);
    const pieces = unpack(request);
    for (;;) {
      const { bytes, failure } = (await pieces.next()).value;
      if (bytes && picker.position + bytes.length <= request.size) picker.push(bytes);
      else if (failure) return { units: [], failure };
      else if (!bytes && picker.position === request.size) return { units: picker.units };
      else return { units: [], failure: { message: 'a section has the wrong size' } };
    }
  },
  buffersOf: ({ units }) => units.map(({ bytes }) => bytes.buffer as ArrayBuffer),
};
