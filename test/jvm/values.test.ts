import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { CASES } from '../support/cases.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { headerOf, withDamage, withVm } from '../support/damage.ts';
import { jdks, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

const SEED = process.env.COLDSPOT_SEED ?? '1';

function pairsIn(list) {
  const all = [...list];
  return all.flatMap((value, index) => (index % 2 === 0 ? [[value, all[index + 1]]] : []));
}

describe.each(sample(jdks))('values on $name', (jdk) => {
  let jvm, image, vm, statics;
  beforeAll(async () => {
    jvm = await new Jvm(jdk, ['-XX:+UseSerialGC'], { program: ['-cp', CASES, 'Values', SEED] }).until(/^ready/);
    image = await jvm.restingCore();
    vm = open(image);
    statics = vm.class('Values').statics;
  });
  afterAll(() => {
    vm?.close();
    return jvm.dispose();
  });

  test('each is what toString gives', () => {
    const pairs = pairsIn(statics.texts);
    expect(pairs.length).toBeGreaterThan(2000);
    const differing = pairs.filter(([value, text]) => `${value}` !== text);
    expect(differing.slice(0, 10).map(([value, text]) => [value.$class.name, `${value}`, text])).toEqual([]);
  });

  test('each collection iterates as in Java', () => {
    const pairs = pairsIn(statics.collections);
    expect(pairs.length).toBeGreaterThan(180);
    const identity = (part) => part?.$address ?? part;
    for (const [collection, parts] of pairs)
      expect([...collection].flat().map(identity), collection.$class.name).toEqual([...parts].map(identity));
  });

  test("an exception's trace is printStackTrace's, whether or not Java was ever asked for it", async () => {
    const pairs = pairsIn(statics.traces);
    expect(pairs.length).toBe(8);
    const withoutModules = (text) =>
      text
        .trim()
        .replaceAll('\t', '    ')
        .replace(/at [\w.]+\//g, 'at ');
    for (const [throwable, text] of pairs) expect(throwable.$trace).toBe(withoutModules(text));
    const [[first]] = pairs;
    expect((await ask('object', image, `0x${first.$address.toString(16)}`)).summary.trace).toEqual(
      first.$trace.split('\n'),
    );
  });

  test('cycles end, and a view that cannot be listed is no problem', async () => {
    const { endless, unlisted } = rowsBy((await ask('statics', image, 'Values')).rows, 'field');
    expect(endless.value).toMatch(/^\[\[java.util.ArrayList@0x\w+, Optional\[Optional\[.*AtomicReference|Optional@0x/);
    expect(unlisted.value).toMatch(/UnmodifiableSet@0x/);
    expect(vm.problems).toEqual([]);
  });

  test('a chain that damage made a circle is a problem', async () => {
    const [list] = pairsIn(statics.collections).find(([each]) => each.$class.name === 'java.util.LinkedList');
    const hex = ({ $address }) => `0x${$address.toString(16)}`;
    const [first, next] = await Promise.all(
      [
        [list, 'first'],
        [list.first.next, 'next'],
      ].map(async ([object, field]) => rowsBy((await ask('object', image, hex(object))).rows, 'field')[field].slot),
    );
    const bytes = withVm(image, ({ memory }) => memory.bytes(Number(first), headerOf(image).referenceSize));
    expect(await withDamage(image, next, bytes, () => json('object', image, hex(list)))).toMatchObject({
      status: 3,
      problems: expect.arrayContaining([
        expect.objectContaining({ message: expect.stringContaining('runs in a circle') }),
      ]),
    });
  });
});
