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

function lint(path, code, others = {}) {
  const project = scratchFolder();
  for (const name of ['biome.json', '.gitignore', 'scripts/version-drift.grit', 'scripts/dropped-problems.grit'])
    cpSync(join(ROOT, name), join(project, name));
  mkdirSync(dirname(join(project, path)), { recursive: true });
  for (const [name, text] of Object.entries({ [path]: code, ...others })) writeFileSync(join(project, name), text);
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

test.each([
  ['agent/process/a.ts', '../hotspot/b.js', 'Imports point one way'],
  ['agent/graph/a.ts', '../java/b.js', 'Imports point one way'],
  ['agent/java/values/a.ts', '../../typedb/b.js', 'Imports point one way'],
  ['agent/analysis/heap/graph/a.ts', '../../../hotspot/b.js', 'any HeapSource'],
  ['agent/analysis/threads/a.ts', '../../process/b.js', 'any HeapSource'],
  ['agent/analysis/heap/a.ts', '../vm/b.js', 'any HeapSource'],
  ['agent/hotspot/gc/g1/a.ts', '../../oops/b.js', 'have an order'],
  ['agent/hotspot/threads/a.ts', '../heap/walk/b.js', 'have an order'],
  ['src/service/a.ts', '../ui/b.js', 'Imports point one way'],
])('the linter refuses that %s imports %s', (path, imported, message) => {
  expect(lint(path, `export * from '${imported}';`).stderr).toContain(message);
});

test('the linter lets imports point down', () => {
  expect(lint('agent/hotspot/heap/b.ts', "export * from '../gc/a.js';").status).toBe(0);
});

test('the linter refuses a cycle of imports, even of types alone', () => {
  const typeUsing = (own, other) =>
    `import type { ${other} } from './${other}.js';\nexport type ${own} = { next: ${other} };`;
  const { stderr } = lint('agent/base/A.ts', typeUsing('A', 'B'), { 'agent/base/B.ts': typeUsing('B', 'A') });
  expect(stderr).toContain('noImportCycles');
});

test('the linter asks why a task drops its problems', () => {
  expect(lint('agent/java/a.ts', 'new Task();').stderr).toContain('Say why');
});
