import type { Task } from '../../formats/task.js';
import type { Address } from '../../memory/address.js';
import type { ObjectReader } from '../oops/object-reader.js';
import { classObjects, type Root } from '../oops/roots.js';
import type { Loader } from './class-table.js';

/** A reference that the VM holds on an object's behalf. */
export interface ClassLink {
  readonly from: Address;
  readonly to: Address;
  readonly name: string;
}

export interface ClassLinks {
  /** The classes and loaders that are never unloaded. */
  readonly roots: Root[];
  readonly links: ClassLink[];
  /** By class id: the mirror that an instance keeps alive, or 0 where that is a root anyway. */
  readonly unloadableMirrors: Address[];
}

const BUILT_IN_LOADER = /^(jdk\/internal\/loader\/ClassLoaders|sun\/misc\/Launcher)\$/;

/** A hidden or anonymous class with data of its own lives as long as its mirror, and not as long as its loader. */
function ownerMirror({ vm }: ObjectReader, loader: Loader): Address | undefined {
  const flag = vm.types.findField('ClassLoaderData', [
    '_has_class_mirror_holder',
    '_is_unsafe_anonymous',
    '_is_anonymous',
  ]);
  const type = loader.classes.find(({ isArray }) => !isArray);
  return (flag ? vm.memory.u8(loader.address + flag.offset) !== 0 : type?.name.includes('/'))
    ? type?.mirror
    : undefined;
}

/** How classes, their constants and their loaders keep each other alive. */
export function classLinks(objects: ObjectReader, task: Task): ClassLinks {
  const { loaders, byId } = objects.classes;
  const result: ClassLinks = { roots: [], links: [], unloadableMirrors: byId.map(() => 0) };
  const link = (from: Address, to: Address, name: string): void => {
    if (from !== 0 && to !== 0 && from !== to) result.links.push({ from, to, name });
  };
  for (const loader of loaders) {
    task.attempt("a loader's classes", () => {
      const { object } = loader;
      const owner = ownerMirror(objects, loader);
      const isPermanent =
        owner === undefined &&
        (object === 0 || BUILT_IN_LOADER.test(objects.classInHeader(object)?.internalName ?? ''));
      if (isPermanent && object !== 0) result.roots.push({ object, kind: 'class loader' });
      for (const type of loader.classes) {
        const { mirror = 0, constants = 0 } =
          task.attempt(`the class ${type.name}`, () => classObjects(objects, type)) ?? {};
        link(mirror, constants, '<resolved constants>');
        if (isPermanent) {
          result.roots.push({ object: mirror, kind: 'class' });
          continue;
        }
        result.unloadableMirrors[type.id] = mirror;
        link(owner ?? object, mirror, '<loaded class>');
        link(mirror, owner ?? 0, '<element class>');
        link(mirror, object, '<class loader>');
        link(mirror, type.superclass?.mirror ?? 0, '<superclass>');
      }
    });
  }
  return result;
}
