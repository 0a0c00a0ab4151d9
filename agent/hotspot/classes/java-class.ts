import { type Address, hex, WORD } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import type { Vm } from '../../typedb/vm.js';
import { objectLayout } from '../oops/layout.js';
import { referenceReader } from '../oops/references.js';
import { symbolReader } from '../symbols/layout.js';
import type { FieldInfo } from './fields/layout.js';
import { fieldReader } from './fields/layout.js';
import {
  anonymousSuffix,
  clearsPhantomReferences,
  decodeLayoutHelper,
  isAbstractKlass,
  klassLayout,
  oopMapRange,
} from './layout.js';

export interface JavaField extends FieldInfo {
  readonly owner: JavaClass;
}

/** Mirrors and stack chunks are instances whose size is not their class's. */
export type ClassKind = 'instance' | 'mirror' | 'stackChunk' | 'objectArray' | 'primitiveArray';

/** How a java.lang.ref.Reference holds its referent. */
export interface Referent {
  readonly offset: number;
  readonly strength: 'soft' | 'weak' | 'finalizer' | 'phantom';
  /** Whether the referent outlives a full collection. */
  readonly keepsAlive: boolean;
}

const REFERENCE_STRENGTHS = new Map<string, Referent['strength']>([
  ['java/lang/ref/SoftReference', 'soft'],
  ['java/lang/ref/WeakReference', 'weak'],
  ['java/lang/ref/FinalReference', 'finalizer'],
  ['java/lang/ref/PhantomReference', 'phantom'],
]);

const SPECIAL_KINDS = new Map<string, ClassKind>([
  ['java/lang/Class', 'mirror'],
  ['jdk/internal/vm/StackChunk', 'stackChunk'],
]);
const DEEPEST_HIERARCHY = 10_000;

export function mirrorOf(vm: Vm, klass: Address): Address {
  const { mirror, mirrorIsHandle } = klassLayout(vm);
  return referenceReader(vm).inVmField(klass + mirror, mirrorIsHandle);
}

/** A view of one Klass. Its kind comes from its layout helper, since some builds have no vtable symbols. */
export class JavaClass {
  readonly kind: ClassKind;
  readonly isArray: boolean;
  /** The size of an instance, or of an array's header. */
  readonly baseSize: number;
  /** log2 of an array element's size. */
  readonly elementShift: number;
  private lazyName?: string;
  private lazyFields?: readonly JavaField[];
  private lazyInstanceFields?: readonly JavaField[];
  private lazyFieldsByName?: ReadonlyMap<string, JavaField>;
  private lazyLineage?: readonly JavaClass[];
  private lazyOffsets?: Int32Array;
  private lazyReferent?: { value: Referent | undefined };

  constructor(
    private readonly vm: Vm,
    private readonly classAt: (address: Address) => JavaClass | undefined,
    /** Dense, from 0, for use as an index. */
    readonly id: number,
    readonly address: Address,
    /** As the VM spells it, with slashes. */
    readonly internalName: string,
    /** False for an archived class that was never loaded, a scratch copy, and a class that a collection is unloading. */
    readonly isLoaded: boolean,
  ) {
    const { arrayKind, baseSize, elementShift } = decodeLayoutHelper(vm, address);
    this.isArray = arrayKind !== undefined;
    this.baseSize = baseSize;
    this.elementShift = elementShift;
    this.kind = arrayKind ?? SPECIAL_KINDS.get(internalName) ?? 'instance';
  }

  static nameAt(vm: Vm, address: Address): string {
    return symbolReader(vm).text(vm.memory.word(address + klassLayout(vm).name));
  }

  /** As Class.getName() gives it. */
  get name(): string {
    this.lazyName ??=
      this.internalName.replaceAll('/', '.').replace(/\+(0x[0-9a-f]+;?)$/, '/$1') +
      (probe(() => this.anonymousSuffix()) ?? '');
    return this.lazyName;
  }

  /** The signature of an array's elements. The VM's filler arrays are of ints, whatever their name says. */
  get elementSignature(): string {
    const declared = this.internalName.slice(1);
    return this.kind === 'primitiveArray' && declared.length > 1 ? 'I' : declared;
  }

  get superclass(): JavaClass | undefined {
    return this.classAt(this.vm.memory.word(this.address + klassLayout(this.vm).superclass));
  }

  /** True for an interface too. */
  get isAbstract(): boolean {
    return !this.isArray && isAbstractKlass(this.vm, this.address);
  }

  /** This class and its superclasses. */
  get lineage(): JavaClass[] {
    return [...this.knownLineage];
  }

  private get knownLineage(): readonly JavaClass[] {
    if (this.lazyLineage) return this.lazyLineage;
    const lineage: JavaClass[] = [];
    for (let type: JavaClass | undefined = this; type; type = type.superclass) {
      if (lineage.push(type) > DEEPEST_HIERARCHY)
        throw new ImageError('corrupt', `${this.name} is its own superclass`, this.address);
    }
    this.lazyLineage = lineage;
    return lineage;
  }

  extends(internalName: string): boolean {
    return this.knownLineage.some((type) => type.internalName === internalName);
  }

  /** Its java.lang.Class object, which holds the static fields. 0 if it has none yet. */
  get mirror(): Address {
    return this.isLoaded ? mirrorOf(this.vm, this.address) : 0;
  }

  /** The fields that it declares, static or not. */
  get fields(): readonly JavaField[] {
    this.lazyFields ??= this.isArray
      ? []
      : fieldReader(this.vm)(this.address).map((field) => ({ ...field, owner: this }));
    return this.lazyFields;
  }

  /** With the inherited ones, which come first. */
  get instanceFields(): readonly JavaField[] {
    this.lazyInstanceFields ??= this.lineage
      .reverse()
      .flatMap(({ fields }) => fields.filter(({ isStatic }) => !isStatic));
    return this.lazyInstanceFields;
  }

  /** The field as its uppermost declarer has it, so that a subclass's field of that name does not hide it. */
  field(name: string): JavaField | undefined {
    this.lazyFieldsByName ??= new Map(this.instanceFields.toReversed().map((field) => [field.name, field]));
    return this.lazyFieldsByName.get(name);
  }

  /** Where an instance holds references. */
  get referenceOffsets(): Int32Array {
    this.lazyOffsets ??= this.readReferenceOffsets();
    return this.lazyOffsets;
  }

  /** The offset of the referent of a weak, soft or phantom reference, or else -1. */
  get weakOffset(): number {
    return this.referent && this.referent.strength !== 'finalizer' ? this.referent.offset : -1;
  }

  /** Undefined for a class that is no Reference. */
  get referent(): Referent | undefined {
    this.lazyReferent ??= { value: this.readReferent() };
    return this.lazyReferent.value;
  }

  private readReferent(): Referent | undefined {
    const [strength] = this.lineage.flatMap(({ internalName }) => REFERENCE_STRENGTHS.get(internalName) ?? []);
    const offset = strength && this.field('referent')?.offset;
    if (!offset) return undefined;
    const isNeverCleared =
      strength === 'phantom' && !clearsPhantomReferences(this.vm) && !this.extends('sun/misc/Cleaner');
    return { offset, strength, keepsAlive: strength === 'soft' || strength === 'finalizer' || isNeverCleared };
  }

  private readReferenceOffsets(): Int32Array {
    if (this.isArray) return new Int32Array();
    const { memory } = this.vm;
    const { referenceSize } = objectLayout(this.vm);
    const offsets = new Set<number>();
    const map = oopMapRange(this.vm, this.address);
    for (let block = map.start; block < map.end; block += WORD) {
      // An OopMapBlock is an offset and a count.
      const first = memory.i32(block);
      const count = bounded(memory.u32(block + 4), 'members of one class');
      if (count > 0 && (first < WORD || first % referenceSize !== 0 || first + count * referenceSize > this.baseSize)) {
        throw new ImageError(
          'corrupt',
          `the oop map of ${this.name} at ${hex(block)} does not fit its instances`,
          block,
        );
      }
      for (let index = 0; index < count; index++) offsets.add(first + index * referenceSize);
    }
    // The collector treats a Reference's own links specially, so the oop map leaves them out.
    const isReference = this.extends('java/lang/ref/Reference');
    const [referent, next] = ['referent', 'next'].map((name) => (isReference ? this.field(name)?.offset : undefined));
    for (const offset of [referent, next]) if (offset !== undefined) offsets.add(offset);
    return Int32Array.from(offsets).sort();
  }

  /** What the VM adds to the name of a class that Unsafe.defineAnonymousClass made. */
  anonymousSuffix(): string {
    return this.isArray ? '' : anonymousSuffix(this.vm, this.address, () => this.mirror);
  }
}
