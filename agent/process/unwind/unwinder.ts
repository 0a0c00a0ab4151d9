// Unwinds stacks of C and C++ code.

import type { Address } from '../../base/address.js';
import { alignUp, hex, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import { findFde } from '../../formats/dwarf/eh-frame.js';
import { evaluate } from '../../formats/dwarf/expression.js';
import type { UnwindRow } from '../../formats/dwarf/unwind-row.js';
import { unwindRowAt } from '../../formats/dwarf/unwind-row.js';
import type { AddressSpace } from '../address-space.js';
import type { Arch } from '../arch/arch.js';
import type { Image } from '../image.js';
import { RegisterState, returnAddressAt } from '../registers.js';
import type { NativeFrame } from './native-frame.js';
import { innermostFrame, instructionOf } from './native-frame.js';

const AT_ENTRY = 9;
const LONGEST_START = 64;
const SEARCHED_WORDS = 2048;
const LARGEST_FRAME = 1 << 24;
const CONVINCING_LINKS = 4;
const MOST_SIGNAL_FRAMES = 64;

/** Finds the callers of native frames, by .eh_frame or else by frame pointers. */
export class Unwinder {
  private readonly arch: Arch;
  private readonly memory: AddressSpace;
  /** The DWARF numbers of these registers. */
  private readonly sp: number;
  private readonly fp: number;
  /** For each pc that was looked up, its unwind rules, or the reason why it has none. */
  private readonly rows = new Map<Address, UnwindRow | ImageError>();

  constructor(private readonly image: Image) {
    this.arch = image.core.cpu;
    this.memory = image.memory;
    const { dwarfNames, registerNames, sp, fp } = this.arch;
    this.sp = dwarfNames.indexOf(registerNames[sp]);
    this.fp = dwarfNames.indexOf(registerNames[fp]);
  }

  /** This frame and its callers, up to the thread's first. It throws the reason if it cannot get that far. */
  *framesFrom(first: NativeFrame): Generator<NativeFrame> {
    let hasGuessed = false;
    try {
      for (const frame of this.checkedFrames(first)) {
        hasGuessed ||= frame.isGuessed === true;
        yield frame;
      }
    } catch (error) {
      if (!hasGuessed || !(error instanceof ImageError) || !['corrupt', 'unmapped'].includes(error.kind)) throw error;
      throw new ImageError('not-dumped', 'a guessed frame leads nowhere, and may be stale', error.address);
    }
  }

  private *checkedFrames(first: NativeFrame): Generator<NativeFrame> {
    let signals = 0;
    for (let frame = first, count = 0; ; ) {
      yield frame;
      bounded(++count, 'frames of one stack');
      const caller = this.callerOf(frame);
      if (!caller) return;
      // A signal's handler can have a stack of its own, and a leaf function need have no frame.
      const isOrdered = caller.isInterrupted
        ? ++signals <= MOST_SIGNAL_FRAMES
        : caller.sp > frame.sp || (frame.isInterrupted && caller.sp === frame.sp);
      if (!isOrdered) throw new ImageError('corrupt', `the frame at ${hex(caller.sp)} is out of place`, caller.sp);
      if (!caller.isInterrupted && !this.image.isCode(instructionOf(caller)))
        throw new ImageError(
          'corrupt',
          `the return address ${Number.isSafeInteger(caller.pc) ? '' : 'near '}${this.image.addressText(caller.pc)} is in no code, so the stack may be overwritten`,
          frame.sp,
        );
      frame = caller;
    }
  }

  /** The caller of a frame, from its frame record: the pair of the saved frame pointer and the return address. */
  callerByRecord(record: Address, known: readonly (number | undefined)[] = []): NativeFrame {
    const registers = this.arch.dwarfNames.map((_, number) => known.at(number));
    registers[this.fp] = this.memory.word(record);
    return this.frameWith(this.returnAddress(record + WORD), record + 2 * WORD, registers);
  }

  /** A frame pointer that the image lacks, if the function needs one and its code says where that is. */
  deriveFramePointer(frame: NativeFrame): Address | undefined {
    const row = this.rowOf(frame);
    if (row instanceof ImageError || row.cfa.register !== this.fp) return undefined;
    const distances = probe(() => this.arch.code.framePointerDistances(this.memory, row, frame.pc)) ?? [];
    return distances.map((distance) => frame.sp + distance).find((record) => this.holdsReturnAddress(record + WORD));
  }

  private callerOf(frame: NativeFrame): NativeFrame | undefined {
    const row = this.rowOf(frame);
    if (row instanceof ImageError) return this.guessCaller(frame, row);
    if (row.cfa.register !== this.fp || frame.registers[this.fp] !== undefined) return this.apply(row, frame);
    const derived = this.deriveFramePointer(frame);
    const caller = this.apply(row, {
      ...frame,
      registers: frame.registers.with(this.fp, derived ?? this.searchRecord(frame)),
    });
    return caller && { ...caller, isGuessed: derived === undefined };
  }

  private rowOf(frame: NativeFrame): UnwindRow | ImageError {
    const instruction = instructionOf(frame);
    let row = this.rows.get(instruction);
    if (row) return row;
    try {
      const library = this.image.libraryAt(instruction);
      const fde = library?.unwindIndex && findFde(this.memory, library.unwindIndex, instruction);
      row = fde
        ? unwindRowAt(this.memory, fde, instruction)
        : new ImageError('unsupported', `no unwind table covers ${this.image.addressText(frame.pc)}`);
    } catch (error) {
      if (!(error instanceof ImageError)) throw error;
      const isOld = error.kind === 'not-dumped' && this.image.snapshot !== undefined;
      row = isOld
        ? new ImageError(error.kind, 'this snapshot has no unwind tables; take another', error.address)
        : error;
    }
    this.rows.set(instruction, row);
    return row;
  }

  private apply({ fde, cfa: rule, rules }: UnwindRow, frame: NativeFrame): NativeFrame | undefined {
    const { memory } = this;
    const { returnRegister, isSignalFrame } = fde.cie;
    if (rules.get(returnRegister)?.kind === 'undefined') return undefined;
    // On aarch64 the kernel's unwind entry for its signal trampoline would skip the interrupted function, so the signal
    // frame is read directly.
    if (isSignalFrame && this.isAtSignalReturn(frame) !== false) return this.interruptedBy(frame);
    const known = (number: number): number => {
      const value = frame.registers[number];
      if (value !== undefined) return value;
      throw new ImageError(
        'not-dumped',
        `the image lacks the register ${this.arch.dwarfNames[number] ?? number} there`,
      );
    };
    const cfa = rule.code ? evaluate(memory, rule.code, known) : known(rule.register) + rule.offset;
    const registers = [...frame.registers];
    for (const [number, each] of rules) {
      if (number >= this.arch.dwarfNames.length) continue;
      const read = (slot: Address): number =>
        number === returnRegister ? this.returnAddress(slot) : memory.word(slot);
      if (each.kind === 'undefined') registers[number] = undefined;
      else if (each.kind === 'register') registers[number] = frame.registers[each.register];
      else {
        const value = 'offset' in each ? cfa + each.offset : evaluate(memory, each.code, known, cfa);
        registers[number] = each.kind === 'offset' || each.kind === 'expression' ? read(value) : value;
      }
    }
    const pc = registers[returnRegister];
    // Only a leaf function keeps its return address in the link register. If the image lacks that register, the frame
    // record is the best guess.
    if (pc === undefined) return { ...this.callerByRecord(this.searchRecord(frame)), isGuessed: true };
    const sp = rules.has(this.sp) ? (registers[this.sp] ?? cfa) : cfa;
    if (isSignalFrame) return { ...this.frameWith(pc, sp, registers), isInterrupted: true };
    return pc === 0 ? undefined : this.frameWith(pc, sp, registers);
  }

  /** Undefined if the image lacks the code. */
  private isAtSignalReturn({ pc }: NativeFrame): boolean | undefined {
    const code = Buffer.from(this.arch.signalFrame.returnCode, 'hex');
    return probe(() => this.memory.equals(pc, code));
  }

  private interruptedBy({ sp }: NativeFrame): NativeFrame {
    const signalContext = sp - this.arch.signalFrame.spAtReturn;
    return { ...innermostFrame(RegisterState.inSignalFrame(this.arch, this.memory, signalContext)), signalContext };
  }

  /** An old `_start`, and musl's start of a thread, have no tables. They clear the frame pointer. */
  private isOutermost({ pc, registers }: NativeFrame): boolean {
    const entry = this.image.core.auxiliary.get(AT_ENTRY) ?? 0;
    if (pc > entry && pc < entry + LONGEST_START) return true;
    return registers[this.fp] === 0 && (this.image.libraryAt(pc)?.name.startsWith('ld-musl') ?? false);
  }

  private guessCaller(frame: NativeFrame, reason: ImageError): NativeFrame | undefined {
    const { pc, sp, registers, isInterrupted } = frame;
    if (this.isAtSignalReturn(frame)) return this.interruptedBy(frame);
    if (!isInterrupted && this.isOutermost(frame)) return undefined;
    // A call through a bad pointer has made no frame.
    if (isInterrupted && !this.image.isCode(pc)) {
      const link = this.arch.link === undefined ? undefined : registers[this.arch.link];
      const caller =
        link === undefined
          ? this.frameWith(this.returnAddress(sp), sp + WORD, [...registers])
          : this.frameWith(link, sp, [...registers]);
      return { ...caller, isGuessed: true };
    }
    const record = registers[this.fp];
    if (record !== undefined && record >= sp && record - sp < LARGEST_FRAME && this.holdsReturnAddress(record + WORD))
      return { ...this.callerByRecord(record, registers), isGuessed: true };
    throw new ImageError(reason.kind, `${reason.message} (and no frame pointer leads on)`, reason.address);
  }

  /**
   * Searches the stack for a frame record: two words that look like a saved frame pointer and a return address. It must
   * lead on to more such records, which a stale one seldom does.
   */
  private searchRecord({ sp }: NativeFrame): Address {
    for (const links of [CONVINCING_LINKS, 1])
      for (let record = alignUp(sp, 2 * WORD); record < sp + WORD * SEARCHED_WORDS; record += 2 * WORD) {
        if (links > 1 && !this.image.isMapped(record)) break;
        if (this.startsChain(record, links)) return record;
      }
    throw new ImageError('not-dumped', 'the image lacks the frame pointer there');
  }

  private startsChain(record: Address, links: number): boolean {
    const next = this.memory.word(record);
    const isRecord = next > record && next - record < LARGEST_FRAME && this.holdsReturnAddress(record + WORD);
    return isRecord && (links === 1 || (probe(() => this.startsChain(next, links - 1)) ?? false));
  }

  private returnAddress(slot: Address): Address {
    return returnAddressAt(this.arch, this.memory, slot);
  }

  private holdsReturnAddress(slot: Address): boolean {
    return probe(() => this.image.isCode(this.returnAddress(slot) - 1)) ?? false;
  }

  private frameWith(pc: Address, sp: Address, registers: (number | undefined)[]): NativeFrame {
    registers[this.sp] = sp;
    // Sets the column of the return address. On x86-64 that is the pc, which an expression may read. On aarch64 it is the
    // link register, whose value the call has overwritten.
    registers[this.arch.link ?? this.arch.dwarfNames.length - 1] = this.arch.link === undefined ? pc : undefined;
    return { pc, sp, fp: registers[this.fp] ?? 0, registers };
  }
}
