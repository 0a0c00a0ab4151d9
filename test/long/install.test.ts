import { execFileSync, spawnSync } from 'node:child_process';
import { cpSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DEMO, scratchFolder } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';

const SOURCES = [
  'agent',
  'src',
  'scripts',
  'docs',
  'images/after.core.gz',
  'LICENSE',
  '.gitignore',
  'package.json',
  'package-lock.json',
  'tsconfig.json',
  'tsconfig.types.json',
];

test('it installs globally from a git URL', { timeout: 600_000 }, () => {
  const [repository, prefix] = [scratchFolder(), scratchFolder()];
  for (const name of SOURCES) cpSync(join(ROOT, name), join(repository, name), { recursive: true });
  const git = (...words) =>
    execFileSync('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...words], { cwd: repository });
  git('init', '--quiet');
  git('add', '.');
  git('commit', '--quiet', '--message', 'All');
  execFileSync('npm', ['install', '--global', '--install-links', '--prefix', prefix, `git+file://${repository}`], {
    cwd: prefix,
    stdio: 'pipe',
  });
  const output = execFileSync(join(prefix, 'bin/coldspot'), ['histo', DEMO.after, '--limit', '1'], {
    encoding: 'utf8',
  });
  expect(output).toContain('Shop$Session');
  // This process is read with koffi before it turns out to be no JVM.
  const capture = spawnSync(join(prefix, 'bin/coldspot'), ['snapshot', `${process.pid}`, '-o', join(prefix, 'out')], {
    encoding: 'utf8',
  });
  expect(capture.stderr).toContain('has no libjvm.so');
  for (const file of ['LICENSE', 'dist/NOTICES.txt', 'dist/types/agent/api/index.d.ts'])
    expect(existsSync(join(prefix, 'lib/node_modules/coldspot', file)), file).toBe(true);
});
