// Finds the references among classes and loaders that no Java field holds, and the classes that are GC roots because
// they are never unloaded. See HotSpot's classfile/classLoaderData.cpp.

import type { Address } from '../../../base/address.js';
import type { Task } from '../../../base/task.js';
import { isBuiltInLoader, type JavaClass } from '../../../java/classes.js';
import type { HiddenLink } from '../../../java/reachability.js';
import type { Root } from '../../../java/roots.js';
import { partialResolver } from '../../../typedb/vm.js';
import type { Loader } from '../../classes/class-table.js';
import {
  hasClassMirrorHolder,
  keepsBreakpointHolder,
  loaderHandleSlots,
  resolvedReferencesField,
} from '../../classes/loaders/layout.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { objectReader } from '../../oops/readers.js';
import { flagIsOn } from '../../runtime/flags/flags.js';

export interface ClassLinks {
  /** The classes and loaders that are never unloaded. */
  readonly roots: Root[];
  readonly links: HiddenLink[];
  /**
   * For each class id, the mirror that each instance keeps alive. It is 0 for a class that is never unloaded, whose mirror
   * is a root anyway.
   */
  readonly unloadableMirrors: Address[];
}

/** A hidden or anonymous class with data of its own lives as long as its mirror, and not as long as its loader. */
function ownerMirror({ vm }: OopReader, loader: Loader): Address | undefined {
  const type = loader.classes.find(({ isArray }) => !isArray);
  return type && hasClassMirrorHolder(vm, loader.address, () => type.name) ? type.mirror : undefined;
}

/** The array of the strings, method types and call sites that a class's constant pool has resolved, or 0. */
export function resolvedConstants({ vm, references }: OopReader, type: JavaClass): Address {
  const field = type.isArray ? undefined : resolvedReferencesField(vm, type.address);
  return field === undefined ? 0 : references.inVmField(field, true);
}

function addLoader(objects: OopReader, loader: Loader, result: ClassLinks, task: Task): void {
  const { vm, references } = objects;
  const link = (from: Address, to: Address, name: string): void => {
    if (from !== 0 && to !== 0 && from !== to) result.links.push({ from, to, name });
  };
  const { object } = loader;
  const owner = ownerMirror(objects, loader);
  const isPermanent = owner === undefined && (object === 0 || isBuiltInLoader(objects.tryClassOf(object)));
  if (isPermanent && object !== 0) result.roots.push({ object, kind: 'class loader' });
  if (!isPermanent && !flagIsOn(vm, 'ClassUnloading'))
    result.roots.push({ object: owner ?? object, kind: 'class loader', store: 'class unloading is off' });
  const named = new Set<Address>([0, object]);
  for (const type of loader.classes) {
    task.attempt(`the class ${type.name}`, () => {
      const { mirror } = type;
      named.add(mirror);
      if (isPermanent) result.roots.push({ object: mirror, kind: 'class' });
      else {
        result.unloadableMirrors[type.id] = mirror;
        link(owner ?? object, mirror, '<loaded class>');
        link(mirror, owner ?? 0, '<element class>');
        link(mirror, object, '<class loader>');
        link(mirror, type.superclass?.mirror ?? 0, '<superclass>');
      }
      if (!isPermanent && keepsBreakpointHolder(vm, type))
        result.roots.push({ object: mirror, kind: 'VM handle', store: 'JVMTI breakpoint' });
      const constants = resolvedConstants(objects, type);
      named.add(constants);
      link(mirror, constants, '<resolved constants>');
    });
  }
  const hold = (held: Address): void => {
    if (named.has(held)) return;
    named.add(held);
    if (isPermanent) result.roots.push({ object: held, kind: 'loader data' });
    else link(owner ?? object, held, '<loader data>');
  };
  for (const { address } of loader.unloaded) hold(objects.classes.mirrorOf(address));
  for (const slot of loaderHandleSlots(vm, loader.address)) hold(references.outsideHeap(slot));
}

/** How classes, their constants and their loaders keep each other alive. */
export const classLinks = partialResolver((vm, task): ClassLinks => {
  const objects = objectReader(vm, task);
  const { loaders, byId } = objects.classes;
  const result: ClassLinks = { roots: [], links: [], unloadableMirrors: byId.map(() => 0) };
  for (const loader of loaders)
    task.attempt("a loader's classes and handles", () => addLoader(objects, loader, result, task));
  return result;
});

export const linksByHolder = partialResolver((vm, task): ReadonlyMap<Address, readonly HiddenLink[]> => {
  const byHolder = new Map<Address, HiddenLink[]>();
  for (const link of classLinks(vm, task).links) {
    if (!byHolder.has(link.from)) byHolder.set(link.from, []);
    byHolder.get(link.from)?.push(link);
  }
  return byHolder;
});
