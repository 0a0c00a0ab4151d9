// Reads HotSpot's Method and ConstMethod: a method's name, modifiers, bytecode and line numbers. See HotSpot's
// oops/method.hpp and oops/constMethod.hpp.

import { type Address, hex, type Range } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import type { JavaClass, MethodInfo } from '../../../java/classes.js';
import { resolver, type Vm } from '../../../typedb/vm.js';
import type { VMObject } from '../../../typedb/vm-object.js';
import { CompressedStream } from '../../code/compressed-stream.js';
import type { MetadataReader } from '../class-table.js';
import { klassName } from '../klass.js';
import { constantPoolName } from '../layout.js';
import { hasPart, isOverpass, moduleOf, sourceFileOf } from './layout.js';
import { methodsOf } from './method-list.js';

const ACC = { static: 0x8, synchronized: 0x20, native: 0x100 } as const;
/**
 * A line table is a list of steps in bytecode index and line. Most steps are packed into one byte. This byte says that two
 * whole numbers follow instead.
 */
const LONG_STEP = 0xff;
const LINE_STEP_BITS = 3;

interface LineStart {
  readonly bci: number;
  readonly line: number;
}

/** A view of one Method. It is read through its own constant pool, so the old version of a redefined class works too. */
export class JavaMethod implements MethodInfo {
  readonly name: string;
  readonly signature: string;
  readonly className: string;
  /** Absent for some versions of a redefined class. */
  readonly holder: JavaClass | undefined;
  readonly sourceFile: string | undefined;
  /** As stack traces show it, such as java.base@21.0.4. */
  readonly module: string | undefined;
  readonly access: number;
  readonly isNative: boolean;
  readonly isStatic: boolean;
  readonly isSynchronized: boolean;
  /** Its class has been redefined since it was loaded. */
  readonly isObsolete: boolean;
  readonly bytecodes: Range;
  /** Its ConstMethod. */
  readonly body: VMObject;
  private readonly lines = new Map<number, number | undefined>();

  constructor(
    private readonly objects: MetadataReader,
    readonly address: Address,
  ) {
    const { vm } = objects;
    const { memory } = vm;
    const method = vm.object('Method', address);
    this.body = method.follow('_constMethod');
    const pool = this.body.follow('_constants');
    const klass = pool.follow('_pool_holder');
    if (pool.address === 0 || klass.follow('_constants').pointer('_pool_holder') === 0)
      throw new ImageError('corrupt', `no method is at ${hex(address)}`, address);
    this.holder = objects.classes.at(klass.address);
    this.className = this.holder?.name ?? klassName(vm, klass.address).replaceAll('/', '.');
    this.name = constantPoolName(vm, pool.address, this.body.number('_name_index'));
    this.signature = constantPoolName(vm, pool.address, this.body.number('_signature_index'));
    const access = memory.u16(method.addressOf('_access_flags'));
    this.access = access;
    this.isNative = (access & ACC.native) !== 0;
    this.isStatic = (access & ACC.static) !== 0;
    this.isSynchronized = (access & ACC.synchronized) !== 0;
    this.isObsolete = klass.pointer('_constants') !== pool.address;
    this.sourceFile = sourceFileOf(vm, pool, klass);
    this.module = moduleOf(objects, this.holder?.mirror ?? 0);
    const start = this.body.address + vm.types.type('ConstMethod').size;
    this.bytecodes = { start, end: start + this.body.number('_code_size') };
  }

  lineAt(bci: number): number | undefined {
    if (!this.lines.has(bci)) this.lines.set(bci, this.readLine(bci));
    return this.lines.get(bci);
  }

  /** The line that starts at this bytecode, or else the one that starts nearest before it. */
  private readLine(wanted: number): number | undefined {
    let best: LineStart | undefined;
    for (const start of this.lineStarts()) {
      if (start.bci === wanted) return start.line;
      if (start.bci < wanted && start.bci >= (best?.bci ?? 0)) best = start;
    }
    return best?.line;
  }

  *lineStarts(): Generator<LineStart> {
    if (!hasPart(this.objects.vm, this.body, 'linenumber_table')) return;
    const stream = new CompressedStream(this.objects.vm, this.bytecodes.end);
    for (let bci = 0, line = 0, step = stream.byte(); step !== 0; step = stream.byte()) {
      bci += step === LONG_STEP ? stream.signed() : step >> LINE_STEP_BITS;
      line += step === LONG_STEP ? stream.signed() : step & ((1 << LINE_STEP_BITS) - 1);
      yield { bci, line };
    }
  }
}

const knownMethods = resolver((_: Vm) => new Map<Address, JavaMethod>());

export function javaMethod(objects: MetadataReader, address: Address): JavaMethod {
  const known = knownMethods(objects.vm);
  const method = known.get(address) ?? new JavaMethod(objects, address);
  known.set(address, method);
  return method;
}

/**
 * The methods of its class file, without those that the VM adds for default methods. The VM lists them by name, so they are
 * sorted here by address, which is close to their order in the file.
 */
export const declaredMethods = (objects: MetadataReader, type: JavaClass): JavaMethod[] =>
  methodsOf(objects.vm, type.address)
    .map((address) => new JavaMethod(objects, address))
    .filter(({ body }) => !isOverpass(body))
    .sort((a, b) => a.body.address - b.body.address);
