// Reads a running process's auxiliary vector, which a core must have. See getauxval(3).

import { readFileSync } from 'node:fs';
import { type Range, rangeAt, WORD } from '../../base/address.js';
import { attemptCall } from '../../base/errors.js';
import { wordAt } from '../../io/byte-source.js';
import { PROCESS_MEMORY, readRun } from '../spool-copy.js';
import { statusOf } from './proc-status.js';

/**
 * What the kernel told the program when it started it, such as the size of a page. /proc has a copy that only the process's
 * own user may read. The original is on the first stack, after the count of arguments, the arguments and the environment.
 */
export function auxiliaryVectorOf(pid: number, mappings: readonly Range[]): Buffer {
  const { stackStart } = statusOf(pid);
  const stack = Buffer.alloc((rangeAt(mappings, stackStart)?.end ?? stackStart) - stackStart);
  // This is also the first proof that we may read the process.
  readRun(pid, { fd: PROCESS_MEMORY, position: stackStart, length: stack.length }, stack);
  const copy = attemptCall(() => readFileSync(`/proc/${pid}/auxv`));
  if (copy || stack.length === 0) return copy ?? stack;
  const skip = (from: number, step: number, isZero: boolean): number => {
    let at = from;
    while (at + step < stack.length && (wordAt(stack, at) === 0) === isZero) at += step;
    return at;
  };
  const environment = WORD * (wordAt(stack, 0) + 2);
  // unsetenv leaves more than one null after the environment.
  const start = skip(skip(environment, WORD, false), WORD, true);
  return stack.subarray(start, skip(start, 2 * WORD, false) + 2 * WORD);
}
