// Runs a unit's line program, which says for each address what line of which file it came from. See section 6.2 of DWARF 5.

import { posix } from 'node:path';
import { contains, type Range } from '../../base/address.js';
import { rangesOf } from './code-ranges.js';
import type { Cursor } from './cursor.js';
import { readAttribute } from './forms.js';
import { ADDRESS_SIZE, type Contribution, contributionAt, expect } from './sections.js';
import { AT, checkedText, type Unit } from './unit.js';

const OP = {
  extended: 0,
  copy: 1,
  advancePc: 2,
  advanceLine: 3,
  setFile: 4,
  negateStatement: 6,
  constantAddPc: 8,
  fixedAdvancePc: 9,
} as const;
const EXTENDED = { endSequence: 1, setAddress: 2, setDiscriminator: 4 } as const;
/** How many operands each standard opcode has. The header repeats that, and so can be checked. */
const OPERAND_COUNTS = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];
const LAST_OPCODE = 255;
const CONTENT = { path: 1, folder: 2 } as const;

interface Row {
  readonly address: number;
  readonly file: number;
  readonly line: number;
  readonly isStatement: boolean;
}

/** The rows of one unbroken piece of code, by address. */
interface Sequence extends Range {
  readonly rows: readonly Row[];
}

interface Encoding {
  readonly instructionSize: number;
  readonly startsAsStatement: boolean;
  readonly lineBase: number;
  readonly lineRange: number;
  readonly operandCounts: readonly number[];
}

interface PathEntry {
  readonly path: string;
  readonly folder: number;
}

function readEncoding({ cursor, version }: Contribution): Encoding {
  const instructionSize = cursor.byte();
  if (version >= 4) cursor.byte();
  const [startsAsStatement, lineBase, lineRange] = [cursor.byte() !== 0, Number(cursor.fixed(1, true)), cursor.byte()];
  const operandCounts = Array.from({ length: Math.max(0, cursor.byte() - 1) }, () => cursor.byte());
  const isStandard = operandCounts.every((count, index) => count === (OPERAND_COUNTS[index] ?? count));
  expect(isStandard && operandCounts.length >= OP.fixedAdvancePc && lineRange > 0, "a line table's header is wrong");
  return { instructionSize, startsAsStatement, lineBase, lineRange, operandCounts };
}

/** From DWARF 5 on, a list of folders or files says what fields its entries have. */
function readPaths(source: Contribution, unit: Unit): PathEntry[] {
  const { cursor } = source;
  const fields = Array.from({ length: cursor.byte() }, () => ({ content: cursor.uleb(), form: cursor.uleb() }));
  const paths: PathEntry[] = [];
  for (let count = cursor.uleb(); count > 0; count--) {
    const values = new Map(fields.map(({ content, form }) => [content, readAttribute(source, form)]));
    const name = values.get(CONTENT.path);
    expect(name, 'a file has no name');
    const path = unit.stringOf(name, unit.sections.section('line')) ?? '';
    paths.push({ path, folder: values.get(CONTENT.folder)?.value ?? 0 });
  }
  return paths;
}

/** Before DWARF 5, both lists count from 1, and end with an empty name. */
function readOldPaths(cursor: Cursor, first: string, numbers: number): PathEntry[] {
  const paths = [{ path: first, folder: 0 }];
  for (let path = cursor.string(); path !== ''; path = cursor.string())
    paths.push({ path: checkedText(path), folder: Array.from({ length: numbers }, () => cursor.uleb())[0] });
  return paths;
}

/** Runs the program up to the end of one sequence. */
function readSequence(cursor: Cursor, encoding: Encoding): Sequence {
  const { instructionSize, lineBase, lineRange, operandCounts } = encoding;
  const firstSpecial = operandCounts.length + 1;
  const rows: Row[] = [];
  let [address, file, line, isStatement] = [0, 1, 1, encoding.startsAsStatement];
  let previous = { file: 0, line: 0, hasBlocks: false };
  let discriminator = 0;
  const addRow = (): void => {
    const last = rows.at(-1);
    const isSameAddress = last?.address === address;
    // Optimised code has several rows for one address. As in gdb, the last one that starts a statement counts.
    const isOverruled = isSameAddress && last.isStatement && !isStatement;
    // A discriminator tells the blocks of one line apart. gdb also leaves out a row that only starts another of them.
    const isRepeated = previous.file === file && previous.line === line;
    const hasBlocks = discriminator !== 0 || (isRepeated && previous.hasBlocks);
    discriminator = 0;
    if (!isOverruled || previous.file === file) previous = { file, line, hasBlocks };
    if (!isOverruled && !(isRepeated && hasBlocks))
      rows[rows.length - Number(isSameAddress)] = { address, file, line, isStatement };
  };
  const advance = (opcode: number): void => {
    address += instructionSize * Math.floor((opcode - firstSpecial) / lineRange);
  };
  for (;;) {
    const opcode = cursor.byte();
    if (opcode >= firstSpecial) {
      advance(opcode);
      line += lineBase + ((opcode - firstSpecial) % lineRange);
      addRow();
    } else if (opcode === OP.extended) {
      const { start, end } = cursor.block();
      expect(end > start, 'a line program has an empty instruction');
      cursor.position = start;
      const extended = cursor.byte();
      if (extended === EXTENDED.setAddress) address = cursor.unsigned(ADDRESS_SIZE);
      if (extended === EXTENDED.setDiscriminator) discriminator = cursor.uleb();
      cursor.position = end;
      if (extended === EXTENDED.endSequence) return { start: rows[0]?.address ?? address, end: address, rows };
    } else if (opcode === OP.copy) addRow();
    else if (opcode === OP.advancePc) address += instructionSize * cursor.uleb();
    else if (opcode === OP.advanceLine) line += cursor.sleb();
    else if (opcode === OP.setFile) file = cursor.uleb();
    else if (opcode === OP.negateStatement) isStatement = !isStatement;
    else if (opcode === OP.constantAddPc) advance(LAST_OPCODE);
    else if (opcode === OP.fixedAdvancePc) address += cursor.unsigned(2);
    else for (let count = operandCounts[opcode - 1]; count > 0; count--) cursor.uleb();
  }
}

export class LineTable {
  private readonly folders: readonly PathEntry[];
  private readonly files: readonly PathEntry[];
  private readonly sequences: Sequence[] = [];
  private readonly code: readonly Range[];

  constructor(unit: Unit, offset: number) {
    const source = contributionAt(unit.sections.section('line'), offset);
    const { cursor, version, offsetSize } = source;
    if (version >= 5) expect(cursor.unsigned(2) === ADDRESS_SIZE, 'a line table is not for a 64-bit program');
    const program = cursor.unsigned(offsetSize) + cursor.position;
    const encoding = readEncoding(source);
    const folder = unit.root.attributes.get(AT.compilationFolder);
    this.folders =
      version >= 5 ? readPaths(source, unit) : readOldPaths(cursor, (folder && unit.stringOf(folder)) ?? '', 0);
    this.files = version >= 5 ? readPaths(source, unit) : readOldPaths(cursor, '', 3);
    expect(cursor.position === program, "a line table's header has the wrong length");
    while (!cursor.isAtEnd) this.sequences.push(readSequence(cursor, encoding));
    this.code = rangesOf(unit.root);
  }

  /** Undefined for code that the compiler attributes to no line. */
  lineAt(address: number): { path: string; line: number } | undefined {
    const sequence = this.sequences.find((each) => contains(each, address) && this.isOfCode(each));
    if (!sequence) return undefined;
    // Nearly any bytes are valid instructions here. But those that were not meant move the end to where no code ends.
    expect(
      this.code.some(({ end }) => end === sequence.end) && sequence.rows.every(isInOrder),
      "a line table does not fit its unit's code",
    );
    const { file, line } = sequence.rows.findLast((row) => row.address <= address) as Row;
    return line === 0 ? undefined : { path: this.pathOf(file), line };
  }

  /** As the compiler was given it. */
  pathOf(index: number): string {
    const file: PathEntry | undefined = this.files[index];
    expect(file?.path && file.folder < this.folders.length, 'a line is in an unknown file');
    const parts = [this.folders[0].path, file.folder === 0 ? '' : this.folders[file.folder].path, file.path];
    return posix.join(...parts.slice(Math.max(0, parts.findLastIndex(posix.isAbsolute))));
  }

  /** The sequence of a function that the linker dropped starts near 0, and can reach into real code. */
  private isOfCode({ start }: Sequence): boolean {
    return this.code.some((range) => contains(range, start));
  }
}

const isInOrder = ({ address, line }: Row, index: number, rows: readonly Row[]): boolean =>
  line >= 0 && (index === 0 || address > rows[index - 1].address);
