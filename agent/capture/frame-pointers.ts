import { type Address, WORD } from '../base/address.js';
import { forHint } from '../base/errors.js';
import { NT_PRSTATUS, PRSTATUS } from '../formats/elf/core-notes.js';
import type { Image } from '../process/image.js';
import { RegisterState } from '../process/registers.js';
import { innermostFrame } from '../process/unwind/native-frame.js';
import { Unwinder } from '../process/unwind/unwinder.js';

/** The frame pointer of a thread, if none of the functions that it was in above the first that uses one has saved it. */
function framePointerOf(unwinder: Unwinder, state: RegisterState): Address | undefined {
  for (const frame of unwinder.framesFrom(innermostFrame(state))) {
    if (frame.fp !== 0 || frame.isGuessed) return undefined;
    const derived = unwinder.deriveFramePointer(frame);
    if (derived !== undefined) return derived;
  }
  return undefined;
}

/**
 * Of a thread that was not stopped, /proc does not give the frame pointer, by which libjvm's frames are unwound. It follows
 * from the libraries' code, which a snapshot leaves out, so it is written into the notes now.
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
