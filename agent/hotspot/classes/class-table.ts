import { type Address, hex, WORD } from '../../base/address.js';
import { bounded, ImageError, probeAddress } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { partialResolver, type Vm } from '../../typedb/vm.js';
import { isHandle } from '../oops/handles/layout.js';
import { referenceReader } from '../oops/references.js';
import { isInArchive } from '../runtime/archive/layout.js';
import { JavaClass } from './java-class.js';
import { isLoadedTest, klassLayout, looksLikeKlass } from './layout.js';

/** A ClassLoaderData. A hidden class may have one of its own beside its loader's. */
export class Loader {
  readonly classes: JavaClass[] = [];
  /** Those that it lists and that are not loaded, such as the scratch copies of a redefined class. */
  readonly unloaded: JavaClass[] = [];

  constructor(
    private readonly vm: Vm,
    readonly address: Address,
  ) {}

  /** The java.lang.ClassLoader, or 0 for the bootstrap loader. */
  get object(): Address {
    const field = this.vm.types.field('ClassLoaderData', '_class_loader');
    return referenceReader(this.vm).inVmField(this.address + field.offset, isHandle(this.vm, field));
  }
}

export class ClassTable {
  readonly loaders: Loader[] = [];
  /** Indexed by id. Grows when a walk meets an archived class that was never loaded. */
  readonly byId: JavaClass[] = [];
  private readonly byAddress = new Map<Address, JavaClass>();
  private readonly loaderById: Loader[] = [];
  /** False if part of the list could not be read. */
  isWhole = true;

  constructor(
    private readonly vm: Vm,
    task: Task,
  ) {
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
        const loader = new Loader(vm, address);
        this.loaders.push(loader);
        completes(() => this.readClasses(loader, task));
      }
    });
  }

  get loaded(): JavaClass[] {
    return this.byId.filter(({ isLoaded }) => isLoaded);
  }

  loaderOf(type: JavaClass): Loader | undefined {
    return this.loaderById[type.id];
  }

  /** The class at an address, or undefined if there is none. */
  readonly at = (address: Address): JavaClass | undefined => this.byAddress.get(address) ?? this.unlisted(address);

  /** The same among the classes that are known already, which is cheap enough to try on any word. */
  listedAt(address: Address): JavaClass | undefined {
    return this.byAddress.get(address);
  }

  private add(address: Address, name: string, isLoaded: boolean): JavaClass {
    const type = new JavaClass(this.vm, this.at, this.byId.length, address, name, isLoaded);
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
        task.attempt('class names', () => JavaClass.nameAt(this.vm, address)) ?? `<class at ${hex(address)}>`,
        isLoadedTest(this.vm)(address),
      );
      (type.isLoaded ? loader.classes : loader.unloaded).push(type);
      this.loaderById[type.id] = loader;
    }
  }

  isArchived(address: Address): boolean {
    return isInArchive(this.vm, address);
  }

  /** A collection takes a dead loader off the list some time before it frees its classes, and their last instances. */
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

  /** An archived class that no loader has, one that is being unloaded, or one that a damaged list no longer leads to. */
  private unlisted(address: Address): JavaClass | undefined {
    if (address % WORD !== 0 || !this.vm.image.isMapped(address) || this.vm.image.isOnlyReserved(address))
      return undefined;
    return probeAddress(() => {
      if (!looksLikeKlass(this.vm, address)) return undefined;
      const isKnown = !this.isWhole || this.isArchived(address) || this.isUnloading(address);
      return isKnown ? this.add(address, JavaClass.nameAt(this.vm, address), !this.isWhole) : undefined;
    });
  }
}

export const classTable = partialResolver((vm, task) => new ClassTable(vm, task));
