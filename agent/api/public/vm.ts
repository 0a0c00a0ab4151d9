// The library's functions for the VM itself: its flags, structures, symbols, spaces and cards.

import * as cardCounts from '../../analysis/vm/cards/counts.js';
import type { YoungHolder } from '../../analysis/vm/cards/young.js';
import * as young from '../../analysis/vm/cards/young.js';
import type { Crash } from '../../analysis/vm/crash/crash.js';
import * as crashes from '../../analysis/vm/crash/crash.js';
import type { Region } from '../../analysis/vm/regions.js';
import * as regions from '../../analysis/vm/regions.js';
import type { StructField } from '../../analysis/vm/struct-fields.js';
import * as structs from '../../analysis/vm/struct-fields.js';
import type { ThreadDump } from '../../analysis/vm/threads/thread-dump.js';
import * as dumps from '../../analysis/vm/threads/thread-dump.js';
import type { Verification } from '../../analysis/vm/verify/verify.js';
import * as verification from '../../analysis/vm/verify/verify.js';
import type { Place } from '../../analysis/vm/whatis/place.js';
import * as places from '../../analysis/vm/whatis/whatis.js';
import type { Address } from '../../base/address.js';
import type { Task } from '../../base/task.js';
import * as cards from '../../hotspot/gc/cards/card-table.js';
import type { CoarseningCounters } from '../../hotspot/gc/g1/card-sets/coarsening.js';
import * as cardSets from '../../hotspot/gc/g1/card-sets/coarsening.js';
import * as heaps from '../../hotspot/gc/heap.js';
import type { Flag } from '../../hotspot/runtime/flags/flags.js';
import * as flags from '../../hotspot/runtime/flags/flags.js';
import type { Collector } from '../../hotspot/runtime/layout.js';
import * as runtime from '../../hotspot/runtime/layout.js';
import type { SymbolMatch } from '../../hotspot/symbols/symbol-table.js';
import * as symbols from '../../hotspot/symbols/symbol-table.js';
import type { Release } from '../../typedb/layout.js';
import * as releases from '../../typedb/layout.js';
import type { OpenOptions } from '../open-image.js';
import * as images from '../open-image.js';
import { internal, publicImage, taskOf } from './checks.js';
import type { CardTable, Heap, SymbolTable, Vm } from './types.js';

/**
 * Opens an ELF core, a snapshot or a heap dump, read-only, for the functions of this package. It throws an ImageError for any other
 * file. A heap dump serves only the functions about classes, objects and diffs.
 */
export function openImage(path: string, options?: OpenOptions): Vm {
  return publicImage(images.openJavaImage(path, options));
}

/** The JDK's version and build. */
export function releaseOf(vm: Vm): Release {
  return releases.releaseOf(internal(vm));
}

/** The garbage collector that the JVM ran. */
export function collectorOf(vm: Vm): Collector {
  return runtime.collectorOf(internal(vm));
}

/** The names of all -XX flags, sorted. */
export function flagNames(vm: Vm): string[] {
  return flags.flagNames(internal(vm));
}

/** One -XX flag with its value and origin, or undefined if this JVM has none of that name. */
export function readFlag(vm: Vm, name: string): Flag | undefined {
  return flags.readFlag(internal(vm), name);
}

/** Why the JVM died, as `coldspot crash` shows it. */
export function crashOf(vm: Vm, task: Task): Crash {
  return crashes.crashOf(internal(vm), taskOf(task));
}

/** Every platform and virtual thread with its stack, and the locks that each owns. It walks the heap. */
export function threadDump(vm: Vm, task: Task): ThreadDump {
  return dumps.threadDump(internal(vm), taskOf(task));
}

/** The fields of the C++ object at an address, as `coldspot print` shows them. `path` leads into embedded structs. */
export function structFields(vm: Vm, type: string, address: Address, task: Task, path?: string[]): StructField[] {
  return structs.structFields(internal(vm), type, address, taskOf(task), path);
}

/** All that an address lies in, such as a mapping, a space, an object and a field. */
export function whatIs(vm: Vm, address: Address, task: Task): Place[] {
  return places.whatIs(internal(vm), address, taskOf(task));
}

/** The VM's tables of symbols: those of the archives, and the one that is filled at run time. */
export function symbolTables(vm: Vm, task: Task): SymbolTable[] {
  return symbols.symbolTables(internal(vm), taskOf(task));
}

/** Looks a name up in symbol tables, as it is written and with slashes for its dots. Undefined if it is in none. */
export function findSymbol(tables: readonly SymbolTable[], name: string, task: Task): SymbolMatch | undefined {
  return symbols.findSymbol(tables as readonly symbols.SymbolTable[], name, taskOf(task));
}

/** The collector's spaces, and whether it was in a collection. */
export function heapOf(vm: Vm): Heap {
  return heaps.heapOf(internal(vm));
}

/** The heap's spaces and the card table's covered regions, as `coldspot regions` lists them. */
export function regionsOf(vm: Vm, task: Task): Region[] {
  return regions.regionsOf(internal(vm), taskOf(task));
}

/** The card table. It throws for a collector that has none. */
export function cardTableOf(vm: Vm): CardTable {
  return cards.cardTableOf(internal(vm));
}

/** For each space, by its name, how many of its cards have each value. The value is the index into the array. */
export function countCards(vm: Vm, task: Task): Map<string, Float64Array> {
  return cardCounts.countCards(internal(vm), taskOf(task));
}

/** The fields of old objects that refer to young ones, the field with the most references first. */
export function youngHolders(vm: Vm, task: Task): YoungHolder[] {
  return young.youngHolders(internal(vm), taskOf(task));
}

/** How often G1 has made its remembered sets coarser. It throws for another collector, and without libjvm's symbols. */
export function readCoarsening(vm: Vm): CoarseningCounters {
  return cardSets.readCoarsening(internal(vm));
}

/** Checks the heap, the cards and the symbol tables for damage, as `coldspot verify` does. */
export function verify(vm: Vm, task: Task): Verification {
  return verification.verify(internal(vm), taskOf(task));
}
