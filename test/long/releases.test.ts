// Every command, on every build that is installed. "npm run sweep:releases" runs all of them, and CI a sample.
import { describe, expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, json } from '../support/cli.ts';
import { everyQuery } from '../support/every-query.ts';
import { describeCrashes, describeHangs } from '../support/incidents.ts';
import { collectorCases, everyBuild, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const BUILDS = sample(everyBuild);

/** The commands that `everyQuery` leaves out because they are slow, write files or need a second image. */
const otherQueries = (image, earlier) => [
  ['triage', image],
  ['triage', earlier, image],
  ['triage', image, '--html', `${image}.html`],
  ['diff', earlier, image],
  ['footprint', image],
  ...['malloc', 'nmt', 'mappings'].map((view) => ['footprint', image, '--by', view]),
  ['process', image],
  ['remsets', image],
  ['threads', image, '--mixed', '--locals'],
  ['threads', image, '--group', '--blocked'],
  ['crash', image, '--mixed'],
  ['eval', image, "vm.class('Workload').statics.map.size"],
  ['extract', image, 'Workload*', '-o', `${image}.classes`],
  ['hprof', image, '--live', '-o', `${image}.hprof`],
  ['redact', image, '-o', `${image}.redacted`],
  ['triage', `${image}.redacted`],
  ['snapshot', image, '-o', `${image}.again`],
];

/** What such a JVM or image really lacks. A command then refuses with this reason, or leaves that part out. */
const LACKS = /has no card table|only G1|this core lacks their shared file/;

describe.each(sample(collectorCases(undefined, everyBuild)))('$title', ({ jdk, flags }) =>
  test('every command answers whole about a resting JVM, from a core and from a snapshot', () =>
    withJvm(jdk, [...flags, '-XX:NativeMemoryTracking=summary'], async (jvm) => {
      const [earlier, snapshot] = ['earlier', 'snapshot'].map((name) => jvm.path(name));
      await ask('snapshot', jvm.pid, '-o', earlier);
      await jvm.run('populate', 'weak', 'gc');
      await ask('snapshot', jvm.pid, '-o', snapshot);
      const failures = [];
      for (const image of [snapshot, await jvm.core()]) {
        const queries = (await everyQuery(image)).map(([name, ...rest]) => [name, image, ...rest]);
        for (const words of [...queries, ...otherQueries(image, earlier)]) {
          const { status, err } = await json(...words);
          const isLack =
            status > 1 &&
            err
              .trim()
              .split('\n')
              .every((line) => LACKS.test(line));
          if (status !== 0 && !isLack) failures.push(`${words.join(' ').replaceAll(jvm.folder, '')}: ${status} ${err}`);
        }
      }
      expect(failures).toEqual([]);
    })),
);

describeHangs(BUILDS);

describeCrashes(BUILDS);

// The first updates of 8 do not count these errors.
describe.each(BUILDS.filter(({ name }) => name !== '1.8.0_112'))('$name', (jdk) => {
  const errorsOf = (command) =>
    withCase(jdk, ['-XX:MaxMetaspaceSize=24m'], command, async (jvm) => {
      const core = await jvm.restingCore();
      const { rows } = await ask('triage', core);
      const { outOfMemoryErrors } = (await ask('crash', core)).summary;
      return {
        outOfMemoryErrors,
        finding: /The JVM has thrown .*/.exec(rows.map(({ finding }) => finding).join('\n'))?.[0],
      };
    });

  test('an OutOfMemoryError of metaspace is not blamed on the heap', async () => {
    expect(await errorsOf('MetaspaceFiller')).toEqual({
      outOfMemoryErrors: { Metaspace: 1 },
      finding: 'The JVM has thrown OutOfMemoryError (Metaspace: 1).',
    });
    expect((await errorsOf('MetaspaceFiller 100')).outOfMemoryErrors).toEqual({
      [jdk.major < 20 ? 'Java heap space or Metaspace' : 'Metaspace']: 1,
    });
  });
});
