import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test, vi } from 'vitest';
import { CANCEL } from '../../src/ui/engine/protocol.ts';
import { ask, DEMO, rowsBy, scratchFolder } from '../support/cli.ts';
import { inspect, KEY, localEngine, selectedLine } from '../support/inspector.tsx';

const { enter, escape: esc, tab, up, down, end, pageDown } = KEY;

test('Esc comes back to the same row, and arrows and vi keys agree', async () => {
  const { press } = inspect();
  const before = await press('2', pageDown, down, 'j', 'k');
  expect(before).toMatch(/ 19 of \d+/);
  expect(await press(enter)).not.toBe(before);
  expect(await press(esc)).toBe(before);
  expect(await press(tab)).toContain('[3 Diff]');
});

test('a filter works as it is typed, and s sorts', async () => {
  const { press } = inspect();
  expect(selectedLine(await press('2', '/SHOP$PRI'))).toContain('Shop$Price');
  expect(await press('zz')).toContain('Nothing matches');
  expect(await press(esc, 's')).toContain('INSTANCES↓');
  expect(selectedLine(await press('S'))).toMatch(/^› +1 /);
});

test('the command line completes, remembers, and runs any query', async () => {
  const { press, quit } = inspect();
  expect(await press(':symbols', enter)).toContain('[8 Symbols]');
  expect(await press(':fla', tab, ' --ch', tab)).toContain(':flags --changed▏');
  expect(await press(enter)).toMatch(/MaxHeapSize +67,108,864/);
  expect(await press(':', up, up)).toContain(':symbols▏');
  expect(await press(esc, ':bogus', enter)).toContain('"bogus" is not a command');
  expect(await press(':0x10', enter)).toContain('0x10 is not mapped');
  expect(await press(':object 0x10', enter)).toContain('not in the Java heap');
  expect(quit).not.toHaveBeenCalled();
  await press('q');
  expect(quit).toHaveBeenCalled();
});

test('help lists the keys of the screen that it was asked on', async () => {
  const { press } = inspect();
  expect(await press('6', '?')).toMatch(/n +next marked/);
  expect(await press('?', '8', '?')).toMatch(/t +bucket lengths/);
});

test('the end of a long array costs one page', async () => {
  const engine = localEngine();
  const { press } = inspect(undefined, engine);
  const { address } = rowsBy((await ask('statics', DEMO.after, 'Shop')).rows, 'field').catalog;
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
  await type('0');
  await vi.waitFor(async () => expect(await drawn()).toContain('40% Checking headers'));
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
  expect(await press('8', '/\\u0001', enter)).not.toMatch(/[^\P{Cc}\n]/u);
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
