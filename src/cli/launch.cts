#!/usr/bin/env node
// Starts the commands' bundle from its compiled form. Another version of V8 ignores that, and compiles the source.
const { readFileSync }: typeof import('node:fs') = require('node:fs');
const { pathToFileURL }: typeof import('node:url') = require('node:url');
const { Script }: typeof import('node:vm') = require('node:vm');
const { crc32 }: typeof import('node:zlib') = require('node:zlib');

const { yieldMemoryToOthers }: typeof import('../../agent/io/resources.js') = require('../../agent/io/resources.js');

// Before the bundle is loaded, which could itself be too much for a container that is nearly full.
try {
  yieldMemoryToOthers();
} catch (error) {
  console.error(`coldspot: ${(error as Error).message}`);
  process.exit(2);
}

const CHECKSUM_SIZE = 4;

/** V8 checks only the length of the source, and would run a stale or damaged cache. So it ends in a checksum of both. */
function cacheOf(source: Buffer): Buffer | undefined {
  try {
    const file = readFileSync(`${__dirname}/commands.cache`);
    const cache = file.subarray(0, -CHECKSUM_SIZE);
    return crc32(cache, crc32(source)) === file.readUInt32LE(cache.length) ? cache : undefined;
  } catch {
    // Without it the start is only slower.
    return undefined;
  }
}

const source = readFileSync(`${__dirname}/commands.js`);
const urlOf = (name: string): string => pathToFileURL(`${__dirname}/${name}`).href;
const bundle = { exports: {} as typeof import('./main.js') };
// The bundle is all ASCII. As Latin-1 it is not checked, and stays outside the JavaScript heap.
new Script(source.toString('latin1'), {
  filename: 'commands.js',
  cachedData: cacheOf(source),
}).runInThisContext()(bundle, require, urlOf('commands.js'));

void bundle.exports.main(async (images, imageOptions) => {
  const { inspect }: typeof import('../ui/start.js') = await import(urlOf('inspector.js'));
  await inspect(images, imageOptions);
});
