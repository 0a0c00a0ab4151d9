// Presents a running process as if it were a core, with its mappings, threads and notes.

import * as fs from 'node:fs';
import { attemptCall, badInput, ImageError, isSystemError } from '../../base/errors.js';
import { withoutRepeats } from '../../base/ranges.js';
import { sleep } from '../../base/waiting.js';
import {
  type NativeThread,
  NT_PRSTATUS,
  pageSizeOf,
  readAuxiliaryVector,
  readProcessNotes,
} from '../../formats/elf/core-notes.js';
import { encodeProcessNotes } from '../../formats/elf/core-writer.js';
import { PF_R, PF_W, PF_X, type ProgramHeader, PT_LOAD } from '../../formats/elf/elf.js';
import type { ResidentSize } from '../../formats/elf/snapshot-notes.js';
import type { ByteSource } from '../../io/byte-source.js';
import { pathOfDescriptor } from '../../io/scratch.js';
import type { Arch } from '../../process/arch/arch.js';
import { ARCHES } from '../../process/arch/arches.js';
import type { CoreFile } from '../../process/core-file.js';
import { auxiliaryVectorOf } from './auxiliary-vector.js';
import { LiveMemory, type ProcessMapping } from './live-memory.js';
import { readForbidden } from './permissions.js';
import { oldestLiveThreadOf, readProc, statusEntry, statusOf, threadIdsOf } from './proc-status.js';
import { parseResidentSizes } from './resident-sizes.js';
import type { TracedThread } from './tracer.js';

const PROGRESS_EVERY_MS = 100;
const MAPPING = /^(\w+)-(\w+) (.)(.)(.)(.) (\w+) \S+ (\d+) *(.*)$/gm;

/** What /proc/PID/maps calls shared anonymous memory, unless the process has given that a name. */
const SHARED_ANONYMOUS = '/dev/zero (deleted)';

function pathIn(name: string): string | undefined {
  if (name.startsWith('[anon_shmem:')) return SHARED_ANONYMOUS;
  return name.startsWith('/') ? name : undefined;
}

/** A running process, read through /proc and process_vm_readv. */
export class LiveProcess {
  /** The id under which /proc shows its memory. That is the process's own id, unless its first thread has ended. */
  readonly pid: number;
  readonly cpu: Arch;
  readonly memory: LiveMemory;
  /** Its root folder, held open so that its files can still be read if it ends. */
  private readonly rootFd: number | undefined;
  private readonly hasOwnPids: boolean;
  /** Maps our id for each thread to the id that the process sees. They differ if it is in a container and we are not. */
  private readonly innerIds = new Map<number, number>();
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
      const leader = Number(statusEntry(status, 'Tgid'));
      this.pid = oldestLiveThreadOf(leader);
      this.hasOwnPids = /\s/.test(statusEntry(status, 'NSpid') ?? '');
      this.startTime = statusOf(this.pid).startTime;
      this.auxiliaryVector = auxiliaryVectorOf(this.pid, this.mappings());
      const pid = this.learnInnerId(leader, readProc(`${leader}/status`));
      this.identity = { pid, program: readProc(`${leader}/comm`).trim() };
      this.memory = new LiveMemory(this.pid, pageSizeOf(readAuxiliaryVector(this.auxiliaryVector)));
      this.rootFd = attemptCall(() => fs.openSync(`/proc/${this.pid}/root`, 'r'));
    } catch (error) {
      if (!isSystemError(error)) throw error;
      if (['EACCES', 'EPERM', 'ENOSYS'].includes(error.code ?? '')) throw readForbidden(id);
      throw badInput(`there is no process ${id}; for a file of that name, write ./${id}`);
    }
  }

  get root(): string {
    return this.rootFd === undefined ? `/proc/${this.pid}/root` : pathOfDescriptor(this.rootFd);
  }

  /** An exiting process loses its memory some time before it becomes a zombie, and counts as ended from then on. */
  get hasEnded(): boolean {
    const { hasEnded, startTime } = statusOf(this.pid);
    return hasEnded || startTime !== this.startTime || /^0 |^$/.test(readProc(`${this.pid}/statm`));
  }

  mappings(): ProcessMapping[] {
    const listed = [...this.read('maps').matchAll(MAPPING)]
      .filter((match) => !/^\[v(var|syscall)/.test(match.at(-1) ?? ''))
      .map(([, start, end, read, write, execute, sharing, offset, inode, name]) => ({
        start: Number.parseInt(start, 16),
        end: Number.parseInt(end, 16),
        flags: (read === 'r' ? PF_R : 0) | (write === 'w' ? PF_W : 0) | (execute === 'x' ? PF_X : 0),
        fileOffset: Number.parseInt(offset, 16),
        isShared: sharing === 's',
        inode: BigInt(inode),
        path: pathIn(name),
        isVdso: name === '[vdso]',
      }));
    return withoutRepeats(listed);
  }

  /** From /proc/PID/smaps. The kernel walks the page tables for that, which is too slow to do during the pause. */
  residentSizes(): ResidentSize[] {
    return parseResidentSizes(this.read('smaps'));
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

  /** Gives the id by which the process knows a thread, from the text of the thread's status. */
  learnInnerId(tid: number, status: string): number {
    const inner = Number(statusEntry(status, 'NSpid')?.split(/\s+/).at(-1) ?? tid);
    this.innerIds.set(tid, inner);
    return inner;
  }

  /** Learns the ids of the threads that are new. Once the process runs again, they may end before they can be asked. */
  learnNewThreads(): void {
    for (const tid of this.hasOwnPids ? threadIdsOf(this.pid) : [])
      if (!this.innerIds.has(tid)) this.learnInnerId(tid, readProc(`${this.pid}/task/${tid}/status`));
  }

  /** A thread with the registers that a tracer read. */
  nativeThread({ tid, registerSets }: TracedThread): NativeThread {
    const sets = registerSets.map(({ type, bytes }) => ({ type, data: Buffer.from(bytes.buffer) }));
    const general = sets.find(({ type }) => type === NT_PRSTATUS);
    return {
      tid: this.innerIds.get(tid) ?? tid,
      signal: 0,
      registers: general ? [...new BigUint64Array(general.data.buffer)] : this.registersInCall(tid),
      vectorRegisters: sets.filter((set) => set !== general),
    };
  }

  /** The threads as they are while the process runs. */
  untracedThreads(): NativeThread[] {
    this.learnNewThreads();
    return threadIdsOf(this.pid).map((tid) => this.nativeThread({ tid, registerSets: [] }));
  }

  /** Waits for this long, or until the process ends. */
  letRun(milliseconds: number, onProgress: (done: number, total: number) => void): void {
    const start = performance.now();
    for (let done = 0; done < milliseconds && !this.hasEnded; done = performance.now() - start) {
      onProgress(done, milliseconds);
      sleep(Math.min(PROGRESS_EVERY_MS, milliseconds - done));
    }
  }

  close(): void {
    this.memory.close();
    if (this.rootFd !== undefined) fs.closeSync(this.rootFd);
  }

  /** Without ptrace, the kernel tells only the system call, stack pointer and pc, and only of a thread that is not running. */
  private registersInCall(tid: number): bigint[] {
    const { registerCount, registerNames, systemCall, sp, pc } = this.cpu;
    const ofCall = [systemCall.number, ...systemCall.arguments].map((name) => registerNames.indexOf(name));
    const registers: bigint[] = Array(registerCount).fill(0n);
    const words = attemptCall(() => readProc(`${this.pid}/task/${tid}/syscall`))?.match(/^\d+|0x\w+/g) ?? [];
    const places = words.length > 2 ? [...ofCall, sp, pc] : [sp, pc];
    for (const [index, word] of words.entries()) registers[places[index]] = BigInt(word);
    return registers;
  }

  private read(name: string): string {
    const text = readProc(`${this.pid}/${name}`);
    if (text === '') throw badInput(`process ${this.pid} has ended, or has no memory of its own`);
    return text;
  }
}
