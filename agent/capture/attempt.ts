// A JVM is sometimes caught at a bad moment, such as in a collection. The copy is then tried again, and these types
// describe one try.

import { probe } from '../base/errors.js';
import type { Problem } from '../base/task.js';
import { heapOf } from '../hotspot/gc/heap.js';
import type { CoreFile } from '../process/core-file.js';
import type { Vm } from '../typedb/vm.js';
import type { LiveJvm } from './live-jvm.js';
import type { Spool } from './spool.js';

export const MOST_ATTEMPTS = 8;

/** One try at copying a JVM. */
export interface Attempt {
  readonly jvm: LiveJvm;
  readonly spool: Spool;
  /** Counted from 1. The last attempt keeps its copy even if that has a flaw. */
  readonly number: number;
  readonly isFull: boolean;
}

export interface Copied {
  readonly core: CoreFile;
  readonly takenAt: number;
  readonly wasRunning: boolean;
  /** What is wrong with this copy, which makes another attempt worth while. */
  readonly flaw?: Problem;
}

/** What the collector is doing, if it is moving objects and that can be read. */
export const collectionIn = (vm: Vm): string | undefined => probe(() => heapOf(vm).collecting);

export const TORN = 'torn';
