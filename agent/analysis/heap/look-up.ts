// Looks up classes and objects from what a user typed. If there is none, the error says what to try.

import { type Address, hex, parseAddress } from '../../base/address.js';
import { badInput, ImageError } from '../../base/errors.js';
import { NOT_PAUSED, type Task } from '../../base/task.js';
import { comparableName, sourceName } from '../../formats/classfile/class-names.js';
import type { JavaClass } from '../../java/classes.js';
import type { HeapSource } from '../../java/heap-source.js';

interface Lookup {
  readonly heap: HeapSource;
  readonly task: Task;
}

const metDamage = ({ problems }: Task): boolean => problems.some(({ kind }) => kind !== NOT_PAUSED);

const NAMES_LISTED = 5;

/** Whether a name is another without its package, or without its outer classes too. For an array, that is about its elements. */
function isShortFor(short: string, full: string): boolean {
  const [brackets] = /^\[*L?/.exec(short.startsWith('[') ? short : '') as RegExpExecArray;
  const rest = short.slice(brackets.length);
  const before = full.slice(0, -rest.length);
  if (rest === '' || rest.includes('.') || !full.endsWith(rest) || !/[.$]$/.test(before)) return false;
  return brackets === '' ? !full.startsWith('[') : full.startsWith(brackets);
}

/** Every loaded class of this name, or of this simple name if only one class has that. Different loaders can each have one. */
export function classesNamed({ heap, task }: Lookup, text: string): JavaClass[] {
  const { loaded } = heap.classes(task);
  const name = comparableName(text);
  const address = /^\s*0x/i.test(text) ? parseAddress(text) : undefined;
  const found = loaded.filter((type) => type.address === address || comparableName(type.name) === name);
  if (found.length > 0) return found;
  if (metDamage(task)) throw new ImageError('corrupt', `${text} is not among the classes that could be read`);
  const meant = loaded.filter((type) => isShortFor(name, type.name));
  const names = [...new Set(meant.map((type) => sourceName(type.name)))].sort();
  if (names.length === 1) return meant;
  if (names.length > 1) {
    const listed = [...names.slice(0, NAMES_LISTED), ...(names.length > NAMES_LISTED ? ['…'] : [])].join(', ');
    throw badInput(`${names.length} classes have the name ${text.trim()}; give one in full: ${listed}`);
  }
  const loose = (candidate: string): string => `.${candidate.replaceAll('$', '.').toLowerCase()}`;
  const similar = loaded.filter((type) => loose(type.name).endsWith(loose(name))).slice(0, 3);
  const hint =
    similar.length > 0
      ? `did you mean ${similar.map((type) => type.name).join(' or ')}?`
      : '"coldspot classes IMAGE PATTERN" lists those that are';
  throw badInput(`no class named ${text} is loaded; ${hint}`);
}

/** Parses the address of an object, and checks that one starts there. A ZGC pointer may still have its colour bits. */
export function objectAddress({ heap, task }: Lookup, text: string): Address {
  const objects = heap.objects(task);
  const typed = parseAddress(text);
  const address = heap.addressMeantBy(typed);
  if (address === undefined)
    throw badInput(`${hex(typed)} is not in the Java heap; "coldspot whatis" says where it is`);
  if (objects.plausibleClass(address)) return address;
  const [around] = heap.objectsIn({ start: address, end: address + 1 }, task);
  if (around)
    throw badInput(`${hex(typed)} is inside the ${around.type.name} at ${hex(around.address)}; give that address`);
  if (metDamage(task)) throw new ImageError('corrupt', `no object can be read at ${hex(typed)}`, address);
  throw badInput(`no object is at ${hex(typed)}; objects move, so take the address from this image`);
}

/**
 * The classes of this name. It refuses an interface or an abstract class: instances are matched by their exact class, so
 * the answer would be a misleading "none".
 */
export function instantiableClasses(context: Lookup, text: string): JavaClass[] {
  const types = classesNamed(context, text);
  if (!types.every(({ isAbstract }) => isAbstract)) return types;
  throw badInput(
    `${types[0].name} is abstract or an interface, and subtypes are not matched; name one that "coldspot histo" lists, or use "objects --subclasses"`,
  );
}

/** The classes of this name, with all that extend or implement one. */
export function classesAndSubtypes(context: Lookup, text: string): JavaClass[] {
  const { heap, task } = context;
  const named = classesNamed(context, text);
  if (named.some(({ hasUnknownSubtypes }) => hasUnknownSubtypes)) {
    const message = `if ${named[0].name} is an interface, the classes that implement it are missing, since a heap dump does not record them; name those classes`;
    task.report({ kind: 'not-dumped', message });
  }
  const wanted = new Set(named.map(({ address }) => address));
  const isSubtype = (type: JavaClass): boolean => type.supertypeAddresses.some((address) => wanted.has(address));
  const others = heap
    .classes(task)
    .loaded.filter(
      (type) => !wanted.has(type.address) && task.attempt(`the class ${type.name}`, () => isSubtype(type)),
    );
  return [...named, ...others];
}
