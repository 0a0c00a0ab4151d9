// Reads the state of the CMS collector, which it does not export.

import { staticMember } from '../../../typedb/layout.js';
import type { Vm } from '../../../typedb/vm.js';

/** CMSCollector::CollectorState's Sweeping, which is not exported. */
const SWEEPING = 8;

/** False without libjvm's symbols. */
export function isSweeping(vm: Vm): boolean {
  const variable = staticMember(vm, 'CMSCollector', '_collectorState');
  return variable !== undefined && vm.memory.i32(variable) === SWEEPING;
}
