// The unpacked copies of compressed images.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync } from 'node:zlib';
import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { ask, DEMO, PROGRAM, scratchFolder } from '../support/cli.ts';

let folder;
let image;
const files = () => (existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : []);
const answer = () => ask('find', image, 'product-4711');

beforeEach(() => {
  vi.stubEnv('XDG_CACHE_HOME', scratchFolder());
  folder = join(process.env.XDG_CACHE_HOME, 'coldspot');
  image = join(scratchFolder(), 'image.gz');
  copyFileSync(DEMO.after, image);
});
afterEach(() => vi.unstubAllEnvs());

test('nothing in the cache can be read without the image, and a second question does not unpack again', async () => {
  const first = await answer();
  const [copy] = files();
  const { ino } = statSync(copy);
  expect([await answer(), statSync(copy).ino]).toEqual([first, ino]);
  expect(gunzipSync(readFileSync(image)).includes('product-4711')).toBe(true);
  rmSync(image);
  const bytes = readFileSync(copy);
  expect([files().length, bytes.includes('product-4711'), bytes.includes('java/lang')]).toEqual([1, false, false]);
  expect(gzipSync(bytes, { level: 1 }).length).toBeGreaterThan(bytes.length);
});

test.each([
  ['flipped bits', (bytes) => bytes.map((byte, index) => (index % 100_000 === 7 ? byte ^ 1 : byte))],
  ['zeros in its middle', (bytes) => bytes.fill(0, 1 << 20, bytes.length - (1 << 20))],
  ['a lost end', (bytes) => bytes.subarray(0, bytes.length >> 1)],
  ['nothing in it', () => ''],
  ['a plain core in it', () => gunzipSync(readFileSync(DEMO.before))],
])('a copy with %s is made again', async (_, damage) => {
  const expected = await answer();
  const [copy] = files();
  writeFileSync(copy, damage(readFileSync(copy)));
  expect(await answer()).toEqual(expected);
});

test("another image's copy is not used", async () => {
  const expected = await answer();
  const [copy] = files();
  await ask('info', DEMO.before);
  copyFileSync(
    files().find((path) => path !== copy),
    copy,
  );
  expect(await answer()).toEqual(expected);
});

test('a copy that is not encrypted is deleted', async () => {
  await ask('info', DEMO.before);
  const plain = join(folder, '1-2-3-4-5.core');
  writeFileSync(plain, 'secret');
  await answer();
  expect(existsSync(plain)).toBe(false);
});

test('what an interrupted run leaves is listed, and cleared', async () => {
  // The process that would remove it is killed with it, as when a container is.
  const preload = join(scratchFolder(), 'die.cjs');
  const source = `require('node:child_process').spawn = () => ({ on() {} });
    require('node:fs').fsyncSync = () => process.kill(process.pid, 'SIGKILL');`;
  writeFileSync(preload, source);
  await once(spawn(process.execPath, ['--require', preload, PROGRAM, 'info', image]), 'exit');
  expect(files()).toEqual([expect.stringMatching(/\/\.[^/]*\.tmp$/)]);
  expect((await ask('cache')).rows.map(({ file }) => file)).toEqual(files());
  await ask('cache', '--clear');
  expect(files()).toEqual([]);
});
