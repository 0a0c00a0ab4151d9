// What each class loader uses: its classes and its metaspace.

import type { Address } from '../../base/address.js';
import { totalSize } from '../../base/ranges.js';
import { orRedacted } from '../../base/redaction.js';
import { resolveOnceWithProblems } from '../../base/resolver.js';
import type { Task } from '../../base/task.js';
import { metaspaceReader } from '../../hotspot/metaspace/chunks.js';
import { classTable } from '../../hotspot/oops/readers.js';
import type { ObjectReader } from '../../java/object-reader.js';
import type { Vm } from '../../typedb/vm.js';
import { isDump, type JavaImage, javaHeapOf } from '../image.js';

/** A class loader, with the hidden classes that it has defined. */
export interface LoaderUse {
  /** Its java.lang.ClassLoader, or 0 for the bootstrap loader. */
  readonly object: Address;
  readonly className: string;
  readonly name?: string;
  /** Absent for the bootstrap loader. */
  readonly parent?: Address;
  /** With array classes, as jcmd counts them. */
  classes: number;
  /** The bytes of its chunks, and how many of them are used. Null in a heap dump. */
  metaspace: number | null;
  metaspaceUsed: number | null;
}

/** The sum of one figure of some loaders. Null if the image does not have it. */
export const totalOfLoaders = (uses: readonly LoaderUse[], figure: 'metaspace' | 'metaspaceUsed'): number | null =>
  uses.some((use) => use[figure] === null) ? null : uses.reduce((sum, use) => sum + Number(use[figure]), 0);

function describeLoader(objects: ObjectReader, object: Address, metaspace: 0 | null): LoaderUse {
  const sizes = { object, classes: 0, metaspace, metaspaceUsed: metaspace };
  if (object === 0) return { ...sizes, className: 'bootstrap' };
  const type = objects.classOf(object);
  const name = type.field('name')?.owner.name === 'java.lang.ClassLoader' ? objects.reference(object, 'name') : 0;
  return {
    ...sizes,
    className: type.name,
    name: name === 0 ? undefined : orRedacted(() => objects.string(name, Number.POSITIVE_INFINITY).text),
    parent: objects.reference(object, 'parent'),
  };
}

function addClassLoaderData(vm: Vm, recordOf: (object: Address) => LoaderUse, task: Task): void {
  const metaspaceOf = task.attempt('metaspace', () => metaspaceReader(vm));
  for (const { object, address, classes, unloaded } of classTable(vm, task).loaders) {
    task.attempt('a class loader', () => {
      const use = recordOf(object);
      const { chunks = [], usedBytes = 0 } = metaspaceOf?.(address) ?? {};
      use.classes += classes.length + unloaded.length;
      use.metaspace = Number(use.metaspace) + totalSize(chunks);
      use.metaspaceUsed = Number(use.metaspaceUsed) + usedBytes;
    });
  }
}

/** Every loader that the VM has data for, and their parents. In a heap dump, those are the loaders that have defined a class. */
export const loaderUse = resolveOnceWithProblems((image: JavaImage, task): LoaderUse[] => {
  const objects = javaHeapOf(image).objects(task);
  const uses = new Map<Address, LoaderUse>();
  const recordOf = (object: Address): LoaderUse => {
    const use = uses.get(object) ?? describeLoader(objects, object, isDump(image) ? null : 0);
    uses.set(object, use);
    return use;
  };
  if (isDump(image)) {
    for (const { object, classes } of objects.classes.loaders)
      task.attempt('a class loader', () => (recordOf(object).classes += classes.length));
  } else addClassLoaderData(image, recordOf, task);
  // A map's iteration goes on into what is added to it.
  for (const { parent } of uses.values())
    if (parent !== undefined) task.attempt("a loader's parent", () => recordOf(parent));
  return [...uses.values()];
});

/** What loaders are ranked by: their metaspace or, in a heap dump, their classes. */
const weightOf = ({ metaspace, classes }: LoaderUse): number => metaspace ?? classes;

/** Each parent is followed by its children, the largest first. */
export function loaderTree(uses: readonly LoaderUse[]): (LoaderUse & { depth: number })[] {
  const known = new Set(uses.map(({ object }) => object));
  const children = new Map<Address | undefined, LoaderUse[]>();
  for (const use of uses.toSorted((a, b) => weightOf(a) - weightOf(b))) {
    const parent = use.parent !== undefined && known.has(use.parent) ? use.parent : undefined;
    if (!children.get(parent)?.push(use)) children.set(parent, [use]);
  }
  const tree: (LoaderUse & { depth: number })[] = [];
  const pending = (children.get(undefined) ?? []).map((use) => ({ ...use, depth: 0 }));
  for (let next = pending.pop(); next; next = pending.pop()) {
    tree.push(next);
    for (const child of children.get(next.object) ?? []) pending.push({ ...child, depth: next.depth + 1 });
  }
  return tree;
}

export interface LoaderGroup {
  readonly className: string;
  readonly members: LoaderUse[];
}

/** By their class, the largest group first. */
export function loaderGroups(uses: readonly LoaderUse[]): LoaderGroup[] {
  const groups = new Map<string, LoaderUse[]>();
  for (const use of uses) if (!groups.get(use.className)?.push(use)) groups.set(use.className, [use]);
  const metaspace = ({ members }: LoaderGroup): number => members.reduce((sum, use) => sum + weightOf(use), 0);
  return [...groups]
    .map(([className, members]) => ({ className, members }))
    .sort((a, b) => b.members.length - a.members.length || metaspace(b) - metaspace(a));
}
