import * as fs from 'node:fs';
import type { MessagePort } from 'node:worker_threads';
import { ImageError, LIMITS } from '../base/errors.js';
import type { ProgressListener } from '../base/task.js';

import { type ByteSource, descriptorSource, readBytes } from './byte-source.js';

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

interface Job {
  readonly compression: Compression;
  readonly path: string;
  readonly output: number;
  /** Bytes read, unpacked and stored. */
  readonly counters: Float64Array;
  readonly done: Int32Array;
  readonly port: MessagePort;
}

interface Failure {
  readonly code?: string;
  readonly message: string;
}

/** Runs in a worker, from its own source text, so it can use nothing else in this file. Zero blocks are not written. */
async function unpackInWorker({ compression, path, output, counters, done, port }: Job): Promise<void> {
  const files = process.getBuiltinModule('node:fs');
  const zeros = Buffer.alloc(1 << 14);
  let failure: Failure | undefined;
  try {
    const input = files.createReadStream(path, { highWaterMark: 1 << 18 });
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
    for await (const chunk of unpacked) {
      for (let at = 0, runStart = 0; runStart < chunk.length; at += zeros.length) {
        const end = Math.min(chunk.length, at + zeros.length);
        if (at < end && zeros.compare(chunk, at, end, 0, end - at) !== 0) continue;
        for (const runEnd = Math.min(at, chunk.length); runStart < runEnd; ) {
          const written = files.writeSync(output, chunk, runStart, runEnd - runStart, counters[1] + runStart);
          runStart += written;
          counters[2] += written;
        }
        runStart = end;
      }
      counters[0] = input.bytesRead;
      counters[1] += chunk.length;
    }
    failure = await ended;
  } catch (error) {
    failure = { code: (error as Failure).code, message: (error as Failure).message };
  }
  port.postMessage(failure);
  Atomics.store(done, 0, 1);
  Atomics.notify(done, 0);
}

const POLL_MS = 50;
/** Once this much is unpacked, the headers say how much more to expect. It also allows for tables after the last segment. */
const HEADROOM = 1 << 28;
const CUT_SHORT = /unexpected end|premature end|unfinished|truncated|cannot read/i;

/** Gives the size that the start of an unpacked file promises, or throws if that is not of the kind wanted. */
export type SizeInHeaders = (start: ByteSource) => number;

/** Unpacks a file into a sparse one. An input that is cut short gives a core that is cut short. */
export function unpack(
  path: string,
  compression: Compression,
  output: number,
  mostStored: number,
  progress: ProgressListener,
  sizeInHeaders: SizeInHeaders,
): void {
  const { MessageChannel, receiveMessageOnPort, Worker } = process.getBuiltinModule('node:worker_threads');
  const { port1, port2: port } = new MessageChannel();
  const job: Job = {
    compression,
    path,
    output,
    port,
    counters: new Float64Array(new SharedArrayBuffer(24)),
    done: new Int32Array(new SharedArrayBuffer(4)),
  };
  const { counters } = job;
  // Streams are asynchronous and this library is not, so a worker runs them while we wait.
  const script = `(${unpackInWorker})(process.getBuiltinModule('node:worker_threads').workerData)`;
  const worker = new Worker(script, { eval: true, workerData: job, transferList: [port], trackUnmanagedFds: false });
  worker.unref();
  const packedSize = fs.statSync(path).size;
  const promisedSize = (): number => sizeInHeaders(descriptorSource(fs, output, fs.fstatSync(output).size, path));
  const refuse = (reason: string): ImageError => new ImageError('bad-input', `it unpacks to more than ${reason}`);
  let expected: number | undefined;
  try {
    for (let isDone = false; !isDone; ) {
      isDone = Atomics.wait(job.done, 0, 0, POLL_MS) !== 'timed-out';
      progress(`Unpacking ${compression}`, counters[0], packedSize);
      if (counters[2] > mostStored)
        throw refuse(`the cache's limit of ${mostStored} bytes; raise COLDSPOT_CACHE_GIB, or unpack it yourself`);
      if (counters[1] < HEADROOM) continue;
      expected ??= promisedSize();
      if (expected > LIMITS['unpacked bytes'])
        throw refuse(`the limit of ${LIMITS['unpacked bytes']} bytes; unpack it yourself`);
      if (counters[1] > expected + HEADROOM)
        throw refuse(`the ${expected} bytes that its headers describe, so it is not a core`);
    }
    const failure = receiveMessageOnPort(port1)?.message as Failure | undefined;
    if (failure?.code === 'NO_PROGRAM')
      throw new ImageError(
        'bad-input',
        `it is compressed with ${compression}, and no "${compression}" program is installed; install it`,
      );
    if (failure?.code?.startsWith('E')) throw Object.assign(new Error(failure.message), failure);
    fs.ftruncateSync(output, counters[1]);
    const damaged = new ImageError(
      'corrupt',
      `its ${compression} data is damaged or truncated (${failure?.message.trim()}); copy it again`,
    );
    if (failure && (counters[1] === 0 || !CUT_SHORT.test(failure.message))) throw damaged;
    // Only a core is worth keeping.
    promisedSize();
  } finally {
    port1.close();
    void worker.terminate();
  }
}
