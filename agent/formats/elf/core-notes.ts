// Reads the notes of an ELF core: its threads and their registers, the fatal signal, and the mapped files.

import { PAGE, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { cStringAt, wordAt } from '../../io/byte-source.js';
import type { Note } from './elf.js';

export const NT_PRSTATUS = 1;
export const NT_PRFPREG = 2;
export const NT_PRPSINFO = 3;
export const NT_AUXV = 6;
export const NT_X86_XSTATE = 0x202;
export const NT_ARM_SVE = 0x405;
export const NT_SIGINFO = 0x53494749;
export const NT_FILE = 0x46494c45;

/** What the notes need to know of a CPU. */
export interface RegisterSet {
  /** ELF's e_machine. */
  readonly machine: number;
  /** The words in NT_PRSTATUS. */
  readonly registerCount: number;
  /** The note types of its floating-point and vector registers. */
  readonly vectorRegisterSets: readonly number[];
}

export const PRSTATUS = { signal: 12, tid: 32, userTime: 48, systemTime: 64, registers: 112 } as const;
export const PRPSINFO = { pid: 24, name: 40, commandLine: 56, size: 136 } as const;

export interface NativeThread {
  readonly tid: number;
  /** The signal that ended the process, or 0. */
  readonly signal: number;
  readonly registers: readonly bigint[];
  /** The notes that have its floating-point and vector registers. */
  readonly vectorRegisters: readonly Pick<Note, 'type' | 'data'>[];
  /**
   * The thread's CPU time, in user and system mode. Only a core from the kernel has it, which counts it in timer ticks, and
   * gives the main thread the time of the whole process.
   */
  readonly cpuMs?: number;
}

/** A siginfo_t. */
export interface SignalInfo {
  readonly signal: number;
  readonly code: number;
  /** For a fault. */
  readonly address?: bigint;
  /** For a signal that a process sent. */
  readonly sender?: number;
}

export const SIGINFO_SIZE = 24;

export function readSignalInfo(data: Buffer): SignalInfo {
  const signal = data.readInt32LE(0);
  const code = data.readInt32LE(8);
  return code > 0
    ? { signal, code, address: data.readBigUInt64LE(16) }
    : { signal, code, sender: data.readInt32LE(16) };
}

export interface FileMapping {
  readonly start: number;
  readonly end: number;
  readonly fileOffset: number;
  readonly path: string;
}

export interface ProcessNotes {
  readonly pid: number | undefined;
  readonly program: string | undefined;
  /** The thread that took the fatal signal is first. */
  readonly threads: readonly NativeThread[];
  readonly signalInfo: SignalInfo | undefined;
  readonly mappings: readonly FileMapping[];
  /** The auxiliary vector, by its AT_ keys. */
  readonly auxiliary: ReadonlyMap<number, number>;
}

function registersIn({ buffer, byteOffset }: Buffer, { registerCount }: RegisterSet): bigint[] {
  const start = byteOffset + PRSTATUS.registers;
  return [...new BigUint64Array(buffer.slice(start, start + WORD * registerCount))];
}

const timevalMs = (data: Buffer, at: number): number => 1000 * wordAt(data, at) + wordAt(data, at + WORD) / 1000;

/** A thread's other notes follow its NT_PRSTATUS. */
function readThreads(notes: readonly Note[], cpu: RegisterSet): NativeThread[] {
  const threads: NativeThread[] = [];
  let vectorRegisters: Note[] = [];
  for (const note of notes) {
    const { owner, type, data } = note;
    if (cpu.vectorRegisterSets.includes(type)) vectorRegisters.push(note);
    if (owner !== 'CORE' || type !== NT_PRSTATUS || data.length < PRSTATUS.registers + WORD * cpu.registerCount)
      continue;
    vectorRegisters = [];
    threads.push({
      tid: data.readInt32LE(PRSTATUS.tid),
      signal: data.readUInt16LE(PRSTATUS.signal),
      registers: registersIn(data, cpu),
      vectorRegisters,
      cpuMs: timevalMs(data, PRSTATUS.userTime) + timevalMs(data, PRSTATUS.systemTime),
    });
  }
  return threads;
}

export function readProcessNotes(notes: readonly Note[], cpu: RegisterSet): ProcessNotes {
  const ofType = (type: number, leastSize: number): Buffer[] =>
    notes
      .filter((note) => note.owner === 'CORE' && note.type === type && note.data.length >= leastSize)
      .map((note) => note.data);
  const info = ofType(NT_PRPSINFO, PRPSINFO.size).at(0);

  return {
    pid: info?.readInt32LE(PRPSINFO.pid),
    program: info && cStringAt(info, PRPSINFO.name, PRPSINFO.commandLine),
    threads: readThreads(notes, cpu),
    signalInfo: ofType(NT_SIGINFO, SIGINFO_SIZE).map(readSignalInfo).at(0),
    mappings: ofType(NT_FILE, 16).flatMap(readFileMappings),
    auxiliary: readAuxiliaryVector(ofType(NT_AUXV, 16).at(0) ?? Buffer.alloc(0)),
  };
}

export function readAuxiliaryVector(vector: Buffer): Map<number, number> {
  const values = new Map<number, number>();
  for (let at = 0; at + 16 <= vector.length; at += 16) values.set(wordAt(vector, at), wordAt(vector, at + 8));
  return values;
}

function readFileMappings(data: Buffer): FileMapping[] {
  const count = wordAt(data, 0);
  const pageSize = wordAt(data, 8);
  const paths = 16 + 24 * count <= data.length ? data.toString('utf8', 16 + 24 * count).split('\0') : [];
  if (paths.length < count)
    throw new ImageError('corrupt', 'the image is damaged: its list of mapped files is cut short');
  return Array.from({ length: count }, (_, index) => ({
    start: wordAt(data, 16 + 24 * index),
    end: wordAt(data, 24 + 24 * index),
    fileOffset: wordAt(data, 32 + 24 * index) * pageSize,
    path: paths[index],
  }));
}

const AT_PAGESZ = 6;

export const pageSizeOf = (auxiliary: ReadonlyMap<number, number>): number => auxiliary.get(AT_PAGESZ) || PAGE;
