// The right answers for images of test/cases/ParkedVirtual.java.
import { setTimeout } from 'node:timers/promises';
import { withCase } from './cases.ts';
import { json } from './cli.ts';
import { histogramOf } from './oracles.ts';

const heldCounts = (histogram) =>
  Object.fromEntries(
    Object.entries(histogram).flatMap(([name, [count]]) => (/^ParkedVirtual\$[A-Z]/.test(name) ? [[name, count]] : [])),
  );

/** Its live objects of the case's own classes, and the kinds of its problems. */
export async function heldIn(image) {
  const { rows, problems } = await json('histo', image, '--live');
  return { counts: heldCounts(histogramOf(rows)), problems: [...new Set(problems.map(({ kind }) => kind))] };
}

export const heldByJcmd = (jvm) => heldCounts(histogramOf(jvm.jcmd('GC.class_histogram')));

/** For each round, what images from before, during and after a collection hold, and what jcmd counts. */
export const parkedRounds = ({ jdk, flags }, rounds) =>
  withCase(jdk, ['-Xms256m', '-Xmx256m', ...flags], 'ParkedVirtual', async (jvm) => {
    const look = async () => {
      await json('snapshot', jvm.pid, '-o', jvm.path('image'), '--force');
      return heldIn(jvm.path('image'));
    };
    const results = [];
    for (let round = 0; round < rounds; round++) {
      await jvm.run('renew');
      const before = await look();
      jvm.child.stdin.write('collect\n');
      await setTimeout((round * 7) % 60);
      jvm.child.kill('SIGSTOP');
      await jvm.untilStopped();
      const during = await look();
      jvm.child.kill('SIGCONT');
      await (await jvm.until(/^done/)).rest();
      const after = await look();
      results.push({ before, during, after, expected: heldByJcmd(jvm) });
    }
    return results;
  });
