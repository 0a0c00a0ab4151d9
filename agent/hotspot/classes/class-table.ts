// Lists the classes and class loaders of a VM. See classfile/classLoaderData.hpp.

import { type Address, hex, WORD } from '../../base/address.js';
import { bounded, ImageError, probeAddress } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { JavaClass, JavaClasses, JavaLoader } from '../../java/classes.js';
import type { ObjectReader } from '../../java/object-reader.js';
import type { Vm } from '../../typedb/vm.js';
import { isInArchive } from '../runtime/archive/layout.js';
import { isHandle } from '../runtime/layout.js';
import { Klass, type KlassContext, klassName, mirrorOf, type ReadVmReference } from './klass.js';
import { isLoadedTest, klassLayout, looksLikeKlass } from './layout.js';

/**
 * A ClassLoaderData, which is the VM's record of one class loader. A hidden class may have one of its own, beside that of
 * its loader.
 */
export class Loader implements JavaLoader {
  readonly classes: Klass[] = [];
  /** The classes in its list that Java cannot see, such as the temporary copies that redefining a class makes. */
  readonly unloaded: Klass[] = [];

  constructor(
    private readonly context: KlassContext,
    readonly address: Address,
  ) {}

  /** The java.lang.ClassLoader, or 0 for the bootstrap loader. */
  get object(): Address {
    const { vm, readReference } = this.context;
    const field = vm.types.field('ClassLoaderData', '_class_loader');
    return readReference(this.address + field.offset, isHandle(vm, field));
  }
}

/** An ObjectReader that can also reach the VM's own structures, as the readers of methods need to. */
export type MetadataReader = ObjectReader & { readonly vm: Vm; readonly classes: ClassTable };

/** Every Klass that the VM's list of loaders, the ClassLoaderDataGraph, leads to. */
export class ClassTable implements JavaClasses {
  readonly loaders: Loader[] = [];
  /** Indexed by id. Grows when a walk meets an archived class that was never loaded. */
  readonly byId: Klass[] = [];
  private readonly byAddress = new Map<Address, Klass>();
  private readonly loaderById: Loader[] = [];
  private readonly context: KlassContext;
  /** False if part of the list could not be read. */
  isWhole = true;

  constructor(
    private readonly vm: Vm,
    readReference: ReadVmReference,
    task: Task,
  ) {
    this.context = { vm, readReference, classAt: this.at };
    const next = vm.types.offset('ClassLoaderData', '_next');
    const seen = new Set<Address>();
    const completes = (walk: () => void): void => {
      if (!task.attempt('the list of classes', () => walk() ?? true)) this.isWhole = false;
    };
    completes(() => {
      for (
        let address = vm.statics('ClassLoaderDataGraph').pointer('_head');
        address !== 0;
        address = vm.memory.word(address + next)
      ) {
        if (seen.has(address)) throw new ImageError('corrupt', 'the list of class loaders runs in a circle', address);
        bounded(seen.add(address).size, 'classes');
        const loader = new Loader(this.context, address);
        this.loaders.push(loader);
        completes(() => this.readClasses(loader, task));
      }
    });
  }

  get loaded(): Klass[] {
    return this.byId.filter(({ isLoaded }) => isLoaded);
  }

  loaderOf(type: JavaClass): Loader | undefined {
    return this.loaderById[type.id];
  }

  /** The class at an address, or undefined if there is none. */
  readonly at = (address: Address): Klass | undefined => this.byAddress.get(address) ?? this.unlisted(address);

  /** The same among the classes that are known already, which is cheap enough to try on any word. */
  listedAt(address: Address): Klass | undefined {
    return this.byAddress.get(address);
  }

  private add(address: Address, name: string, isLoaded: boolean): Klass {
    const type = new Klass(this.context, this.byId.length, address, name, isLoaded);
    bounded(this.byId.push(type), 'classes');
    this.byAddress.set(address, type);
    return type;
  }

  private readClasses(loader: Loader, task: Task): void {
    const { memory } = this.vm;
    const { firstClass, nextClass, name } = klassLayout(this.vm);
    for (
      let address = memory.word(loader.address + firstClass);
      address !== 0;
      address = memory.word(address + nextClass)
    ) {
      if (this.byAddress.has(address))
        throw new ImageError('corrupt', "a loader's list of classes runs in a circle", address);
      // A class that is still being parsed has no name yet.
      if (memory.word(address + name) === 0) continue;
      const type = this.add(
        address,
        task.attempt('class names', () => klassName(this.vm, address)) ?? `<class at ${hex(address)}>`,
        isLoadedTest(this.vm)(address),
      );
      (type.isLoaded ? loader.classes : loader.unloaded).push(type);
      this.loaderById[type.id] = loader;
    }
  }

  /** The java.lang.Class object of a Klass, even of one that is not loaded. */
  mirrorOf(klass: Address): Address {
    return mirrorOf(this.context, klass);
  }

  isArchived(address: Address): boolean {
    return isInArchive(this.vm, address);
  }

  /**
   * Whether a class belongs to a loader that is being unloaded. A collection takes a dead loader off the list some time
   * before it frees the loader's classes and their last instances.
   */
  private isUnloading(klass: Address): boolean {
    const { memory } = this.vm;
    const { loaderData, firstClass, nextClass } = klassLayout(this.vm);
    let count = 0;
    for (
      let each = memory.word(memory.word(klass + loaderData) + firstClass);
      each !== 0;
      each = memory.word(each + nextClass)
    ) {
      if (each === klass) return true;
      bounded(++count, 'entries in one chain');
    }
    return false;
  }

  /**
   * Adds a class that is in no loader's list, if there is a reason for that: it is archived and was never loaded, it is
   * being unloaded, or the list is damaged.
   */
  private unlisted(address: Address): Klass | undefined {
    if (address % WORD !== 0 || !this.vm.image.isMapped(address) || this.vm.image.isOnlyReserved(address))
      return undefined;
    return probeAddress(() => {
      if (!looksLikeKlass(this.vm, address)) return undefined;
      const isKnown = !this.isWhole || this.isArchived(address) || this.isUnloading(address);
      return isKnown ? this.add(address, klassName(this.vm, address), !this.isWhole) : undefined;
    });
  }
}
