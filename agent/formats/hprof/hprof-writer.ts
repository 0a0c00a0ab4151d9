// Writes the records of an hprof heap dump. The format is described in HotSpot's src/hotspot/share/services/heapDumper.cpp.

import type { ByteSink } from '../../io/gzip-sink.js';
import { encodeName } from '../classfile/modified-utf8.js';
import { RECORD, RECORD_HEADER_SIZE } from './records.js';

export const ID_SIZE = 8;
/** The serial number of the empty stack trace, which stands for every allocation site. */
export const NO_TRACE = 1;

const BUFFER_SIZE = 1 << 21;

export function putId(view: DataView, at: number, id: number): void {
  view.setUint32(at, id / 2 ** 32);
  view.setUint32(at + 4, id);
}

/** Writes the hprof format, version 1.0.2, which is big-endian. */
export class HprofWriter {
  readonly bytes = Buffer.allocUnsafeSlow(BUFFER_SIZE);
  readonly view = new DataView(this.bytes.buffer);
  at = 0;
  private segmentStart: number | undefined;
  private readonly strings = new Map<string, number>();

  constructor(private readonly sink: ByteSink) {}

  start(time: number): void {
    this.at = this.bytes.write('JAVA PROFILE 1.0.2\0');
    this.u32(ID_SIZE).id(time);
  }

  u8(value: number): this {
    this.view.setUint8(this.at++, value);
    return this;
  }

  u16(value: number): this {
    this.view.setUint16(this.at, value);
    this.at += 2;
    return this;
  }

  u32(value: number): this {
    this.view.setUint32(this.at, value);
    this.at += 4;
    return this;
  }

  id(value: number): this {
    putId(this.view, this.at, value);
    this.at += ID_SIZE;
    return this;
  }

  /** Starts a top-level record. If it is longer than the buffer, call `room` between its parts. */
  record(tag: number, length: number): this {
    this.closeSegment();
    return this.room(RECORD_HEADER_SIZE + Math.min(length, BUFFER_SIZE / 2))
      .u8(tag)
      .u32(0)
      .u32(length);
  }

  room(length: number): this {
    if (this.at + length > BUFFER_SIZE) this.flush();
    return this;
  }

  /** The id of a string, which is written when it is first used. */
  string(text: string): number {
    if (!this.strings.has(text)) {
      const bytes = encodeName(text);
      this.strings.set(text, this.strings.size + 1);
      this.record(RECORD.string, ID_SIZE + bytes.length).id(this.strings.size);
      this.bytes.set(bytes, this.at);
      this.at += bytes.length;
    }
    return this.strings.get(text) as number;
  }

  /** Makes room for a record of a heap dump segment. A long one gets a segment of its own, and needs `room` between its parts. */
  reserve(length: number): this {
    if (this.segmentStart !== undefined && this.at + length <= BUFFER_SIZE) return this;
    this.record(RECORD.segment, length);
    if (length <= BUFFER_SIZE / 2) this.segmentStart = this.at;
    return this;
  }

  /** Adds bytes to the record that was started last, without copying them. */
  append(bytes: Uint8Array): void {
    this.flush();
    this.sink(bytes);
  }

  finish(): void {
    this.record(RECORD.end, 0).flush();
  }

  private closeSegment(): void {
    if (this.segmentStart !== undefined) this.view.setUint32(this.segmentStart - 4, this.at - this.segmentStart);
    this.segmentStart = undefined;
  }

  private flush(): void {
    this.sink(this.bytes.subarray(0, this.at));
    this.at = 0;
  }
}
