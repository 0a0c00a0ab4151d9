import * as fs from 'node:fs';
import { hex, PAGE, type Range, WORD } from '../../base/address.js';
import { ImageError, isSystemError } from '../../base/errors.js';
import { type NativeThread, readProcessNotes } from '../../formats/elf/core-notes.js';
import { encodeProcessNotes } from '../../formats/elf/core-writer.js';
import { PF_R, PF_W, PF_X, type ProgramHeader, PT_LOAD } from '../../formats/elf/elf.js';
import { type ByteSource, descriptorSource } from '../../io/byte-source.js';
import { watchdog } from '../../io/watchdog.js';
import type { Arch } from '../arch/arch.js';
import { ARCHES } from '../arch/arch.js';
import type { CoreFile } from '../core-file.js';

export interface ProcessMapping extends Range {
  readonly flags: number;
  readonly fileOffset: number;
  /** Absent for anonymous memory. */
  readonly path: string | undefined;
}

const STOP_TIMEOUT_MS = 10_000;
const PAGEMAP_WINDOW = 1 << 16;
/** In the top byte of a pagemap entry. */
const PRESENT_OR_SWAPPED = 0xc0;
/** A page of MADV_GUARD_INSTALL counts as swapped, and cannot be read. */
const GUARD_REGION = 0x04;
const NEEDS_ACCESS =
  'run as root, or as the same user where kernel.yama.ptrace_scope is 0; in a container, add the SYS_PTRACE capability';

export function sleep(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds);
}

/** A running process, read through /proc. */
export class LiveProcess {
  readonly pid: number;
  readonly cpu: Arch;
  /** Its memory, in which a position is an address. */
  readonly memory: ByteSource;
  private readonly hasOwnPids: boolean;

  constructor(id: number) {
    const cpu = ARCHES.find(({ nodeName }) => nodeName === process.arch);
    if (!cpu || process.platform !== 'linux')
      throw new ImageError('unsupported', 'a running JVM can be read only on Linux, on x86-64 or aarch64');
    this.cpu = cpu;
    try {
      const status = fs.readFileSync(`/proc/${id}/status`, 'utf8');
      this.pid = Number(/^Tgid:\s*(\d+)/m.exec(status)?.[1]);
      this.hasOwnPids = /^NSpid:\s*\d+\s+\d/m.test(status);
      process.kill(this.pid, 0);
      this.memory = memoryOf(this.pid);
    } catch (error) {
      if (!isSystemError(error)) throw error;
      const isDenied = error.code === 'EACCES' || error.code === 'EPERM';
      throw new ImageError(
        'bad-input',
        isDenied
          ? `no permission to read process ${id}; ${NEEDS_ACCESS}`
          : `there is no process ${id}; for a file of that name, write ./${id}`,
      );
    }
  }

  mappings(): ProcessMapping[] {
    return [...this.read('maps').matchAll(/^(\w+)-(\w+) (.)(.)(.). (\w+) \S+ \d+ *(.*)$/gm)]
      .filter(([, , , , , , , name]) => !/^\[v(var|syscall)/.test(name))
      .map(([, start, end, read, write, execute, offset, name]) => ({
        start: Number.parseInt(start, 16),
        end: Number.parseInt(end, 16),
        flags: (read === 'r' ? PF_R : 0) | (write === 'w' ? PF_W : 0) | (execute === 'x' ? PF_X : 0),
        fileOffset: Number.parseInt(offset, 16),
        path: name.startsWith('/') ? name : undefined,
      }));
  }

  /** The process as a core whose bytes are in `source`. By default they are its own memory, which may be changing. */
  asCore(
    mappings: readonly ProcessMapping[],
    threads: readonly NativeThread[] = [],
    stored?: { source: ByteSource; segments: ProgramHeader[] },
  ): CoreFile {
    const notes = encodeProcessNotes(this.cpu, {
      pid: this.innerId('status', this.pid),
      program: this.read('comm').trim(),
      threads,
      mappings: mappings.flatMap(({ path, ...mapping }) => (path === undefined ? [] : [{ ...mapping, path }])),
      auxiliaryVector: fs.readFileSync(`/proc/${this.pid}/auxv`),
    });
    const segments = mappings.map(({ start, end, flags }) => ({
      type: PT_LOAD,
      flags,
      address: start,
      offset: start,
      fileSize: end - start,
      memorySize: end - start,
    }));
    return {
      source: this.memory,
      segments,
      ...stored,
      cpu: this.cpu,
      notes,
      expectedSize: 0,
      ...readProcessNotes(notes, this.cpu),
    };
  }

  /** The runs of pages that have ever been written or read. The others, in anonymous memory, are zero. */
  residentRuns(range: Range): Range[] {
    const runs: { start: number; end: number }[] = [];
    const fd = fs.openSync(`/proc/${this.pid}/pagemap`, 'r');
    const entries = Buffer.allocUnsafe(WORD * Math.min(PAGEMAP_WINDOW, (range.end - range.start) / PAGE));
    try {
      for (let page = range.start; page < range.end; ) {
        const length = fs.readSync(
          fd,
          entries,
          0,
          Math.min(entries.length, (WORD * (range.end - page)) / PAGE),
          (WORD * page) / PAGE,
        );
        if (length === 0) throw this.ended();
        for (let at = WORD - 1; at < length; at += WORD, page += PAGE) {
          if (!(entries[at] & PRESENT_OR_SWAPPED) || entries[at] & GUARD_REGION) continue;
          if (runs.length > 0 && runs[runs.length - 1].end === page) runs[runs.length - 1].end += PAGE;
          else runs.push({ start: page, end: page + PAGE });
        }
      }
    } finally {
      fs.closeSync(fd);
    }
    return runs;
  }

  /** The threads of a stopped process. Without ptrace, the kernel tells only each one's stack pointer and pc. */
  threads(): NativeThread[] {
    return this.threadIds().map((tid) => {
      const registers: bigint[] = Array(this.cpu.registerCount).fill(0n);
      const [, sp = '0', pc = '0'] = /(0x\w+) (0x\w+)\s*$/.exec(this.readOfThread(`task/${tid}/syscall`)) ?? [];
      registers[this.cpu.sp] = BigInt(sp);
      registers[this.cpu.pc] = BigInt(pc);
      return { tid: this.innerId(`task/${tid}/status`, tid), signal: 0, registers };
    });
  }

  /** Runs `work` with every thread stopped. The process resumes whatever happens to us, unless it was already stopped. */
  whileStopped<T>(work: () => T): { result: T; pauseMs: number } {
    const wasStopped = this.isStopped(this.pid) && this.threadIds().every((tid) => this.isStopped(tid));
    const dismiss = wasStopped ? undefined : watchdog('kill -s CONT "$1"', `${this.pid}`);
    // Ctrl-Z would leave both of us stopped.
    const ignore = (): void => {};
    process.on('SIGTSTP', ignore);
    const start = performance.now();
    try {
      if (!wasStopped) process.kill(this.pid, 'SIGSTOP');
      for (
        let running = this.threadIds();
        running.length > 0;
        running = running.filter((tid) => !this.isStopped(tid))
      ) {
        if (performance.now() - start > STOP_TIMEOUT_MS)
          throw new ImageError('bad-input', `process ${this.pid} did not stop, as when it waits for a disk; try again`);
        sleep(0.2);
      }
      const result = work();
      return { result, pauseMs: wasStopped ? 0 : performance.now() - start };
    } finally {
      if (!wasStopped && fs.existsSync(`/proc/${this.pid}`)) process.kill(this.pid, 'SIGCONT');
      dismiss?.();
      process.off('SIGTSTP', ignore);
    }
  }

  private isStopped(tid: number): boolean {
    return /^$|\) [TtZX] [^)]*$/.test(this.readOfThread(`task/${tid}/stat`));
  }

  private threadIds(): number[] {
    return fs.readdirSync(`/proc/${this.pid}/task`).map(Number);
  }

  /** The id by which the process knows itself or a thread, which differs from ours in a container. */
  private innerId(statusFile: string, id: number): number {
    return this.hasOwnPids ? Number(/^NSpid:.*\s(\d+)$/m.exec(this.readOfThread(statusFile))?.[1] ?? id) : id;
  }

  private read(name: string): string {
    const text = this.readOfThread(name);
    if (text === '') throw this.ended();
    return text;
  }

  /** Empty if the thread has ended. */
  private readOfThread(name: string): string {
    try {
      return fs.readFileSync(`/proc/${this.pid}/${name}`, 'utf8');
    } catch (error) {
      if (isSystemError(error) && (error.code === 'ENOENT' || error.code === 'ESRCH')) return '';
      throw error;
    }
  }

  private ended(): ImageError {
    return new ImageError('bad-input', `process ${this.pid} has ended, or has no memory of its own`);
  }
}

function memoryOf(pid: number): ByteSource {
  const source = descriptorSource(
    fs,
    fs.openSync(`/proc/${pid}/mem`, 'r'),
    Number.MAX_SAFE_INTEGER,
    `the memory of process ${pid}`,
  );
  return {
    ...source,
    readInto(address, target) {
      try {
        source.readInto(address, target);
      } catch (error) {
        if (isSystemError(error))
          throw new ImageError('not-dumped', `the kernel will not read ${hex(address)} of process ${pid}`, address);
        throw error;
      }
    },
  };
}
