// Words the bad operand of a crash, and leaves out of its code what may be the application's data.

import type { BadAccess, CrashCode } from '../../../agent/analysis/vm/crash/instruction.js';
import { hex } from '../../../agent/base/address.js';
import { REDACTED } from '../../../agent/base/redaction.js';

/** With `hidesContents`, a number is shown only if it is a pointer or zero, as in the list of registers. */
export function accessText(
  { operand, address, holds, isMisaligned, registers }: BadAccess,
  hidesContents: boolean,
): string {
  const isData = ({ value, target }: BadAccess['registers'][number]): boolean =>
    hidesContents && !target && value !== 0n;
  const parts = registers.map((register, index) => {
    const { name, value, target } = register;
    const meaning = target ?? (value === 0n ? 'null' : 'no memory of the process');
    // An index is no pointer.
    return `${name} is ${isData(register) ? REDACTED : hex(value)}${target || index === 0 ? ` (${meaning})` : ''}`;
  });
  if (operand === registers[0]?.name) return parts[0];
  const place = registers.some(isData) ? REDACTED : hex(address);
  const contents = holds === undefined ? '' : ` and holds ${hidesContents && holds !== 0n ? REDACTED : hex(holds)}`;
  const where = parts.length > 0 ? `, where ${parts.join(' and ')}` : '';
  return `${operand} is ${place}${contents}${isMisaligned ? ' and is not aligned for a vector' : ''}${where}`;
}

/** Compiled Java has the values of static fields in its instructions. */
export const withoutInstructions = ({ instruction, missingInstruction }: CrashCode): CrashCode => ({
  missingInstruction: instruction ? REDACTED : missingInstruction,
  neighbours: [],
});
