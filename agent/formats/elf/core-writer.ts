// Encodes the headers and notes of an ELF core, as the Linux kernel writes them.

import {
  type FileMapping,
  type NativeThread,
  NT_AUXV,
  NT_FILE,
  NT_PRFPREG,
  NT_PRPSINFO,
  NT_PRSTATUS,
  PRPSINFO,
  PRSTATUS,
  type RegisterSet,
} from './core-notes.js';
import {
  ELF_HEADER_SIZE,
  ELF_MAGIC,
  ET_CORE,
  type Note,
  PN_XNUM,
  PROGRAM_HEADER_SIZE,
  type ProgramHeader,
  PT_LOAD,
  PT_NOTE,
  padNote,
  SECTION_HEADER_SIZE,
} from './elf.js';

const PAGE = 4096;

const words = (values: readonly (number | bigint)[]): Buffer => Buffer.from(BigUint64Array.from(values, BigInt).buffer);

function encodeNote({ owner, type, data }: Note): Buffer {
  const dataStart = 12 + padNote(owner.length + 1);
  const bytes = Buffer.alloc(dataStart + padNote(data.length));
  [owner.length + 1, data.length, type].forEach((value, index) => void bytes.writeUInt32LE(value, 4 * index));
  bytes.write(owner, 12, 'latin1');
  data.copy(bytes, dataStart);
  return bytes;
}

/** All of a core that precedes its memory. Each segment's offset counts from the end of what this returns. */
export function encodeCoreHead(
  cpu: RegisterSet,
  notes: readonly Note[],
  segments: readonly Omit<ProgramHeader, 'type'>[],
): Buffer {
  const noteBytes = Buffer.concat(notes.map(encodeNote));
  const count = segments.length + 1;
  const isExtended = count >= PN_XNUM;
  const tableEnd = ELF_HEADER_SIZE + PROGRAM_HEADER_SIZE * count;
  const notesStart = tableEnd + (isExtended ? SECTION_HEADER_SIZE : 0);
  const head = Buffer.alloc(Math.ceil((notesStart + noteBytes.length) / PAGE) * PAGE);
  head.write(`${ELF_MAGIC}\x02\x01\x01`, 'latin1');
  head.writeUInt16LE(ET_CORE, 16);
  head.writeUInt16LE(cpu.machine, 18);
  head.writeUInt32LE(1, 20);
  words([ELF_HEADER_SIZE, isExtended ? tableEnd : 0]).copy(head, 32);
  [ELF_HEADER_SIZE, PROGRAM_HEADER_SIZE, Math.min(count, PN_XNUM), SECTION_HEADER_SIZE, isExtended ? 1 : 0].forEach(
    (value, index) => void head.writeUInt16LE(value, 52 + 2 * index),
  );
  if (isExtended) head.writeUInt32LE(count, tableEnd + 44);
  const headers: ProgramHeader[] = [
    { type: PT_NOTE, flags: 0, offset: notesStart, address: 0, fileSize: noteBytes.length, memorySize: 0 },
    ...segments.map((segment) => ({ ...segment, type: PT_LOAD, offset: head.length + segment.offset })),
  ];
  headers.forEach(({ type, flags, offset, address, fileSize, memorySize }, index) => {
    const at = ELF_HEADER_SIZE + PROGRAM_HEADER_SIZE * index;
    head.writeUInt32LE(type, at);
    head.writeUInt32LE(flags, at + 4);
    words([offset, address, 0, fileSize, memorySize, type === PT_NOTE ? 4 : 1]).copy(head, at + 8);
  });
  noteBytes.copy(head, notesStart);
  return head;
}

export interface ProcessDescription {
  readonly pid: number;
  readonly program: string;
  readonly threads: readonly NativeThread[];
  readonly mappings: readonly FileMapping[];
  readonly auxiliaryVector: Buffer;
}

/** The notes that the kernel would write for a process. */
export function encodeProcessNotes(
  cpu: RegisterSet,
  { pid, program, threads, mappings, auxiliaryVector }: ProcessDescription,
): Note[] {
  const note = (type: number, data: Buffer): Note => ({ owner: 'CORE', type, data });
  const info = Buffer.alloc(PRPSINFO.size);
  info.writeInt32LE(pid, PRPSINFO.pid);
  for (const field of [PRPSINFO.name, PRPSINFO.commandLine]) info.write(program, field, 15);
  const statuses = threads.flatMap(({ tid, signal, registers, vectorRegisters }) => {
    const status = Buffer.alloc(PRSTATUS.registers + 8 * (cpu.registerCount + 1));
    status.writeUInt16LE(signal, PRSTATUS.signal);
    status.writeInt32LE(tid, PRSTATUS.tid);
    words(registers).copy(status, PRSTATUS.registers);
    // The kernel names the owner of these notes "LINUX", except for the oldest, which are "CORE".
    const vectors = vectorRegisters.map(({ type, data }) => ({
      owner: type === NT_PRFPREG ? 'CORE' : 'LINUX',
      type,
      data,
    }));
    return [note(NT_PRSTATUS, status), ...vectors];
  });
  const files = Buffer.concat([
    words([
      mappings.length,
      PAGE,
      ...mappings.flatMap(({ start, end, fileOffset }) => [start, end, fileOffset / PAGE]),
    ]),
    Buffer.from(mappings.map(({ path }) => `${path}\0`).join('')),
  ]);
  return [note(NT_PRPSINFO, info), ...statuses, note(NT_AUXV, auxiliaryVector), note(NT_FILE, files)];
}
