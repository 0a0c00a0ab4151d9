// The collections of other languages and libraries, against their own iterators.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { CASES, withCase } from '../support/cases.ts';
import { ask, cli, hex, rowsBy } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

const debian = (...names) => names.map((name) => `/usr/share/java/${name}.jar`);
const conda = (name) => [join(homedir(), `.cache/coldspot-servers/libraries/${name}.jar`)];
const SCALA = '{"a"=(2,[Some(1), None])}';
const LIBRARIES = [
  { title: 'Scala 2.11', word: 'scala', jars: debian('scala-library'), shown: SCALA },
  { title: 'Scala 2.12', word: 'scala', jars: conda('scala-library-2.12.21'), shown: SCALA },
  { title: 'Scala 2.13', word: 'scala', jars: conda('scala-library-2.13.18'), shown: SCALA },
  {
    title: 'Clojure',
    word: 'clojure',
    jars: debian('clojure-1.11', 'spec.alpha', 'core.specs.alpha'),
    shown: 'Atom[{:shop/ids=[1, 2], name=["a"]}]',
  },
  { title: 'Kotlin', word: 'kotlin', jars: conda('kotlin-stdlib-2.2.10'), shown: '(a, [])' },
  { title: 'Guava', word: 'guava', jars: debian('guava'), shown: '{"a"=1}' },
  { title: 'Caffeine', word: 'caffeine', jars: debian('caffeine'), shown: '{"a"=1}' },
].filter(({ jars }) => process.env.CI === 'true' || jars.every((jar) => existsSync(jar)));

const partsOf = (collection) => [...collection].flat();

async function withImage(path, use) {
  const vm = open(path);
  try {
    const result = await use(vm.class('Languages').statics, vm);
    expect(vm.problems).toEqual([]);
    return result;
  } finally {
    vm.close();
  }
}

describe.each(LIBRARIES.flatMap((library) => sample(jdksOf(11, 17, 25)).map((jdk) => ({ ...library, jdk }))))(
  '$title on $jdk.name',
  ({ jdk, word, jars, shown }) => {
    let jvm;
    beforeAll(async () => {
      jvm = new Jvm(jdk, ['-Xmx256m'], { program: ['-cp', [CASES, ...jars].join(':'), 'Languages', word] });
      await (await jvm.until(/^ready/)).rest();
      await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
      jvm.jcmd('GC.heap_dump', jvm.path('dump'));
    });
    afterAll(() => jvm?.dispose());

    test.each(['snapshot', 'dump'])('each collection of a %s iterates as its own iterator does', (name) =>
      withImage(jvm.path(name), async ({ samples, ids }) => {
        expect(samples.length).toBeGreaterThan(50);
        for (const [index, collection] of [...samples].entries())
          expect(
            partsOf(collection).map((part) => part?.id ?? 0),
            `${collection.$class.name} ${index}`,
          ).toEqual([...ids[index]]);
        expect(rowsBy((await ask('statics', jvm.path(name), 'Languages')).rows, 'field').shown.value).toBe(shown);
      }),
    );

    test.each(['snapshot', 'dump'])('a path in a %s has one step for the collection', (name) =>
      withImage(jvm.path(name), async ({ samples }) => {
        const wrong = [];
        let count = 0;
        for (const [index, collection] of [...samples].entries()) {
          const stride = Math.ceil(collection.$length / 40);
          for (const [position, entry] of collection.$items
            .map((each, at) => [at, each])
            .filter(([at]) => at % stride === 0)) {
            const steps = Array.isArray(entry)
              ? [
                  [entry[0], `{${entry[0]}}`],
                  [entry[1], `[${entry[0]}]`],
                ]
              : [[entry, `[${position}]`]];
            for (const [item, step] of steps) {
              if (item === null || item.$via.startsWith('Languages.weaklyHeld')) continue;
              // Scala 2.13 has the keys that share a hash in a list of tuples, whose items get no key in their path.
              if (Array.isArray(entry) && entry[0]?.id % 10 < 3 && /\[…\]\._[12]$/.test(item.$via)) continue;
              count++;
              if (item.$via !== `Languages.samples[${index}]${step}`)
                wrong.push([collection.$class.name, item.$via, step]);
            }
          }
        }
        expect(count).toBeGreaterThan(500);
        expect([...new Map(wrong.map((each) => [each[0], each])).values()]).toEqual([]);
        const { rows } = await ask('why', jvm.path(name), '--class', 'Languages$Item', '--fold');
        const steps = rows.filter(({ depth, instances }) => depth > 1 && instances > 0).map(({ step }) => step);
        expect([...new Set(steps)].filter((step) => !/^(\[\*\]|\{\*\}|_[12])$/.test(step))).toEqual([]);
      }),
    );

    test('a redacted image lists the same objects', async () => {
      await ask('redact', jvm.path('snapshot'), '-o', jvm.path('redacted'));
      const addressesIn = (name) =>
        withImage(jvm.path(name), ({ samples }) =>
          [...samples].map((each) =>
            partsOf(each)
              .map((part) => part?.$address)
              .join(),
          ),
        );
      expect(await addressesIn('redacted')).toEqual(await addressesIn('snapshot'));
    });
  },
);

test.each(sample(jdksOf(11, 17, 25)))('a map with a cycle is no damage, on $name', (jdk) =>
  withCase(jdk, ['--add-opens=java.base/java.util=ALL-UNNAMED'], 'MapSpin', async (jvm) => {
    await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
    jvm.jcmd('GC.heap_dump', jvm.path('dump'));
    for (const image of [jvm.path('snapshot'), jvm.path('dump')]) {
      const { seen } = rowsBy((await ask('statics', image, 'MapSpin')).rows, 'field');
      expect(seen.value).toBe('{1="row 1", 17="row 17", 2="row 2", 3="row 3"} (its nodes form a cycle)');
      const { rows } = await ask('object', image, seen.address);
      const first = JSON.parse((await cli(['eval', image, 'vm.class("MapSpin").statics.seen.table[1].$address'])).out);
      expect(rows.filter(({ kind }) => kind === 'cycle')).toMatchObject([{ address: hex(first) }]);
      for (const command of [['waste'], ['triage'], ['objects', '--class', 'java.util.HashMap']])
        await ask(command[0], image, ...command.slice(1));
    }
  }),
);
