// Writes dist/NAME.cache: the compiled form of what one run of a bundle needs. Loading that of every function would slow each start.
import { isAscii } from 'node:buffer';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { Script } from 'node:vm';
import { crc32, gunzipSync } from 'node:zlib';

const image = 'dist/warm-up.core';
const RUNS = {
  commands: ['threads', image],
  histo: ['histo', image],
  symbol: ['symbol', image, 'java/lang/Object'],
};

const name = process.argv[2];
const url = pathToFileURL(`dist/${name}.js`);
const source = readFileSync(url);
if (!isAscii(source))
  throw new Error(`${name}.js is read as Latin-1; write what is beyond ASCII in a pattern as \\uXXXX`);
const script = new Script(source.toString('latin1'), { filename: `${name}.js` });
const bundle = { exports: {} };
script.runInThisContext()(bundle, createRequire(url), url.href);
// Unpacked here, so that a build leaves nothing in the user's cache.
writeFileSync(image, gunzipSync(readFileSync('images/after.core.gz')));
process.argv = [process.execPath, 'coldspot', ...RUNS[name]];
await bundle.exports.main();
rmSync(image);

const cache = script.createCachedData();
const checksum = Buffer.alloc(4);
checksum.writeUInt32LE(crc32(cache, crc32(source)));
writeFileSync(`dist/${name}.cache`, Buffer.concat([cache, checksum]));
