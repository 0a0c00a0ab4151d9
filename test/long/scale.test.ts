import { expect, test } from 'vitest';
import { withCoreOf } from '../support/cases.ts';
import { program } from '../support/cli.ts';
import { jdksOf, sample } from '../support/jdks.ts';

const LIMITED = { env: { ...process.env, NODE_OPTIONS: '--max-old-space-size=512' } };
const LONG = { timeout: 600_000 };

function askIn512Megabytes(...words) {
  const { status, stdout, stderr } = program([...words, '--json'], LIMITED);
  expect([status, stderr]).toEqual([0, '']);
  return JSON.parse(stdout);
}

test.each(jdksOf(21))('the paths to the leaves of a large tree of many subclasses fold into one', LONG, (jdk) =>
  withCoreOf(jdk, ['-Xmx400m', '-XX:+UseSerialGC'], 'BigTree', (core) => {
    expect(askIn512Megabytes('why', core, '--class', 'BigTree$Leaf').rows).toMatchObject([
      { via: 'class BigTree' },
      { via: 'static BigTree.root' },
      { via: 'left|right', class: 'BigTree$Node', repeats: true },
      { via: 'left|right', class: 'BigTree$Leaf', instances: 4_194_304 },
    ]);
  }),
);

test.each(jdksOf(21))('paths that are all different are folded below some depth, and say so', LONG, (jdk) =>
  withCoreOf(jdk, ['-XX:+UseSerialGC'], 'Tangle 21', (core) => {
    const { summary, rows } = askIn512Megabytes('why', core, '--class', 'Tangle$Leaf');
    expect(summary).toMatchObject({ instances: 1 << 20, foldedBelow: expect.any(Number) });
    expect(rows[1]).toMatchObject({ via: 'static Tangle.root', instances: 1 << 20 });
  }),
);

test.each(sample(jdksOf(21, 25)))('100,000 deep virtual threads are one group on $name', LONG, (jdk) =>
  withCoreOf(jdk, ['-Xmx1g'], 'ManyVirtual 150', (core) => {
    const { rows } = askIn512Megabytes('threads', core, '--group');
    expect(rows[0].count).toBe(100_000);
    expect(rows[0].frames.filter(({ method }) => method === 'descend')).toHaveLength(150);
    const { stdout } = program(['threads', core], LIMITED);
    expect(stdout).toContain('   100000 threads have this stack: "#');
    expect(stdout.split('\n').length).toBeLessThan(1000);
    const unfolded = program(['threads', core, '--no-group', '--limit', 50], LIMITED).stdout;
    expect(unfolded.match(/^"" #\d+ virtual/gm).length).toBeGreaterThan(20);
  }),
);

test.each(jdksOf(21))('a thread can own 500,000 locks', LONG, (jdk) =>
  withCoreOf(jdk, [], 'ManyLocks 500000', (core) => {
    expect(askIn512Megabytes('threads', core, 'main').rows[0].synchronizers).toHaveLength(500_000);
  }),
);
