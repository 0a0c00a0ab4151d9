// Works out the frame pointers that a snapshot taken without a pause would otherwise lack.

import { type Address, WORD } from '../base/address.js';
import { forHint } from '../base/errors.js';
import { NT_PRSTATUS, PRSTATUS } from '../formats/elf/core-notes.js';
import type { Image } from '../process/image.js';
import { RegisterState } from '../process/registers.js';
import { innermostFrame } from '../process/unwind/native-frame.js';
import { Unwinder } from '../process/unwind/unwinder.js';

/**
 * Unwinds to the first function that uses the frame pointer, and derives the register from that function's code. Undefined
 * if a function on the way has saved the register, since the unwinder then finds it there.
 */
function framePointerOf(unwinder: Unwinder, state: RegisterState): Address | undefined {
  for (const frame of unwinder.framesFrom(innermostFrame(state))) {
    if (frame.fp !== 0 || frame.isGuessed) return undefined;
    const derived = unwinder.deriveFramePointer(frame);
    if (derived !== undefined) return derived;
  }
  return undefined;
}

/**
 * For a thread that ptrace did not stop, /proc gives no frame pointer, and libjvm's frames cannot be unwound without one.
 * It can be derived from the libraries' code, but a snapshot leaves that code out. So it is derived now, and written into
 * the notes.
 */
export function addFramePointers(image: Image): void {
  const { cpu, threads, notes } = image.core;
  const unwinder = new Unwinder(image);
  const statuses = notes.filter(({ type }) => type === NT_PRSTATUS);
  for (const [index, { registers }] of threads.entries()) {
    const state = new RegisterState(cpu, registers);
    const fp = state.isWhole ? undefined : forHint(() => framePointerOf(unwinder, state));
    if (fp !== undefined) statuses[index].data.writeBigUInt64LE(BigInt(fp), PRSTATUS.registers + WORD * cpu.fp);
  }
}
