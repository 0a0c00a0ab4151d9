import { objectsIn } from '../../../agent/analysis/heap/find-objects.js';
import { type Address, hex, parseAddress, rangeAt } from '../../../agent/base/address.js';
import { ImageError } from '../../../agent/base/errors.js';
import type { Task } from '../../../agent/base/task.js';
import { comparableName } from '../../../agent/formats/classfile/class-names.js';
import { classTable } from '../../../agent/hotspot/classes/class-table.js';
import type { JavaClass } from '../../../agent/hotspot/classes/java-class.js';
import { heapOf } from '../../../agent/hotspot/gc/heap.js';
import { objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import { missingRegisters } from '../../../agent/hotspot/oops/walk/trace-limits.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { badInput, type Context } from '../query.js';

export const CLASS = {
  type: 'string',
  describe: "a class, as in java.util.HashMap$Node or byte[], or its Klass's address",
} as const;

export const LIVE = { type: 'boolean', describe: 'take only the objects that a root keeps alive' } as const;

/** What an answer about liveness must admit. */
export function rootsNote(vm: Vm, task: Task): string | undefined {
  const lack = missingRegisters(vm, task);
  return lack && `${lack}; what only they hold counts as garbage`;
}

/** Every loaded class of this name. Different loaders can each have one. */
export function classesNamed({ vm, task }: Context, text: string): JavaClass[] {
  const { loaded } = classTable(vm, task);
  const name = comparableName(text);
  const address = /^\s*0x/i.test(text) ? parseAddress(text) : undefined;
  const found = loaded.filter((type) => type.address === address || comparableName(type.name) === name);
  if (found.length > 0) return found;
  if (task.problems.length > 0) throw new ImageError('corrupt', `${text} is not among the classes that could be read`);
  const loose = (candidate: string): string => `.${candidate.replaceAll('$', '.').toLowerCase()}`;
  const similar = loaded.filter((type) => loose(type.name).endsWith(loose(name))).slice(0, 3);
  const hint =
    similar.length > 0
      ? `did you mean ${similar.map((type) => type.name).join(' or ')}?`
      : '"coldspot classes IMAGE PATTERN" lists those that are';
  throw badInput(`no class named ${text} is loaded; ${hint}`);
}

/** The address of an object's first byte, as the user typed it or as ZGC coloured it. */
export function objectAddress({ vm, task }: Context, text: string): Address {
  const objects = objectReader(vm, task);
  const { spaces, decodeColoured } = heapOf(vm);
  const typed = parseAddress(text);
  const address = rangeAt(spaces, typed)
    ? typed
    : (decodeColoured?.(typed % 2 ** 32, Math.floor(typed / 2 ** 32)) ?? typed);
  if (!rangeAt(spaces, address))
    throw badInput(`${hex(typed)} is not in the Java heap; "coldspot whatis" says where it is`);
  // An unreadable header is a gap in the image, and no fault of the user's.
  vm.memory.u8(address);
  if (objects.plausibleClass(address)) return address;
  const [around] = objectsIn(vm, { start: address, end: address + 1 }, task);
  if (around)
    throw badInput(`${hex(typed)} is inside the ${around.type.name} at ${hex(around.address)}; give that address`);
  if (task.problems.length > 0) throw new ImageError('corrupt', `no object can be read at ${hex(typed)}`, address);
  throw badInput(`no object is at ${hex(typed)}; objects move, so take the address from this image`);
}

/** Instances are matched by their exact class, so an empty answer for an interface or an abstract class would mislead. */
export function instantiableClasses(context: Context, text: string): JavaClass[] {
  const types = classesNamed(context, text);
  if (!types.every(({ isAbstract }) => isAbstract)) return types;
  throw badInput(
    `${types[0].name} is abstract or an interface, and subtypes are not matched; name one that "coldspot histo" lists`,
  );
}
