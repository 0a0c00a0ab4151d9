// The roots and flags that change what a full collection leaves.
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CASES, withCase } from '../support/cases.ts';
import { ask, json } from '../support/cli.ts';
import { collectorCases, jdks, sample } from '../support/jdks.ts';
import { histogramOf } from '../support/oracles.ts';

const countsOf = (histogram, pattern) =>
  Object.fromEntries(
    Object.entries(histogram).flatMap(([name, [count]]) => (pattern.test(name) ? [[name, count]] : [])),
  );

/** The live instances of some classes, which must be those that the JVM's own collection then leaves. */
const withLive = (jdk, flags, command, pattern, use) =>
  withCase(jdk, flags, command, async (jvm) => {
    const image = jvm.path('image');
    await jvm.untilIdle();
    await ask('snapshot', jvm.pid, '-o', image);
    const counts = countsOf(histogramOf((await ask('histo', image, '--live')).rows), pattern);
    expect(counts).toEqual(countsOf(histogramOf(jvm.jcmd('GC.class_histogram')), pattern));
    return use(counts, image);
  });

const rootOf = async (image, name) => (await ask('why', image, '--class', name)).rows[0].via;
const COMPACTING = ['-XX:+UseSerialGC', '-XX:MarkSweepAlwaysCompactCount=1'];

test.each(sample(collectorCases(['Serial', 'Parallel', 'CMS', 'G1', 'Shenandoah', 'ZGC', 'generational ZGC'])))(
  'without class unloading, every loader is a root: $title',
  ({ jdk, flags }) =>
    withLive(jdk, [...flags, '-Xnoclassgc'], 'DroppedLoaders', /^DroppedLoaders/, async (counts, image) => {
      expect(counts).toEqual({ DroppedLoaders$Payload: 20 });
      expect(await rootOf(image, 'DroppedLoaders$Payload')).toBe('class loader (class unloading is off)');
      expect((await ask('triage', image)).rows).toContainEqual(
        expect.objectContaining({ severity: 'medium', finding: expect.stringContaining('class unloading is off') }),
      );
    }),
);

describe.each(sample(jdks))('$name', (jdk) => {
  test('with class unloading, dropped loaders are garbage', () =>
    withLive(jdk, COMPACTING, 'DroppedLoaders', /^DroppedLoaders/, (counts) => expect(counts).toEqual({})));

  test.each([
    [1000, { IdleSoftReferences$Idle: 1, IdleSoftReferences$Used: 1 }],
    [1, { IdleSoftReferences$Used: 1 }],
  ])('a soft reference that has been idle for too long keeps nothing alive, at %i ms a MB', (milliseconds, expected) =>
    withLive(
      jdk,
      [...COMPACTING, `-XX:SoftRefLRUPolicyMSPerMB=${milliseconds}`],
      'IdleSoftReferences',
      /^IdleSoft/,
      async (counts, image) => {
        expect(counts).toEqual(expected);
        const [{ address }] = (await ask('objects', image, '--class', 'IdleSoftReferences$Idle')).rows;
        expect((await json('why', image, address)).summary.strength).toBe(milliseconds === 1 ? 'weak' : 'soft');
      },
    ),
  );

  test('without C2, a soft reference ages by the heap that is committed', () =>
    withLive(
      jdk,
      [...COMPACTING, '-Xms8m', '-Xmx2g', '-XX:TieredStopAtLevel=1', '-XX:SoftRefLRUPolicyMSPerMB=10'],
      'IdleSoftReferences',
      /^IdleSoft/,
      (counts) => expect(counts.IdleSoftReferences$Idle).toBe(jdk.major < 17 ? 1 : undefined),
    ));

  test("a debugger's breakpoints and locals, and the management beans, are roots", () => {
    const flags = [
      ...COMPACTING,
      `-agentpath:${join(CASES, 'libAgentRoots.so')}`,
      ...['-Xcomp', '-XX:CompileCommand=quiet', '-XX:CompileCommand=compileonly,AgentRoots::sleeper'],
      ...(jdk.major > 8 ? ['--add-opens=java.management/sun.management=ALL-UNNAMED'] : []),
    ];
    return withLive(jdk, flags, 'AgentRoots forget', /^AgentRoots\$[A-Z]|MemoryPoolImpl$/, async (counts, image) => {
      expect(counts).toMatchObject({ AgentRoots$SetByDebugger: 1, AgentRoots$UnderBreakpoint: 1 });
      expect(counts['sun.management.MemoryPoolImpl']).toBeGreaterThan(3);
      expect(await rootOf(image, 'AgentRoots$SetByDebugger')).toBe('debugger of thread "sleeper"');
    });
  });

  test('an object that only the instructions of a running method name is live', () => {
    const flags = [...COMPACTING, '-Xbatch', '-XX:-TieredCompilation', '-XX:CompileCommand=quiet'];
    flags.push('-XX:CompileCommand=dontinline,CodeConstant::*');
    return withLive(jdk, flags, 'CodeConstant', /^CodeConstant\$[A-Z]/, async (counts, image) => {
      expect(counts).toEqual({ CodeConstant$Folded: 1 });
      expect(await rootOf(image, 'CodeConstant$Folded')).toMatch(/^running code of thread "worker"/);
    });
  });
});
