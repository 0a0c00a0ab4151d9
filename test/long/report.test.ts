import { spawnSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { withCase, withCoreOf } from '../support/cases.ts';
import { withPage } from '../support/chromium.ts';
import { ask, cli, DEMO, scratchFolder } from '../support/cli.ts';
import { jdksOf } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { snapshotOfCase } from '../support/triage.ts';

const inBrowser = test.runIf(process.env.CI === 'true' || !spawnSync('chromium', ['--version']).error);
const textsOf = (selector) => `[...document.querySelectorAll('${selector}')].map((each) => each.textContent)`;

async function expectToFitAPhone(send, evaluate) {
  await send('Emulation.setDeviceMetricsOverride', { width: 360, height: 740, deviceScaleFactor: 1, mobile: false });
  await evaluate("for (const each of document.querySelectorAll('details')) each.open = true");
  expect(await evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(360);
}

inBrowser("the demo's report has every part, zooms, follows the colour scheme and loads nothing", async () => {
  const file = join(scratchFolder(), 'report.html');
  const { rows } = await ask('triage', DEMO.before, DEMO.after, '--html', file);
  await withPage(file, async ({ send, evaluate, eventsOf }) => {
    expect(await evaluate(textsOf('h2'))).toEqual([
      'Findings',
      'Threads',
      'What retains the heap',
      'The largest classes',
      'Footprint',
      'Card map',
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

    expect(await evaluate(`${part(/62,000 × Shop\$Session/)}.offsetWidth`)).toBeGreaterThan(100);
    const text = await evaluate('document.body.textContent');
    expect(text).toMatch(/taken at \S+ and \S+, 2\.2 s apart/);
    expect(text).toMatch(/\(malloc\) grew by .*direct buffers, most of them held by Shop\.thumbnails/);
    expect(text).toMatch(/total[\s\S]*The heap is limited to [\d.]+ MiB/);
    const evidence = await evaluate(textsOf('.evidence'));
    expect(evidence).toHaveLength(rows.length);
    for (const shown of [
      /at Shop\.audit\(/,
      /What grew.*Shop\.sessions/,
      /static Shop\.sessions[\s\S]*62,000.*Shop\$Session/,
    ])
      expect(evidence).toContainEqual(expect.stringMatching(shown));

    const press = (key) => send('Input.dispatchKeyEvent', { type: 'rawKeyDown', key });
    expect(await evaluate('picture.querySelectorAll(\'[tabindex="0"]\').length')).toBe(1);
    await evaluate(`${part(/sessions/)}.focus(), ${part(/sessions/)}.click()`);
    await press('ArrowDown');
    expect(await evaluate('document.activeElement.title')).toMatch(/^elementData/);
    for (let level = 0; level < 2; level++) await press('Escape');
    expect(await share()).toBeCloseTo(0.61, 1);

    await evaluate("search.value = 'SHOP.index'; search.dispatchEvent(new Event('input'))");
    expect(await evaluate(textsOf('.stack[open]:not([hidden]) b'))).toEqual(['indexer']);
    await expectToFitAPhone(send, evaluate);
    expect(await evaluate("document.querySelector('.bar').offsetWidth")).toBeGreaterThan(30);
    expect(await evaluate("document.querySelector('.cards i').offsetWidth")).toBeGreaterThan(6);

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
  inBrowser("a crash's thread is first and open, with its machine frames", () =>
    withJvm(jdk, [], async (jvm) => {
      const file = jvm.path('report.html');
      await ask('triage', await jvm.core('segv'), '--html', file, '--with-contents');
      await withPage(file, async ({ send, evaluate }) => {
        const [first] = await evaluate(textsOf('.stack:first-of-type[open]'));
        expect(first).toMatch(/^main crashed[\s\S]*Unsafe_PutLong.*libjvm\.so[\s\S]*at Workload\./);
        expect((await evaluate(textsOf('.evidence')))[0]).toContain('Unsafe_PutLong');
        const sections = await evaluate(textsOf('details:not([class]) summary'));
        expect(await evaluate('document.body.textContent')).toContain(
          `it has string contents, ${sections.join(', ')}.`,
        );
        await expectToFitAPhone(send, evaluate);
      });
    }),
  );

  test('the picture shows the leaked loaders under their array', () =>
    withCoreOf(jdk, [], 'LoaderLeak 1500', async (core) => {
      await ask('triage', core, '--html', `${core}.html`);
      expect(readFileSync(`${core}.html`, 'utf8')).toMatch(/title="1,500 × [^"]*Loader retains/);
    }));

  test("in Markdown, threads' and files' names stay text", () =>
    withCase(jdk, [], 'Ailments crowd', async (jvm) => {
      const { out } = await cli(['triage', await snapshotOfCase(jvm, '[a](b) @all'), '--format', 'markdown']);
      const prose = out.replace(/^(`{3,})text$[\s\S]*?^\1$/gm, '').replace(/`[^`\n]*`/g, '');
      expect(out).toContain('# \\[a\\](b) `@all`');
      expect(prose).toContain('\\<img src=x onerror=alert(1)\\>');
      expect(prose).not.toMatch(/(?<!\\)[<[]|@/);
      expect(out).toMatch(/^```text\n"/m);
      expect(out).not.toContain('\x1b');
    }));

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
        expect((await cli(['triage', image, '--format', 'markdown'])).out).not.toMatch(/secret-|leaked request/);
        const whole = await page('--with-contents');
        for (const secret of secrets) expect(whole).toMatch(secret);
      },
      { launcher: ['/usr/bin/env', 'TOKEN=secret-variable'] },
    ),
  );
});
