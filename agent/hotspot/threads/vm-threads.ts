// The VM's threads that run no Java code: its workers, and the VM thread.

import { type Address, alignDown, rangeAt, WORD } from '../../base/address.js';
import { forHint, probe } from '../../base/errors.js';
import type { NativeThread } from '../../formats/elf/core-notes.js';
import { RegisterState } from '../../process/registers.js';
import type { Vm } from '../../typedb/vm.js';
import { nativeIdOf } from '../runtime/thread-list/thread-list.js';
import { firstFrameOf, isMachine, machineRun } from './frames/machine-frames.js';
import { watcherThread } from './layout.js';

/** Above a thread's first frame lie its thread-local variables and the C library's own record of it. */
const SEARCHED_BYTES = 1 << 14;

/**
 * The address of the VM's Thread for a native thread. Their list is not exported. But each was started with its Thread as
 * the argument, and the C library keeps that at the base of its stack.
 */
export function vmThreadOf(vm: Vm, { tid, registers }: NativeThread): Address | undefined {
  const { image, memory } = vm;
  const run = machineRun(vm, () => firstFrameOf(new RegisterState(image.core.cpu, registers)), false);
  const start = alignDown(run.entries.findLast(isMachine)?.native.sp ?? 0, WORD);
  const osThreadField = vm.types.offset('JavaThread', '_osthread');
  const hasVtable = (thread: Address): boolean =>
    rangeAt(image.layout.mappings, memory.word(thread))?.path === vm.libjvm.path;
  const isOwn = (thread: Address): boolean =>
    image.mayBeMalloced(thread) &&
    hasVtable(thread) &&
    image.mayBeMalloced(memory.word(thread + osThreadField)) &&
    nativeIdOf(vm, thread) === tid;
  for (let slot = start; slot < start + SEARCHED_BYTES && !image.isOnlyReserved(slot); slot += WORD) {
    const word = probe(() => memory.word(slot));
    if (word === undefined) break;
    if (probe(() => isOwn(word))) return word;
  }
  return undefined;
}

/** As jstack names it. */
export function vmThreadName(vm: Vm, thread: Address): string | undefined {
  if (thread === watcherThread(vm)) return 'VM Periodic Task Thread';
  const name = forHint(() => vm.object('NamedThread', thread).cString('_name'));
  return name && /^[ -~]{3,}$/.test(name) ? name : undefined;
}
