import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ByteMask } from '../../agent/base/byte-mask.ts';
import { markdownBlock, markdownRow, markdownText } from '../../src/queries/markdown.ts';
import { ask, cli, DEMO, json, rowsBy, scratchFolder } from '../support/cli.ts';
import { ROOT } from '../support/jdks.ts';

test('a mask keeps exactly its bytes, across its blocks and at any alignment', () => {
  const [base, size] = [2 ** 46 + 2 ** 16 - 200, 400];
  const range = fc.tuple(fc.nat(size - 1), fc.nat(size)).map(([at, length]) => [at, Math.min(length, size - at)]);
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.boolean(), range)), range, (changes, [at, length]) => {
      const [mask, expected] = [new ByteMask(), new Uint8Array(size)];
      for (const [isAdded, [start, count]] of changes) {
        mask[isAdded ? 'add' : 'remove'](base + start, count);
        expected.fill(isAdded ? 0xab : 0, start, start + count);
      }
      const read = ByteMask.decode(mask.encode());
      for (const [start, count] of [
        [0, size],
        [at, length],
      ]) {
        const bytes = new Uint8Array(count).fill(0xab);
        read.apply(base + start, bytes);
        expect(bytes).toEqual(expected.slice(start, start + count));
        expect(read.hasAll(base + start, count)).toBe(bytes.every(Boolean));
      }
    }),
  );
});

test('a snapshot of format version 3 opens whole', async () => {
  const image = join(ROOT, 'images/version-3/redacted.core.gz');
  const { rows, summary } = await ask('triage', image);
  expect([summary.redacted, rows[0].kind]).toEqual([true, 'deadlock']);
  expect(rowsBy((await ask('histo', image)).rows, 'class').Shop$Session.instances).toBe(62_000);
  const printed = await cli(['eval', image, "[...vm.class('Shop').statics.sessions][0]"]);
  expect(printed).toMatchObject({ status: 3, out: expect.stringMatching(/id: '<redacted>'/) });
});

test('a dump that is cut short stays so when it is redacted, and a damaged one is refused', async () => {
  const [dump, cut, redacted] = ['dump', 'cut', 'redacted'].map((name) => join(scratchFolder(), name));
  await ask('hprof', DEMO.before, '-o', dump);
  const bytes = readFileSync(dump);
  writeFileSync(cut, bytes.subarray(0, bytes.length - 100_001));
  expect((await json('redact', cut, '-o', redacted)).status).toBe(3);
  const [before, after] = [await json('histo', cut), await json('histo', redacted)];
  expect([after.status, after.rows]).toEqual([3, before.rows]);
  writeFileSync(cut, bytes.fill(0xee, 2000, 2100));
  expect(await json('redact', cut, '-o', redacted, '--force')).toMatchObject({
    status: 2,
    err: expect.stringMatching(/damaged/),
  });
});

test('text stays text in Markdown', () => {
  expect(markdownText('# *a* [b](c) <d> $e$ @f #12 :x: http://g\n1. h')).toBe(
    '\\# \\*a\\* \\[b\\](c) \\<d\\> \\$e\\$ `@f` `#12` `:x:` `http://`g\\\\n1. h',
  );
  expect(markdownText('1. 5.5 MiB in Foo::bar::baz')).toBe('1\\. 5.5 MiB in Foo::bar::baz');
  expect(markdownRow(['a|b', '@c`'])).toBe('| a\\|b | `` @c` `` |');
  expect(markdownBlock(['```', 'a'])).toEqual(['````text', '```', 'a', '````']);
});

test('a column that was redacted says so, and its row stays', async () => {
  const words = ['objects', join(ROOT, 'images/version-3/redacted.core.gz'), '--class', 'Shop$Session'];
  const { rows } = await json(...words, '--select', 'o.id', 'o.status.name', '--limit', 1);
  expect(rows).toMatchObject([{ 'o.id': '<redacted>', 'o.status.name': expect.stringMatching(/^[A-Z]+$/) }]);
});
