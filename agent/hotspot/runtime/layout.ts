// Basic facts that differ between releases and that many other readers need, such as which collector runs.

import type { Address } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { fact } from '../../typedb/fact.js';
import { isAmong, type Releases, releaseOf } from '../../typedb/layout.js';
import { unqualified, type VmField } from '../../typedb/type-database.js';
import type { Vm } from '../../typedb/vm.js';
import { type FlagValue, flagValue, readFlag } from './flags/flags.js';

export type CollectorName = 'Serial' | 'Parallel' | 'CMS' | 'G1' | 'Epsilon' | 'Shenandoah' | 'ZGC';

export interface Collector {
  readonly name: CollectorName;
  readonly generational: boolean;
}

const SELECTING_FLAGS: readonly [string, CollectorName][] = [
  ['UseG1GC', 'G1'],
  ['UseParallelGC', 'Parallel'],
  ['UseConcMarkSweepGC', 'CMS'],
  ['UseEpsilonGC', 'Epsilon'],
  ['UseShenandoahGC', 'Shenandoah'],
  ['UseZGC', 'ZGC'],
  ['UseSerialGC', 'Serial'],
];

function collectorName(vm: Vm): CollectorName {
  const selected = SELECTING_FLAGS.find(([flag]) => readFlag(vm, flag)?.value === true);
  if (selected) return selected[1];
  // On a small machine 8 runs Serial with no flag set, and a JVM that dies as it starts may not have chosen yet.
  if (isAmong(vm, { until: 8 }) || vm.statics('Universe').pointer('_collectedHeap') === 0) return 'Serial';
  throw new ImageError(
    'unsupported',
    'this JVM ran a collector that coldspot does not know; "coldspot flags" names it',
  );
}

function isGenerational(vm: Vm, name: CollectorName): boolean {
  if (name === 'Shenandoah') return optionalFlag(vm, 'ShenandoahGCMode', { since: 17 }) === 'generational';
  if (name !== 'ZGC') return name !== 'Epsilon';
  // JEP 439 added the generational ZGC and a flag to choose it. JEP 490 left it the only one.
  const chosen = optionalFlag(vm, 'ZGenerational', { since: 21, until: 23 });
  return chosen === undefined ? isAmong(vm, { since: 24 }) : chosen === true;
}

export const collectorOf = fact<Collector>({
  name: 'collector',
  source: 'exported',
  read(vm) {
    const name = collectorName(vm);
    return { name, generational: isGenerational(vm, name) };
  },
  detail: ({ name }) => name,
});

/** The length of any GrowableArray, and where its elements are. */
export function growableArray({ memory, types }: Vm, address: Address): { length: number; data: Address } {
  return {
    length: memory.i32(address + types.offset(['GrowableArrayBase', 'GenericGrowableArray'], '_len')),
    data: memory.word(address + types.offset('GrowableArray<int>', '_data')),
  };
}

/** Whether a VM field holds an OopHandle, which points to a reference, or the reference itself, as many did at first. */
export function isHandle(vm: Vm, { owner, name, type }: VmField): boolean {
  if (unqualified(type ?? '') === 'OopHandle') return true;
  if (vm.types.declared(type)?.isOop) return false;
  throw new ImageError('unsupported', `${owner}::${name} is a ${type}; coldspot does not know this build`);
}

/** One of the classes that the VM loads first, such as Object or String. 0 if it has not come that far. */
export function wellKnownClass({ types, memory }: Vm, name: string): Address {
  const fields = [...types.type(['vmClasses', 'SystemDictionary']).fields.values()];
  const field = fields.find((each) => each.name.includes(`::${name}_klass_knum`));
  if (!field) throw new ImageError('unsupported', `this JVM's type database does not lead to the class ${name}`);
  return memory.word(field.address);
}

/** For the code in java/ that reads the JDK's own classes, whose behaviour differs between releases too. */
export const featureRelease = (vm: Vm): number => releaseOf(vm).major;

/** The value of a flag that only some releases have. It throws if one of those lacks it, as `optionalField` does. */
export const optionalFlag = (vm: Vm, name: string, releases: Releases): FlagValue | undefined =>
  isAmong(vm, releases) ? flagValue(vm, name) : readFlag(vm, name)?.value;
