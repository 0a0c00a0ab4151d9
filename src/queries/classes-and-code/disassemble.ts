// The `disassemble` command: the machine code at an address, or around the crash.

import { functionAt } from '../../../agent/analysis/vm/code.js';
import { crashOf } from '../../../agent/analysis/vm/crash/crash.js';
import { siteOfCrash } from '../../../agent/analysis/vm/crash/instruction.js';
import { DEFAULT_WINDOW, type ListedInstruction, listingOf } from '../../../agent/analysis/vm/disassembly/listing.js';
import type { Position } from '../../../agent/analysis/vm/disassembly/positions.js';
import { lackOfLines } from '../../../agent/analysis/vm/source-frames.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { mappedAddress, OPTIONAL_ADDRESS } from '../arguments.js';
import { defineQuery } from '../query.js';
import { summaryLines } from '../text.js';

export type InstructionRow = {
  address: string;
  bytes: string;
  instruction: string;
  current: boolean;
  guessed?: true;
  /** What it calls or refers to, and where that is. */
  comment?: string;
  target?: string;
  source?: string;
  frames?: { function?: string; file?: string; line?: number }[];
};

function positionText({ function: name = 'a function', file, line }: Position): string {
  return file ? `${name} (${file}${line === undefined ? '' : `:${line}`})` : name;
}

export function instructionRow(listed: ListedInstruction): InstructionRow {
  const { address, bytes, text, isCurrent, isGuessed, operand, positions } = listed;
  const hasSource = positions.length > 0;
  return {
    address: hex(address),
    bytes: Buffer.from(bytes).toString('hex'),
    instruction: text,
    current: isCurrent,
    guessed: isGuessed || undefined,
    comment: operand?.text,
    target: operand && hex(operand.address),
    source: hasSource ? positions.map(positionText).join(', inlined in ') : undefined,
    frames: hasSource ? positions.map((position) => ({ ...position })) : undefined,
  };
}

const BYTES_WIDTH = 20;

/** A place in the source stands above the first instruction that has it, and one that has none ends that. */
export function* instructionLines(rows: Iterable<InstructionRow>): Generator<string> {
  let above: string | undefined;
  for (const { address, bytes, instruction, current, guessed, comment, source } of rows) {
    if (source !== above) yield source ? `   ; ${source}` : '   ;';
    above = source;
    const remark = [comment, guessed && '(guessed)'].filter(Boolean).join(' ');
    yield `${current ? '=>' : '  '} ${address}  ${bytes.padEnd(BYTES_WIDTH)}  ${instruction}${remark && `  ; ${remark}`}`;
  }
}

export const disassemble = defineQuery({
  name: 'disassemble',
  describe: 'list the machine code at an address, or around the crash, with its source lines and what it refers to',
  example: 'core 0x7f3a00001000',
  parameters: {
    address: OPTIONAL_ADDRESS,
    before: { type: 'count', describe: `how many instructions before the address (default ${DEFAULT_WINDOW.before})` },
    count: { type: 'count', describe: `how many from the address on (default ${DEFAULT_WINDOW.count})` },
    function: { type: 'boolean', describe: 'all of the function or compiled method that has the address' },
  },
  kinds: {
    address: 'address',
    bytes: 'text',
    instruction: 'text',
    current: 'value',
    comment: 'text',
    target: 'address',
    source: 'text',
  },
  needs: 'vm',
  restsOn: 'memory',
  run({ vm, task }, { address, before, count, function: wholeFunction }) {
    const site = address === undefined ? siteOfCrash(vm, crashOf(vm, task)) : { address: mappedAddress(vm, address) };
    if (!site)
      throw badInput('no code crashed in this image; give an address, such as a pc of "threads --mixed --json"');
    const rows = listingOf(vm, site, { before, count, wholeFunction }, task).map(instructionRow);
    const currentRow = rows.findIndex(({ current }) => current);
    const at = Number(rows[currentRow].address);
    const summary = {
      address: hex(at),
      function: task.attempt('the code', () => functionAt(vm, at, task)),
      withoutLines: rows.some(({ source }) => source) ? undefined : lackOfLines(vm, at),
    };
    return {
      summary: { ...summary, currentRow },
      columns: ['address', 'bytes', 'instruction', 'current', 'comment', 'source'],
      rows,
      text: (shown) => [...summaryLines(summary), '', ...instructionLines(shown as Iterable<InstructionRow>)],
    };
  },
});
