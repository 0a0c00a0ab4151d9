import { spawnSync } from 'node:child_process';
import { cpSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { scratchFolder } from '../support/cli.ts';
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
