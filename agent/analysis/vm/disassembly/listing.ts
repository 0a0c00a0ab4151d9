// Lists the instructions around an address, with what each refers to and where in the source it comes from.

import { type Address, hex, type Range, sizeOf } from '../../../base/address.js';
import { badInput, forHint } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { findFde } from '../../../formats/dwarf/eh-frame.js';
import { codeBlobAt } from '../../../hotspot/code/code-cache.js';
import { stubAt } from '../../../hotspot/code/layout.js';
import type { Instruction } from '../../../process/arch/arch.js';
import { withDisassembler } from '../../../process/disassembly/disassembler.js';
import { instructionsAround } from '../../../process/disassembly/instructions.js';
import type { Vm } from '../../../typedb/vm.js';
import { type Operand, OperandNames } from './operands.js';
import { javaPositions, nativePositions, type Position } from './positions.js';

export const DEFAULT_WINDOW = { before: 8, count: 24 } as const;
const MOST_INSTRUCTIONS = 100_000;
const LARGEST_FUNCTION = 1 << 20;
/** An address that an instruction uses can be made by so many before it. */
const CONTEXT = 4;

export interface ListingOptions {
  /** How many instructions before the address. */
  readonly before?: number;
  /** How many from the address on. */
  readonly count?: number;
  /** All of the function that has the address. */
  readonly wholeFunction?: boolean;
}

export interface ListedInstruction extends Instruction {
  /** It is at the address that was asked for. */
  readonly isCurrent: boolean;
  /** It was decoded from no known start, and so may be wrong. */
  readonly isGuessed: boolean;
  /** What it calls or refers to. */
  readonly operand?: Operand;
  readonly positions: readonly Position[];
}

/** An address of code. `isExact` says that an instruction starts there, and does not just cover it. */
export interface CodeSite {
  readonly address: Address;
  readonly isExact?: boolean;
}

function functionInLibrary({ image, memory }: Vm, address: Address): Range | undefined {
  const library = image.libraryAt(address);
  const index = library?.unwindIndex;
  const symbol = library?.symbolAt(address);
  if (symbol) return { start: address - symbol.offset, end: address - symbol.offset + symbol.size };
  return index && forHint(() => findFde(memory, index, address))?.code;
}

function windowOf(options: ListingOptions, address: Address, bounds?: Range): { before: number; count: number } {
  const { before = DEFAULT_WINDOW.before, count = DEFAULT_WINDOW.count, wholeFunction } = options;
  if (![before, count - 1].every((each) => Number.isInteger(each) && each >= 0) || before + count > MOST_INSTRUCTIONS)
    throw badInput(`ask for 1 to ${MOST_INSTRUCTIONS} instructions, of which at least 1 is from the address on`);
  if (!wholeFunction) return { before, count };
  if (options.before !== undefined || options.count !== undefined)
    throw badInput('ask either for the whole function or for a number of instructions');
  if (!bounds) throw badInput(`no known function has ${hex(address)}; ask for a number of instructions`);
  if (sizeOf(bounds) > LARGEST_FUNCTION)
    throw badInput(`the function at ${hex(address)} has ${sizeOf(bounds)} bytes; ask for a number of instructions`);
  return { before: address - bounds.start, count: bounds.end - address };
}

/** `withPositions` can be false to spare the reading of debug files. */
export function listingOf(
  vm: Vm,
  site: CodeSite,
  options: ListingOptions,
  task: Task,
  withPositions: boolean = true,
): ListedInstruction[] {
  const { image } = vm;
  const blob = forHint(() => codeBlobAt(vm, site.address));
  // Many small stubs share one blob.
  const stub = blob && !blob.isMethod ? forHint(() => stubAt(vm, site.address)) : undefined;
  const bounds = stub?.code ?? blob?.code ?? functionInLibrary(vm, site.address);
  // `whatis` and the VM's logs give a compiled method by its header, which comes before its code.
  const address = Math.max(site.address, bounds?.start ?? 0);
  const { before, count } = windowOf(options, address, bounds);
  const isInside = bounds !== undefined && address < bounds.end;
  const window = {
    address,
    isExact: site.isExact,
    bounds: isInside ? bounds : undefined,
    before: before + CONTEXT,
    count,
  };
  const { instructions, current, isGuessed } = withDisassembler(image.core.cpu, (decode) =>
    instructionsAround(image, decode, window, task),
  );
  const operands = new OperandNames(vm, task, bounds, blob).of(instructions);
  const read = (): Position[][] =>
    blob?.isMethod ? javaPositions(vm, blob, instructions, task) : nativePositions(vm, instructions, task);
  const positions = withPositions ? task.attempt('the source lines', read) : undefined;
  return instructions
    .map((instruction, index) => ({
      ...instruction,
      isCurrent: index === current,
      isGuessed: isGuessed && index < current,
      operand: operands[index],
      positions: positions?.[index] ?? [],
    }))
    .slice(Math.max(0, current - before));
}
