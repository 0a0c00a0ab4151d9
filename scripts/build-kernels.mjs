// Builds the kernels, which are the files named *.kernel.ts, into one WebAssembly module.
import { createHash } from 'node:crypto';
import { copyFileSync, existsSync, mkdirSync, readdirSync, readFileSync, renameSync } from 'node:fs';

/** The memory is laid out by JavaScript, so the module has no data, heap or stack of its own there. */
const MEMORY = '--runtime stub --importMemory --noExportMemory --initialMemory 0';
const OPTIONS = `-O3 --converge --noAssert --enable simd ${MEMORY}`.split(' ');

export async function buildKernels(outfile) {
  const files = readdirSync('agent', { recursive: true })
    .map((name) => `agent/${name}`)
    .sort();
  const sources = files.filter((name) => name.endsWith('.kernel.ts'));
  const maps = files.filter((name) => name.endsWith('memory-map.ts'));
  // The compiler takes longer to load than the rest of the build takes, so its result is kept.
  const inputs = [...sources, ...maps, 'node_modules/assemblyscript/package.json', import.meta.filename];
  const digest = inputs.reduce((hash, path) => hash.update(readFileSync(path)), createHash('sha256')).digest('hex');
  const kept = `node_modules/.cache/kernels/${digest}.wasm`;
  if (!existsSync(kept)) {
    mkdirSync('node_modules/.cache/kernels', { recursive: true });
    const { main } = await import('assemblyscript/asc');
    const { error, stderr } = await main([...sources, ...OPTIONS, '--outFile', `${kept}.part`]);
    if (error) throw new Error(`${stderr}`);
    renameSync(`${kept}.part`, kept);
  }
  copyFileSync(kept, outfile);
}
