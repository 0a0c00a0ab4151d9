import { type Address, type Range, WORD } from '../../base/address.js';
import { bounded, ImageError } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { CodeBlob } from './code-cache.js';
import { CompressedStream } from './compressed-stream.js';
import { deoptHandlersOf, nmethodParts } from './layout.js';

/** Where compiled code keeps the object of a monitor: in a register, in its frame, or among its constants. */
export type MonitorPlace =
  | { readonly register: number }
  | { readonly frameOffset: number }
  | { readonly constant: Address }
  | { readonly isUnknown: true };

/** One Java frame inside a compiled frame. */
export interface Scope {
  readonly method: Address;
  readonly bci: number;
  /** Oldest first. Those that the compiler proved needless are never taken, and are left out. */
  readonly monitors: readonly MonitorPlace[];
}

const VALUE_KIND = { location: 0, constantObject: 2, objectId: 6 } as const;
/** Stack slots, and the halves of registers, are counted in these. */
const SLOT_SIZE = 4;

/** An nmethod, and the records that tell which Java frames each of its calls and safepoints stands for. */
export class CompiledMethod {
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
      const record = this.records().find((each) => each.pc === pc);
      this.scopesByPc.set(pc, record && this.readScopes(record.scope));
    }
    return this.scopesByPc.get(pc);
  }

  private records(): { pc: Address; scope: number }[] {
    const { types, memory } = this.vm;
    const { start, end } = this.pcRecords;
    const { size } = types.type('PcDesc');
    const [pcField, scopeField] = ['_pc_offset', '_scope_decode_offset'].map((name) => types.offset('PcDesc', name));
    return Array.from({ length: bounded(Math.floor((end - start) / size), 'members of one class') }, (_, index) => ({
      pc: this.blob.code.start + memory.i32(start + size * index + pcField),
      scope: memory.i32(start + size * index + scopeField),
    })).filter(({ scope }) => scope !== 0);
  }

  private readScopes(innermost: number): Scope[] {
    const scopes: Scope[] = [];
    for (let offset = innermost, previous = Number.POSITIVE_INFINITY; offset !== 0; ) {
      // A caller is written before its callee, so the offsets only fall.
      if (offset >= previous)
        throw new ImageError('corrupt', "a compiled method's inlined frames run in a circle", this.blob.address);
      const stream = new CompressedStream(this.vm, this.scopeData + offset);
      // As ScopeDesc::decode_body reads them.
      const [caller, methodIndex, bci, _locals, _expressions, monitors] = Array.from({ length: 6 }, () =>
        stream.unsigned(),
      );
      scopes.push({
        method: this.vm.memory.word(this.metadata + WORD * (methodIndex - 1)),
        bci: Math.max(0, bci - 1),
        monitors: monitors === 0 ? [] : this.readMonitors(monitors),
      });
      previous = offset;
      offset = caller;
    }
    return scopes;
  }

  private readMonitors(offset: number): MonitorPlace[] {
    const { types } = this.vm;
    const stream = new CompressedStream(this.vm, this.scopeData + offset);
    const places: MonitorPlace[] = [];
    for (let left = bounded(stream.unsigned(), 'members of one class'); left > 0; left--) {
      // A MonitorValue: where its BasicLock is, its owner, and whether it was eliminated.
      const [_basicLock, kind, value] = Array.from({ length: 3 }, () => stream.unsigned());
      if (kind !== VALUE_KIND.location && kind !== VALUE_KIND.constantObject && kind !== VALUE_KIND.objectId)
        return [...places, ...Array.from({ length: left }, () => ({ isUnknown: true as const }))];
      if (stream.byte() !== 0 || kind === VALUE_KIND.objectId) continue;
      const slot = value >>> types.constant('Location::OFFSET_SHIFT');
      if (kind === VALUE_KIND.constantObject) places.push({ constant: this.constants.start + WORD * (value - 1) });
      else
        places.push(
          value & types.constant('Location::WHERE_MASK')
            ? { register: (slot * SLOT_SIZE) / WORD }
            : { frameOffset: slot * SLOT_SIZE },
        );
    }
    return places;
  }
}

const knownMethods = resolver(() => new Map<CodeBlob, CompiledMethod>());

export function compiledMethod(vm: Vm, blob: CodeBlob): CompiledMethod {
  const method = knownMethods(vm).get(blob) ?? new CompiledMethod(vm, blob);
  knownMethods(vm).set(blob, method);
  return method;
}
