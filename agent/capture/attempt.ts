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
  /** From 1. The last one keeps what it gets. */
  readonly number: number;
  readonly isFull: boolean;
}

export interface Copied {
  readonly core: CoreFile;
  readonly takenAt: number;
  readonly wasRunning: boolean;
  /** Why another attempt is called for. */
  readonly flaw?: Problem;
}

/** What the collector is doing, if it is moving objects and that can be read. */
export const collectionIn = (vm: Vm): string | undefined => probe(() => heapOf(vm).collecting);

export const TORN = 'torn';
