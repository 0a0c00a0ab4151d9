// The library's functions for classes, objects and what keeps them alive.

import * as instances from '../../analysis/heap/find-objects.js';
import * as graphs from '../../analysis/heap/graph/build-graph.js';
import type { MergedPaths } from '../../analysis/heap/graph/merged-paths.js';
import * as merged from '../../analysis/heap/graph/merged-paths.js';
import type { Referrer } from '../../analysis/heap/graph/referrers.js';
import * as referrers from '../../analysis/heap/graph/referrers.js';
import type { ClassRetention } from '../../analysis/heap/graph/retained.js';
import * as retained from '../../analysis/heap/graph/retained.js';
import type { Path, PathStep, Strength } from '../../analysis/heap/graph/why.js';
import * as why from '../../analysis/heap/graph/why.js';
import type { Histogram } from '../../analysis/heap/histogram.js';
import * as histograms from '../../analysis/heap/histogram.js';
import { javaHeapOf } from '../../analysis/image.js';
import type { Address, Range } from '../../base/address.js';
import { badInput } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { FoundObject, HeapSource } from '../../java/heap-source.js';
import type { PlainValue } from '../../java/renderer.js';
import * as display from '../../java/values/display.js';
import { classesOf, imageIn, taskOf } from './checks.js';
import { CheckedReader } from './object-reader.js';
import type { ClassTable, JavaClass, ObjectGraph, ObjectReader, Vm } from './types.js';

const heapIn = (vm: Vm): HeapSource => javaHeapOf(imageIn(vm));

/** Makes a path's `at` behave as an array's does: a negative index counts from the end. One outside the path throws. */
function withCheckedIndex<P extends Path>(path: P): P {
  const at = (index: number): PathStep => {
    if (!Number.isInteger(index) || index < -path.length || index >= path.length)
      throw badInput(`the path has ${path.length} steps, and none at ${index}`);
    return path.at(index < 0 ? path.length + index : index);
  };
  return { ...path, at };
}

/** All the classes that the VM has. */
export function classTable(vm: Vm, task: Task): ClassTable {
  return heapIn(vm).classes(taskOf(task));
}

/** A reader of single objects. */
export function objectReader(vm: Vm, task: Task): ObjectReader {
  return new CheckedReader(heapIn(vm).objects(taskOf(task)));
}

/** An object as `coldspot object` shows it: the text of a string, cut after `characters`, or the first entries of a collection. */
export function displayValue(objects: ObjectReader, object: Address, characters?: number): PlainValue {
  if (!(objects instanceof CheckedReader)) throw badInput('give what objectReader returns');
  return display.displayValue(objects.unchecked, object, characters);
}

/** The instances of exactly these classes, garbage too, in address order or that of a heap dump's records. */
export function instancesOf(vm: Vm, types: readonly JavaClass[], task: Task): Generator<FoundObject> {
  return instances.instancesOf(heapIn(vm), classesOf(types), taskOf(task));
}

/** The objects that lie in a range of addresses, wholly or in part. */
export function objectsIn(vm: Vm, range: Range, task: Task): FoundObject[] {
  return heapIn(vm).objectsIn(range, taskOf(task));
}

/** Counts the instances and bytes of each class, garbage too. */
export function histogram(vm: Vm, task: Task): Histogram {
  return histograms.histogram(heapIn(vm), taskOf(task));
}

/** Counts only the objects that a full collection would leave. */
export function liveHistogram(vm: Vm, task: Task): Histogram {
  return histograms.liveHistogram(heapIn(vm), taskOf(task));
}

/** The graph of all objects. The first call builds it, or reads it from the cache. */
export function objectGraph(vm: Vm, task: Task): ObjectGraph {
  return graphs.objectGraph(heapIn(vm), taskOf(task));
}

/** The strongest path from a root that keeps an object alive. It is empty for garbage. */
export function pathTo(vm: Vm, object: Address, task: Task): Path {
  return withCheckedIndex(why.pathTo(heapIn(vm), object, taskOf(task)));
}

/** The strongest path to an object, even a weak one that keeps nothing alive. */
export function strongestPath(vm: Vm, object: Address, task: Task): Path & { strength: Strength; isLive: boolean } {
  return withCheckedIndex(why.strongestPath(heapIn(vm), object, taskOf(task)));
}

/** The paths to all the live instances of some classes, merged into one tree. */
export function mergedPaths(vm: Vm, types: readonly JavaClass[], task: Task): MergedPaths {
  return merged.mergedPaths(heapIn(vm), classesOf(types), taskOf(task));
}

/** The roots and objects, garbage too, that point at an object. It walks the heap once. */
export function referrersOf(vm: Vm, object: Address, task: Task): Generator<Referrer> {
  return referrers.referrersOf(heapIn(vm), object, taskOf(task));
}

/** The classes that have live instances, ranked by the bytes that those retain. */
export function retainedByClass(vm: Vm, task: Task): ClassRetention[] {
  return retained.retainedByClass(heapIn(vm), taskOf(task));
}
