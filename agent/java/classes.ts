// Java classes, as any source of a heap describes them.

import type { Address } from '../base/address.js';
import { ImageError } from '../base/errors.js';
import type { Task } from '../base/task.js';

export interface JavaField {
  readonly name: string;
  /** Its type as a class file spells it, such as `I` or `Ljava/lang/String;`. */
  readonly signature: string;
  /** Its place in an instance or, for a static field, in the class's mirror. */
  readonly offset: number;
  readonly isStatic: boolean;
  /** Whether the VM added it, so that it is not in the class file. */
  readonly isInjected: boolean;
  /** The class that declares it. */
  readonly owner: JavaClass;
}

/**
 * A mirror is a java.lang.Class object, which also holds the static fields of the class that it stands for. A stack chunk
 * holds the frames of a virtual thread that is not running. Both vary in size, as arrays do.
 */
export type ClassKind = 'instance' | 'mirror' | 'stackChunk' | 'objectArray' | 'primitiveArray';

/** What decides the size of a class's objects. */
export interface ClassShape {
  readonly arrayKind: 'objectArray' | 'primitiveArray' | undefined;
  /** The size of an instance, or of an array's header. */
  readonly baseSize: number;
  /** log2 of an array element's size. */
  readonly elementShift: number;
}

/** How a subclass of java.lang.ref.Reference holds the object that it refers to. */
export interface Referent {
  /** The offset of the field `referent`. */
  readonly offset: number;
  readonly strength: 'soft' | 'weak' | 'finalizer' | 'phantom';
  /** Whether an object that only such a reference leads to survives a full collection. */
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

/** Scala's compiler prefixes a private field with its class if an inner class uses it. That differs between releases of its library. */
export const sourceFieldName = (name: string): string => name.replace(/^scala\$.*\$\$/, '');

/** One class. A source of a heap implements the abstract members, and the others follow from those. */
export abstract class JavaClass {
  readonly kind: ClassKind;
  readonly isArray: boolean;
  /** The size of an instance, or of an array's header. */
  readonly baseSize: number;
  /** log2 of an array element's size. */
  readonly elementShift: number;
  private lazyInstanceFields?: readonly JavaField[];
  private lazyFieldsByName?: ReadonlyMap<string, JavaField>;
  private lazyLineage?: readonly JavaClass[];
  private lazyReferent?: { value: Referent | undefined };

  constructor(
    /** Classes are numbered from 0 without gaps, so that a typed array can hold a value for each. */
    readonly id: number,
    /** Tells apart the classes of one name that different loaders have. It is the address of the Klass or, in a heap dump, of the mirror. */
    readonly address: Address,
    /** Its name as the VM spells it, with slashes: `java/lang/String`. */
    readonly internalName: string,
    /** False for a class that the VM has in memory and Java cannot see, such as an archived one that was never loaded. */
    readonly isLoaded: boolean,
    { arrayKind, baseSize, elementShift }: ClassShape,
  ) {
    this.isArray = arrayKind !== undefined;
    this.baseSize = baseSize;
    this.elementShift = elementShift;
    this.kind = arrayKind ?? SPECIAL_KINDS.get(internalName) ?? 'instance';
  }

  /** Its name as Class.getName() gives it. */
  abstract get name(): string;

  abstract get superclass(): JavaClass | undefined;

  /** The addresses of the class itself, and of every class and interface that it extends or implements. */
  abstract get supertypeAddresses(): readonly Address[];

  /** True for an abstract class or an interface. */
  abstract get isAbstract(): boolean;

  /** Its java.lang.Class object, or 0 if it has none yet. */
  abstract get mirror(): Address;

  /** The fields that it declares, static or not. */
  abstract get fields(): readonly JavaField[];

  /** The offsets at which an instance holds references, in order. */
  abstract get referenceOffsets(): Int32Array;

  /** The names of the methods that it declares. */
  abstract get methodNames(): readonly string[];

  /** The kind of archive that it was loaded from, such as "CDS archive", if any. */
  abstract get archive(): string | undefined;

  /** Throws if part of the name could not be read, which `name` then leaves out. */
  abstract checkName(): void;

  /** Whether the collector of this JVM clears a PhantomReference by itself. */
  protected abstract get clearsPhantomReferences(): boolean;

  /** Whether it may be an interface whose implementations the image does not record, as a heap dump does not. */
  get hasUnknownSubtypes(): boolean {
    return false;
  }

  /** The signature of an array's elements. The VM's filler arrays hold ints, whatever their name says. */
  get elementSignature(): string {
    const declared = this.internalName.slice(1);
    return this.kind === 'primitiveArray' && declared.length > 1 ? 'I' : declared;
  }

  /** This class, and then its superclasses up to Object. */
  get lineage(): JavaClass[] {
    return [...this.knownLineage];
  }

  /** Whether it is the class of this name, written with slashes, or a subclass of that. */
  extends(internalName: string): boolean {
    return this.knownLineage.some((type) => type.internalName === internalName);
  }

  /** The same for a pattern, since libraries are often shaded into other packages. */
  isKindOf(internalNames: RegExp): boolean {
    return !this.isArray && this.knownLineage.some(({ internalName }) => internalNames.test(internalName));
  }

  /** The fields of an instance, the inherited ones first. */
  get instanceFields(): readonly JavaField[] {
    this.lazyInstanceFields ??= this.lineage
      .reverse()
      .flatMap(({ fields }) => fields.filter(({ isStatic }) => !isStatic));
    return this.lazyInstanceFields;
  }

  /**
   * The instance field of this name. If several classes declare one, it is that of the uppermost: `name` of any Thread is
   * then Thread's own field, even if the application's subclass has a `name` too.
   */
  field(name: string): JavaField | undefined {
    this.lazyFieldsByName ??= new Map(
      this.instanceFields
        .toReversed()
        .flatMap((field) => [field.name, sourceFieldName(field.name)].map((key) => [key, field])),
    );
    return this.lazyFieldsByName.get(name);
  }

  /** Undefined unless the class is a soft, weak, final or phantom reference. */
  get referent(): Referent | undefined {
    this.lazyReferent ??= { value: this.readReferent() };
    return this.lazyReferent.value;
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

  private readReferent(): Referent | undefined {
    const [strength] = this.lineage.flatMap(({ internalName }) => REFERENCE_STRENGTHS.get(internalName) ?? []);
    const offset = strength && this.field('referent')?.offset;
    if (!offset) return undefined;
    const isNeverCleared = strength === 'phantom' && !this.clearsPhantomReferences && !this.extends('sun/misc/Cleaner');
    return { offset, strength, keepsAlive: strength === 'soft' || strength === 'finalizer' || isNeverCleared };
  }
}

/** A class loader, with the classes that it has defined. */
export interface JavaLoader {
  /** The java.lang.ClassLoader, or 0 for the bootstrap loader. */
  readonly object: Address;
  readonly classes: readonly JavaClass[];
}

/** Whether the loaders of this class are the platform or the application loader, whose classes are never unloaded. */
export const isBuiltInLoader = (type: JavaClass | undefined): boolean =>
  /^(jdk\/internal\/loader\/ClassLoaders|sun\/misc\/Launcher)\$/.test(type?.internalName ?? '');

/** All the classes of one heap. */
export interface JavaClasses {
  /** Every class, at the index of its id. It can grow during a walk, which may meet a class that was never loaded. */
  readonly byId: readonly JavaClass[];
  readonly loaded: readonly JavaClass[];
  readonly loaders: readonly JavaLoader[];
  /** The class that has this `address`, if any. */
  at(address: Address): JavaClass | undefined;
  /** Undefined if no loader lists the class. */
  loaderOf(type: JavaClass): JavaLoader | undefined;
}

/** What a stack trace shows of a method. */
export interface MethodInfo {
  readonly name: string;
  readonly className: string;
  readonly sourceFile: string | undefined;
  /** Its module as a stack trace shows it, such as `java.base@21.0.4`. */
  readonly module: string | undefined;
  readonly isNative: boolean;
  /** The source line of the instruction at this bytecode index. */
  lineAt(bci: number): number | undefined;
}

/** How each class holds its referent, at the index of its id. A class that cannot be read counts as no Reference. */
export const referentsOf = ({ byId }: JavaClasses, task: Task): readonly (Referent | undefined)[] =>
  byId.map((type) => task.attempt(`the class ${type.name}`, () => type.referent));

export const isJdkName = (className: string): boolean => /^(java|jdk|sun)\./.test(className);
