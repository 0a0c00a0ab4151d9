// Runs a TypeScript script, which Node 20 cannot do by itself. Its bundle lies as deep as the scripts do, so their paths hold.
import { basename, resolve } from 'node:path';
import { build } from 'esbuild';

const [script, ...args] = process.argv.slice(2);
const outfile = resolve(`node_modules/.cache/${basename(script, '.ts')}.mjs`);
// Only from outside node_modules do the package's own "imports" resolve.
const define = { 'import.meta.url': JSON.stringify(import.meta.url) };
await build({
  entryPoints: [script],
  outfile,
  define,
  bundle: true,
  packages: 'external',
  platform: 'node',
  format: 'esm',
});
await (await import(outfile)).default(args);
