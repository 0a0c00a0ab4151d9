import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgsStringToArgv } from 'string-argv';
import { expect, test } from 'vitest';
import { program } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';

const read = (path) => readFileSync(join(ROOT, path), 'utf8');

test("the README's examples run on the demo images", () => {
  const examples = read('README.md').match(/(?<=^coldspot )\w+ images\/[^#\n]*/gm);
  expect(examples.length).toBeGreaterThan(5);
  for (const example of examples)
    expect(program(parseArgsStringToArgv(example), { cwd: ROOT }), example).toMatchObject({ status: 0, stderr: '' });
});

test("the library's example prints what its comments say", () => {
  const [, code] = /```js\n(.*?)```/s.exec(read('docs/library.md'));
  const output = execFileSync(process.execPath, ['--input-type=module'], { cwd: ROOT, input: code, encoding: 'utf8' });
  expect(output.trim().split('\n')).toEqual(code.match(/(?<=\/\/ ).*/g));
});
