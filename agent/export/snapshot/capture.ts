import * as fs from 'node:fs';
import { sizeOf } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { PF_R, PF_W, type ProgramHeader, PT_LOAD } from '../../formats/elf/elf.js';
import { heapOf } from '../../hotspot/gc/heap.js';
import { pauseFlagAddress } from '../../hotspot/gc/layout.js';
import { attach } from '../../hotspot/runtime/attach.js';
import { isThreadState, type JavaThread, javaThreads } from '../../hotspot/threads/java-threads.js';
import { readBytes } from '../../io/byte-source.js';
import { checkOutput, type OutputOptions, writeFailure } from '../../io/output-file.js';
import { Spool } from '../../io/spool.js';
import type { CoreFile } from '../../process/core-file.js';
import { PF_ZERO_TAIL } from '../../process/core-memory.js';
import { Image } from '../../process/image.js';
import type { ProcessMapping } from '../../process/live/live-process.js';
import { LiveProcess, sleep } from '../../process/live/live-process.js';
import { isLibjvm, type Vm } from '../../typedb/vm.js';
import { aliasKey, fileSelection, type Selection } from './selection.js';
import { writeSnapshot } from './write-snapshot.js';

export interface Capture {
  readonly bytes: number;
  /** The longest time for which the process was stopped. */
  readonly pauseMs: number;
  readonly attempts: number;
}

const MOST_ATTEMPTS = 8;
const ATTEMPTS_FOR_QUIET = 3;
const FIRST_RETRY_MS = 10;

function open(target: LiveProcess, core: CoreFile): Vm {
  // In a container, paths are relative to its own root. Under chroot they are ours.
  const root = `/proc/${target.pid}/root`;
  const libjvm = core.mappings.find(({ path }) => isLibjvm(path))?.path;
  return attach(new Image(core, fs, { sysroot: fs.existsSync(`${root}${libjvm}`) ? root : undefined }));
}

/** Copies mappings into a spool. One that was copied before, or is another view of one, is not copied again. */
class Copier {
  private readonly copied = new Map<string, ProgramHeader[]>();

  constructor(
    private readonly target: LiveProcess,
    private readonly spool: Spool,
    private readonly select: Selection,
  ) {}

  /** A library's read-only pages cannot change, so they are copied while the process still runs. */
  copyConstants(mappings: readonly ProcessMapping[]): void {
    for (const mapping of mappings)
      if (mapping.path && !(mapping.flags & PF_W) && !aliasKey(mapping)) this.copy(mapping);
  }

  copy(mapping: ProcessMapping): ProgramHeader[] {
    const key = aliasKey(mapping) ?? JSON.stringify(mapping);
    const segments = this.copied.get(key) ?? this.read(mapping);
    this.copied.set(key, segments);
    return segments.map((segment) => ({ ...segment, address: segment.address - segments[0].address + mapping.start }));
  }

  private read(mapping: ProcessMapping): ProgramHeader[] {
    const { start, end, flags, path } = mapping;
    const { target, spool } = this;
    const leftOut = { type: PT_LOAD, flags, address: start, offset: 0, fileSize: 0, memorySize: end - start };
    if (!(flags & PF_R)) return [leftOut];
    const need = path === undefined ? 'essential' : this.select({ ...mapping, path });
    if (need === 'none') return [leftOut];
    const read = (): ProgramHeader[] => {
      // A file-backed page has content even when it is not resident.
      const resident = path === undefined ? target.residentRuns(mapping) : [mapping];
      const runs = resident[0]?.start === start ? resident : [{ start, end: start }, ...resident];
      return runs.map((run, index) => ({
        type: PT_LOAD,
        flags: flags | PF_ZERO_TAIL,
        address: run.start,
        offset: spool.append(target.memory, run),
        fileSize: sizeOf(run),
        memorySize: (runs[index + 1]?.start ?? end) - run.start,
      }));
    };
    return need === 'essential' ? read() : (probe(read) ?? [leftOut]);
  }
}

/** Stops a JVM just long enough to copy its memory, and then writes a snapshot of it. */
export function captureProcess(pid: number, output: OutputOptions, task: Task): Capture {
  checkOutput(output);
  const target = new LiveProcess(pid);
  const resources: { close(): void }[] = [target.memory];
  try {
    const before = target.mappings();
    if (!before.some(({ path }) => path && isLibjvm(path))) {
      throw new ImageError(
        'bad-input',
        `process ${pid} has no libjvm.so loaded, and was not touched; give the id of a HotSpot JVM`,
      );
    }
    const running = open(target, target.asCore(before));
    resources.push(running.image.files);
    const select = fileSelection(running);
    const pauseFlag = pauseFlagAddress(running);
    const threads = javaThreads(running, new Task());
    // The image caches what it has read, so what changes is read from the process.
    const byteAt = (address: number): number => readBytes(target.memory, address, 1)[0];
    const isInVm = (thread: JavaThread): boolean =>
      probe(() => isThreadState(running, byteAt(thread.fields.addressOf('_thread_state')), '_thread_in_vm')) ?? false;
    let pauseMs = 0;
    for (let attempts = 1; ; attempts++) {
      const isLast = attempts === MOST_ATTEMPTS;
      const spool = new Spool(output.path);
      try {
        const copier = new Copier(target, spool, select);
        copier.copyConstants(before);
        const stop = target.whileStopped(() => {
          if (byteAt(pauseFlag) !== 0 && !isLast) return undefined;
          // VM code allocates, and a heap cannot be parsed where it has not yet written a header.
          if (attempts <= ATTEMPTS_FOR_QUIET && threads.some(isInVm)) return undefined;
          const mappings = target.mappings();
          const segments = mappings.flatMap((mapping) => copier.copy(mapping));
          return target.asCore(mappings, target.threads(), { segments, source: spool.contents() });
        });
        pauseMs = Math.max(pauseMs, stop.pauseMs);
        const captured = stop.result && open(target, stop.result);
        if (captured) resources.push(captured);
        const collecting = captured && heapOf(captured).collecting;
        if (captured && (isLast || !collecting)) {
          if (collecting)
            task.report({
              kind: 'in-collection',
              message: `each of ${attempts} attempts met a collection (${collecting}), so the heap may not parse`,
            });
          return { bytes: writeSnapshot(captured, output, task), pauseMs, attempts };
        }
      } finally {
        spool.close();
      }
      sleep(FIRST_RETRY_MS * 2 ** (attempts - 1));
    }
  } catch (error) {
    throw writeFailure(output.path, error);
  } finally {
    for (const resource of resources) resource.close();
  }
}
