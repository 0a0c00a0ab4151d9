// Finds the GC roots that belong to the VM as a whole, such as its global handles.

import { type Address, contains, type Range, rangeAt, WORD } from '../../../base/address.js';
import { ImageError, probe } from '../../../base/errors.js';
import { demangle } from '../../../formats/elf/demangle.js';
import type { Root, RootKind } from '../../../java/roots.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import { allBlobs } from '../../code/code-cache.js';
import { isAlive } from '../../code/layout.js';
import { heapOf } from '../../gc/heap.js';
import { embeddedObjects } from '../../oops/embedded-objects.js';
import type { OopReader } from '../../oops/oop-reader.js';
import { referenceReader } from '../../oops/readers.js';
import { flagIsOn } from '../../runtime/flags/flags.js';
import { type CollectorName, collectorOf } from '../../runtime/layout.js';
import { allMonitors, monitorObjectSlot, monitorOwner, monitorsAreRoots } from '../../threads/monitors/layout.js';
import { exportedStaticRoots, handleBlockSlots, hasUnexportedStaticRoots, listedPointers } from './layout.js';
import { hasOopStorage } from './oop-storage/layout.js';
import { oopStorages } from './oop-storage/storages.js';

function kindOfStore(name: string): RootKind {
  if (/weak/i.test(name)) return 'weak handle';
  return name === 'JNI Global' ? 'JNI global' : 'VM handle';
}

function* handleRoots({ vm }: OopReader): Generator<Root> {
  const references = referenceReader(vm);
  if (!hasOopStorage(vm)) {
    for (const slot of handleBlockSlots(vm, vm.statics('JNIHandles').pointer('_global_handles')))
      yield { object: references.outsideHeap(slot), kind: 'JNI global' };
    return;
  }

  const { found, missing } = oopStorages(vm);
  for (const { name, slots } of found) {
    const kind = kindOfStore(name);
    for (const slot of slots()) yield { object: references.outsideHeap(slot), kind, store: name };
  }
  if (missing.length === 0) return;
  const consequence = 'so what only it holds counts as garbage';
  throw new ImageError(
    'unsupported',
    `the store ${missing.join(' and ')} is damaged or has no known layout, ${consequence}`,
  );
}

/** Of the single-generation ZGC: an offset of 42 bits, under four bits of colour. */
const COLOURED_POINTERS: Range = { start: 2 ** 42 + 1, end: 2 ** 46 };
const HOLDS_OBJECTS = /^_ZN\d+(Universe|SystemDictionary(Shared)?)\d+_(?!narrow|heap_base)/;

/** Before it had OopStorage for them, the VM kept objects in plain static fields, of which it exports a few. */
function* staticRoots({ vm }: OopReader): Generator<Root> {
  const references = referenceReader(vm);
  const exported = exportedStaticRoots(vm);
  for (const { owner, name, address } of exported)
    yield { object: references.outsideHeap(address), kind: 'VM handle', store: `${owner}::${name}` };
  if (!hasUnexportedStaticRoots(vm)) return;
  const { spaces, decodeColoured } = heapOf(vm);
  for (const { address, value } of libjvmWords(vm)) {
    const isInHeap = rangeAt(spaces, value) !== undefined;
    if (!isInHeap && !(decodeColoured && contains(COLOURED_POINTERS, value))) continue;
    const name = vm.libjvm.fullSymbols && (vm.libjvm.symbolAt(address)?.name ?? '');
    if (name === undefined) yield { object: references.outsideHeap(address), kind: 'VM variable' };
    else if (HOLDS_OBJECTS.test(name) && !exported.some((field) => field.address === address))
      yield { object: references.outsideHeap(address), kind: 'VM handle', store: demangle(name) };
  }
}

/**
 * Through 15 a monitor keeps its object alive, but only if a thread owns it: the VM deflates the others before a
 * collection.
 */
function* monitorRoots({ vm }: OopReader): Generator<Root> {
  for (const monitor of monitorsAreRoots(vm) ? allMonitors(vm) : []) {
    if (monitorOwner(vm, monitor).kind !== 'none')
      yield { object: referenceReader(vm).outsideHeap(monitorObjectSlot(vm, monitor)), kind: 'monitor' };
  }
}

const BEAN = /^sun\/management\/Memory(Pool|Manager)Impl$/;
/** A MemoryPool or a MemoryManager, which has its bean among its fields. */
const MANAGED_WORDS = 40;
const MOST_MANAGED = 32;

/** Through 15 each memory pool and manager holds its bean in a plain field. Their two lists are among libjvm's variables. */
function* managementRoots(objects: OopReader): Generator<Root> {
  const { vm, references, classes } = objects;
  if (!hasUnexportedStaticRoots(vm) || !classes.loaded.some(({ internalName }) => BEAN.test(internalName))) return;
  const isBean = (object: Address): boolean =>
    objects.plausibleClass(object)?.lineage.some(({ internalName }) => BEAN.test(internalName)) ?? false;
  for (const pointer of new Set(libjvmWords(vm).map(({ value }) => value))) {
    const listed = probe(() => listedPointers(vm, pointer)) ?? [];
    for (const managed of listed.length <= MOST_MANAGED ? listed : []) {
      for (let word = 0; word < MANAGED_WORDS && vm.image.mayBeMalloced(managed); word++) {
        const object = probe(() => references.outsideHeap(managed + WORD * word)) ?? 0;
        if (isBean(object)) yield { object, kind: 'VM handle', store: 'MemoryService' };
      }
    }
  }
}

/** The other collectors drop an nmethod whose objects have died, whether they unload classes or not. */
const KEEP_ALL_CODE: readonly CollectorName[] = ['G1', 'Shenandoah', 'ZGC'];

function* codeCacheRoots(objects: OopReader): Generator<Root> {
  const { vm } = objects;
  if (flagIsOn(vm, 'ClassUnloading') || !KEEP_ALL_CODE.includes(collectorOf(vm).name)) return;
  for (const { blob } of allBlobs(vm)) {
    for (const object of blob.isMethod && isAlive(vm, blob.address) ? embeddedObjects(objects, blob) : [])
      yield { object, kind: 'compiled code', store: 'class unloading is off' };
  }
}

/** The roots that belong to no thread and no class, by what a problem calls them. */
export const VM_ROOTS: Readonly<Record<string, (objects: OopReader) => Iterable<Root>>> = {
  "the VM's handles": handleRoots,
  "the VM's static fields": staticRoots,
  'the management beans': managementRoots,
  'the monitors': monitorRoots,
  'the code cache': codeCacheRoots,
};
