import { spawnSync } from 'node:child_process';
import { cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ImageError, probe } from '../../agent/base/errors.ts';
import { declaredFacts, MODULES_WITH_FACTS } from '../../agent/hotspot/facts.ts';
import { fact } from '../../agent/typedb/fact.ts';
import { Vm } from '../../agent/typedb/vm.ts';
import { scratchFolder } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';
import { coreBytes, imageOf } from '../support/synthetic.ts';

test("info hears of every fact, and each fact's name is its own", async () => {
  const folder = join(ROOT, 'agent/hotspot');
  const files = readdirSync(folder, { recursive: true }).filter(
    (path) => path.endsWith('.ts') && /\bfact[<(]/.test(readFileSync(join(folder, path), 'utf8')),
  );
  expect(files).toHaveLength(MODULES_WITH_FACTS.length);
  for (const file of files) expect(MODULES_WITH_FACTS.includes(await import(join(folder, file))), file).toBe(true);
  const names = declaredFacts().map(({ declaration }) => declaration.name);
  expect(new Set(names).size).toBe(names.length);
});

test.each([
  [0x1000, 'unsupported'],
  [0x2000, 'not-dumped'],
])('a search that finds nothing at %d is %s', (address, kind) => {
  const vm = new Vm(
    imageOf(
      coreBytes([
        { address: 0x1000, data: Buffer.alloc(4096) },
        { address: 0x2000, size: 4096 },
      ]),
    ),
  );
  const sought = fact({
    name: 'sought',
    source: 'derived by a scan',
    check: '',
    read({ memory }) {
      if (!probe(() => memory.word(address))) throw new ImageError('unsupported', 'it was not found');
    },
  });
  expect(() => sought(vm)).toThrow(expect.objectContaining({ kind }));
});

function lint(path, code) {
  const project = scratchFolder();
  for (const name of ['biome.json', '.gitignore', 'scripts/version-drift.grit'])
    cpSync(join(ROOT, name), join(project, name));
  mkdirSync(dirname(join(project, path)), { recursive: true });
  writeFileSync(join(project, path), code);
  return spawnSync(join(ROOT, 'node_modules/.bin/biome'), ['lint', '--colors=off', path], {
    cwd: project,
    encoding: 'utf8',
  });
}

test.each([
  'releaseOf(vm)',
  "vm.types.findField('Klass', '_name')",
  "thread.has('_vthread')",
  "blob.pointer(['_old', '_new'])",
  "optionalFlag(vm, 'UseZGC', {})",
])('the linter allows %s only in a layout.ts', (code) => {
  expect(lint('agent/hotspot/oops/reader.ts', code)).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('belongs in'),
  });
  expect(lint('agent/hotspot/oops/layout.ts', code).status).toBe(0);
});

test('the linter lets imports point only down', () => {
  expect(lint('agent/process/a.ts', "export * from '../hotspot/b.js';").stderr).toContain('Imports point one way');
  expect(lint('agent/hotspot/b.ts', "export * from '../process/a.js';").status).toBe(0);
});
