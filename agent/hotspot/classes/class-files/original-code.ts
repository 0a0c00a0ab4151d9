// When HotSpot links a class, it rewrites the bytecode for its interpreter: see interpreter/rewriter.cpp. This undoes that.

import { sizeOf, WORD } from '../../../base/address.js';
import { bounded, ImageError } from '../../../base/errors.js';
import { constantIndexAt, decodeInstruction, OPCODE, tagsNamedBy } from '../../../formats/classfile/bytecodes.js';
import { type ConstantPool, TAG } from '../../../formats/classfile/constant-pool.js';
import { decodeName } from '../../../formats/classfile/modified-utf8.js';
import type { Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { symbolReader } from '../../symbols/layout.js';
import { constantPoolName } from '../layout.js';
import type { JavaMethod } from '../methods/java-method.js';
import { standardOpcode } from '../methods/layout.js';
import type { OperandTable } from './layout.js';
import { classEntryName, poolIndexes } from './layout.js';
import { poolTags, readPool } from './read-pool.js';

const OBJECT_TAGS: readonly number[] = [TAG.Class, TAG.String, TAG.MethodHandle, TAG.MethodType];

/** Restores the original bytecode of the methods that share one constant pool. */
export class OriginalCode {
  private lazyPool?: ConstantPool;
  private readonly tags: readonly number[];
  private readonly tables: Partial<Record<OperandTable, number[]>> = {};
  /** Linking rewrites the operands, and gives the pool its cache. */
  private readonly isRewritten: boolean;

  constructor(
    private readonly vm: Vm,
    private readonly source: VMObject,
  ) {
    this.tags = poolTags(vm, source);
    this.isRewritten = source.pointer('_cache') !== 0;
  }

  get pool(): ConstantPool {
    this.lazyPool ??= readPool(this.vm, this.source);
    return this.lazyPool;
  }

  /** The signature of the field, the method or the value that a constant stands for. It does not read the whole pool. */
  signatureAt(index: number): string {
    const { vm, source } = this;
    const tag = this.tags[index];
    if (tag === TAG.Integer || tag === TAG.Float) return 'I';
    if (OBJECT_TAGS.includes(tag)) return 'Ljava/lang/Object;';
    // A member's slot ends in the index of its NameAndType, and that slot in the index of the signature.
    const firstSlot = source.address + vm.types.type('ConstantPool').size;
    const secondIndex = (at: number): number => vm.memory.u16(firstSlot + WORD * at + 2);
    return constantPoolName(vm, source.address, secondIndex(secondIndex(index)));
  }

  /** The methods that a method calls, such as `java.util.Queue.poll`. It does not read the whole pool. */
  callsOf(method: JavaMethod): string[] {
    const code = this.of(method);
    const calls = new Set<string>();
    for (let bci = 0; bci < code.length; bci += decodeInstruction(code, bci, code[bci]).length)
      if (code[bci] >= OPCODE.invokevirtual && code[bci] <= OPCODE.invokeinterface)
        calls.add(this.methodAt(code.readUInt16BE(bci + 1)));
    return [...calls];
  }

  /** Every method that the constant pool names, which is quicker to get than the calls of each method. */
  get namedMethods(): string[] {
    return this.tags.flatMap((tag, index) =>
      tag === TAG.Methodref || tag === TAG.InterfaceMethodref ? this.methodAt(index) : [],
    );
  }

  /** A member's slot has the indexes of its class and of its NameAndType, whose slot starts with the index of the name. */
  private methodAt(index: number): string {
    const { vm, source } = this;
    const firstSlot = source.address + vm.types.type('ConstantPool').size;
    const half = (at: number, which: number): number => vm.memory.u16(firstSlot + WORD * at + 2 * which);
    const owner = decodeName(symbolReader(vm).bytes(classEntryName(vm, firstSlot + WORD * half(index, 0), firstSlot)));
    return `${owner.replaceAll('/', '.')}.${constantPoolName(vm, source.address, half(half(index, 1), 0))}`;
  }

  /**
   * The original bytecode of a method. Each restored operand must name a constant of the right kind, which checks our
   * assumptions about the rewriting.
   */
  of(method: JavaMethod): Buffer {
    const code = this.vm.memory.bytes(method.bytecodes.start, sizeOf(method.bytecodes));
    let bci = 0;
    try {
      while (bci < code.length) bci += this.restore(method, code, bci);
      if (bci === code.length) return code;
    } catch (error) {
      if (!(error instanceof RangeError)) throw error;
    }
    const cause = 'the class was being linked, or the image is damaged';
    throw new ImageError(
      'corrupt',
      `the code of ${method.name} does not decode at ${bci}; ${cause}`,
      method.bytecodes.start + bci,
    );
  }

  /** Restores the instruction at `bci` in place, and gives its length. */
  private restore(method: JavaMethod, code: Buffer, bci: number): number {
    const stored = code[bci] === OPCODE.breakpoint ? this.opcodeUnderBreakpoint(method, bci) : code[bci];
    const opcode = standardOpcode(stored) ?? Number.NaN;
    const { length } = decodeInstruction(code, bci, opcode);
    if (length < 1) throw new RangeError('a switch has a negative length');
    code[bci] = opcode;
    const table = this.isRewritten ? tableOf(opcode, stored) : undefined;
    if (table) this.restoreOperand(code, bci, table);
    const index = constantIndexAt(code, bci);
    if (index !== undefined && !tagsNamedBy(opcode).includes(this.tags[index]))
      throw new RangeError('a constant is of another kind');
    return length;
  }

  private restoreOperand(code: Buffer, bci: number, table: OperandTable): void {
    this.tables[table] ??= poolIndexes(this.vm, this.source, table);
    const indexes = this.tables[table];
    if (table === 'indy') {
      // Through 22 the index is inverted.
      const entry = code.readInt32LE(bci + 1);
      code.writeUInt32BE((indexes[entry < 0 ? ~entry : entry] ?? -1) * 0x10000, bci + 1);
      return;
    }
    const width = code[bci] === OPCODE.ldc ? 1 : 2;
    code.writeUIntBE(indexes[code.readUIntLE(bci + 1, width)] ?? -1, bci + 1, width);
  }

  private opcodeUnderBreakpoint({ body }: JavaMethod, bci: number): number {
    let info = this.source.follow('_pool_holder').follow('_breakpoints');
    for (let count = 0; info.address !== 0; info = info.follow('_next')) {
      bounded(++count, 'entries in one chain');
      const isOfMethod = ['_name_index', '_signature_index'].every(
        (field) => info.number(field) === body.number(field),
      );
      if (isOfMethod && info.number('_bci') === bci) return info.number('_orig_bytecode');
    }
    throw new RangeError('a breakpoint is not listed');
  }
}

function tableOf(opcode: number, stored: number): OperandTable | undefined {
  if (opcode >= OPCODE.getstatic && opcode <= OPCODE.putfield) return 'field';
  if (opcode >= OPCODE.invokevirtual && opcode <= OPCODE.invokeinterface) return 'method';
  if (opcode === OPCODE.invokedynamic) return 'indy';
  // An ldc is rewritten only if it loads an object, and it then gets an opcode of its own.
  return (opcode === OPCODE.ldc || opcode === OPCODE.ldcW) && stored !== opcode ? 'reference' : undefined;
}
