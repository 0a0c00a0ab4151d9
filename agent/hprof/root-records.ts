// The roots as the dump states them.

import type { Address } from '../base/address.js';
import type { Dump } from './dump.js';
import { ROOT } from './survey-part.js';

export interface StatedRoot {
  /** One of DUMP. */
  readonly tag: number;
  readonly object: Address;
  /** The serial number of its thread, or 0. */
  readonly thread: number;
  /** The depth of its frame or, for a thread's own root, the serial number of its trace. */
  readonly detail: number;
}

export function* rootsIn({ survey: { roots } }: Dump): Generator<StatedRoot> {
  for (let at = 0; at < roots.length; at += ROOT.size)
    yield {
      tag: roots[at + ROOT.tag],
      object: roots[at + ROOT.object],
      thread: roots[at + ROOT.thread],
      detail: roots[at + ROOT.detail],
    };
}
