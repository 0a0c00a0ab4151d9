// An oop map says which registers and stack slots of a compiled frame hold references at one pc. See compiler/oopMap.hpp.

import type { Address } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import type { CodeBlob } from './code-cache.js';
import { CompressedStream } from './compressed-stream.js';
import { oopMapData } from './layout.js';
import { type Location, SLOT_SIZE } from './scope-values.js';

/** Where a frame has references at one of its calls or safepoints. */
export interface OopMap {
  readonly oops: readonly { readonly location: Location; readonly holds: 'oop' | 'narrow oop' }[];
  /** For a stub: where in its frame it has saved each register of its caller. */
  readonly savedRegisters: ReadonlyMap<number, number>;
}

const knownMaps = resolver(() => new Map<Address, OopMap | undefined>());

function readOopMap(vm: Vm, blob: CodeBlob, pc: Address): OopMap | undefined {
  const stored = oopMapData(vm, blob.address, pc - blob.code.start);
  if (!stored) return undefined;
  const constant = (name: string): number => vm.types.constant(`OopMapValue::${name}`);
  // The registers are numbered first, and then the stack slots.
  const firstSlot = vm.statics('VMRegImpl').pointer('stack0');
  const stream = new CompressedStream(vm, stored.data);
  const oops: OopMap['oops'][number][] = [];
  const savedRegisters = new Map<number, number>();
  for (let left = bounded(stored.count, 'members of one class'); left > 0; left--) {
    const bits = stream.unsigned();
    const type = bits & constant('type_mask_in_place');
    const number = bits >>> constant('register_shift');
    const frameOffset = SLOT_SIZE * (number - firstSlot);
    const location = number < firstSlot ? { register: number } : { frameOffset };
    if (type === constant('oop_value')) oops.push({ location, holds: 'oop' });
    else if (type === constant('narrowoop_value')) oops.push({ location, holds: 'narrow oop' });
    else if (type === constant('callee_saved_value')) savedRegisters.set(stream.unsigned(), frameOffset);
    // The base of a derived pointer has an entry of its own.
    else if (type === constant('derived_oop_value')) stream.unsigned();
  }
  return { oops, savedRegisters };
}

/** Undefined where nothing is recorded for exactly this pc. */
export function oopMapAt(vm: Vm, blob: CodeBlob, pc: Address): OopMap | undefined {
  const known = knownMaps(vm);
  if (!known.has(pc)) known.set(pc, readOopMap(vm, blob, pc));
  return known.get(pc);
}
