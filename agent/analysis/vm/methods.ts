// Reports on a class's methods: their bytecode, their counters and their compiled code.

import { type Address, sizeOf } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import { describeConstant, disassemble, type ShownInstruction } from '../../formats/classfile/disassemble.js';
import { OriginalCode } from '../../hotspot/classes/class-files/original-code.js';
import { exceptionHandlers } from '../../hotspot/classes/class-files/rebuild-method.js';
import {
  type CompilationState,
  compilationState,
  type MethodCounts,
  methodCounts,
} from '../../hotspot/classes/methods/compilation-state.js';
import { declaredMethods, type JavaMethod } from '../../hotspot/classes/methods/java-method.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import type { JavaClass } from '../../java/classes.js';
import { doubleText } from '../../java/values/language.js';
import { plainPrimitive } from '../../java/values/numbers.js';
import type { Vm } from '../../typedb/vm.js';

export interface MethodListing {
  readonly instructions: readonly (ShownInstruction & { readonly line?: number })[];
  /** `type` is null for one that catches everything. */
  readonly handlers: readonly {
    readonly from: number;
    readonly to: number;
    readonly target: number;
    readonly type: string | null;
  }[];
}

export interface MethodReport extends CompilationState, Partial<MethodCounts> {
  readonly name: string;
  readonly signature: string;
  readonly modifiers: string;
  readonly address: Address;
  readonly codeBytes: number;
  /** Its code as it was loaded, with the constants spelt out. */
  listing(): MethodListing;
}

const MODIFIERS = {
  public: 0x1,
  private: 0x2,
  protected: 0x4,
  abstract: 0x400,
  static: 0x8,
  final: 0x10,
  synchronized: 0x20,
  native: 0x100,
  synthetic: 0x1000,
};

const javaNumber = (value: number, signature: string): string => doubleText(Number(plainPrimitive(value, signature)));

function listingOf(vm: Vm, method: JavaMethod, original: OriginalCode): MethodListing {
  const describe = (index: number): string => describeConstant(original.pool, index, javaNumber);
  const lines = new Map([...method.lineStarts()].map(({ bci, line }) => [bci, line]));
  return {
    instructions: disassemble(original.of(method), describe).map((shown) => ({ ...shown, line: lines.get(shown.bci) })),
    handlers: exceptionHandlers(vm, method).map(([from, to, target, type]) => ({
      from,
      to,
      target,
      type: type === 0 ? null : describe(type).replace(/^class /, ''),
    })),
  };
}

/** The methods that a class declares, with what the compilers have made of them. */
export function methodReports(vm: Vm, type: JavaClass, task: Task): MethodReport[] {
  if (type.isArray) return [];
  let original: OriginalCode | undefined;
  return declaredMethods(objectReader(vm, task), type).map((method) => ({
    name: method.name,
    signature: method.signature,
    modifiers: Object.entries(MODIFIERS)
      .flatMap(([word, bit]) => (method.access & bit ? word : []))
      .join(' '),
    address: method.address,
    codeBytes: sizeOf(method.bytecodes),
    ...compilationState(vm, method),
    ...task.attempt(`the counters of ${method.name}`, () => methodCounts(vm, method)),
    listing() {
      original ??= new OriginalCode(vm, method.body.follow('_constants'));
      return listingOf(vm, method, original);
    },
  }));
}
