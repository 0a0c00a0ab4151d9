import { Volume } from 'memfs';
import { encodeCoreHead, encodeProcessNotes } from '../../agent/formats/elf/core-writer.ts';
import { openFile } from '../../agent/io/byte-source.ts';
import { ARCHES } from '../../agent/process/arch/arches.ts';
import { readCore } from '../../agent/process/core-file.ts';
import { Image } from '../../agent/process/image.ts';

/** A core of these segments. One without `data` was not dumped. */
export function coreBytes(segments, mappings = [], cpu = ARCHES[0], extraNotes = []) {
  let offset = 0;
  const headers = segments.map(({ address, data = Buffer.alloc(0), size = data.length, flags = 6 }) => {
    offset += data.length;
    return { address, flags, offset: offset - data.length, fileSize: data.length, memorySize: size };
  });
  const notes = encodeProcessNotes(cpu, {
    pid: 7,
    program: 'sample',
    threads: [],
    mappings,
    auxiliaryVector: Buffer.alloc(16),
  });
  return Buffer.concat([
    encodeCoreHead(cpu, [...notes, ...extraNotes], headers),
    ...segments.flatMap(({ data }) => data ?? []),
  ]);
}

export function imageOf(core, files = {}, locations = {}) {
  const fs = Volume.fromJSON({ '/core': core, ...files });
  return new Image(readCore(openFile(fs, '/core')), fs, locations);
}

/** A block of memory that a test lays structures out in. */
export class Arena {
  used = 64;

  constructor(address = 0x7f00_0000_0000, size = 1 << 18) {
    this.address = address;
    this.data = Buffer.alloc(size);
  }

  put(bytes) {
    const at = this.used;
    this.data.set(bytes, at);
    this.used += 8 * Math.ceil((bytes.length + 1) / 8);
    return this.address + at;
  }

  words = (...values) => this.put(Buffer.from(BigUint64Array.from(values, BigInt).buffer));
  ints = (values) => this.put(Buffer.from(Uint32Array.from(values).buffer));
  text = (text) => this.put(Buffer.from(`${text}\0`));
  /** A Symbol as 17 and later lay it out. */
  symbolBytes = (name) => Buffer.concat([Buffer.from([0xff, 0xff, 0, 0, name.length & 0xff, name.length >> 8]), name]);

  get memory() {
    return imageOf(coreBytes([this])).memory;
  }
}

/** The first page of a shared library, with a build ID, and one more page of this text. */
export function libraryBytes(buildId, text) {
  const file = Buffer.alloc(8192);
  const note = { owner: 'GNU', type: 3, data: Buffer.from(buildId, 'hex') };
  const head = encodeCoreHead(ARCHES[0], buildId ? [note] : [], [
    { address: 0, flags: 4, offset: -4096, fileSize: 8192, memorySize: 8192 },
  ]);
  head.copy(file);
  // The note's address is its offset, as in a real library.
  head.copy(file, 64 + 16, 64 + 8, 64 + 16);
  file.writeUInt16LE(3, 16);
  file.write(text, 4096);
  return file;
}
