// One frame of machine code, and the function and library that it is in.

import type { Address } from '../../base/address.js';
import { demangle } from '../../formats/elf/demangle.js';
import type { Image } from '../image.js';
import type { Frame, RegisterState } from '../registers.js';

/** One activation of C, C++ or other machine code. */
export interface NativeFrame extends Frame {
  /** By their DWARF numbers. Undefined where a value is not known. */
  readonly registers: readonly (number | undefined)[];
  /** Its pc is the instruction at which it was stopped or interrupted. In any other frame the pc is a return address. */
  readonly isInterrupted?: boolean;
  /** It was found without unwind tables, so it may be wrong, or a frame before it may be missing. */
  readonly isGuessed?: boolean;
  /** The ucontext of the signal that interrupted it. */
  readonly signalContext?: Address;
}

/** An address inside the instruction that a frame is at. A return address can be the start of the next function. */
export const instructionOf = ({ pc, isInterrupted }: NativeFrame): Address => (isInterrupted ? pc : pc - 1);

export function innermostFrame(state: RegisterState): NativeFrame {
  const { arch, pc, sp, fp, link, isWhole } = state;
  const linkName = arch.link === undefined ? undefined : arch.registerNames[arch.link];
  const registers = arch.dwarfNames.map(
    (name) => (name === linkName ? link : state.named(name)) || (isWhole ? 0 : undefined),
  );
  return { pc, sp, fp, registers, isInterrupted: true };
}

/** The function and library that a pc is in. */
export interface CodePlace {
  readonly function?: string;
  /** Its file's name. Absent for generated code. */
  readonly library?: string;
  /** From the start of the function, or without one from that of the library. */
  readonly offset?: number;
}

export function placeInLibrary(image: Image, frame: NativeFrame): CodePlace | undefined {
  const instruction = instructionOf(frame);
  const library = image.libraryAt(instruction);
  if (!library) return undefined;
  const symbol = library.symbolAt(instruction);
  if (!symbol) return { library: library.name, offset: frame.pc - library.base };
  return { function: demangle(symbol.name), library: library.name, offset: symbol.offset + frame.pc - instruction };
}
