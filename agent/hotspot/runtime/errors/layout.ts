// Where each release records a fatal error, and its counts of OutOfMemoryErrors. See utilities/vmError.hpp.

import { type Address, WORD } from '../../../base/address.js';
import { ImageError } from '../../../base/errors.js';
import { isAmong, staticMember } from '../../../typedb/layout.js';
import { resolver, type Vm } from '../../../typedb/vm.js';

/** Through 8 these are fields of an object, a word each and in this order. Later they are static. */
export const ERROR_FIELDS = [
  '_id',
  '_message',
  '_detail_msg',
  '_thread',
  '_pc',
  '_siginfo',
  '_context',
  '_filename',
  '_lineno',
] as const;
/** In that object, after the fields of the report's progress. */
export const SIZE_IN_OBJECT = 11 * WORD;

export function staticField(vm: Vm, name: string): Address {
  const address = staticMember(vm, 'VMError', name);
  if (address === undefined)
    throw new ImageError('unsupported', `libjvm has no VMError::${name}; coldspot does not know this build`);
  return address;
}

export const hasErrorRecord = resolver((vm): boolean =>
  ['_id', 'first_error'].some((name) => staticMember(vm, 'VMError', name) !== undefined),
);

const OUT_OF_MEMORY_COUNTERS = {
  java_heap: 'Java heap space',
  metaspace: 'Metaspace',
  class_metaspace: 'Compressed class space',
};

/** How many OutOfMemoryErrors of each kind the VM has thrown, caught or not. Undefined without libjvm's symbols. */
export function outOfMemoryErrors(vm: Vm): Record<string, number> | undefined {
  const counts = Object.entries(OUT_OF_MEMORY_COUNTERS).flatMap(([key, name]): [string, number][] => {
    const address = staticMember(vm, 'Exceptions', `_out_of_memory_error_${key}_errors`);
    return address === undefined ? [] : [[name, vm.memory.i32(address)]];
  });
  return counts.length === 0 ? undefined : Object.fromEntries(counts.filter(([, count]) => count > 0));
}

/**
 * Through 19, the VM counts its first two OutOfMemoryErrors as the heap's, whatever their kind. It compares each with its
 * shared errors for metaspace, but throws preallocated ones with stack traces for as long as it has any.
 */
export const miscountedErrors = (vm: Vm): number => (isAmong(vm, { until: 19 }) ? 2 : 0);

/** On 8, the VMError object of the first fatal error, or 0 if there was none. Undefined later, when its fields are static. */
export function errorObject(vm: Vm): Address | undefined {
  const pointer = staticMember(vm, 'VMError', 'first_error');
  return staticMember(vm, 'VMError', '_id') === undefined && pointer !== undefined
    ? vm.memory.word(pointer)
    : undefined;
}
