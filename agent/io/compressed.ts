// Recognises a compressed image, and unpacks it: gzip with Node's zlib, and the others with their own programs.

import type { Readable } from 'node:stream';
import type { Range } from '../base/address.js';
import { badInput, ImageError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';
import { type ByteSource, readBytes } from './byte-source.js';
import type { PoolJob } from './pool-job.js';
import { WorkerPool } from './worker-pool.js';

/** Also the name of the program that unpacks it. */
export type Compression = 'gzip' | 'zstd' | 'lz4' | 'xz';

const MAGIC: readonly [RegExp, Compression][] = [
  [/^1f8b/, 'gzip'],
  [/^(28b52ffd|5.2a4d18)/, 'zstd'],
  [/^(04224d18|02214c18)/, 'lz4'],
  [/^fd377a585a00/, 'xz'],
];

export function compressionOf(source: ByteSource): Compression | undefined {
  const start = readBytes(source, 0, Math.min(6, source.size)).toString('hex');
  return MAGIC.find(([magic]) => magic.test(start))?.[1];
}

/** A file, or the part of one that has a compressed section of ELF. Only such a part is in zlib's own format. */
export interface PackedFile {
  readonly compression: Compression | 'zlib';
  readonly fd: number;
  readonly part?: Range;
}

export interface UnpackFailure {
  readonly code?: string;
  readonly message: string;
}

/** Some unpacked bytes, and how much of the file has been read. The last piece has no bytes, and may have a failure. */
interface UnpackedPiece {
  readonly bytes?: Uint8Array;
  readonly read: number;
  readonly failure?: UnpackFailure;
}

const CHUNK_BYTES = 1 << 18;
/** How many pieces the unpacking thread may be ahead of their reader. */
const PIECES_AHEAD = 32;

/** Pipes a file through the program of this name. `ended` gives the failure of that program, if any. */
function throughProgram(
  input: Readable,
  compression: Compression,
): { output: Readable; ended: Promise<UnpackFailure | undefined> } {
  const child = process
    .getBuiltinModule('node:child_process')
    .spawn(compression, ['-dc', ...(compression === 'zstd' ? ['--long=31'] : [])]);
  let message = '';
  child.stderr.on('data', (text) => {
    message += text;
  });
  const ended = new Promise<UnpackFailure | undefined>((resolve) => {
    child.on('error', (error) => resolve({ code: 'NO_PROGRAM', message: error.message }));
    child.on('close', (status) => resolve(status === 0 ? undefined : { message }));
  });
  // A program that fails closes its input, and its exit status says more than that broken pipe does.
  input.pipe(child.stdin).on('error', () => {});
  return { output: child.stdout, ended };
}

export async function* unpack({ compression, fd, part }: PackedFile): AsyncGenerator<UnpackedPiece, UnpackedPiece> {
  try {
    const options = {
      fd,
      start: part?.start ?? 0,
      end: part && part.end - 1,
      autoClose: false,
      highWaterMark: CHUNK_BYTES,
    };
    const input = process.getBuiltinModule('node:fs').createReadStream('', options);
    const { output, ended } =
      compression === 'gzip' || compression === 'zlib'
        ? {
            output: input.pipe(process.getBuiltinModule('node:zlib').createUnzip({ chunkSize: CHUNK_BYTES })),
            ended: undefined,
          }
        : throughProgram(input, compression);
    input.on('error', (error) => output.destroy(error));
    for await (const bytes of output) yield { bytes, read: input.bytesRead };
    return { read: 0, failure: await ended };
  } catch (error) {
    const { code, message } = error as UnpackFailure;
    return { read: 0, failure: { code, message } };
  }
}

/** Only in the thread that unpacks. */
let pieces: AsyncGenerator<UnpackedPiece, UnpackedPiece> | undefined;

/** Streams are asynchronous and this library is not, so a worker runs them. Each input asks it for the next piece. */
export const UNPACK: PoolJob<void, UnpackedPiece | undefined, PackedFile> = {
  id: 'unpack',
  prepare(file) {
    pieces = unpack(file);
  },
  run: async () => (await pieces?.next())?.value,
};

const CUT_SHORT = /unexpected end|premature end|unfinished|truncated|cannot read/i;

export function unpackingError({ code, message }: UnpackFailure, compression: PackedFile['compression']): Error {
  if (code === 'NO_PROGRAM')
    return badInput(`it is compressed with ${compression}, and no "${compression}" program is installed; install it`);
  if (code?.startsWith('E')) return badInput(`it cannot be read: ${message}`);
  return new ImageError(
    'corrupt',
    `its ${compression} data is damaged or truncated (${message.trim()}); copy it again`,
  );
}

/** The unpacked bytes of a file, in pieces of any size. A file that is cut short gives what it has. */
export function* unpackedPieces(
  packed: ByteSource,
  compression: Compression,
  progress: ProgressListener,
): Generator<Uint8Array> {
  const pool = new WorkerPool(UNPACK, 1, { compression, fd: packed.fd as number });
  try {
    for (let taken = 0, read = 0; ; taken++) {
      const report = (): void => progress(`Unpacking ${compression}`, read, packed.size);
      report();
      while (pool.pending < PIECES_AHEAD) pool.submit();
      const piece = pool.take(report) as UnpackedPiece;
      const { bytes, failure } = piece;
      if (failure && (taken === 0 || failure.code?.startsWith('E') || !CUT_SHORT.test(failure.message)))
        throw unpackingError(failure, compression);
      if (!bytes) return;
      read = piece.read;
      yield bytes;
    }
  } finally {
    pool.close();
  }
}
