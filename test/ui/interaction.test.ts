import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { CANCEL } from '../../src/service/protocol.ts';
import { VIEWS } from '../../src/ui/navigation.ts';
import { ask, cli, rowsBy, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { inspect, KEY, localEngine, selectedLine } from '../support/inspector.tsx';

const { enter, escape: esc, tab, up, down, end, pageDown } = KEY;
const go = (name) => `:${name}${enter}`;

test('Esc comes back to the same row, and arrows and vi keys agree', async () => {
  const { press } = inspect();
  const before = await press(go('histo'), pageDown, down, 'j', 'k');
  expect(before).toMatch(/ 19 of \d+/);
  expect(await press(enter)).not.toBe(before);
  expect(await press(esc)).toBe(before);
  expect(await press(tab)).toContain('[Waste]');
});

test('a filter works as it is typed, and s sorts', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('histo'), '/SHOP$PRI'))).toContain('Shop$Price');
  expect(await press('zz')).toContain('Nothing matches');
  expect(await press(esc, 's')).toContain('INSTANCES↓');
  expect(selectedLine(await press('S'))).toMatch(/^› +1 /);
});

test('the command line completes, remembers, and runs any query', async () => {
  const { press, quit } = inspect();
  expect(await press(':symbols', enter)).toContain('[Symbols]');
  expect(await press(':fla', tab, ' --ch', tab)).toContain(':flags --changed▏');
  expect(await press(enter)).toMatch(/MaxHeapSize +67108864/);
  expect(await press(':', up, up)).toContain(':symbols▏');
  expect(await press(esc, ':bogus-x', enter)).toContain('"bogus-x" is not a command');
  expect(await press(':0x10', enter)).toContain('0x10 is not mapped');
  expect(await press(':object 0x10', enter)).toContain('not in the Java heap');
  expect(quit).not.toHaveBeenCalled();
  await press('q');
  expect(quit).toHaveBeenCalled();
});

test('help lists the keys of the screen that it was asked on', async () => {
  const { press } = inspect();
  expect(await press(go('cards'), '?')).toMatch(/n +next marked/);
  expect(await press('?', go('symbols'), '?')).toMatch(/t +bucket lengths/);
});

test('the end of a long array costs one page', async () => {
  const engine = localEngine();
  const { press } = inspect(undefined, engine);
  const { address } = rowsBy((await ask('statics', VERSION_1.after, 'Shop')).rows, 'field').catalog;
  await press(`:${address}`, enter);
  const asked = vi.spyOn(engine, 'ask');
  expect(await press(end)).toMatch(/20,000 of 20,000[\s\S]*› +▸ \[19999\]/);
  expect(asked).toHaveBeenCalledTimes(1);
});

test('a slow query shows progress, leaves the keys working, and is cancelled by Esc', async () => {
  const local = localEngine();
  let finish = () => {};
  const engine = {
    cancel: vi.fn(() => finish({ cancelled: true })),
    ask: (request, onProgress) =>
      request.query !== 'verify'
        ? local.ask(request)
        : new Promise((resolve) => {
            finish = resolve;
            setImmediate(onProgress, { label: 'Checking headers', share: 0.4 });
          }),
  };
  const { press, type, drawn } = inspect(undefined, engine);
  await press();
  await type(go('verify'));
  await vi.waitFor(async () => expect(await drawn()).toContain('40% Checking headers'));
  engine.cancel.mockClear();
  await type(':abc');
  expect(await drawn()).toContain(':abc▏');
  await type(esc);
  expect(engine.cancel).not.toHaveBeenCalled();
  await type(esc);
  expect(engine.cancel).toHaveBeenCalledWith(CANCEL.all);
  expect(await press()).toMatch(/cancelled/i);
});

test('wide characters fit, and control characters never reach the screen', async () => {
  const { press } = inspect();
  expect(await press(`:symbol ${'日本'.repeat(30)} plain`, enter)).toMatch(
    /› [日本]{34}… {3}false\n {2}plain {67}false/,
  );
  expect(await press(`:symbol ${'é'.repeat(600)}`, enter)).toMatch(/› é{69}… {2}false/);
  expect(await press(go('symbols'), '/\\u0001', enter)).not.toMatch(/[^\P{Cc}\n]/u);
});

test('the command line honours --limit, and writes a file each time that it is asked to', async () => {
  const { press } = inspect();
  expect(await press(':histo --limit 3', enter)).toMatch(/ 1 of 3\b/);
  const file = join(scratchFolder(), 'd');
  for (let run = 0; run < 2; run++) {
    await press(`:hprof -o ${file}`, enter);
    expect(existsSync(file)).toBe(true);
    rmSync(file);
  }
});

test.each(['summary', 'histo', 'diff', 'retained', 'threads', 'cards', 'regions', 'symbols', 'types', 'verify'])(
  'the released name :%s opens its view',
  async (name) => {
    expect(await inspect().press(go(name.toUpperCase()))).toMatch(new RegExp(`─.*\\[${name}\\]`, 'i'));
  },
);

test('the palette finds screens, commands and classes by a few letters', async () => {
  const { press } = inspect();
  expect(await press(':rtnd')).toMatch(/› screen +Retained +what holds the memory/);
  expect(await press(esc, ':deadlock')).toMatch(/› screen +Blocked/);
  expect(await press(esc, ':refer', enter)).toContain(':referrers ▏');
  expect(await press(esc, ':shpsess')).toMatch(/› class +Shop\$Session/);
  expect(await press(enter)).toContain('1 of 62,000');
  expect(await press(':', down, down, enter)).toContain('[Crash]');
});

test('a mark leads back to the same screen and row', async () => {
  const { press } = inspect();
  expect(await press("'")).toContain('no marks yet');
  const marked = await press(go('histo'), enter, down, down);
  await press('m', esc, '6');
  expect(await press("'")).toMatch(/› mark +Objects by class › Shop\$Session/);
  expect(await press(enter)).toBe(marked);
});

test('a filter matches what is shown, and nothing else', async () => {
  const { press } = inspect();
  expect(selectedLine(await press(go('histo'), '/62,000'))).toContain('Shop$Session');
  expect(await press(esc, go('threads'), '/true')).toContain('Nothing matches');
});

test('an export has the filtered rows in their order, and replaces no file', async () => {
  const { press } = inspect();
  const file = join(scratchFolder(), 'view.json');
  const exporting = ['E', '\x15', file, enter];
  expect(await press(go('histo'), '/Shop$', enter, 's', ...exporting)).toMatch(/Wrote \d+ rows to/);
  const expected = (await ask('histo', VERSION_1.after)).rows.filter((row) => /shop\$/i.test(row.class));
  const written = readFileSync(file, 'utf8');
  expect(JSON.parse(written).rows).toEqual(expected.toSorted((a, b) => b.instances - a.instances));
  expect(await press(esc, ...exporting)).toContain('view.json already exists');
  expect(readFileSync(file, 'utf8')).toBe(written);
});

test("each view's command runs in a shell", async () => {
  const { press } = inspect();
  const places = [
    ...VIEWS.map(({ name }) => [go(name)]),
    [go('histo'), enter, '=', 'id < 3', enter],
    [go('threads'), enter],
    [go('histo'), enter, enter, 'x'],
  ];
  for (const keys of places) {
    const command = (await press(...keys, '$')).split('\n').slice(4).join('').split(' Add --json')[0];
    const words = execFileSync('sh', ['-c', `printf '%s\\n' ${command}`], { encoding: 'utf8' })
      .trim()
      .split('\n');
    const { status, err } = await cli([...words.slice(1), '--limit', 1]);
    // The demo has neither G1 nor NMT, and its format has no descriptors or machine frames.
    expect(status === 0 || /G1|NativeMemoryTracking|descriptors|partial answer/.test(err), `${command}: ${err}`).toBe(
      true,
    );
    await press(esc);
  }
});

test('a page down goes a whole page, also past the rows that had been read', async () => {
  const { press } = inspect({ current: VERSION_1.after });
  await press(':symbols', KEY.enter);
  const rows = [];
  for (let page = 0; page < 8; page++) rows.push(Number(/(\d+) of /.exec(await press('\x06'))[1]));
  expect(rows.at(-1)).toBeGreaterThan(101);
  expect(new Set(rows.slice(1).map((row, index) => row - rows[index])).size).toBe(1);
});
