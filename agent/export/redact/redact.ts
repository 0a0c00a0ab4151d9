// Writes a copy of any image without the application's data.

import { isDump, type JavaImage } from '../../analysis/image.js';
import type { Task } from '../../base/task.js';
import { checkOutput, type OutputOptions } from '../../io/output-file.js';
import type { RedactOptions } from './policy.js';
import { writeRedactedDump } from './redact-dump.js';
import { writeRedactedSnapshot } from './redact-vm.js';

/** A core or a snapshot gives a snapshot, and a heap dump another. This gives the size of the file. */
export function redactImage(image: JavaImage, output: OutputOptions, task: Task, options: RedactOptions = {}): number {
  checkOutput(output);
  return isDump(image)
    ? writeRedactedDump(image, output, task, options)
    : writeRedactedSnapshot(image, output, task, options);
}

/** What a redacted file still has, for whoever must decide whether it may leave. */
export function whatStays(kind: 'snapshot' | 'heap dump', { keep = [], keepNumbers }: RedactOptions): string[] {
  const ofProcess = [
    'the constants of class files, such as string literals, their bytecode, and the constants of native libraries',
    'the paths of open and mapped files',
    "the JVM's numeric flags, and its message about a crash",
    "the VM's own structures, and the words of stacks and registers that look like pointers",
  ];
  return [
    'the names of classes, fields, methods, threads, modules, loaders and pools',
    'the stack traces of threads and exceptions',
    "every object's class, length and references, and so which enum constant a field has",
    'the sizes and states of collections, locks, pools and buffers, and the addresses and ports of sockets',
    ...(kind === 'snapshot' ? ofProcess : []),
    ...(keepNumbers ? ['every primitive field and box, but no hash'] : []),
    ...keep.map((name) => `the values of ${name}`),
  ];
}
