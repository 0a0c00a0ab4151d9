import { expect, test } from 'vitest';
import { DEMO } from '../support/cli.ts';
import { inspect, KEY, localEngine } from '../support/inspector.tsx';

const { enter, escape: esc, down } = KEY;

test('the tour: each finding of the demo leads to its evidence', async () => {
  const { press } = inspect({ before: DEMO.before, current: DEMO.after });
  expect(await press()).toMatch(/\[Findings\][\s\S]*› high +2 threads are deadlocked/);
  expect(await press(enter)).toMatch(/! Deadlock: auditor → restocker → auditor[\s\S]*at Shop\.audit/);
  expect(await press(esc, down, enter)).toMatch(/› +\+5\.\d MiB .*Shop\.sessions/);
  expect(await press(esc, down, enter)).toMatch(/ArrayList retains 5\.\d MiB[\s\S]*Shop\$Session/);
  expect(await press(esc, down, enter)).toMatch(/77\.5 MiB +620 +direct +Shop\.thumbnails/);
  expect(await press(esc, down, enter)).toMatch(/indexer +RUNNABLE +running +67[\s\S]*at Shop\.index/);
  expect(await press(esc, KEY.end, enter)).toMatch(/Shop\$Product +price/);
  expect(await press('2', '/pay', enter, enter)).toMatch(/poll_card_reader.*libshop\.so[\s\S]*Shop\.awaitPayment/);
  expect(await press(':shopse', enter)).toMatch(/Shop\$Session[\s\S]*0x[\da-f]+ +88/);
});

test('a deadlock is shown, and can be followed, before the heap has been walked', async () => {
  const local = localEngine();
  let finish = () => {};
  const engine = {
    cancel: () => finish({ cancelled: true }),
    ask: (request) =>
      request.args?.stage === 'graph'
        ? new Promise((resolve) => {
            finish = resolve;
          })
        : local.ask(request),
  };
  const { type, drawn } = inspect({ current: DEMO.after }, engine);
  await expect.poll(drawn, { timeout: 30_000 }).toMatch(/1 of 2\+[\s\S]*Looking[\s\S]*deadlocked/);
  await type(enter);
  await expect.poll(drawn, { timeout: 30_000 }).toContain('! Deadlock');
});

test('a class without instances leads to its static fields and methods', async () => {
  const { press } = inspect({ current: DEMO.after });
  expect(await press(':Shop', enter)).toMatch(/no instances[\s\S]*f static fields +M methods/);
  expect(await press('f')).toContain('thumbnails');
  expect(await press(esc, 'M')).toContain('closeTheBooks');
});

test("a snapshot's descriptors, and its threads' use of CPU", async () => {
  const { press } = inspect({ current: DEMO.after });
  expect(await press(`:files${KEY.enter}`)).toMatch(/4 descriptors are open.*3 +file +\/opt\/jdk\/lib\/modules/s);
  expect(await press(`:threads${KEY.enter}`, `/indexer${KEY.enter}`)).toMatch(
    /CPU %.*\n.*indexer +RUNNABLE +running +[1-9]\d* /,
  );
});
