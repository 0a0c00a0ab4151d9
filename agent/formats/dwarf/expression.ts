// The expressions that call frame information may use, from section 2.5 of DWARF 5.

import type { Range } from '../../base/address.js';
import { hex, WORD } from '../../base/address.js';
import type { ImageError } from '../../base/errors.js';
import type { DwarfMemory } from './cursor.js';
import { Cursor, damaged } from './cursor.js';

const OP = {
  addr: 0x03,
  deref: 0x06,
  const1u: 0x08,
  const8s: 0x0f,
  constu: 0x10,
  consts: 0x11,
  dup: 0x12,
  drop: 0x13,
  over: 0x14,
  pick: 0x15,
  swap: 0x16,
  rot: 0x17,
  plusUconst: 0x23,
  bra: 0x28,
  skip: 0x2f,
  lit0: 0x30,
  lit31: 0x4f,
  breg0: 0x70,
  breg31: 0x8f,
  bregx: 0x92,
  derefSize: 0x94,
  nop: 0x96,
} as const;
const BITS = 64;
const MOST_STEPS = 1000;

const unsigned = (value: bigint): bigint => BigInt.asUintN(BITS, value);
const shiftCount = (count: bigint): bigint => (unsigned(count) < BITS ? count : BigInt(BITS));

/** abs, neg and not. */
const UNARY: Readonly<Record<number, (a: bigint) => bigint>> = {
  25: (a) => (a < 0n ? -a : a),
  31: (a) => -a,
  32: (a) => ~a,
};
const BINARY: Readonly<Record<number, (a: bigint, b: bigint) => bigint | boolean | undefined>> = {
  26: (a, b) => a & b,
  27: (a, b) => (b === 0n ? undefined : a / b),
  28: (a, b) => a - b,
  29: (a, b) => (b === 0n ? undefined : unsigned(a) % unsigned(b)),
  30: (a, b) => a * b,
  33: (a, b) => a | b,
  34: (a, b) => a + b,
  36: (a, b) => a << shiftCount(b),
  37: (a, b) => unsigned(a) >> shiftCount(b),
  38: (a, b) => a >> shiftCount(b),
  39: (a, b) => a ^ b,
  41: (a, b) => a === b,
  42: (a, b) => a >= b,
  43: (a, b) => a > b,
  44: (a, b) => a <= b,
  45: (a, b) => a < b,
  46: (a, b) => a !== b,
};

class Evaluator {
  private readonly cursor: Cursor;

  constructor(
    private readonly memory: DwarfMemory,
    code: Range,
    private readonly register: (number: number) => number,
    private readonly stack: bigint[],
  ) {
    this.cursor = new Cursor(memory, code);
  }

  run(): number {
    for (let steps = 0; !this.cursor.isAtEnd; steps++) {
      if (steps === MOST_STEPS) throw this.failure('has no end');
      const op = this.cursor.byte();
      const value = this.operand(op) ?? this.compute(op);
      if (value === undefined) this.rearrange(op);
      else this.stack.push(BigInt.asIntN(BITS, value));
    }
    return Number(unsigned(this.take()));
  }

  private failure(what: string): ImageError {
    return damaged(`an expression ${what}`, this.cursor.range.start);
  }

  private peek(depth: number): bigint {
    const value = this.stack.at(-1 - depth);
    if (value === undefined) throw this.failure('lacks an operand');
    return value;
  }

  private take(depth: number = 0): bigint {
    this.peek(depth);
    return this.stack.splice(-1 - depth, 1)[0];
  }

  private operand(op: number): bigint | undefined {
    const { cursor } = this;
    const fromRegister = (number: number): bigint => BigInt(this.register(number)) + BigInt(cursor.sleb());
    if (op >= OP.lit0 && op <= OP.lit31) return BigInt(op - OP.lit0);
    if (op >= OP.breg0 && op <= OP.breg31) return fromRegister(op - OP.breg0);
    if (op === OP.bregx) return fromRegister(cursor.uleb());
    // They come in pairs, unsigned and signed, of 1, 2, 4 and 8 bytes.
    if (op >= OP.const1u && op <= OP.const8s) return cursor.fixed(2 ** ((op - OP.const1u) >> 1), op % 2 === 1);
    if (op === OP.constu) return BigInt(cursor.uleb());
    if (op === OP.consts) return BigInt(cursor.sleb());
    return op === OP.addr ? cursor.fixed(WORD) : undefined;
  }

  private compute(op: number): bigint | undefined {
    const { cursor } = this;
    if (op in UNARY) return UNARY[op](this.take());
    if (op in BINARY) {
      const result = BINARY[op](this.take(1), this.take());
      if (result === undefined) throw this.failure('divides by zero');
      return BigInt(result);
    }
    switch (op) {
      case OP.plusUconst:
        return this.take() + BigInt(cursor.uleb());
      case OP.deref:
        return this.memory.u64(Number(unsigned(this.take())));
      case OP.derefSize:
        return BigInt.asUintN(8 * cursor.byte(), this.memory.u64(Number(unsigned(this.take()))));
      case OP.dup:
        return this.peek(0);
      case OP.over:
        return this.peek(1);
      case OP.pick:
        return this.peek(cursor.byte());
      case OP.swap:
        return this.take(1);
      default:
        return undefined;
    }
  }

  private rearrange(op: number): void {
    const { cursor } = this;
    if (op === OP.drop) this.take();
    else if (op === OP.rot) this.stack.push(this.take(2), this.take(1));
    else if (op === OP.skip || op === OP.bra) {
      const distance = Number(cursor.fixed(2, true));
      if (op === OP.skip || this.take() !== 0n) cursor.position += distance;
    } else if (op !== OP.nop) throw this.failure(`has the unknown operation ${hex(op)}`);
  }
}

/**
 * Evaluates an expression. `register` gives a register's value, and throws if that is not known. An expression for a
 * register's rule starts with the canonical frame address on its stack.
 */
export function evaluate(memory: DwarfMemory, code: Range, register: (number: number) => number, cfa?: number): number {
  return new Evaluator(memory, code, register, cfa === undefined ? [] : [BigInt(cfa)]).run();
}
