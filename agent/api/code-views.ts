// The library's views of a crash and of instructions.

import type { Crash } from '../analysis/vm/crash/crash.js';
import type { BadAccess, CrashCode } from '../analysis/vm/crash/instruction.js';
import type { ListedInstruction } from '../analysis/vm/disassembly/listing.js';
import type { Position } from '../analysis/vm/disassembly/positions.js';
import { viewsOf } from './strict-view.js';

const asPosition = viewsOf<Position>('a position', { function: true, file: true, line: true });
const asInstruction = viewsOf<ListedInstruction>('an instruction', { operand: true });
const asAccess = viewsOf<BadAccess>('a bad access', { holds: true, isMisaligned: true });
const asCrash = viewsOf<Crash & CrashCode>('a crash', {
  signal: true,
  pc: true,
  function: true,
  message: true,
  registers: true,
  library: true,
  mappedFile: true,
  requestedBytes: true,
  isStackOverflow: true,
  compiling: true,
  thread: true,
  outOfMemoryErrors: true,
  instruction: true,
  missingInstruction: true,
  badAccess: true,
  isAccessRedacted: true,
});

export const instructionView = (listed: ListedInstruction): ListedInstruction =>
  asInstruction({ ...listed, positions: listed.positions.map(asPosition) });

export const crashView = (crash: Crash, code: CrashCode): Crash & CrashCode =>
  asCrash({
    ...crash,
    ...code,
    badAccess: code.badAccess && asAccess(code.badAccess),
    neighbours: code.neighbours.map(instructionView),
  });
