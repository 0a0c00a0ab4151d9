import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { expect, test } from 'vitest';
import { QUERIES } from '../../src/queries/index.ts';
import { program } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';
import { libraryReference } from '../support/reference.ts';
import { pasted } from '../support/triage.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

test("the README's examples run on the demo images", () => {
  const examples = read('README.md').match(/(?<=^coldspot )\w+ images\/[^#\n]*/gm);
  expect(examples.length).toBeGreaterThan(5);
  for (const example of examples)
    expect(program(parseArgsStringToArgv(example), { cwd: ROOT }), example).toMatchObject({ status: 0, stderr: '' });
});

test("the README's first screen is what triage prints", () => {
  const [, command, shown] = /```console\n\$ (.*)\n([^`]*)```/.exec(read('README.md'));
  expect(pasted(command, { cwd: ROOT })).toMatchObject({ status: 0, stdout: shown });
});

const recipes = [...read('docs/library.md').matchAll(/## (.*)\n\n```js\n([^`]*)```/g)].map(([, title, code]) => ({
  title,
  code,
}));

test('the library has four recipes', () => expect(recipes.length).toBe(4));

test.each(recipes)('the recipe $title prints what its comments say', ({ code }) => {
  const output = execFileSync(process.execPath, ['--input-type=module'], { cwd: ROOT, input: code, encoding: 'utf8' });
  expect(output.trim().split('\n')).toEqual(code.match(/(?<=\/\/ ).*/g));
});

test('the recipes pass the type checker against the built types', () => {
  const folder = join(ROOT, 'node_modules/.cache/recipes');
  const tsc = (...words) =>
    spawnSync(join(ROOT, 'node_modules/.bin/tsc'), words, { cwd: ROOT, encoding: 'utf8' }).stdout;
  expect(tsc('-p', 'tsconfig.types.json', '--outDir', folder)).toBe('');
  const misspelt = "import { open } from 'coldspot'; open('core').thread;";
  const files = [...recipes.map(({ code }) => code), misspelt].map((code, index) => {
    writeFileSync(join(folder, `${index}.mts`), code.replace('coldspot', './agent/api/index.js'));
    return join(folder, `${index}.mts`);
  });
  const errors = tsc(
    '--noEmit',
    '--skipLibCheck',
    '--module',
    'nodenext',
    '--target',
    'esnext',
    '--types',
    'node',
    ...files,
  );
  expect(errors.trim().split('\n')).toEqual([expect.stringMatching(/4\.mts.*Did you mean 'threads'/)]);
});

test('the list of commands names every column of each query', () => {
  const lines = read('docs/commands.md').split('\n');
  const missing = QUERIES.flatMap(({ name, kinds }) => {
    const own = lines.filter((line) => line.startsWith('| `') && line.split(' | ')[0].includes(`\`${name} `)).join('');
    return Object.keys(kinds)
      .filter((column) => !own.includes(`\`${column}\``))
      .map((column) => `${name}: ${column}`);
  });
  expect(missing).toEqual([]);
});

test("the library's reference is that of its exports", async () => {
  await expect(libraryReference()).toMatchFileSnapshot(join(ROOT, 'docs/reference.md'));
});
