// Call frame instructions, from section 6.4 of DWARF 5.

import type { Address, Range } from '../../base/address.js';
import { hex } from '../../base/address.js';
import type { DwarfMemory } from './cursor.js';
import { Cursor, damaged } from './cursor.js';
import type { Fde } from './eh-frame.js';

/** Where the caller's value of a register is. One without a rule is unchanged. */
export type Rule =
  | { readonly kind: 'undefined' }
  /**
   * An offset from the canonical frame address. With 'offset' the value is stored there, and with 'value offset' it is that
   * address.
   */
  | { readonly kind: 'offset' | 'value offset'; readonly offset: number }
  | { readonly kind: 'register'; readonly register: number }
  | { readonly kind: 'expression' | 'value expression'; readonly code: Range };

/** The canonical frame address, which is the caller's stack pointer. */
export interface Cfa {
  readonly register: number;
  readonly offset: number;
  /** An expression that computes it, in place of a register and an offset. */
  readonly code?: Range;
}

/** How to unwind at one pc. */
export interface UnwindRow {
  readonly fde: Fde;
  readonly cfa: Cfa;
  readonly rules: ReadonlyMap<number, Rule>;
}

/** The top two bits of a byte are one of these, with an operand in the rest, or else 0. */
const PACKED = { advanceLoc: 1, offset: 2, restore: 3, shift: 6, mask: 0x3f } as const;
const OP = {
  nop: 0x00,
  setLoc: 0x01,
  advanceLoc1: 0x02,
  advanceLoc2: 0x03,
  advanceLoc4: 0x04,
  offsetExtended: 0x05,
  restoreExtended: 0x06,
  undefined: 0x07,
  sameValue: 0x08,
  register: 0x09,
  rememberState: 0x0a,
  restoreState: 0x0b,
  defCfa: 0x0c,
  defCfaRegister: 0x0d,
  defCfaOffset: 0x0e,
  defCfaExpression: 0x0f,
  expression: 0x10,
  offsetExtendedSf: 0x11,
  defCfaSf: 0x12,
  defCfaOffsetSf: 0x13,
  valOffset: 0x14,
  valOffsetSf: 0x15,
  valExpression: 0x16,
  negateRaStateWithPc: 0x2c,
  negateRaState: 0x2d,
  gnuArgsSize: 0x2e,
  gnuNegativeOffset: 0x2f,
} as const;
const MOST_REGISTERS = 256;
const DEEPEST_STATE = 64;

class RowBuilder {
  cfa: Cfa = { register: -1, offset: 0 };
  rules = new Map<number, Rule>();
  initial: ReadonlyMap<number, Rule> = new Map();
  private location: Address;
  private readonly remembered: { cfa: Cfa; rules: Map<number, Rule> }[] = [];

  constructor(private readonly fde: Fde) {
    this.location = fde.code.start;
  }

  run(cursor: Cursor, pc: Address): void {
    const { codeAlignment, dataAlignment } = this.fde.cie;
    while (!cursor.isAtEnd && this.location <= pc) {
      const byte = cursor.byte();
      const packed = byte >> PACKED.shift;
      const operand = byte & PACKED.mask;
      if (packed === PACKED.advanceLoc) this.location += operand * codeAlignment;
      else if (packed === PACKED.offset) this.set(operand, { kind: 'offset', offset: cursor.uleb() * dataAlignment });
      else if (packed === PACKED.restore) this.set(operand, this.initial.get(operand));
      else if (!this.moves(byte, cursor) && !this.definesCfa(byte, cursor) && !this.definesRule(byte, cursor))
        this.other(byte, cursor);
    }
  }

  private set(register: number, rule: Rule | undefined): true {
    if (register >= MOST_REGISTERS) throw damaged(`there is no register ${register}`, this.fde.instructions.start);
    if (rule) this.rules.set(register, rule);
    else this.rules.delete(register);
    return true;
  }

  private moves(op: number, cursor: Cursor): boolean {
    const { codeAlignment, pointerEncoding } = this.fde.cie;
    if (op < OP.setLoc || op > OP.advanceLoc4) return false;
    if (op === OP.setLoc) this.location = cursor.pointer(pointerEncoding);
    else this.location += codeAlignment * Number(cursor.fixed(2 ** (op - OP.advanceLoc1)));
    return true;
  }

  private definesCfa(op: number, cursor: Cursor): boolean {
    const { dataAlignment } = this.fde.cie;
    const { register, offset } = this.cfa;
    if (op === OP.defCfa) this.cfa = { register: cursor.uleb(), offset: cursor.uleb() };
    else if (op === OP.defCfaSf) this.cfa = { register: cursor.uleb(), offset: cursor.sleb() * dataAlignment };
    else if (op === OP.defCfaRegister) this.cfa = { register: cursor.uleb(), offset };
    else if (op === OP.defCfaOffset) this.cfa = { register, offset: cursor.uleb() };
    else if (op === OP.defCfaOffsetSf) this.cfa = { register, offset: cursor.sleb() * dataAlignment };
    else if (op === OP.defCfaExpression) this.cfa = { register, offset, code: cursor.block() };
    else return false;
    return true;
  }

  private definesRule(op: number, cursor: Cursor): boolean {
    const scale = this.fde.cie.dataAlignment;
    switch (op) {
      case OP.offsetExtended:
        return this.set(cursor.uleb(), { kind: 'offset', offset: cursor.uleb() * scale });
      case OP.offsetExtendedSf:
        return this.set(cursor.uleb(), { kind: 'offset', offset: cursor.sleb() * scale });
      case OP.gnuNegativeOffset:
        return this.set(cursor.uleb(), { kind: 'offset', offset: -cursor.uleb() * scale });
      case OP.valOffset:
        return this.set(cursor.uleb(), { kind: 'value offset', offset: cursor.uleb() * scale });
      case OP.valOffsetSf:
        return this.set(cursor.uleb(), { kind: 'value offset', offset: cursor.sleb() * scale });
      case OP.undefined:
        return this.set(cursor.uleb(), { kind: 'undefined' });
      case OP.sameValue:
        return this.set(cursor.uleb(), undefined);
      case OP.register:
        return this.set(cursor.uleb(), { kind: 'register', register: cursor.uleb() });
      case OP.expression:
        return this.set(cursor.uleb(), { kind: 'expression', code: cursor.block() });
      case OP.valExpression:
        return this.set(cursor.uleb(), { kind: 'value expression', code: cursor.block() });
      case OP.restoreExtended: {
        const register = cursor.uleb();
        return this.set(register, this.initial.get(register));
      }
      default:
        return false;
    }
  }

  private other(op: number, cursor: Cursor): void {
    const { remembered } = this;
    // On aarch64 a return address may be signed. We strip the signature from every one, so which are signed need not be
    // tracked.
    if (op === OP.nop || op === OP.negateRaState || op === OP.negateRaStateWithPc) return;
    if (op === OP.gnuArgsSize) cursor.uleb();
    else if (op === OP.rememberState && remembered.length < DEEPEST_STATE)
      remembered.push({ cfa: this.cfa, rules: new Map(this.rules) });
    else if (op === OP.restoreState && remembered.length > 0) Object.assign(this, remembered.pop());
    else throw damaged(`the instruction ${hex(op)} is unknown or out of place`, cursor.position - 1);
  }
}

export function unwindRowAt(memory: DwarfMemory, fde: Fde, pc: Address): UnwindRow {
  const builder = new RowBuilder(fde);
  builder.run(new Cursor(memory, fde.cie.instructions), pc);
  builder.initial = new Map(builder.rules);
  builder.run(new Cursor(memory, fde.instructions), pc);
  return { fde, cfa: builder.cfa, rules: builder.rules };
}
