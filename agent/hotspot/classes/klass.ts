// A Klass is HotSpot's record of one Java class. See oops/klass.hpp.

import { type Address, hex, WORD } from '../../base/address.js';
import { bounded, ImageError, reportedElsewhere } from '../../base/errors.js';
import { externalName } from '../../formats/classfile/class-names.js';
import { JavaClass, type JavaField } from '../../java/classes.js';
import type { Vm } from '../../typedb/vm.js';
import { archiveOf } from '../runtime/archive/layout.js';
import { symbolReader } from '../symbols/layout.js';
import { fieldReader } from './fields/declared-fields.js';
import { objectLayout } from './headers/layout.js';
import {
  anonymousSuffix,
  clearsPhantomReferences,
  decodeLayoutHelper,
  isAbstractKlass,
  klassLayout,
  oopMapRange,
  secondarySupers,
} from './layout.js';
import { methodNamesOf } from './methods/method-list.js';

/** Reads a field of a VM structure that refers to an object, directly or through a handle. */
export type ReadVmReference = (field: Address, isHandle: boolean) => Address;

/** What a Klass needs to read the rest of itself. */
export interface KlassContext {
  readonly vm: Vm;
  readonly readReference: ReadVmReference;
  classAt(address: Address): Klass | undefined;
}

/** The java.lang.Class object of the Klass at an address. */
export function mirrorOf({ vm, readReference }: Omit<KlassContext, 'classAt'>, klass: Address): Address {
  const { mirror, mirrorIsHandle } = klassLayout(vm);
  return readReference(klass + mirror, mirrorIsHandle);
}

/** The name of the Klass at an address, with slashes. */
export const klassName = (vm: Vm, klass: Address): string =>
  symbolReader(vm).text(vm.memory.word(klass + klassLayout(vm).name));

/** A Java class, read from HotSpot's Klass. Its kind comes from its layout helper, since some builds have no vtable symbols. */
export class Klass extends JavaClass {
  private readonly vm: Vm;
  private lazyName?: string;
  private lazyFields?: readonly JavaField[];
  private lazyOffsets?: Int32Array;

  constructor(
    private readonly context: KlassContext,
    id: number,
    address: Address,
    internalName: string,
    isLoaded: boolean,
  ) {
    super(id, address, internalName, isLoaded, decodeLayoutHelper(context.vm, address));
    this.vm = context.vm;
  }

  get name(): string {
    this.lazyName ??= externalName(this.internalName) + (reportedElsewhere(() => this.anonymousSuffix()) ?? '');
    return this.lazyName;
  }

  get superclass(): Klass | undefined {
    return this.context.classAt(this.vm.memory.word(this.address + klassLayout(this.vm).superclass));
  }

  get supertypeAddresses(): Address[] {
    return [...this.lineage.map(({ address }) => address), ...secondarySupers(this.vm, this.address)];
  }

  get isAbstract(): boolean {
    return !this.isArray && isAbstractKlass(this.vm, this.address);
  }

  get mirror(): Address {
    return this.isLoaded ? mirrorOf(this.context, this.address) : 0;
  }

  get fields(): readonly JavaField[] {
    this.lazyFields ??= this.isArray
      ? []
      : fieldReader(this.vm)(this.address).map((field) => ({ ...field, owner: this }));
    return this.lazyFields;
  }

  get referenceOffsets(): Int32Array {
    this.lazyOffsets ??= this.readReferenceOffsets();
    return this.lazyOffsets;
  }

  get methodNames(): string[] {
    return methodNamesOf(this.vm, this.address);
  }

  get archive(): string | undefined {
    return archiveOf(this.vm, this.address);
  }

  checkName(): void {
    this.anonymousSuffix();
  }

  protected get clearsPhantomReferences(): boolean {
    return clearsPhantomReferences(this.vm);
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
  private anonymousSuffix(): string {
    return this.isArray ? '' : anonymousSuffix(this.vm, this.address, () => this.mirror);
  }
}
