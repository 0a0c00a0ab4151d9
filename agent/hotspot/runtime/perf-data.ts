// Reads the performance counters that the JVM publishes in its hsperfdata file. See runtime/perfMemory.hpp.

import type { Address } from '../../base/address.js';
import { bounded, ImageError, probe } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { VMObject } from '../../typedb/vm-object.js';

const MAGIC = 'cafec0c0';
const LONG = 'J'.charCodeAt(0);

interface CounterPlace {
  readonly address: Address;
  readonly isLong: boolean;
}

/** The other texts have the arguments and properties. */
const VM_TEXT = /^sun\.gc\./;

const NOT_KEPT = 'this JVM kept no counters, because of -XX:-UsePerfData';
const LEFT_OUT = 'this core lacks their shared file; use a snapshot, or -XX:+PerfDisableSharedMem';

const prologueOf = (vm: Vm): VMObject => vm.statics('PerfMemory').follow('_prologue', 'PerfDataPrologue');

/** Why an image has no counters, if it has none. JDK 8 does not ask the kernel to dump shared files. */
export function lackOfCounters(vm: Vm): ImageError | undefined {
  const { address } = prologueOf(vm);
  if (address === 0) return new ImageError('unsupported', NOT_KEPT);
  const isLeftOut = vm.image.isMapped(address) && probe(() => vm.memory.u32(address)) === undefined;
  return isLeftOut ? new ImageError('not-dumped', LEFT_OUT, address) : undefined;
}

/** Where the value of each counter is, by its name. */
export const counterPlaces = resolver((vm): Map<string, CounterPlace> => {
  const { memory } = vm;
  const prologue = prologueOf(vm);
  const lack = lackOfCounters(vm);
  if (lack) throw lack;
  if (memory.bytes(prologue.address, MAGIC.length / 2).toString('hex') !== MAGIC)
    throw new ImageError('corrupt', 'the counters do not start with their magic number', prologue.address);
  const counters = new Map<string, CounterPlace>();
  let address = prologue.address + prologue.number('entry_offset');
  for (let left = bounded(prologue.number('num_entries'), 'type database entries'); left > 0; left--) {
    const entry = vm.object('PerfDataEntry', address);
    const data = address + entry.number('data_offset');
    counters.set(memory.cString(address + entry.number('name_offset')), {
      address: data,
      isLong: entry.number('data_type') === LONG,
    });
    address += entry.number('entry_length');
  }
  return counters;
});

/** The counters that jstat reads, by name. */
export const perfCounters = resolver((vm): Map<string, bigint | string> => {
  const { memory } = vm;
  const textOf = (name: string, address: Address): string =>
    VM_TEXT.test(name) ? memory.cString(address) : memory.contentString(address);
  return new Map(
    Array.from(counterPlaces(vm), ([name, { address, isLong }]) => [
      name,
      isLong ? memory.i64(address) : textOf(name, address),
    ]),
  );
});
