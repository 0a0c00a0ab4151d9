// Whether a method is compiled, at which tier, and how often it has run. See HotSpot's oops/methodCounters.hpp and
// interpreter/invocationCounter.hpp.

import type { Address } from '../../../base/address.js';
import { bounded } from '../../../base/errors.js';
import type { Vm } from '../../../typedb/vm.js';
import type { JavaMethod } from './java-method.js';
import { countShift, profileCounters } from './layout.js';

export interface CompilationState {
  /** The nmethod that a call enters, or 0. */
  readonly code: Address;
  /** 1 to 3 are C1's and 4 is C2's. Undefined for the interpreter, and for the wrapper of a native method. */
  readonly tier: number | undefined;
  /** The bytecodes at which a running loop can move to compiled code. */
  readonly loopEntries: readonly number[];
}

/** The counts by which the JVM decides what to compile. Code of tiers 1 and 4 does not count, so they stop there. */
export interface MethodCounts {
  readonly invocations: number;
  readonly backedges: number;
}

export function compilationState(vm: Vm, { address, body }: JavaMethod): CompilationState {
  const code = vm.object('Method', address).follow('_code', 'nmethod');
  const loopEntries = new Set<number>();
  let osr = body.follow('_constants').follow('_pool_holder').follow('_osr_nmethods_head');
  for (let count = 0; osr.address !== 0; osr = osr.follow('_osr_link')) {
    bounded(++count, 'entries in one chain');
    if (osr.pointer('_method') === address) loopEntries.add(osr.number('_entry_bci'));
  }
  const tier = code.address && vm.memory.i8(code.addressOf('_comp_level'));
  return { code: code.address, tier: tier > 0 ? tier : undefined, loopEntries: [...loopEntries] };
}

/** The interpreter counts in MethodCounters until the method has a profile, and then in that. */
export function methodCounts(vm: Vm, { address }: JavaMethod): MethodCounts {
  const method = vm.object('Method', address);
  const counters = method.follow('_method_counters');
  const data = method.pointer('_method_data');
  const pairs = [counters.address && counters.addressOf('_invocation_counter'), data && profileCounters(vm, data)];
  const sum = (offset: number): number =>
    pairs.reduce((total: number, pair) => total + (pair && vm.memory.u32(pair + offset) >>> countShift(vm)), 0);
  return { invocations: sum(0), backedges: sum(vm.types.type('InvocationCounter').size) };
}
