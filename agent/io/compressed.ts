import type { MessagePort } from 'node:worker_threads';
import { badInput, ImageError } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';

import { type ByteSource, readBytes } from './byte-source.js';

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

/** The places in the counters that the two threads share. */
const COUNTER = { posted: 0, taken: 1 } as const;

interface Job {
  readonly compression: Compression;
  readonly fd: number;
  readonly counters: Int32Array;
  readonly places: typeof COUNTER;
  readonly port: MessagePort;
}

interface Failure {
  readonly code?: string;
  readonly message: string;
}

/** Some unpacked bytes, and how much of the file has been read. The last message has none. */
interface Message {
  readonly bytes?: Uint8Array;
  readonly read: number;
  readonly failure?: Failure;
}

/** Runs in a worker, from its own source text, so it can use nothing else in this file. */
async function unpackInWorker({ compression, fd, counters, places, port }: Job): Promise<void> {
  const mostWaiting = 32;
  const post = (message: Message): void => {
    port.postMessage(message);
    const posted = Atomics.add(counters, places.posted, 1);
    Atomics.notify(counters, places.posted);
    for (let taken = 0; posted - taken > mostWaiting; taken = Atomics.load(counters, places.taken))
      Atomics.wait(counters, places.taken, taken);
  };
  let failure: Failure | undefined;
  try {
    const options = { fd, start: 0, autoClose: false, highWaterMark: 1 << 18 };
    const input = process.getBuiltinModule('node:fs').createReadStream('', options);
    let unpacked: AsyncIterable<Buffer>;
    let ended: Promise<Failure | undefined> = Promise.resolve(undefined);
    if (compression === 'gzip')
      unpacked = input.pipe(process.getBuiltinModule('node:zlib').createGunzip({ chunkSize: 1 << 18 }));
    else {
      const child = process
        .getBuiltinModule('node:child_process')
        .spawn(compression, ['-dc', ...(compression === 'zstd' ? ['--long=31'] : [])]);
      let message = '';
      child.stderr.on('data', (text) => {
        message += text;
      });
      ended = new Promise((resolve) => {
        child.on('error', (error) => resolve({ code: 'NO_PROGRAM', message: error.message }));
        child.on('close', (status) => resolve(status === 0 ? undefined : { message }));
      });
      input.pipe(child.stdin).on('error', () => {});
      unpacked = child.stdout;
    }
    input.on('error', (error) => post({ read: 0, failure: { ...error, message: error.message } }));
    for await (const bytes of unpacked) post({ bytes, read: input.bytesRead });
    failure = await ended;
  } catch (error) {
    failure = { code: (error as Failure).code, message: (error as Failure).message };
  }
  post({ read: 0, failure });
}

const POLL_MS = 50;
const CUT_SHORT = /unexpected end|premature end|unfinished|truncated|cannot read/i;

function errorFor({ code, message }: Failure, compression: Compression): Error {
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
  const { MessageChannel, receiveMessageOnPort, Worker } = process.getBuiltinModule('node:worker_threads');
  const { port1, port2: port } = new MessageChannel();
  const counters = new Int32Array(new SharedArrayBuffer(Int32Array.BYTES_PER_ELEMENT * Object.keys(COUNTER).length));
  const job: Job = { compression, fd: packed.fd as number, counters, places: COUNTER, port };
  // Streams are asynchronous and this library is not, so a worker runs them while we wait.
  const script = `(${unpackInWorker})(process.getBuiltinModule('node:worker_threads').workerData)`;
  const worker = new Worker(script, { eval: true, workerData: job, transferList: [port], trackUnmanagedFds: false });
  worker.unref();
  try {
    for (let taken = 0, read = 0; ; ) {
      progress(`Unpacking ${compression}`, read, packed.size);
      if (Atomics.wait(counters, COUNTER.posted, taken, POLL_MS) !== 'not-equal') continue;
      const message: Message = receiveMessageOnPort(port1)?.message;
      const { bytes, failure } = message;
      if (failure && (taken === 0 || failure.code?.startsWith('E') || !CUT_SHORT.test(failure.message)))
        throw errorFor(failure, compression);
      if (!bytes) return;
      read = message.read;
      Atomics.store(counters, COUNTER.taken, ++taken);
      Atomics.notify(counters, COUNTER.taken);
      yield bytes;
    }
  } finally {
    port1.close();
    void worker.terminate();
  }
}
