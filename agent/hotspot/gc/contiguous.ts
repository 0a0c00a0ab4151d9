// Reads a ContiguousSpace, in which objects lie one after another. Serial, Parallel, CMS and Epsilon all use them. See
// HotSpot's gc/shared/space.hpp.

import type { VMObject } from '../../typedb/vm-object.js';
import type { Space } from './heap-model.js';

export function contiguousSpace(name: string, generation: Space['generation'], space: VMObject): Space {
  return {
    name,
    role: name,
    generation,
    start: space.pointer('_bottom'),
    top: space.pointer('_top'),
    end: space.pointer('_end'),
  };
}

export function youngSpaces(generation: VMObject): Space[] {
  return ['eden', 'from', 'to'].map((name) => contiguousSpace(name, 'young', generation.follow(`_${name}_space`)));
}
