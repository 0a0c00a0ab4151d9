import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, test } from 'vitest';
import { cli, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';

const edit = (path, change) => writeFileSync(path, change(readFileSync(path)));
const DAMAGE = {
  missing: (dist) => rmSync(join(dist, 'commands.cache')),
  empty: (dist) => edit(join(dist, 'commands.cache'), () => ''),
  overwritten: (dist) => edit(join(dist, 'commands.cache'), (bytes) => bytes.fill(0x41, 200, bytes.length - 200)),
  stale: () => {},
};

test.each(Object.keys(DAMAGE))('a code cache that is %s changes no answer', (name) => {
  const dist = join(scratchFolder(), 'dist');
  cpSync(join(ROOT, 'dist'), dist, { recursive: true });
  // Of the same length, which is all that V8 looks at.
  edit(join(dist, 'commands.js'), (bytes) => bytes.toString().replace('show raw memory', 'show new memory'));
  if (name !== 'stale') cpSync(join(ROOT, 'dist/commands.js'), join(dist, 'commands.js'));
  DAMAGE[name](dist);
  const { status, stdout } = spawnSync(process.execPath, [join(dist, 'coldspot.cjs'), 'mem', '--help'], {
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, expect.stringContaining(`show ${name === 'stale' ? 'new' : 'raw'} memory`)]);
});

test('a folder "locales" beside the package changes no message', () => {
  const folder = scratchFolder();
  cpSync(join(ROOT, 'dist'), join(folder, 'package/dist'), { recursive: true });
  mkdirSync(join(folder, 'locales'));
  writeFileSync(join(folder, 'locales/en.json'), 'not JSON');
  const { status, stdout } = spawnSync(process.execPath, [join(folder, 'package/dist/coldspot.cjs'), 'mem', '--help']);
  expect([status, `${stdout}`]).toEqual([0, expect.stringContaining('Options:')]);
});

test.each(
  readdirSync(join(ROOT, 'src/cli/bundles'))
    .map((file) => basename(file, '.ts'))
    .filter((name) => name !== 'commands'),
)('%s runs from its own bundle, and says what the bundle of all commands would', async (name) => {
  const dist = join(scratchFolder(), 'dist');
  cpSync(join(ROOT, 'dist'), dist, { recursive: true });
  rmSync(join(dist, 'commands.js'));
  writeFileSync(join(dist, '../package.json'), readFileSync(join(ROOT, 'package.json')));
  for (const words of [[VERSION_1.after, 'java.lang.Object'], ['--help'], [], [VERSION_1.after, '--nonsense']]) {
    const { status, stdout, stderr } = spawnSync(process.execPath, [join(dist, 'coldspot.cjs'), name, ...words]);
    expect({ status, out: `${stdout}`, err: `${stderr}`.replace('coldspot: ', '') }).toEqual(
      await cli([name, ...words]),
    );
  }
});

test('the notices have the licence of what is bundled, and of nothing that only builds it', () => {
  const notices = readFileSync(join(ROOT, 'dist/NOTICES.txt'), 'utf8');
  for (const name of [
    'ink',
    'react',
    'yargs',
    'yoga-layout',
    'string-width',
    'gecko-profiler-demangle',
    'cpp_demangle',
  ])
    expect(notices).toMatch(new RegExp(`^${name} \\d\\S* \\(`, 'm'));
  expect(notices).toContain(readFileSync(join(ROOT, 'node_modules/yargs/LICENSE'), 'utf8').trim());
  expect(notices).not.toMatch(/^(vitest|esbuild|typescript) \d/m);
});
