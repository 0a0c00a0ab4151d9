// The note of a snapshot that has what only a live process can tell. docs/snapshots.md specifies it.

import { ImageError } from '../../base/errors.js';
import type { Note } from './elf.js';
import { NOTE, OWNER } from './snapshot-notes.js';

/** Its times and counts are since the thread started. */
export interface ThreadSample {
  /** The thread's id as the process sees it, which differs from ours if it is in a container. */
  readonly tid: number;
  /** As ps shows it: R for running, S for sleeping, D for an uninterruptible wait, and so on. */
  readonly state: string;
  readonly userMs: number;
  readonly systemMs: number;
  /** How often it gave up its processor to wait, and how often that was taken from it. */
  readonly voluntarySwitches: number;
  readonly involuntarySwitches: number;
}

/** The process at one moment. */
export interface Sample {
  /** In milliseconds since 1970. */
  readonly time: number;
  /** The same moment by the clock of the process's System.nanoTime, in milliseconds. */
  readonly monotonicMs?: number;
  readonly threads: readonly ThreadSample[];
  /** Of its control group, if that has a CPU quota. */
  readonly throttling?: { readonly periods: number; readonly throttledPeriods: number; readonly throttledMs: number };
}

export interface Socket {
  /** Such as tcp, udp or unix. Only the first two have a peer and queues. */
  readonly protocol: string;
  readonly local?: string;
  readonly peer?: string;
  /** As netstat shows it, such as LISTEN or CLOSE_WAIT. */
  readonly state?: string;
  /** The bytes that the peer has not acknowledged. */
  readonly sendQueue?: number;
  /** The bytes that the process has not read or, while it listens, the connections that it has not accepted. For UDP, the
   * memory that the unread datagrams take. */
  readonly receiveQueue?: number;
}

export interface Descriptor {
  readonly fd: number;
  /** What its link in /proc/PID/fd says. */
  readonly link: string;
  readonly socket?: Socket;
}

/** One that is absent is unlimited. */
export interface Limits {
  /** The soft limits of "ulimit -n" and "ulimit -u". */
  readonly files?: number;
  readonly processes?: number;
  /** Of the control group: its threads and processes, and its CPU quota in cores. */
  readonly tasks?: { readonly limit: number; readonly used: number };
  readonly cores?: number;
}

export interface Activity {
  /** Oldest first. The last was taken just before the first pause. */
  readonly samples: readonly Sample[];
  readonly limits: Limits;
  /** The open descriptors or, if they could not be read, a sentence that says why. */
  readonly descriptors: readonly Descriptor[] | string;
}

export const isActivityNote = ({ owner, type }: Note): boolean => owner === OWNER && type === NOTE.activity;

const CHECKSUM_SIZE = 4;
const checksumOf = (bytes: Buffer): number => process.getBuiltinModule('node:zlib').crc32(bytes);

export function encodeActivity(activity: Activity): Note {
  const text = Buffer.from(JSON.stringify(activity));
  const data = Buffer.concat([Buffer.alloc(CHECKSUM_SIZE), text]);
  data.writeUInt32LE(checksumOf(text));
  return { owner: OWNER, type: NOTE.activity, data };
}

/** Undefined for a core, and for a snapshot that was taken without this note. */
export function decodeActivity(notes: readonly Note[]): Activity | undefined {
  const data = notes.find(isActivityNote)?.data;
  if (!data) return undefined;
  const text = data.subarray(CHECKSUM_SIZE);
  if (text.length > 0 && checksumOf(text) === data.readUInt32LE()) return JSON.parse(text.toString());
  throw new ImageError('corrupt', "the snapshot's record of CPU time and descriptors is damaged; copy the file again");
}
