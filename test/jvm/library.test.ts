import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { withCase } from '../support/cases.ts';
import { jdks, sample } from '../support/jdks.ts';

/** These are listed in the order of their tables, which Java goes through from elsewhere. */
const UNORDERED = /^(Set|Map)\.of/;

describe.each(sample(jdks))('open() on $name', (jdk) => {
  let vm, statics, printed;
  // The file stays readable for as long as it is open.
  beforeAll(() =>
    withCase(jdk, [], 'Containers', async (jvm) => {
      printed = jvm.log.map((line) => line.split('\t'));
      vm = open(await jvm.restingCore());
      statics = vm.class('Containers').statics;
    }),
  );
  afterAll(() => vm.close());

  test('each collection gives what Java iterates', () => {
    expect(printed.length).toBe(jdk.major > 8 ? 39 : 27);
    for (const [name, text] of printed) {
      const ours = [...statics.all.$get(name)].map((part) => (Array.isArray(part) ? part.join('=') : `${part}`));
      const java = text ? text.split(',') : [];
      expect(UNORDERED.test(name) ? ours.sort() : ours, name).toEqual(UNORDERED.test(name) ? java.sort() : java);
    }
  });

  test('fields are values, and hidden ones can be reached', () => {
    const { derived, numbers, keyed } = statics;
    expect({ ...derived, $size: 0 }).toEqual({
      shade: 2,
      big: 2n ** 63n - 1n,
      tenth: 0.1,
      letter: 'é',
      next: null,
      $size: 0,
    });
    expect([derived.$field('shade', 'Containers$Base'), derived.$field('$size')]).toEqual([1, 'own']);
    expect([numbers.length, numbers[1], numbers[3], [...numbers]]).toEqual([3, 5, undefined, [4, 5, 6]]);
    expect([derived, 7, 7n, null, 'absent'].map((key) => keyed.$get(key))).toEqual([
      'by object',
      'by long',
      'by long',
      'by null',
      undefined,
    ]);
    expect(['DAYS', Number.NaN].map((key) => keyed.$get(key))).toEqual(['by enum', 'by NaN']);
    expect([JSON.stringify(numbers), Object.values(numbers)]).toEqual(['[4,5,6]', [4, 5, 6]]);
    expect(() => [...statics.delegating]).toThrow(/no collection/);
    expect(derived.$class).toBe(vm.class('Containers$Derived'));
    expect(derived.$class.superclass.name).toBe('Containers$Base');
    expect(numbers.$retained).toBe(numbers.$size);
    expect(numbers.$path.at(-1)).toMatchObject({ via: 'static Containers.numbers' });
  });

  test('a thread leads to its lock and to the holder', () => {
    const waiter = vm.threads.find(({ name }) => name === 'waiter');
    expect([waiter.state, waiter.blockedBy.name, waiter.blocker.$address]).toEqual([
      'BLOCKED',
      'main',
      statics.lock.$address,
    ]);
    const frame = waiter.blockedBy.frames.at(-1);
    expect([frame.class, frame.method, frame.locks[0].$address]).toEqual(['Containers', 'main', statics.lock.$address]);
    expect(vm.problems).toEqual([]);
  });
});
