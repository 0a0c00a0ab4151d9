// On the AMD EPYC of the benchmarks, the kernel's copy for a read takes five times as long if its target is 8 to 24 bytes further
// into a page than its source. Two ordinary things lead there, and this file avoids them.

import { PAGE } from '../base/address.js';

/**
 * The length, up to `most`, of a window that ends in the middle of a page. The next one starts at the object that this one cuts,
 * which would otherwise be a few bytes before the start of a page.
 */
export const lengthToMidPage = (start: number, most: number): number => most - ((start + most + PAGE / 2) % PAGE);

const MARGIN = 48;

/** A buffer to read whole pages into. malloc starts a large block 16 bytes into a page, so this one starts further on. */
export const bufferForPages = (size: number): Buffer => Buffer.allocUnsafeSlow(MARGIN + size).subarray(MARGIN);
