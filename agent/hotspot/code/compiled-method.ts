// Reads an nmethod, which is a method that the JIT has compiled, and its debug information. See code/nmethod.hpp and
// code/scopeDesc.cpp.

import { type Address, type Range, sizeOf, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { CodeBlob } from './code-cache.js';
import { CompressedStream } from './compressed-stream.js';
import { deoptHandlersOf, nmethodParts } from './layout.js';
import { type ScopeValue, ScopeValueReader } from './scope-values.js';

/** One Java frame of a compiled frame. A compiled frame has several if methods were inlined into it. */
export interface Scope {
  readonly method: Address;
  readonly bci: number;
  /** Oldest first. Those that the compiler proved needless are never taken, and are left out. */
  readonly monitors: readonly ScopeValue[];
  /** By their slots. A long or a double has its value in the second of its two. */
  locals(): ScopeValue[];
}

/** An nmethod, and the records that tell which Java frames each of its calls and safepoints stands for. */
class CompiledMethod {
  readonly method: Address;
  /** A deoptimized frame returns to one of these, and keeps its true pc at `originalPcOffset`. */
  readonly deoptHandlers: readonly Address[];
  readonly originalPcOffset: number;
  private readonly pcRecords: Range;
  private readonly scopeData: Address;
  private readonly metadata: Address;
  /** The slots of the objects that its code names. */
  readonly constants: Range;
  private readonly scopesByPc = new Map<Address, Scope[] | undefined>();

  constructor(
    private readonly vm: Vm,
    private readonly blob: CodeBlob,
  ) {
    const nmethod = vm.object('nmethod', blob.address);
    this.method = nmethod.pointer('_method');
    this.originalPcOffset = nmethod.number('_orig_pc_offset');
    this.deoptHandlers = deoptHandlersOf(vm, nmethod);
    const parts = nmethodParts(vm, nmethod, blob.code.end);
    this.pcRecords = parts.pcRecords;
    this.scopeData = parts.scopeData;
    this.metadata = parts.metadata;
    this.constants = parts.constants;
  }

  /** Innermost first. Undefined where nothing is recorded for exactly this pc. */
  scopesAt(pc: Address): Scope[] | undefined {
    if (!this.scopesByPc.has(pc)) {
      const record = this.recordAt(pc);
      this.scopesByPc.set(pc, record && this.readScopes(record.scope, record.objects));
    }
    return this.scopesByPc.get(pc);
  }

  private recordAt(pc: Address): { scope: number; objects: number } | undefined {
    const { types, memory } = this.vm;
    const { size } = types.type('PcDesc');
    const [pcField, scopeField, objectsField] = ['_pc_offset', '_scope_decode_offset', '_obj_decode_offset'].map(
      (name) => types.offset('PcDesc', name),
    );
    bounded(Math.floor(sizeOf(this.pcRecords) / size), 'members of one class');
    for (let record = this.pcRecords.start; record + size <= this.pcRecords.end; record += size) {
      const scope = memory.i32(record + scopeField);
      if (scope !== 0 && this.blob.code.start + memory.i32(record + pcField) === pc)
        return { scope, objects: memory.i32(record + objectsField) };
    }
    return undefined;
  }

  private readScopes(innermost: number, objects: number): Scope[] {
    const scopes: Scope[] = [];
    const reader = (): ScopeValueReader => new ScopeValueReader(this.vm, this.scopeData, this.constants.start);
    for (let offset = innermost, previous = Number.POSITIVE_INFINITY; offset !== 0; ) {
      // A caller is written before its callee, so the offsets only fall.
      if (offset >= previous)
        throw new ImageError('corrupt', "a compiled method's inlined frames run in a circle", this.blob.address);
      const stream = new CompressedStream(this.vm, this.scopeData + offset);
      // As ScopeDesc::decode_body reads them.
      const [caller, methodIndex, bci, locals, _expressions, monitors] = Array.from({ length: 6 }, () =>
        stream.unsigned(),
      );
      scopes.push({
        method: this.vm.memory.word(this.metadata + WORD * (methodIndex - 1)),
        bci: Math.max(0, bci - 1),
        monitors: readMonitors(reader(), monitors),
        locals() {
          const values = reader();
          values.valuesAt(objects);
          return values.valuesAt(locals);
        },
      });
      previous = offset;
      offset = caller;
    }
    return scopes;
  }
}

function readMonitors(values: ScopeValueReader, offset: number): ScopeValue[] {
  // A MonitorValue: where its BasicLock is, its owner, and whether it was eliminated.
  const read = (stream: CompressedStream): ScopeValue[] => {
    stream.unsigned();
    const owner = values.value(stream);
    return stream.byte() === 0 ? [owner] : [];
  };
  return values.listAt(offset, read).flat();
}

const knownMethods = resolver(() => new Map<CodeBlob, CompiledMethod>());

export function compiledMethod(vm: Vm, blob: CodeBlob): CompiledMethod {
  const method = knownMethods(vm).get(blob) ?? new CompiledMethod(vm, blob);
  knownMethods(vm).set(blob, method);
  return method;
}
