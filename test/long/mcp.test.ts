import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, rowsBy } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { withMcp } from '../support/mcp.ts';
import { NUMBER, secretsIn, TEXT, withSecrets } from '../support/secrets.ts';

const INPUTS = {
  crash: [{ locals: true, mixed: true }],
  threads: [{ locals: true, mixed: true }, { group: true }],
  files: [{ holders: true }],
  process: [{}, { only: ['environment'] }, { only: ['counters'] }],
  retained: [{}, { by: 'loader' }],
  why: [{ class: 'Account' }, { class: 'java.lang.String' }],
  objects: [
    'java.lang.String',
    'Long',
    'java.lang.StringBuilder',
    'Double',
    'AtomicLong',
    'IllegalStateException',
    'Secrets$Account',
    'java.util.HashMap',
    'java.lang.ClassNotFoundException',
  ].map((name) => ({ class: name })),
  statics: [{ class: 'Secrets' }, { class: 'java.lang.System' }],
  footprint: [{}, { by: 'malloc' }, { by: 'buffers' }],
  methods: [{ class: 'Secrets' }],
};
const ABOUT_AN_OBJECT = ['object', 'why', 'referrers', 'retained', 'whatis'];

/** The text of the first pages of every tool's answers, and of those about the objects that have the secrets. */
async function everyAnswer(client, images, image) {
  const texts = [];
  async function record(name, input, pages = 8) {
    let first;
    for (let cursor, count = 0; count < pages && (count === 0 || cursor); count++) {
      const where = name === 'diff' ? { before: images[0], after: image } : { image };
      const result = await client.callTool({ name, arguments: { ...where, ...input, limit: 500, cursor } });
      texts.push(JSON.stringify(result));
      first ??= result.structuredContent;
      cursor = result.structuredContent?.nextCursor;
    }
    return first?.rows ?? [];
  }
  for (const { name, inputSchema } of (await client.listTools()).tools)
    if (!inputSchema.required.includes('address')) for (const input of INPUTS[name] ?? [{}]) await record(name, input);
  await record('diff', { only: ['holders'] });
  await record('triage', { image: images[0], later: image });
  const seen = new Set();
  for (let level = await record('statics', { class: 'Secrets' }), depth = 0; depth < 3; depth++) {
    const addresses = level
      .flatMap(({ address, keyAddress }) => [address, keyAddress])
      .filter((each) => each && !seen.has(each));
    level = [];
    for (const address of new Set(addresses)) {
      seen.add(address);
      level.push(...(await record('object', { address }, 1)).slice(0, depth === 0 ? 20 : 4));
      for (const name of ABOUT_AN_OBJECT.slice(1, depth < 2 ? undefined : 2)) await record(name, { address }, 1);
    }
  }
  return texts.join('\n');
}

function leaksIn(text, path) {
  writeFileSync(path, text);
  const numbers = [NUMBER, BigInt.asIntN(32, NUMBER), new Float64Array(BigInt64Array.of(NUMBER).buffer)[0]].map(String);
  // A byte[] or a char[] is listed an element to a row.
  const elements = [
    ...text.matchAll(/\\"type\\":\\"(?:byte|char|long)\\",\\"value\\":(?!\\"<redacted>)[^}]*\\"element/g),
  ];
  return [...secretsIn(path), ...numbers.filter((each) => text.includes(each)), ...elements.slice(0, 1).map(String)];
}

test.each(sample(jdksOf(8, 11, 17, 25, 27)))('no default answer has a planted secret, on $name', (jdk) =>
  withSecrets(jdk, [], async (jvm) => {
    const images = ['first', 'snapshot', 'dump'].map((name) => jvm.path(name));
    for (const image of images.slice(0, 2)) await ask('snapshot', jvm.pid, '-o', image);
    jvm.jcmd('GC.heap_dump', images[2]);
    images.push(await jvm.abort());
    await withMcp(images, async (call, client) => {
      for (const image of images.slice(1)) {
        expect(leaksIn(await everyAnswer(client, images, image), jvm.path('answers')), image).toEqual([]);
        const findings = (rows) => rows.map(({ severity, kind }) => [severity, kind]);
        expect(findings((await call('triage', { image })).rows)).toEqual(findings((await ask('triage', image)).rows));
      }
      const { accounts, master } = rowsBy(
        (await call('statics', { image: images[1], class: 'Secrets' })).rows,
        'field',
      );
      expect(master.value).toBe('<redacted>');
      const { rows } = await call('object', { image: images[1], address: accounts.address });
      expect(rowsBy(rows, 'field').size.value).toBe(20_002);
    });
    // The same questions do find them where contents are allowed.
    await withMcp([...images, '--with-contents'], async (_, client) => {
      const text = await everyAnswer(client, images, images[2]);
      expect(leaksIn(text, jvm.path('answers'))).toEqual(
        expect.arrayContaining([
          `${NUMBER}`,
          expect.stringContaining(TEXT.slice(0, 8)),
          expect.stringContaining('element'),
        ]),
      );
    });
  }),
);

test.each(jdksOf(17))('a long call reports its progress, and can be cancelled', (jdk) =>
  withCase(jdk, ['-Xmx1g'], 'Mesh 8000000', async (jvm) => {
    await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
    await withMcp([jvm.path('image'), '--no-index'], async (call) => {
      const controller = new AbortController();
      const cancelled = call(
        'retained',
        {},
        { signal: controller.signal, onprogress: () => controller.abort('enough') },
      );
      await expect(cancelled).rejects.toThrow(/enough/);
      // Had the first call run on, its graph would be there, and this one would have nothing to report.
      const reports = [];
      const { summary } = await call('retained', {}, { onprogress: (report) => reports.push(report) });
      expect(summary.liveObjects).toBeGreaterThan(8_000_000);
      expect(reports.length).toBeGreaterThan(1);
      expect(reports.map(({ progress }) => progress)).toEqual(reports.map((_, index) => index + 1));
      expect(reports[0].message).toMatch(/^[A-Z].*: \d+%$/);
    });
  }),
);
