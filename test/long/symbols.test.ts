import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { Task } from '../../agent/base/task.ts';
import { encodeName } from '../../agent/formats/classfile/modified-utf8.ts';
import { symbolTables } from '../../agent/hotspot/symbols/symbol-table.ts';
import { ask, json, rowsBy, scratchFolder } from '../support/cli.ts';
import { withVm } from '../support/damage.ts';
import { jdks, jdksOf, RECENT, sample, WORKLOAD_JAR } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';
import { asJcmdPrints, jcmdSymbols } from '../support/oracles.ts';

/** Checks a core's symbols against jcmd and against themselves, and gives each table's statistics. */
async function checkSymbols(jvm, takeCore = () => jvm.core()) {
  const listed = jvm.jdk.major >= 11 ? jcmdSymbols(jvm.jcmd('VM.symboltable', '-verbose')) : undefined;
  const core = await takeCore();
  const { rows } = await ask('symbols', core);
  expect(rows.length).toBeGreaterThan(10_000);
  if (listed) expect(listed.runtime.length).toBeGreaterThan(0);
  for (const [table, names] of Object.entries(listed ?? {})) {
    const walked = rows.filter((row) => row.table === table).map(({ name }) => asJcmdPrints(encodeName(name)));
    expect(walked.sort()).toEqual(names);
  }
  const notFoundAgain = withVm(core, (vm) => {
    const tables = rowsBy(symbolTables(vm, new Task()), 'name');
    return rows.filter(({ name, address, table }) => tables[table].find(encodeName(name)) !== Number(address));
  });
  expect(notFoundAgain).toEqual([]);
  const lookup = await json('symbol', core, 'größe', '名前', '𝒳', 'java.util.concurrent.TimeUnit', 'größer');
  expect(lookup.rows.map(({ matched }) => matched)).toEqual([
    'größe',
    '名前',
    '𝒳',
    'java/util/concurrent/TimeUnit',
    null,
  ]);
  expect(lookup.status).toBe(1);
  const statistics = rowsBy((await ask('symbols', core, '--stats')).rows, 'table');
  expect(statistics.runtime.symbols).toBe(rows.filter(({ table }) => table === 'runtime').length);
  return { core, ...statistics };
}

describe.each(sample(jdks))('symbols on $name', (jdk) => {
  test('equal those that the JVM lists, and are all found again', () =>
    withJvm(jdk, [], async (jvm) => {
      const { core, dynamic } = await checkSymbols(jvm);
      expect(dynamic.inUse).toBe(false);
      expect((await ask('info', core)).summary.major).toBe(jdk.major);
    }));

  test('after a rehash', () =>
    withJvm(jdk, [], async (jvm) => {
      const { runtime } = await checkSymbols(await jvm.run('rehash'));
      expect(runtime.hash).toMatch(/HalfSipHash|Murmur/);
    }));
});

test.each(jdksOf(8, 11))('a CDS archive made with $name', (jdk) => {
  const archive = ['-XX:+UnlockDiagnosticVMOptions', `-XX:SharedArchiveFile=${join(scratchFolder(), 'own.jsa')}`];
  const logging = jdk.major > 8 ? ['-Xlog:cds+hashtables'] : [];
  const log = execFileSync(jdk.tool('java'), [...archive, ...logging, '-Xmx128m', '-Xshare:dump'], {
    encoding: 'utf8',
  });
  return withJvm(jdk, [...archive, '-Xshare:on', '-XX:+UseSerialGC'], async (jvm) => {
    const { shared } = await checkSymbols(jvm);
    expect(shared.symbols).toBe(jdk.major > 8 ? Number(/Number of entries +: +(\d+)/.exec(log)[1]) : 0);
    if (jdk.major > 8) expect(shared.valueOnly).toBeGreaterThan(0);
  });
});

test.each(sample(jdksOf(17, 21, ...RECENT)))('a dynamic archive on $name', (jdk) => {
  const archive = join(scratchFolder(), 'dynamic.jsa');
  execFileSync(jdk.tool('java'), [`-XX:ArchiveClassesAtExit=${archive}`, '-Xmx128m', '-cp', WORKLOAD_JAR, 'Workload'], {
    input: 'populate\n',
  });
  return withJvm(jdk, [`-XX:SharedArchiveFile=${archive}`], async (jvm) => {
    const { core, dynamic } = await checkSymbols(jvm);
    expect(dynamic.symbols).toBeGreaterThan(50);
    const [{ table, probes }] = (await ask('symbol', core, 'Workload$Sample', '--explain')).rows;
    expect(table).toBe('dynamic');
    expect(probes.map((probe) => probe.table)).toEqual(['shared', 'dynamic']);
    expect(probes[1].compared.at(-1)).toMatchObject({ name: 'Workload$Sample', outcome: 'match' });
  });
});

test.each(jdksOf(21))('no archive in use on $name', (jdk) =>
  withJvm(jdk, ['-Xshare:off'], async (jvm) => expect((await checkSymbols(jvm)).shared.inUse).toBe(false)),
);

test.each(jdksOf(21))('a core written by gcore on $name', (jdk) => {
  const small = ['-XX:CompressedClassSpaceSize=16m', '-XX:ReservedCodeCacheSize=16m', '-XX:+UseSerialGC'];
  return withJvm(jdk, small, async (jvm) => {
    const { core } = await checkSymbols(await jvm.run('populate'), () => jvm.gcore());
    expect(rowsBy((await ask('histo', core)).rows, 'class').Workload$Node.instances).toBe(10_000);
  });
});
