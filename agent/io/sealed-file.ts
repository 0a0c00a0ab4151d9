// The files of the cache are encrypted with a key that only their image yields, so deleting an image deletes its secrets.
// A sealed file is its contents, a header and the header's checksum, all in AES-256-CTR, and then a salt and the header's length.

import * as nodeFs from 'node:fs';
import { crc32 } from 'node:zlib';
import { attemptCall, probe } from '../base/errors.js';
import { type ByteSource, descriptorSource, openFile, readBytes } from './byte-source.js';

const SAMPLES = { count: 64, bytes: 4096 } as const;
const SALT_SIZE = 16;
const U32 = Uint32Array.BYTES_PER_ELEMENT;
const TRAILER_SIZE = SALT_SIZE + U32;
const CIPHER_BLOCK = 16;
const OTHERS_MAY_WRITE = 0o022;

const crypto = (): typeof import('node:crypto') => process.getBuiltinModule('node:crypto');

/**
 * The secret from which an image's keys are made: a digest of samples from all over the file. It is stored nowhere, and
 * cannot be guessed, if only because a process's addresses are random.
 */
export function secretOf(source: ByteSource): Buffer {
  const hash = crypto().createHash('sha256');
  const length = Math.min(SAMPLES.bytes, source.size);
  for (let index = 0; index < SAMPLES.count; index++)
    hash.update(readBytes(source, Math.floor(((source.size - length) * index) / (SAMPLES.count - 1)), length));
  return hash.digest();
}

const keyOf = (secret: Buffer, salt: Buffer): Buffer => crypto().createHmac('sha256', secret).update(salt).digest();

/** In counter mode, encrypting and decrypting are the same, and can start anywhere. */
function crypt(key: Buffer, position: number, bytes: Uint8Array): Buffer {
  const counter = Buffer.alloc(CIPHER_BLOCK);
  counter.writeUIntBE(Math.floor(position / CIPHER_BLOCK), CIPHER_BLOCK - 6, 6);
  const cipher = crypto().createCipheriv('aes-256-ctr', key, counter);
  if (position % CIPHER_BLOCK !== 0) cipher.update(Buffer.alloc(position % CIPHER_BLOCK));
  return cipher.update(bytes);
}

/** The contents of a sealed file. Whoever reads them checks them against checksums of its own. */
export interface SealedContents {
  /** Undefined if they cannot be read. */
  read(position: number, length: number): Buffer | undefined;
}

const readSealed = (source: ByteSource, key: Buffer, position: number, length: number): Buffer | undefined =>
  attemptCall(() => probe(() => crypt(key, position, readBytes(source, position, length))));

export class SealedWriter implements SealedContents {
  /** Of the contents so far. */
  size = 0;
  private readonly salt = crypto().randomBytes(SALT_SIZE);
  private readonly key: Buffer;

  constructor(
    private readonly fd: number,
    secret: Buffer,
  ) {
    this.key = keyOf(secret, this.salt);
  }

  append(bytes: Uint8Array): void {
    nodeFs.writeFileSync(this.fd, crypt(this.key, this.size, bytes));
    this.size += bytes.length;
  }

  read(position: number, length: number): Buffer | undefined {
    return readSealed(descriptorSource(nodeFs, this.fd, this.size, 'the cache'), this.key, position, length);
  }

  finish(header: Uint8Array): void {
    const u32 = (value: number): Uint8Array => new Uint8Array(Uint32Array.of(value).buffer);
    this.append(header);
    this.append(u32(crc32(header)));
    nodeFs.writeFileSync(this.fd, Buffer.concat([this.salt, u32(header.length)]));
  }
}

export interface SealedFile extends SealedContents {
  readonly header: Buffer;
  close(): void;
}

function unseal(source: ByteSource, secret: Buffer): SealedFile | undefined {
  const { uid, mode } = nodeFs.fstatSync(source.fd as number);
  const isOursAlone = !process.geteuid || (uid === process.geteuid() && (mode & OTHERS_MAY_WRITE) === 0);
  if (!isOursAlone || source.size < TRAILER_SIZE) return undefined;
  const trailer = readBytes(source, source.size - TRAILER_SIZE, TRAILER_SIZE);
  const key = keyOf(secret, trailer.subarray(0, SALT_SIZE));
  const length = trailer.readUInt32LE(SALT_SIZE);
  const start = source.size - TRAILER_SIZE - U32 - length;
  const checked = length > 0 && start >= 0 ? readSealed(source, key, start, length + U32) : undefined;
  const header = checked?.subarray(0, length);
  if (!header || crc32(header) !== checked?.readUInt32LE(length)) return undefined;
  return { header, read: (position, count) => readSealed(source, key, position, count), close: source.close };
}

/** Undefined unless the file is there, is ours alone, is whole, and was sealed with this secret. */
export function openSealed(path: string, secret: Buffer): SealedFile | undefined {
  const source = attemptCall(() => probe(() => openFile(nodeFs, path)));
  const file = source && attemptCall(() => probe(() => unseal(source, secret)));
  if (!file) source?.close();
  return file;
}
