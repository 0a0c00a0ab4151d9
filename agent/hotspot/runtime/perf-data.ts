import { bounded, ImageError } from '../../base/errors.js';
import { resolver } from '../../typedb/vm.js';

const MAGIC = 'cafec0c0';
const LONG = 'J'.charCodeAt(0);

/** The counters that jstat reads, by name. */
export const perfCounters = resolver((vm): Map<string, bigint | string> => {
  const { memory } = vm;
  const prologue = vm.statics('PerfMemory').follow('_prologue', 'PerfDataPrologue');
  if (prologue.address === 0)
    throw new ImageError('unsupported', 'this JVM kept no counters, because of -XX:-UsePerfData');
  if (memory.bytes(prologue.address, MAGIC.length / 2).toString('hex') !== MAGIC)
    throw new ImageError('corrupt', 'the counters do not start with their magic number', prologue.address);
  const counters = new Map<string, bigint | string>();
  let address = prologue.address + prologue.number('entry_offset');
  for (let left = bounded(prologue.number('num_entries'), 'type database entries'); left > 0; left--) {
    const entry = vm.object('PerfDataEntry', address);
    const data = address + entry.number('data_offset');
    counters.set(
      memory.cString(address + entry.number('name_offset')),
      entry.number('data_type') === LONG ? memory.i64(data) : memory.cString(data),
    );
    address += entry.number('entry_length');
  }
  return counters;
});
