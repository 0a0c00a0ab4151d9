// The system calls that Node lacks. Only the capture of a running process uses them, so reading an image needs no native code.

import { ImageError } from '../base/errors.js';
import { loadEmbeddedAddon } from './embedded-addon.js';
import { isSingleExecutable } from './program-files.js';

/** A buffer, or an address in this process. */
type Pointer = ArrayBufferView | number;

/** Each gives -1 when it fails, as in C. */
export interface SystemCalls {
  /** The buffer must stay reachable for as long as its address is used. */
  addressOf(pointer: Pointer): number;
  ptrace(request: number, tid: number, address: number, data: Pointer): number;
  /** process_vm_readv, of one range. It stops before the first page that cannot be read. */
  readProcess(pid: number, address: number, target: Pointer, length: number): number;
  pread(fd: number, target: Pointer, length: number, position: number): number;
  lseek(fd: number, position: number, whence: number): number;
  mmap(address: number, length: number, protection: number, flags: number, fd: number, position: number): number;
  madvise(address: number, length: number, advice: number): number;
  munmap(address: number, length: number): number;
  linkat(fromFolder: number, from: string, toFolder: number, to: string, flags: number): number;
  memfdCreate(name: string, flags: number): number;
  getxattr(path: string, name: string, target: Uint8Array, length: number): number;
  /** Why this thread's last call failed, such as "EPERM". */
  errorCode(): string;
}

function loadKoffi(): typeof import('koffi') {
  if (isSingleExecutable()) return loadEmbeddedAddon('koffi.node') as typeof import('koffi');
  try {
    return process.getBuiltinModule('node:module').createRequire(import.meta.url)('koffi');
  } catch (error) {
    const [cause] = (error as Error).message.split('\n');
    throw new ImageError(
      'unsupported',
      `copying a running JVM needs the package koffi, which does not load here (${cause}); install coldspot with its optional dependencies, or make a core with gcore`,
    );
  }
}

function bind(): SystemCalls {
  const koffi = loadKoffi();
  // Null stands for the program itself, and so for whichever C library Node was linked with.
  const libc = koffi.load(null);
  const memmove = libc.func('uintptr_t memmove(void *, void *, size_t)');
  const ptrace = libc.func('long ptrace(int, int, long, long)');
  const pread = libc.func('long pread(int, uintptr_t, size_t, long)');
  const readv = libc.func('long process_vm_readv(int, void *, ulong, void *, ulong, ulong)');
  const addressOf = (pointer: Pointer): number =>
    typeof pointer === 'number' ? pointer : memmove(pointer, pointer, 0);
  const [local, remote] = [new BigUint64Array(2), new BigUint64Array(2)];
  return {
    addressOf,
    ptrace: (request, tid, address, data) => ptrace(request, tid, address, addressOf(data)),
    readProcess(pid, address, target, length) {
      local[0] = BigInt(addressOf(target));
      remote[0] = BigInt(address);
      local[1] = remote[1] = BigInt(length);
      return readv(pid, local, 1, remote, 1, 0);
    },
    pread: (fd, target, length, position) => pread(fd, addressOf(target), length, position),
    lseek: libc.func('long lseek(int, long, int)'),
    mmap: libc.func('long mmap(uintptr_t, size_t, int, int, int, long)'),
    madvise: libc.func('int madvise(uintptr_t, size_t, int)'),
    munmap: libc.func('int munmap(uintptr_t, size_t)'),
    linkat: libc.func('int linkat(int, const char *, int, const char *, int)'),
    memfdCreate: libc.func('int memfd_create(const char *, uint)'),
    getxattr: libc.func('long getxattr(const char *, const char *, void *, size_t)'),
    errorCode: () => process.getBuiltinModule('node:util').getSystemErrorName(-koffi.errno()),
  };
}

let bound: SystemCalls | undefined;

export function systemCalls(): SystemCalls {
  bound ??= bind();
  return bound;
}

/** The failure of this thread's last call, in the form that Node gives its own. */
export function lastError(call: string): NodeJS.ErrnoException {
  const code = systemCalls().errorCode();
  return Object.assign(new Error(`${call} failed with ${code}`), { code });
}
