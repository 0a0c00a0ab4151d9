// The CPUs whose cores can be read.

import { AARCH64 } from './aarch64.js';
import type { Arch } from './arch.js';
import { X86_64 } from './x86-64.js';

export const ARCHES: readonly Arch[] = [X86_64, AARCH64];
