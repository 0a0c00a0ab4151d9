// The files that the build makes, such as the programs of threads. A package has them in dist/, and the single executable has
// them inside itself.

import type { Worker, WorkerOptions } from 'node:worker_threads';

export type ThreadProgram =
  'disassembler-thread.cjs' | 'dump-thread.cjs' | 'heap-thread.cjs' | 'inspector-thread.cjs' | 'pool-thread.cjs';

const sea = (): typeof import('node:sea') => process.getBuiltinModule('node:sea');

export const isSingleExecutable = (): boolean => sea().isSea();

/** package.json maps `#dist/` to that folder, so this holds for the bundles and for the source alike. */
const pathOf = (name: string): string =>
  process
    .getBuiltinModule('node:module')
    .createRequire(import.meta.url)
    .resolve(`#dist/${name}`);

export const programFile = (name: string): Buffer<ArrayBuffer> =>
  isSingleExecutable()
    ? Buffer.from(sea().getAsset(name))
    : process.getBuiltinModule('node:fs').readFileSync(pathOf(name));

export function startThread(program: ThreadProgram, options: WorkerOptions): Worker {
  const { Worker } = process.getBuiltinModule('node:worker_threads');
  if (!isSingleExecutable()) return new Worker(pathOf(program), options);
  const loader = `Function('require', '__filename', require('node:sea').getAsset('${program}', 'utf8'))(require, process.execPath)`;
  return new Worker(loader, { ...options, eval: true });
}
