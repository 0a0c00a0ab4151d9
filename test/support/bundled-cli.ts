import { join } from 'node:path';
import { buildSync } from 'esbuild';

const ROOT = join(import.meta.dirname, '../..');

/** Vitest turns each use of an import into a getter call, which slows heap walks badly. It leaves node_modules alone. */
export const BUNDLED_CLI = join(ROOT, 'node_modules/.cache/cli/run.mjs');

const DEMANGLER = 'gecko-profiler-demangle/index_bg.js';

export function bundleCli() {
  buildSync({
    entryPoints: [join(ROOT, 'src/cli/run.ts')],
    outfile: BUNDLED_CLI,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    // It keeps its WebAssembly in a variable, which a test's own import of the library must not share.
    alias: { [DEMANGLER]: join(ROOT, 'node_modules', DEMANGLER) },
    // Only from outside node_modules do the package's own "imports" resolve.
    define: { 'import.meta.url': JSON.stringify(import.meta.url) },
  });
}
