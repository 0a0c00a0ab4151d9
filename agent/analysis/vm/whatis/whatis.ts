// Says what any address is: an object, a class, code, a stack, a block of malloc's, and so on.

import { type Address, contains, formatRange, hex, rangeAt } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import { REDACTED } from '../../../base/redaction.js';
import { reportImageProblems } from '../../../base/resolver.js';
import type { Task } from '../../../base/task.js';
import { demangle } from '../../../formats/elf/demangle.js';
import { PF_R, PF_W, PF_X } from '../../../formats/elf/elf.js';
import { oopMapRange } from '../../../hotspot/classes/layout.js';
import { cardTableOf } from '../../../hotspot/gc/cards/card-table.js';
import { hasCardTable } from '../../../hotspot/gc/cards/layout.js';
import { heapOf } from '../../../hotspot/gc/heap.js';
import { objectsIn } from '../../../hotspot/heap/walk/heap-walker.js';
import { candidatesIn } from '../../../hotspot/oops/candidates.js';
import { classTable, objectReader } from '../../../hotspot/oops/readers.js';
import { symbolTables } from '../../../hotspot/symbols/symbol-table.js';
import { javaThreads } from '../../../hotspot/threads/java-threads.js';
import { threadName } from '../../../java/thread-objects.js';
import type { Vm } from '../../../typedb/vm.js';
import { cardAt } from '../cards/counts.js';
import { generatedCodeAt } from '../code.js';
import { inMetaspace, inNativeMemory } from './outside-heap.js';
import type { Place } from './place.js';

type Finder = (vm: Vm, address: Address, task: Task) => Place[];

const inMapping: Finder = ({ image }, address) => {
  const file = rangeAt(image.layout.mappings, address);
  const flags = rangeAt(image.layout.segments, address)?.flags;
  const access =
    flags === undefined ? undefined : [PF_R, PF_W, PF_X].map((bit, i) => (flags & bit ? 'rwx'[i] : '-')).join('');
  return [{ kind: 'mapping', name: file?.path ?? 'anonymous memory', start: file?.start, detail: access }];
};

function cardPlace(vm: Vm, index: number): Place {
  const table = cardTableOf(vm);
  return {
    kind: 'card',
    name: cardAt(vm, index).state,
    start: table.addressOf(index),
    detail: `for ${formatRange(table.heapRangeOf(index))}`,
  };
}

const inHeap: Finder = (vm, address, task) => {
  const space = rangeAt(heapOf(vm).spaces, address);
  if (!space) return [];
  const [object] = objectsIn(vm, { start: address, end: address + 1 }, task);
  const places: Place[] = [
    { kind: 'space', name: space.name, start: space.start, detail: object ? undefined : 'no object is here' },
  ];
  if (object) {
    places.push({ kind: 'object', name: object.type.name, start: object.address, detail: `${object.size} bytes` });
    if (address > object.address)
      places.push({
        kind: 'field',
        name: objectReader(vm, task).nameAtOffset(object.address, address - object.address),
      });
  }
  return hasCardTable(vm) && space.role !== 'free'
    ? [...places, cardPlace(vm, cardTableOf(vm).indexOf(address))]
    : places;
};

const inCardTable: Finder = (vm, address) =>
  hasCardTable(vm) && contains(cardTableOf(vm).storage, address)
    ? [cardPlace(vm, address - cardTableOf(vm).storage.start)]
    : [];

const inLibrary: Finder = ({ image }, address) => {
  const library = image.libraryAt(address);
  const symbol = library?.symbolAt(address);
  return library && symbol
    ? [
        {
          kind: 'native symbol',
          name: demangle(symbol.name),
          start: address - symbol.offset,
          detail: `in ${library.name}`,
        },
      ]
    : [];
};

const inCode: Finder = (vm, address, task) => {
  const code = generatedCodeAt(vm, address, task);
  return code
    ? [
        {
          kind: 'code',
          name: code.name,
          start: code.start,
          detail: code.isMethod ? 'a compiled method' : 'generated code',
          type: code.isMethod ? 'nmethod' : 'CodeBlob',
        },
      ]
    : [];
};

const inThread: Finder = (vm, address, task) =>
  javaThreads(vm, task).flatMap((thread): Place[] => {
    const struct = { start: thread.address, end: thread.address + vm.types.type('JavaThread').size };
    if (!contains(thread.stack, address) && !contains(struct, address)) return [];
    const name = `thread "${task.attempt("the thread's name", () => thread.object && threadName(objectReader(vm, task), thread.object)) || thread.tid}"`;
    if (contains(thread.stack, address))
      return [{ kind: 'stack', name, start: thread.stack.start, detail: `JavaThread ${hex(thread.address)}` }];
    return [{ kind: 'struct', name: 'JavaThread', start: thread.address, detail: name, type: 'JavaThread' }];
  });

const KLASS_TYPES: Record<string, string> = { objectArray: 'ObjArrayKlass', primitiveArray: 'TypeArrayKlass' };

const inKlass: Finder = (vm, address, task) => {
  const [nearest] = classTable(vm, task)
    .loaded.filter((type) => type.address <= address)
    .sort((a, b) => b.address - a.address);
  if (!nearest) return [];
  const type = KLASS_TYPES[nearest.kind] ?? 'InstanceKlass';
  const end = nearest.isArray ? nearest.address + vm.types.type(type).size : oopMapRange(vm, nearest.address).end;
  return address < end ? [{ kind: 'klass', name: nearest.name, start: nearest.address, detail: type, type }] : [];
};

const inSymbol: Finder = (vm, address, task) => {
  for (const table of symbolTables(vm, task)) {
    for (const { entries } of table.readableBuckets(task)) {
      const { reader } = table;
      const entry = entries.find(
        ({ symbol }) =>
          symbol <= address &&
          address - symbol < 1 << 17 &&
          address < symbol + reader.bodyOffset + reader.length(symbol),
      );
      if (entry)
        return [
          {
            kind: 'symbol',
            name: vm.memory.hidesContents ? REDACTED : reader.text(entry.symbol),
            start: entry.symbol,
            detail: `in the ${table.name} table`,
            type: 'Symbol',
          },
        ];
    }
  }
  return [];
};

/** No address is in two of these, so the cheap ones go first. */
const FINDERS: readonly Finder[] = [
  inLibrary,
  inHeap,
  inCardTable,
  inCode,
  inThread,
  inKlass,
  inSymbol,
  inMetaspace,
  inNativeMemory,
];

/** What a mapped address lies in, from the widest thing to the narrowest. */
export function whatIs(vm: Vm, address: Address, task: Task): Place[] {
  reportImageProblems(vm, task);
  const mapping = inMapping(vm, address, task);
  for (const find of FINDERS) {
    const places = task.attempt('whatis', () => find(vm, address, task)) ?? [];
    if (places.length > 0) return [...mapping, ...places];
  }
  return mapping;
}

/** The narrowest thing that is found with no walk of the heap or the symbols. It is a hint, so it passes over what it cannot read. */
export function whatIsQuickly(vm: Vm, address: Address, task: Task): Place {
  for (const find of [inLibrary, inCode, inThread, inKlass]) {
    const [place] = forHint(() => find(vm, address, task)) ?? [];
    if (place) return place;
  }
  return inMapping(vm, address, task)[0];
}

/**
 * The symbol that starts at an address, if any. The bytes count as one if a lookup of their text leads back to this
 * address.
 */
function symbolStartingAt(vm: Vm, address: Address, task: Task): string | undefined {
  const table = symbolTables(vm, task).find((each) => each.find(each.reader.bytes(address)) === address);
  return table?.reader.text(address);
}

/** What the word at an address seems to point to. It looks only at the target, and so is quick enough for a hex view. */
export function describePointer(vm: Vm, address: Address, task: Task): { text: string; target: Address } | undefined {
  const target = vm.memory.word(address);
  const inJava = forHint(() => {
    const objects = objectReader(vm, task);
    const [object] = candidatesIn(vm, vm.memory.u32(address), vm.memory.u32(address + 4)).filter((candidate) =>
      objects.plausibleClass(candidate),
    );
    if (object) return { text: `${objects.classOf(object).name}@${hex(object)}`, target: object };
    const own = objects.plausibleClass(address);
    if (own) return { text: `◂ header of a ${own.name}`, target: address };
    const type = objects.classes.at(target);
    return type && { text: `Klass ${type.name}`, target };
  });
  if (inJava || !vm.image.isMapped(target)) return inJava;
  const symbol = forHint(() => symbolStartingAt(vm, target, task));
  if (symbol !== undefined) return { text: `Symbol ${symbol}`, target };
  const [place] = [...inLibrary(vm, target, task), ...inMapping(vm, target, task)];
  return {
    text: place.start === undefined ? place.name : `${place.name.replace(/.*\//, '')}+${hex(target - place.start)}`,
    target,
  };
}
