import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ImageError } from '../../agent/base/errors.ts';
import { findFde } from '../../agent/formats/dwarf/eh-frame.ts';
import { evaluate } from '../../agent/formats/dwarf/expression.ts';
import { unwindRowAt } from '../../agent/formats/dwarf/unwind-row.ts';
import { AARCH64 } from '../../agent/process/arch/aarch64.ts';
import { returnAddressAt } from '../../agent/process/registers.ts';

function memoryOf(bytes) {
  const read = (size, method) => (address) => {
    if (!(address >= 0 && address + size <= bytes.length)) throw new ImageError('unmapped', 'outside', address);
    return bytes[method](address);
  };
  return { u8: read(1, 'readUInt8'), i32: read(4, 'readInt32LE'), u64: read(8, 'readBigUInt64LE') };
}

const hexBytes = (text) => Buffer.from(text.replaceAll(' ', ''), 'hex');
const INDEX = { start: 0, end: 20 };
/** An index, a CIE, and the FDE of 0x1000 to 0x1040: push rbp; mov rbp, rsp; and an early return at 0x1010. */
const TABLES = hexBytes(
  '011b033b 10000000 01000000 00100000 2c000000' +
    '14000000 00000000 01 7a5200 01 78 10 01 1b 0c0708 9001 0000' +
    '1c000000 1c000000 cc0f0000 40000000 00 41 0e10 8602 43 0d06 4c 0a 0c0708 41 0b',
);

function rowAt(bytes, pc) {
  const memory = memoryOf(bytes);
  const fde = findFde(memory, INDEX, pc);
  return fde && unwindRowAt(memory, fde, pc);
}

test.each([
  [0x1000, 7, 8],
  [0x1003, 7, 16],
  [0x1004, 6, 16],
  [0x1010, 7, 8],
  [0x103f, 6, 16],
])('the CFA at %d', (pc, register, offset) => expect(rowAt(TABLES, pc).cfa).toEqual({ register, offset }));

test('no function covers what lies around it', () =>
  expect([rowAt(TABLES, 0xfff), rowAt(TABLES, 0x1040)]).toEqual([undefined, undefined]));

const valueFor = (code, rip = 0) =>
  evaluate(memoryOf(code), { start: 0, end: code.length }, (number) => (number === 7 ? 1000 : rip));

test.each([
  ['a PLT entry before its push', '7708 8000 3f1a 3b2a 3324 22', 0x1026, 1008],
  ['a PLT entry after it', '7708 8000 3f1a 3b2a 3324 22', 0x102b, 1016],
  ['a negative constant', '7700 09f8 22', 0, 992],
  ['rot, and the order of operands', '3a 33 31 17 1c 22', 0, 8],
  ['a branch', '31 280100 32 33', 0, 3],
])('an expression: %s', (_, code, rip, expected) => expect(valueFor(hexBytes(code), rip)).toBe(expected));

test('an endless expression ends', () => expect(() => valueFor(hexBytes('2ffdff'))).toThrow(/has no end/));

/** Anything but an ImageError fails the property. */
function survives(read) {
  try {
    read();
  } catch (error) {
    expect(error).toBeInstanceOf(ImageError);
  }
}

test('damaged tables and expressions give only image errors', () => {
  const changes = fc.array(fc.tuple(fc.nat(TABLES.length - 1), fc.nat(255)), { minLength: 1, maxLength: 6 });
  const damaged = fc.property(changes, fc.integer({ min: 0x1000, max: 0x1040 }), (edits, pc) => {
    const bytes = Buffer.from(TABLES);
    for (const [at, value] of edits) bytes[at] = value;
    survives(() => rowAt(bytes, pc));
  });
  fc.assert(damaged, { numRuns: 20_000 });
  const operations = fc.array(fc.oneof(fc.nat(255), fc.integer({ min: 0x06, max: 0x38 })), { maxLength: 24 });
  fc.assert(
    fc.property(operations, (code) => survives(() => valueFor(Buffer.from([0x31, 0x09, 0xff, 0x35, ...code])))),
    { numRuns: 20_000 },
  );
});

test("aarch64's signed return addresses lose their signature", () => {
  expect(returnAddressAt(AARCH64, memoryOf(hexBytes('3412adde ffff 5a00')), 0)).toBe(0xffffdead1234);
});
