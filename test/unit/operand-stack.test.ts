import { expect, test } from 'vitest';
import { stackAfter } from '../../agent/formats/classfile/operand-stack.ts';

test.each([
  ['aload_3', 45, '-', '', '-L'],
  ['aaload', 50, '-L-', '', '-L'],
  ['dastore', 82, 'LL---', '', 'L'],
  ['dup_x1', 90, '-L', '', 'L-L'],
  ['dup_x2', 91, '--L', '', 'L--L'],
  ['dup2_x1', 93, 'L--', '', '--L--'],
  ['dup2_x2', 94, 'LL--', '', '--LL--'],
  ['swap', 95, 'L-', '', '-L'],
  ['lushr', 125, 'L---', '', 'L--'],
  ['lxor', 131, 'L----', '', 'L--'],
  ['d2f', 144, 'L--', '', 'L-'],
  ['dcmpg', 152, 'L----', '', 'L-'],
  ['if_acmpne', 166, '-LL', '', '-'],
  ['lookupswitch', 171, 'L-', '', 'L'],
  ['getfield', 180, 'L', 'J', '--'],
  ['putfield', 181, '-LL', '[I', '-'],
  ['invokevirtual', 182, '-L--L', '(J[Ljava/lang/String;)[I', '-L'],
  ['invokedynamic', 186, 'L-', '(I)V', 'L'],
  ['instanceof', 193, 'L', '', '-'],
  ['multianewarray', 197, 'L--', '', 'LL'],
  ['ifnonnull', 199, '-L', '', '-'],
])('%s', (_, opcode, before, signature, after) => {
  expect(stackAfter(before, opcode, { signature: () => signature, dimensions: () => 2 })).toBe(after);
});
