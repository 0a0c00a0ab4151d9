// Runs a TypeScript script, which Node 20 cannot do by itself. Its bundle lies as deep as the scripts do, so their paths hold.
import { basename, resolve } from 'node:path';
import { build } from 'esbuild';

const [script, ...args] = process.argv.slice(2);
const outfile = resolve(`node_modules/.cache/${basename(script, '.ts')}.mjs`);
await build({ entryPoints: [script], outfile, bundle: true, packages: 'external', platform: 'node', format: 'esm' });
await (await import(outfile)).default(args);
