// Says what the constants in instructions stand for: the targets of calls and jumps, objects, classes and variables.

import { type Address, contains, hex, type Range } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import type { Task } from '../../../base/task.js';
import { demangle } from '../../../formats/elf/demangle.js';
import { objectLayout } from '../../../hotspot/classes/headers/layout.js';
import { type CodeBlob, codeBlobAt } from '../../../hotspot/code/code-cache.js';
import { everyColour } from '../../../hotspot/gc/zgc/pointers.js';
import { candidatesIn } from '../../../hotspot/oops/candidates.js';
import { embeddedObjects } from '../../../hotspot/oops/embedded-objects.js';
import { objectReader } from '../../../hotspot/oops/readers.js';
import type { Constant, Instruction } from '../../../process/arch/arch.js';
import { forwardedTarget } from '../../../process/disassembly/instructions.js';
import type { Vm } from '../../../typedb/vm.js';
import { generatedCodeAt } from '../code.js';

export interface Operand {
  readonly text: string;
  readonly address: Address;
}

export class OperandNames {
  private readonly embedded: ReadonlySet<Address>;

  /** `bounds` and `blob` are those of the code that is listed. */
  constructor(
    private readonly vm: Vm,
    private readonly task: Task,
    private readonly bounds: Range | undefined,
    private readonly blob: CodeBlob | undefined,
  ) {
    const read = (method: CodeBlob): Address[] => embeddedObjects(objectReader(vm, task), method);
    this.embedded = new Set(blob?.isMethod ? task.attempt('the objects in the code', () => read(blob)) : []);
  }

  /** One for each instruction. They must follow each other, since an address can be made in several steps. */
  of(instructions: readonly Instruction[]): (Operand | undefined)[] {
    const known = new Map<string, bigint>();
    return instructions.map((instruction, index) => {
      const constant = this.vm.image.core.cpu.syntax.constantOf(instruction, known);
      const isUnfinished = constant?.use === 'value' && instructions[index + 1]?.text.startsWith('movk');
      return constant && !isUnfinished ? forHint(() => this.named(constant)) : undefined;
    });
  }

  private named({ use, value }: Constant): Operand | undefined {
    const { memory } = this.vm;
    const address = Number(value);
    if (use === 'jump') return this.target(address);
    if (use === 'pointer') return this.target(memory.word(address));
    if (use === 'value') return this.object(value) ?? this.klass(address) ?? this.placeOfValue(address);
    return this.vm.image.libraryAt(address)
      ? this.place(address)
      : this.named({ use: 'value', value: memory.u64(address) });
  }

  private target(address: Address): Operand | undefined {
    const forwarded = forwardedTarget(this.vm.image, address);
    const far =
      forwarded === undefined || this.vm.image.libraryAt(address)?.symbolAt(address)
        ? undefined
        : this.place(forwarded);
    if (far) return far;
    const { bounds } = this;
    return bounds && address > bounds.start && contains(bounds, address)
      ? { text: `+${hex(address - bounds.start)}`, address }
      : this.place(address);
  }

  /** Generated code has no use for the middle of a C function. Such a value is another number, as the base of the card table can be. */
  private placeOfValue(address: Address): Operand | undefined {
    const { image } = this.vm;
    const isChance = this.blob && image.isCode(address) && image.libraryAt(address)?.symbolAt(address)?.offset;
    return isChance ? undefined : this.place(address);
  }

  private place(address: Address): Operand | undefined {
    const library = this.vm.image.libraryAt(address);
    const symbol = library?.symbolAt(address);
    if (library && !symbol) return { text: `${library.name}+${hex(address - library.base)}`, address };
    if (symbol) return { text: `${demangle(symbol.name)}${symbol.offset ? `+${hex(symbol.offset)}` : ''}`, address };
    const code = codeBlobAt(this.vm, address) && generatedCodeAt(this.vm, address, this.task);
    return code && { text: code.name, address };
  }

  /** Only one that the method's relocations name, so that no number is taken for an object. */
  private object(value: bigint): Operand | undefined {
    if (this.embedded.size === 0) return undefined;
    const objects = objectReader(this.vm, this.task);
    const colours = objects.references.hasUncolouredRoots ? everyColour(this.vm) : [];
    const readings = candidatesIn(this.vm, Number(value & 0xffff_ffffn), Number(value >> 32n), colours);
    const address = readings.find((each) => this.embedded.has(each));
    if (address === undefined) return undefined;
    const { kind, name } = objects.classOf(address);
    const mirrored = kind === 'mirror' ? ` for ${objects.mirroredName(address)}` : '';
    return { text: `${name}@${hex(address)}${mirrored}`, address };
  }

  /** A compressed pointer to a class cannot be told from a number that happens to equal it. */
  private klass(value: number): Operand | undefined {
    if (!this.blob) return undefined;
    const { classes } = objectReader(this.vm, this.task);
    const plain = classes.at(value);
    if (plain) return { text: `Klass ${plain.name}`, address: value };
    const { klasses, hasCompactHeaders } = objectLayout(this.vm);
    const address = klasses && !hasCompactHeaders && value > 0xffff ? klasses.base + klasses.scale * value : 0;
    const type = address === 0 ? undefined : classes.at(address);
    return type && { text: `Klass ${type.name}, if it is a compressed pointer`, address };
  }
}
