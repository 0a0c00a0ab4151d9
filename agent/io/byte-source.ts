// A ByteSource is anything that bytes can be read from by position: a file, an unpacked copy, or a live process.

import { constants } from 'node:fs';
import { badInput, ImageError } from '../base/errors.js';

interface FileStatus {
  readonly size: number;
  isFile(): boolean;
  isDirectory(): boolean;
}

/** All the file access that reading an image needs. `node:fs` and memfs both fit. */
export interface FileSystem {
  statSync(path: string): FileStatus;
  readlinkSync(path: string): string;
  openSync(path: string, flags: number): number;
  readSync(fd: number, buffer: Uint8Array, offset: number, length: number, position: number): number;
  closeSync(fd: number): void;
}

export interface ByteSource {
  readonly size: number;
  /** The descriptor, if it is a file. */
  readonly fd?: number;
  /** Fills the whole target, or throws. */
  readInto(position: number, target: Uint8Array): void;
  close(): void;
}

export function openFile(fs: FileSystem, path: string): ByteSource {
  // Checked before opening, since opening a device or a pipe can block or have effects.
  const status = fs.statSync(path);
  if (status.isDirectory()) throw new ImageError('bad-input', `${path} is a folder; name the core file inside it`);
  if (!status.isFile())
    throw new ImageError('bad-input', `${path} is not a regular file; save the core to a file first`);
  return descriptorSource(fs, fs.openSync(path, constants.O_RDONLY), status.size, path);
}

export function descriptorSource(fs: FileSystem, fd: number, size: number, name: string): ByteSource {
  let isClosed = false;
  return {
    size,
    fd,
    readInto(position, target) {
      // Once a descriptor is closed, its number may have been given to another file.
      if (isClosed) throw badInput(`${name} is closed; call close() after its last use`);
      for (let done = 0; done < target.length; ) {
        const at = position + done;
        const count = at < size ? fs.readSync(fd, target, done, target.length - done, at) : 0;
        if (count === 0) throw new ImageError('truncated', `${name} is truncated: it ends before byte ${at}`);
        done += count;
      }
    },
    close() {
      if (!isClosed) fs.closeSync(fd);
      isClosed = true;
    },
  };
}

export function readBytes(source: ByteSource, position: number, length: number): Buffer {
  if (position + length > source.size) {
    const missing = position + length - source.size;
    throw new ImageError('truncated', `the file is truncated: at least ${missing} bytes are missing; copy it again`);
  }
  const bytes = Buffer.allocUnsafeSlow(length);
  source.readInto(position, bytes);
  return bytes;
}

/** A little-endian 64-bit word as a number. Exact up to 2^53, which covers every user-space address. */
export function wordAt(bytes: Buffer, offset: number): number {
  return bytes.readUInt32LE(offset) + bytes.readUInt32LE(offset + 4) * 2 ** 32;
}

export function cStringAt(bytes: Buffer, offset: number, end: number = bytes.length): string {
  const terminator = bytes.indexOf(0, offset);
  return bytes.toString('utf8', offset, terminator < 0 ? end : Math.min(terminator, end));
}
