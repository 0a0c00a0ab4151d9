import * as fs from 'node:fs';
import { badInput, ImageError, isSystemError } from '../../base/errors.js';
import type { NativeThread } from '../../formats/elf/core-notes.js';
import { pageSizeOf, readAuxiliaryVector, readProcessNotes } from '../../formats/elf/core-notes.js';
import { encodeProcessNotes } from '../../formats/elf/core-writer.js';
import type { ProgramHeader } from '../../formats/elf/elf.js';
import { PF_R, PF_W, PF_X, PT_LOAD } from '../../formats/elf/elf.js';
import type { ResidentSize } from '../../formats/elf/snapshot-notes.js';
import type { ByteSource } from '../../io/byte-source.js';
import type { Arch } from '../arch/arch.js';
import { ARCHES } from '../arch/arch.js';
import type { CoreFile } from '../core-file.js';
import type { ProcessMapping } from './live-memory.js';
import { LiveMemory } from './live-memory.js';
import { readProc, statusOf } from './proc-status.js';

const NEEDS_ACCESS =
  'run as root, or as the same user where kernel.yama.ptrace_scope is 0; in a container, add the SYS_PTRACE capability';
const MAPPING = /^(\w+)-(\w+) (.)(.)(.)(.) (\w+) \S+ (\d+) *(.*)$/gm;

/** A running process, read through /proc. */
export class LiveProcess {
  readonly pid: number;
  readonly cpu: Arch;
  readonly memory: LiveMemory;
  private readonly hasOwnPids: boolean;
  private readonly auxiliaryVector: Buffer;
  private readonly startTime: string;
  private readonly identity: { pid: number; program: string };

  constructor(id: number) {
    const cpu = ARCHES.find(({ nodeName }) => nodeName === process.arch);
    if (!cpu || process.platform !== 'linux')
      throw new ImageError('unsupported', 'a running JVM can be read only on Linux, on x86-64 or aarch64');
    this.cpu = cpu;
    try {
      const status = fs.readFileSync(`/proc/${id}/status`, 'utf8');
      this.pid = Number(/^Tgid:\s*(\d+)/m.exec(status)?.[1]);
      this.hasOwnPids = /^NSpid:\s*\d+\s+\d/m.test(status);
      this.startTime = statusOf(this.pid).startTime;
      process.kill(this.pid, 0);
      this.auxiliaryVector = fs.readFileSync(`/proc/${this.pid}/auxv`);
      this.identity = { pid: this.innerId('status', this.pid), program: readProc(`${this.pid}/comm`).trim() };
      this.memory = new LiveMemory(this.pid, pageSizeOf(readAuxiliaryVector(this.auxiliaryVector)));
    } catch (error) {
      if (!isSystemError(error)) throw error;
      const isDenied = error.code === 'EACCES' || error.code === 'EPERM';
      throw badInput(
        isDenied
          ? `no permission to read process ${id}; ${NEEDS_ACCESS}`
          : `there is no process ${id}; for a file of that name, write ./${id}`,
      );
    }
  }

  /** One that is exiting has given up its memory some time before it is a zombie. */
  get hasEnded(): boolean {
    const { hasEnded, startTime } = statusOf(this.pid);
    return hasEnded || startTime !== this.startTime || /^0 |^$/.test(readProc(`${this.pid}/statm`));
  }

  mappings(): ProcessMapping[] {
    return [...this.read('maps').matchAll(MAPPING)]
      .filter((match) => !/^\[v(var|syscall)/.test(match.at(-1) ?? ''))
      .map(([, start, end, read, write, execute, sharing, offset, inode, name]) => ({
        start: Number.parseInt(start, 16),
        end: Number.parseInt(end, 16),
        flags: (read === 'r' ? PF_R : 0) | (write === 'w' ? PF_W : 0) | (execute === 'x' ? PF_X : 0),
        fileOffset: Number.parseInt(offset, 16),
        isShared: sharing === 's',
        inode: BigInt(inode),
        path: name.startsWith('/') ? name : undefined,
        isVdso: name === '[vdso]',
      }));
  }

  /** The kernel walks the page tables for these, which is too slow for a pause. */
  residentSizes(): ResidentSize[] {
    return [...this.read('smaps').matchAll(/^(\w+)-(\w+) .*?^Rss: +(\d+).*?^Swap: +(\d+)/gms)]
      .map(([, start, end, resident, swapped]) => ({
        start: Number.parseInt(start, 16),
        end: Number.parseInt(end, 16),
        resident: 1024 * Number(resident),
        swapped: 1024 * Number(swapped),
      }))
      .filter(({ end }) => end <= Number.MAX_SAFE_INTEGER);
  }

  /** The process as a core whose bytes are in `stored`. By default they are its own memory, which may be changing. */
  asCore(
    mappings: readonly ProcessMapping[],
    threads: readonly NativeThread[] = [],
    stored?: { source: ByteSource; segments: ProgramHeader[] },
  ): CoreFile {
    const notes = encodeProcessNotes(this.cpu, {
      ...this.identity,
      threads,
      mappings: mappings.flatMap(({ path, ...mapping }) => (path === undefined ? [] : [{ ...mapping, path }])),
      auxiliaryVector: this.auxiliaryVector,
    });
    const segments = mappings.map(({ start, end, flags }) => ({
      type: PT_LOAD,
      flags,
      address: start,
      offset: start,
      fileSize: end - start,
      memorySize: end - start,
    }));
    const source = this.memory.sourceOver(mappings);
    return { source, segments, ...stored, cpu: this.cpu, notes, expectedSize: 0, ...readProcessNotes(notes, this.cpu) };
  }

  /** Without ptrace, the kernel tells only the system call, stack pointer and pc, and only of a thread that is not running. */
  threads(): NativeThread[] {
    const { registerCount, registerNames, systemCall, sp, pc } = this.cpu;
    const ofCall = [systemCall.number, ...systemCall.arguments].map((name) => registerNames.indexOf(name));
    return this.threadIds().map((tid) => {
      const registers: bigint[] = Array(registerCount).fill(0n);
      const words = readProc(`${this.pid}/task/${tid}/syscall`).match(/^\d+|0x\w+/g) ?? [];
      const places = words.length > 2 ? [...ofCall, sp, pc] : [sp, pc];
      for (const [index, word] of words.entries()) registers[places[index]] = BigInt(word);
      return { tid: this.innerId(`task/${tid}/status`, tid), signal: 0, registers };
    });
  }

  threadIds(): number[] {
    return fs.readdirSync(`/proc/${this.pid}/task`).map(Number);
  }

  close(): void {
    this.memory.close();
  }

  /** The id by which the process knows itself or a thread, which differs from ours in a container. */
  private innerId(statusFile: string, id: number): number {
    return this.hasOwnPids ? Number(/^NSpid:.*\s(\d+)$/m.exec(readProc(`${this.pid}/${statusFile}`))?.[1] ?? id) : id;
  }

  private read(name: string): string {
    const text = readProc(`${this.pid}/${name}`);
    if (text === '') throw badInput(`process ${this.pid} has ended, or has no memory of its own`);
    return text;
  }
}
