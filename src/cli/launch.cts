#!/usr/bin/env node
// Starts the command's bundle from its compiled form. Another version of V8 ignores that, and compiles the source.
const { readFileSync }: typeof import('node:fs') = require('node:fs');
const { homedir }: typeof import('node:os') = require('node:os');
const { pathToFileURL }: typeof import('node:url') = require('node:url');
const { Script }: typeof import('node:vm') = require('node:vm');
const { crc32 }: typeof import('node:zlib') = require('node:zlib');

const files: typeof import('../../agent/io/program-files.js') = require('../../agent/io/program-files.js');
const remover: typeof import('../../agent/io/remove-if-killed.js') = require('../../agent/io/remove-if-killed.js');
const { yieldMemoryToOthers }: typeof import('../../agent/io/resources.js') = require('../../agent/io/resources.js');

const CHECKSUM_SIZE = 4;
const HAVE_OWN_BUNDLE: readonly string[] = ['histo', 'symbol'];

/** The package's files are beside this one, and to resolve their names would slow each start. */
const read = (name: string): Buffer =>
  files.isSingleExecutable() ? files.programFile(name) : readFileSync(`${__dirname}/${name}`);

/** V8 checks only the length of the source, and would run a stale or damaged cache. So it ends in a checksum of both. */
function cacheOf(name: string, source: Buffer): Buffer | undefined {
  try {
    const file = read(`${name}.cache`);
    const cache = file.subarray(0, -CHECKSUM_SIZE);
    return crc32(cache, crc32(source)) === file.readUInt32LE(cache.length) ? cache : undefined;
  } catch {
    // Without it the start is only slower.
    return undefined;
  }
}

/** A bundle is one function, which fills in its exports. */
async function load<Exports>(filename: string, text: string, cachedData?: Buffer): Promise<Exports> {
  const bundle = { exports: {} };
  await new Script(text, { filename, cachedData }).runInThisContext()(bundle, require, pathToFileURL(__filename).href);
  return bundle.exports as Exports;
}

/** A container's user may have neither HOME nor a line in /etc/passwd. To ask for the home folder then throws. */
function ensureHome(): void {
  try {
    homedir();
  } catch {
    process.env.HOME = '/nonexistent';
  }
}

async function launch(): Promise<void> {
  ensureHome();
  // Before the bundle is loaded, which could itself be too much for a container that is nearly full.
  try {
    yieldMemoryToOthers();
  } catch (error) {
    console.error(`coldspot: ${(error as Error).message}`);
    process.exit(2);
  }
  const name = HAVE_OWN_BUNDLE.includes(process.argv[2]) ? process.argv[2] : 'commands';
  const source = read(`${name}.js`);
  // The bundle is all ASCII. As Latin-1 it is not checked, and stays outside the JavaScript heap.
  const { main } = await load<typeof import('./bundles/commands.js')>(
    `${name}.js`,
    source.toString('latin1'),
    cacheOf(name, source),
  );
  await main({
    async inspect(images, imageOptions) {
      const { inspect } = await load<typeof import('../ui/start.js')>('inspector.js', `${read('inspector.js')}`);
      await inspect(images, imageOptions);
    },
    async serve(images, imageOptions) {
      const { serve } = await load<typeof import('../mcp/start.js')>('mcp.js', `${read('mcp.js')}`);
      await serve(images, imageOptions);
    },
  });
}

if (process.argv[2] === remover.AS_REMOVER) remover.removeWhenInputCloses(process.argv[3]);
else void launch();
