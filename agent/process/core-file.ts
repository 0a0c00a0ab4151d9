// Opens an ELF core: checks what kind of file it is, and reads its segments and notes.

import { bounded, ImageError } from '../base/errors.js';
import { type ProcessNotes, readProcessNotes } from '../formats/elf/core-notes.js';
import {
  ELF_MAGIC,
  ElfFile,
  ET_CORE,
  type Note,
  type ProgramHeader,
  PT_LOAD,
  PT_NOTE,
  parseNotes,
} from '../formats/elf/elf.js';
import { RECORD } from '../formats/hprof/records.js';
import { type ByteSource, readBytes } from '../io/byte-source.js';
import type { Arch } from './arch/arch.js';
import { ARCHES } from './arch/arches.js';

export interface CoreFile extends ProcessNotes {
  readonly source: ByteSource;
  readonly cpu: Arch;
  /** The loadable segments, by address. */
  readonly segments: readonly ProgramHeader[];
  readonly notes: readonly Note[];
  /** The size that the headers promise. A larger one than the source's means truncation. */
  readonly expectedSize: number;
}

const MAKE_ONE = 'make one with "coldspot snapshot PID -o FILE" or gcore';

/** What people mistake for a core, by how the file starts. */
const LOOKALIKES: readonly [RegExp, string][] = [
  [/^$/, `the file is empty; check "ulimit -c" and free disk space, or ${MAKE_ONE}`],
  [
    /^(..portable heap dump|\/\/ Version: |0SECTION )/,
    "this is an OpenJ9 heap dump or javacore, and coldspot reads only HotSpot's; open it in Eclipse MAT with DTFJ",
  ],
  [
    new RegExp(`^${String.fromCharCode(RECORD.segment)}\0{4}`),
    'this is one part of a parallel heap dump, and has no names; put it beside the main file, and give that',
  ],
  [
    /^#\s+# (A fatal error|There is insufficient memory)/,
    'this is an hs_err crash log, not a core; its "Core dump" line says where the core went',
  ],
  [/^(MDMP|\xcf\xfa\xed\xfe)/, 'this is a Windows or macOS dump; give an ELF core from Linux'],
  [/^(PK|.{257}ustar)/s, 'this is a zip or tar archive; extract the core from it first'],
];

export function readCore(source: ByteSource): CoreFile {
  const start = readBytes(source, 0, Math.min(512, source.size)).toString('latin1');
  if (!start.startsWith(ELF_MAGIC)) {
    const known = LOOKALIKES.find(([pattern]) => pattern.test(start));
    throw new ImageError('bad-input', known?.[1] ?? `this is not an ELF core; ${MAKE_ONE}`);
  }
  const elf = new ElfFile(source);
  if (elf.type !== ET_CORE) {
    throw new ImageError(
      'bad-input',
      `this is an ELF program or library, not a core; give the core file, or ${MAKE_ONE}`,
    );
  }
  const cpu = ARCHES.find(({ machine }) => machine === elf.machine);
  if (!cpu) {
    throw new ImageError(
      'unsupported',
      `unsupported CPU (ELF machine ${elf.machine}); give a core from x86-64 or aarch64`,
    );
  }
  const headers = elf.programHeaders();
  const expectedSize = headers.reduce(
    (size, header) => Math.max(size, header.fileSize && header.offset + header.fileSize),
    0,
  );
  const noteHeaders = headers.filter((header) => header.type === PT_NOTE);
  bounded(
    noteHeaders.reduce((size, header) => size + header.fileSize, 0),
    'bytes of notes',
  );
  // gcore writes its notes last, so a truncated one has none.
  const notes = noteHeaders
    .filter((header) => header.offset + header.fileSize <= source.size)
    .flatMap((header) => parseNotes(readBytes(source, header.offset, header.fileSize)));
  // The vsyscall page lies above 2^53, and holds nothing of the JVM's.
  const segments = headers
    .filter((header) => header.type === PT_LOAD && header.memorySize > 0)
    .filter((header) => header.address + header.memorySize <= Number.MAX_SAFE_INTEGER)
    .sort((a, b) => a.address - b.address);
  return { source, cpu, segments, notes, expectedSize, ...readProcessNotes(notes, cpu) };
}

/** Says that the core is truncated and by how much, or gives undefined for a whole one. */
export function truncationOf({ source, expectedSize }: CoreFile): string | undefined {
  const missing = expectedSize - source.size;
  if (missing <= 0) return undefined;
  const share = ((100 * missing) / expectedSize).toFixed(1);
  return `the core is truncated: ${missing} of ${expectedSize} bytes (${share}%) are missing; copy it again, or raise the limit that cut it (ulimit -c, disk space, systemd's ProcessSizeMax)`;
}
