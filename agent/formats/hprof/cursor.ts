// Reads the numbers of an hprof file one after another, from any position.

import { type Range, rangeAt } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { type IdSize, idAt } from './records.js';

/** The bytes of a dump. A parallel dump that was not finished is in several files, each of which has its own range of positions. */
export interface DumpBytes {
  readonly files: readonly Range[];
  /** Fills the whole target, or throws. */
  readInto(position: number, target: Uint8Array): void;
}

/** A jump reads this little. Each read that follows on reads twice as much as the last, up to the largest. */
const WINDOW = { smallest: 1 << 9, largest: 1 << 18 } as const;

export class Cursor {
  position = 0;
  private readonly window = Buffer.allocUnsafeSlow(WINDOW.largest);
  readonly view = new DataView(this.window.buffer);
  private start = 0;
  private length = 0;

  constructor(
    readonly source: DumpBytes,
    readonly idSize: IdSize,
  ) {}

  moveTo(position: number): this {
    this.position = position;
    return this;
  }

  skip(length: number): this {
    this.position += length;
    return this;
  }

  /** Whether a position is in the bytes that it has read, or just after them. */
  isNear(position: number): boolean {
    return position >= this.start && position <= this.start + this.length + WINDOW.smallest;
  }

  /** Moves past the next bytes, and gives their offset in `view`. */
  take(length: number): number {
    const { position } = this;
    if (this.offsetIfRead(length) < 0) this.fill(length);
    this.position += length;
    return position - this.start;
  }

  /** The offset in `view` of the next bytes, or -1 if they would have to be read first. It does not move. */
  offsetIfRead(length: number): number {
    const at = this.position - this.start;
    return at >= 0 && at + length <= this.length ? at : -1;
  }

  u8(): number {
    return this.view.getUint8(this.take(1));
  }

  u16(): number {
    return this.view.getUint16(this.take(2));
  }

  u32(): number {
    return this.view.getUint32(this.take(4));
  }

  i32(): number {
    return this.view.getInt32(this.take(4));
  }

  id(): number {
    return idAt(this.view, this.take(this.idSize), this.idSize);
  }

  /** A copy of the next bytes. */
  bytes(length: number): Buffer {
    if (length <= WINDOW.largest) {
      const at = this.take(length);
      return Buffer.from(this.window.subarray(at, at + length));
    }
    this.checkedEnd(length);
    const bytes = Buffer.allocUnsafeSlow(length);
    this.source.readInto(this.position, bytes);
    this.position += length;
    return bytes;
  }

  /** Where the file ends that the next bytes are in. It throws if they are not all there. */
  private checkedEnd(length: number): number {
    const { end = 0 } = rangeAt(this.source.files, this.position) ?? {};
    if (this.position + length <= end || length === 0) return end;
    throw new ImageError('truncated', 'it is in the part of the dump that is cut off');
  }

  private fill(needed: number): void {
    const { position } = this;
    const rest = this.checkedEnd(needed) - position;
    const ample = Math.min(
      Math.max(WINDOW.smallest, this.isNear(position) ? 2 * this.length : 0),
      WINDOW.largest,
      rest,
    );
    const read = (length: number): number => {
      this.source.readInto(position, this.window.subarray(0, length));
      return length;
    };
    this.start = position;
    this.length = 0;
    // The bytes after those that are needed may be in a gzip member that is damaged.
    this.length = (ample > needed && probe(() => read(ample))) || read(needed);
  }
}
