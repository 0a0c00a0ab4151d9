import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CASES, withCase, withCoreOf } from '../support/cases.ts';
import { ask, cli, rowsBy } from '../support/cli.ts';
import { jdks, sample } from '../support/jdks.ts';

describe.each(sample(jdks))('$name', (jdk) => {
  test('a retransformed class is one class, whose old methods still show', () =>
    withCoreOf(jdk, [`-javaagent:${join(CASES, 'agent.jar')}`], 'Retransformed', async (core) => {
      expect((await ask('classes', core, 'Retransformed$Target')).rows).toHaveLength(1);
      expect((await ask('statics', core, 'Retransformed$Target')).rows).toMatchObject([
        { field: 'number', value: 42 },
        { field: 'text', value: 'set' },
      ]);
      const frames = (await ask('threads', core)).rows.flatMap((thread) => thread.frames);
      expect(frames.filter(({ method }) => method === 'stay')).toMatchObject(
        Array(3).fill({ class: 'Retransformed$Target' }),
      );
      expect((await ask('verify', core)).rows).toEqual([]);
    }));

  test('copies of a class share a path, and a diff counts them', () =>
    withCase(jdk, [], 'SameName', async (jvm) => {
      const before = jvm.path('before');
      await ask('snapshot', jvm.pid, '-o', before);
      writeFileSync(jvm.path('more'), '');
      const after = await (await jvm.until(/^ready/)).restingCore();
      const { summary, rows } = await ask('why', after, '--class', 'SameName$Plugin');
      expect(summary.copies).toBe(5);
      expect(rows.filter((row) => row.class === 'SameName$Plugin')).toMatchObject([{ instances: 50 }]);
      const changes = rowsBy((await ask('diff', before, after, '--only', 'classes')).rows, 'name');
      expect(changes.SameName$Plugin).toMatchObject({ before: 20, after: 50, copiesBefore: 2, copiesAfter: 5 });
      expect((await cli(['diff', before, after, '--only', 'classes', '--limit', 'all'])).out).toMatch(
        /SameName\$Plugin +2 → 5/,
      );
    }));

  test('JSON and CSV have a whole string, and a table says that it has cut it', () =>
    withCoreOf(jdk, [], 'LongString', async (core) => {
      const text = `BEGIN${Array.from({ length: 292 }, (_, index) => (index + 5) % 10).join('')}END`;
      expect((await ask('statics', core, 'LongString')).rows).toMatchObject([{ value: text }]);
      expect((await cli(['objects', core, '--class', 'java.lang.String', '--format', 'csv'])).out).toContain(
        `,${text}\n`,
      );
      expect((await cli(['statics', core, 'LongString'])).out).toContain('… (300 characters)');
    }));
});
