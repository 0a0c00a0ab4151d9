import { spawnSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { withPage } from '../support/chromium.ts';
import { ask, cli, DEMO, scratchFolder } from '../support/cli.ts';
import { jdksOf } from '../support/jdks.ts';
import { snapshotOfCase } from '../support/triage.ts';

const inBrowser = test.runIf(process.env.CI === 'true' || !spawnSync('chromium', ['--version']).error);
const textsOf = (selector) => `[...document.querySelectorAll('${selector}')].map((each) => each.textContent)`;

inBrowser("the demo's report has every part, zooms, follows the colour scheme and loads nothing", async () => {
  const file = join(scratchFolder(), 'report.html');
  const { rows } = await ask('triage', DEMO.before, DEMO.after, '--html', file);
  await withPage(file, async ({ send, evaluate, eventsOf }) => {
    expect(await evaluate(textsOf('h2'))).toEqual([
      'Findings',
      'What retains the heap',
      'Footprint',
      'Card map',
      'Threads',
    ]);
    expect(await evaluate(textsOf('.finding p'))).toEqual(rows.map(({ finding }) => finding));
    expect(await evaluate(textsOf('.finding code'))).toEqual(rows.map(({ next }) => next));
    expect(await evaluate("document.querySelectorAll('.cards .marked').length")).toBeGreaterThan(0);
    expect((await evaluate(textsOf('details[open] b'))).sort()).toEqual(['auditor', 'restocker']);

    const part = (name) => `[...document.querySelectorAll('.part button')].find((each) => ${name}.test(each.title))`;
    const share = () => evaluate(`${part(/sessions/)}.offsetWidth / picture.offsetWidth`);
    expect(await share()).toBeCloseTo(0.61, 1);
    await evaluate(`${part(/sessions/)}.click()`);
    expect(await share()).toBe(1);
    await evaluate(`${part(/100%/)}.click()`);
    expect(await share()).toBeCloseTo(0.61, 1);

    const paperIn = async (value) => {
      await send('Emulation.setEmulatedMedia', { features: [{ name: 'prefers-color-scheme', value }] });
      return Number(/\d+/.exec(await evaluate('getComputedStyle(document.body).backgroundColor'))[0]);
    };
    expect(await paperIn('light')).toBeGreaterThan(200);
    expect(await paperIn('dark')).toBeLessThan(50);
    expect(eventsOf('Network.requestWillBeSent').map(({ request }) => request.url)).toEqual([`file://${file}`]);
    expect([...eventsOf('Log.entryAdded'), ...eventsOf('Runtime.exceptionThrown')]).toEqual([]);
  });
});

test('a report is private, and replaces a file only if told to', async () => {
  const file = join(scratchFolder(), 'report.html');
  writeFileSync(file, 'mine');
  expect(await cli(['triage', DEMO.before, '--html', file])).toMatchObject({
    status: 2,
    err: expect.stringContaining('--force'),
  });
  expect(readFileSync(file, 'utf8')).toBe('mine');
  await ask('triage', DEMO.before, '--html', file, '--force');
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

describe.each(jdksOf(21))('on $name', (jdk) => {
  inBrowser("threads' and files' names stay text", () =>
    withCase(jdk, [], 'Ailments crowd', async (jvm) => {
      const file = jvm.path('report.html');
      await ask('triage', await snapshotOfCase(jvm, '<img src=y>'), '--html', file, '--with-contents');
      await withPage(file, async ({ evaluate, eventsOf }) => {
        expect(await evaluate("document.querySelectorAll('img, script').length")).toBe(1);
        expect(await evaluate(textsOf('h1'))).toEqual(['<img src=y>']);
        expect((await evaluate(textsOf('.finding p')))[0]).toContain('<img src=x onerror=alert(1)>');
        expect(eventsOf('Log.entryAdded')).toEqual([]);
      });
      expect(readFileSync(file, 'utf8')).not.toContain('\x1b');
    }),
  );

  test.each([
    ['Ailments leak', [/secret-property/, /secret-variable/]],
    ['MallocLeak', [/leaked request/]],
  ])('the contents of %s are there only if asked for', (command, secrets) =>
    withCase(
      jdk,
      ['-Dpassword=secret-property'],
      command,
      async (jvm) => {
        const image = await snapshotOfCase(jvm);
        const page = async (...options) => {
          await ask('triage', image, '--html', jvm.path('page'), '--force', ...options);
          return readFileSync(jvm.path('page'), 'utf8');
        };
        expect(await page()).not.toMatch(/secret-|leaked request/);
        const whole = await page('--with-contents');
        for (const secret of secrets) expect(whole).toMatch(secret);
      },
      { launcher: ['/usr/bin/env', 'TOKEN=secret-variable'] },
    ),
  );
});
