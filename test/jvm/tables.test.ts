import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { ask, json, rowsBy, scratchFolder, workloadStatics } from '../support/cli.ts';
import { collectorCases, jdksOf, RECENT, REQUIRED_MAJORS, sample, WORKLOAD_JAR } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const isPlain = (text) => /^[ -[\]-~]+$/.test(text);

/** Checks the interned strings against jcmd's and against lookups, and gives the core. */
async function checkStrings(jvm) {
  await jvm.run('populate', 'gc');
  const list = () => jvm.jcmd('VM.stringtable', '-verbose');
  // Attaching interns strings of its own.
  const listed = jvm.jdk.major >= 11 && list() && list();
  const core = await jvm.core();
  const { rows } = await ask('interned', core);
  const texts = rows.map(({ text }) => text);
  if (listed) {
    // Through 17 jcmd leaves out the archive's.
    const ours = rows.filter(({ table }) => table === 'runtime' || listed.includes('# Shared strings'));
    expect(
      ours
        .map(({ text }) => text)
        .filter(isPlain)
        .sort(),
    ).toEqual(
      listed
        .match(/(?<=^\d+: ).*/gm)
        .filter(isPlain)
        .sort(),
    );
  }
  const vm = open(core);
  expect(texts.map((text) => vm.interned(text)?.$address)).toEqual(rows.map(({ address }) => Number(address)));
  expect(vm.tables.map(({ name }) => name)).toContain('runtime-strings');
  vm.close();
  const { hostile } = await workloadStatics(core);
  expect(await json('interned', core, hostile.value, 'never interned', '--explain')).toMatchObject({
    status: 1,
    rows: [{ found: true, address: hostile.address }, { found: false }],
  });
  return core;
}

test.each(
  sample([
    ...collectorCases(['G1'], jdksOf(...REQUIRED_MAJORS)),
    ...collectorCases(['Serial', 'generational ZGC', 'Shenandoah'], jdksOf(21, 27)),
  ]),
)("interned strings equal jcmd's with $title", ({ jdk, flags }) => withJvm(jdk, flags, checkStrings));

const train = (jdk, flag) =>
  execFileSync(jdk.tool('java'), [flag, '-Xmx128m', '-XX:+UseG1GC', '-cp', WORKLOAD_JAR, 'Workload'], {
    input: 'populate\n',
    stdio: 'pipe',
  });

test.each(
  sample([
    ...jdksOf(17, 27).map((jdk) => ({
      jdk,
      archive: 'dynamic archive',
      make: 'ArchiveClassesAtExit',
      use: 'SharedArchiveFile',
      table: 'dynamic-classes',
    })),
    ...jdksOf(...RECENT).map((jdk) => ({
      jdk,
      archive: 'AOT cache',
      make: 'AOTCacheOutput',
      use: 'AOTCache',
      table: 'shared-classes',
    })),
  ]),
)(
  "the classes of the $archive are those that the JVM's log names on $jdk.name",
  ({ jdk, archive, make, use, table }) => {
    const file = join(scratchFolder(), 'archive');
    train(jdk, `-XX:${make}=${file}`);
    return withJvm(jdk, [`-XX:${use}=${file}`, '-XX:+UseG1GC', '-Xlog:class+load'], async (jvm) => {
      const core = await checkStrings(await jvm.run('define 1'));
      const classes = rowsBy((await ask('classes', core)).rows, 'class');
      const loaded = jvm.log.map((line) => /\] ([\w.$]+) source: (.*)/.exec(line)).filter(Boolean);
      expect(loaded.length).toBeGreaterThan(400);
      for (const [, name, source] of loaded)
        expect(classes[name].archive !== null, name).toBe(source.startsWith('shared objects file'));
      expect(classes.Workload$Sample.archive).toBe(archive);
      expect((await ask('tables', core, table, 'Workload$Sample')).rows[0].address).toBe(classes.Workload$Sample.klass);
      const [{ instructions }] = (await ask('methods', core, 'Workload', 'link', '--bytecode')).rows;
      expect(instructions.map(({ constant }) => constant)).toContain('Field Workload$Node.id:I');
      await ask('extract', core, '*', '-o', jvm.path('classes'));
    });
  },
);
