import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { ask, DEMO, PROGRAM, program, rowsBy } from '../support/cli.ts';
import { refusalOf, withMcp } from '../support/mcp.ts';

test("an assistant goes from triage to the holder of the demo's leak", () =>
  withMcp([DEMO.before, DEMO.after], async (call, client) => {
    expect(client.getInstructions()).toContain('Start with triage');
    const { rows } = await call('triage', { image: DEMO.before, later: DEMO.after });
    const { next } = rows.find(({ finding }) => finding.includes('Shop$Session'));
    expect(next).toMatch(/^coldspot (retained|diff|why) /);
    const [largest] = (await call('histo', { image: DEMO.after, limit: 1 })).rows;
    expect(largest).toMatchObject({ class: 'Shop$Session', instances: 62_000 });
    const [, holder] = (await call('why', { image: DEMO.after, class: 'Session' })).rows;
    expect(holder).toMatchObject({ via: 'static Shop.sessions', instances: 62_000 });
    const { summary } = await call('retained', { image: DEMO.after, address: holder.address, limit: 1 });
    expect(summary).toMatchObject({ path: 'Shop.sessions', children: 62_000 });
    const grown = await call('diff', { before: DEMO.before, after: DEMO.after, only: ['holders'] });
    expect(grown.rows[0].name).toBe('Shop.sessions');
    expect(await refusalOf(client, 'histo', {})).toMatch(/image/);
  }));

test('pages join to the whole answer, and none is large', () =>
  withMcp([DEMO.after, '--with-contents'], async (call) => {
    for (const [name, input, words] of [
      ['histo', { limit: 77 }, []],
      ['classes', { limit: 500 }, []],
      ['symbols', { match: 'java/util/Hash', limit: 100 }, ['--match', 'java/util/Hash']],
      ['threads', {}, []],
    ]) {
      const rows = [];
      for (let cursor, isFirst = true; isFirst || cursor; isFirst = false) {
        const page = await call(name, { ...input, cursor });
        expect(JSON.stringify(page).length).toBeLessThan(42_000);
        rows.push(...page.rows);
        cursor = page.nextCursor;
      }
      expect(rows, name).toEqual((await ask(name, DEMO.after, ...words)).rows);
    }
    expect(await call('histo', { cursor: '99999' })).toMatchObject({ rows: [], totalRows: 354 });
    expect((await call('find', { text: 'product-19999' })).rows[0].value).toBe('product-19999');
  }));

test.each([[[]], [['--with-contents']]])('nothing runs code, writes or opens another file, with %j', (words) =>
  withMcp([DEMO.after, ...words], async (_, client) => {
    const tools = rowsBy((await client.listTools()).tools, 'name');
    expect(Object.keys(tools)).toEqual(expect.arrayContaining(['triage', 'threads', 'retained', 'pools', 'object']));
    for (const name of ['eval', 'snapshot', 'hprof', 'redact', 'extract']) expect(tools).not.toHaveProperty(name);
    expect(['find', 'mem', 'symbols'].map((name) => name in tools)).toEqual(Array(3).fill(words.length > 0));
    expect(Object.keys(tools.triage.inputSchema.properties)).toEqual(['image', 'later', 'quick', 'limit', 'cursor']);
    for (const [name, input] of [
      ['objects', { class: 'Shop$Session', where: 'true' }],
      ['objects', { class: 'Shop$Session', select: ['1'] }],
      ['triage', { html: 'report.html' }],
      ['triage', { pid: `${process.pid}` }],
      ['triage', { later: DEMO.before }],
      ['histo', { image: DEMO.before }],
      ['diff', { after: DEMO.before }],
      ['cards', { stats: true, with: [DEMO.before] }],
      ['coarsening', { since: DEMO.before }],
    ])
      expect(await refusalOf(client, name, input), `${name} ${Object.keys(input)}`).toMatch(/validation|invalid/i);
    expect(await refusalOf(client, 'why', { class: 'Nowhere' })).toMatch(/^no class named Nowhere is loaded/);
  }),
);

test('it ends with its input, and refuses at once an image that does not open', () => {
  expect(spawnSync(process.execPath, [PROGRAM, 'mcp', DEMO.after], { input: '' }).status).toBe(0);
  expect(program(['mcp', DEMO.after, 'missing.core'])).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('missing.core: no such file'),
  });
});
