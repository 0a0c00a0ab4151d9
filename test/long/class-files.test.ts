import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { open } from '../../agent/api/index.ts';
import { classFileNames } from '../../agent/export/class-files/file-names.ts';
import { CASES, withCoreOf } from '../support/cases.ts';
import { ask, cli, rowsBy, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { codeByClass, javap, WITHOUT_C2 } from '../support/javap.ts';
import { jdks, jdksOf, ROOT, sample } from '../support/jdks.ts';
import { Jvm } from '../support/jvm.ts';

const RECORDS = `public sealed interface Shape {
  record Box<T>(@Extracted.Note T item, @Extracted.Use int side) implements Shape { }
  record Dot() implements Shape { }
  static String describe() { return new Box<>("a", 2) + " " + new Dot() + Shape.class.getPermittedSubclasses().length; }
}`;

/** All that javap -v says, in any order, but for the pool, to which the JVM adds. */
const verbose = (jdk, files) =>
  javap(jdk, '-v', ...files)
    .split('\n')
    .filter((line) => !/^Classfile|Last modified|checksum|^ +#\d+ = [A-Z]\w+ /.test(line))
    .sort();

describe.each(sample(jdks))('on $name', (jdk) => {
  const words = jdk.major >= 17 ? ['Extracted', 'Shape'] : ['Extracted'];
  let jvm;
  let image;
  let originals;

  beforeAll(async () => {
    const folder = scratchFolder();
    originals = join(folder, 'originals');
    mkdirSync(originals);
    writeFileSync(join(folder, 'Shape.java'), RECORDS);
    const sources = [join(ROOT, 'test/cases/Extracted.java'), join(folder, 'Shape.java')].slice(0, words.length);
    execFileSync(jdk.tool('javac'), [WITHOUT_C2, '-g', '-parameters', '-d', originals, ...sources]);
    jvm = new Jvm(jdk, ['-Xbatch'], { folder, program: ['-cp', originals, ...words] });
    image = jvm.path('image');
    await (await jvm.until(/^ready/)).rest();
    await ask('snapshot', jvm.pid, '-o', image);
  });
  afterAll(() => jvm?.dispose());

  test('extracted classes have all that the originals have, pass the verifier and run', async () => {
    const folder = jvm.path('own');
    for (const name of words) await ask('extract', image, `${name}*`, '-o', folder);
    const names = readdirSync(originals);
    expect(names.length).toBeGreaterThan(6);
    const inside = (root) => names.map((name) => join(root, name));
    expect(verbose(jdk, inside(folder))).toEqual(verbose(jdk, inside(originals)));
    const output = execFileSync(jdk.tool('java'), ['-Xverify:all', '-cp', folder, ...words], {
      encoding: 'utf8',
      input: '',
      env: {},
    });
    expect(output.trim().split('\n')).toEqual([...jvm.log, 'ready']);
  });

  test("the JDK's own classes, archived or generated, have their code", async () => {
    const { rows } = await ask('extract', image, '*', '-o', jvm.path('all'));
    const plain = rows.filter((row) => /^java\.(util|io)\.[^/]*$/.test(row.class));
    expect(plain.length).toBeGreaterThan(80);
    const code = (places) => codeByClass(javap(jdk, '-c', ...places));
    expect(code(plain.map(({ file }) => file))).toEqual(code(plain.map((row) => row.class)));
    const generated = rows.filter((row) => row.class.includes('/'));
    expect(generated.length).toBeGreaterThan(2);
    expect(code(generated.map(({ file }) => file)).length).toBe(generated.length);
  });

  test('bytecode is printed as javap prints it', async () => {
    for (const name of ['Extracted', 'java.util.concurrent.ConcurrentHashMap', 'java.lang.Math']) {
      const { rows } = await ask('methods', image, name, '--bytecode');
      const plain = (line) => line.replace(/\{.*/, '').replace(/\s+/g, ' ').trim();
      const ours = rows.flatMap(({ instructions }) => instructions);
      const theirs = javap(jdk, '-c', '-cp', originals, name).match(/^ +\d+: [a-z].*/gm);
      const shown = ours.map(({ bci, instruction, operands }) => plain(`${bci}: ${instruction} ${operands}`));
      expect(shown.sort()).toEqual(theirs.map((line) => plain(line.replace(/\/\/.*/, ''))).sort());
    }
    const { out } = await cli(['methods', image, 'Extracted', 'all', '--bytecode']);
    for (const text of [
      '// Field Extracted.j:J',
      '// long 3000000000l',
      '// float 2.5f',
      '// double 1.0E300d',
      '{ -5: ',
      'invokeExact:(Ljava/lang/String;)I',
      'java/lang/Throwable goes to',
    ])
      expect(out).toContain(text);
  });

  test('counters and compiled state are those of the run', async () => {
    const methods = rowsBy((await ask('methods', image, 'Extracted')).rows, 'method');
    expect(methods.counted).toMatchObject({
      compiled: true,
      tier: 3,
      invocations: 3000,
      backedges: 9000,
      modifiers: 'static',
    });
    expect(methods.all).toMatchObject({ compiled: false, tier: null, invocations: 3 });
    expect(methods.elsewhere).toMatchObject({ codeBytes: 0, invocations: 0 });
  });
});

test.each(jdksOf(8, 25))("a debugger's breakpoint does not show in the code on $name", async (jdk) => {
  const agent = '-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:0';
  const jvm = await new Jvm(jdk, [agent], { program: ['-cp', CASES, 'Extracted'] }).until(/^ready/);
  const [port] = /\d+$/.exec(jvm.log[0]);
  const jdb = spawn(jdk.tool('jdb'), ['-connect', `com.sun.jdi.SocketAttach:hostname=127.0.0.1,port=${port}`]);
  try {
    jdb.stdin.write('stop in Extracted.get()\nstop in Extracted.counted\n');
    for (let said = ''; !said.includes('Set breakpoint Extracted.counted'); ) said += await once(jdb.stdout, 'data');
    await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
    const [{ file }] = (await ask('extract', jvm.path('image'), 'E?tracted', '-o', jvm.path('out'))).rows;
    expect(codeByClass(javap(jdk, '-c', file))).toEqual(codeByClass(javap(jdk, '-c', join(CASES, 'Extracted.class'))));
  } finally {
    jdb.kill('SIGKILL');
    await jvm.dispose();
  }
});

test.each(sample(jdksOf(8, 17, 27)))('a retransformed class has its code on $name', (jdk) =>
  withCoreOf(jdk, [`-javaagent:${CASES}/agent.jar`], 'Retransformed', async (core) => {
    const { rows } = await ask('extract', core, 'Retransformed$Target', '-o', scratchFolder());
    const code = (file) => codeByClass(javap(jdk, '-c', file));
    expect(rows.map(({ file }) => code(file))).toEqual([code(join(CASES, 'Retransformed$Target.class'))]);
  }),
);

test.each(jdksOf(21))('copies from different loaders do not collide on $name', (jdk) =>
  withCoreOf(jdk, [], 'LoaderLeak', async (core) => {
    const folder = scratchFolder();
    const { rows } = await ask('extract', core, 'LoaderLeak$*', '-o', folder);
    const copies = rows.filter(({ file }) => relative(folder, file).startsWith('loader.0x'));
    expect(copies.length).toBeGreaterThan(10);
    expect(new Set(rows.map(({ file }) => file)).size).toBe(rows.length);
    const { out } = await cli(['methods', core, copies[0].class, '<init>', '--limit', 'all']);
    expect(new Set(out.match(/0x\w+$/gm)).size).toBeGreaterThan(10);
  }),
);

test('a name never leads outside the folder, or onto another', () => {
  const names = ['../../etc/x', '/abs', 'a/..', 'a\\b\0\n', 'é'.repeat(300), `${'é'.repeat(300)}x`, 'p/a', 'p/A'];
  const types = names.map((internalName, address) => ({ internalName, address }));
  const paths = classFileNames({ loaderOf: () => ({ address: 16 }) }, types);
  expect(paths.slice(0, 4)).toEqual([
    '%2e%2e/%2e%2e/etc/x.class',
    '%/abs.class',
    'a/%2e%2e.class',
    'a%5cb%00%0a.class',
  ]);
  expect(paths.slice(6)).toEqual(['class.0x6/p/a.class', 'class.0x7/p/A.class']);
  expect(paths[4]).not.toBe(paths[5]);
  expect(Buffer.byteLength(paths[4])).toBeLessThan(255);
});

test('nothing is overwritten without --force, and no link is followed', async () => {
  const folder = scratchFolder();
  const extract = (pattern, ...more) => cli(['extract', VERSION_1.after, pattern, '-o', folder, ...more]);
  writeFileSync(join(folder, 'Shop$Session.class'), 'mine');
  expect(await extract('Shop*')).toMatchObject({ status: 2, err: expect.stringContaining('--force') });
  expect(readdirSync(folder)).toEqual(['Shop$Session.class']);
  expect((await extract('Shop*', '--force')).status).toBe(0);
  const vm = open(VERSION_1.after);
  expect(readFileSync(join(folder, 'Shop$Session.class'))).toEqual(vm.class('Shop$Session').classFile());
  expect(
    vm
      .class('Shop')
      .methods.find(({ name }) => name === 'main')
      .listing().instructions[0].bci,
  ).toBe(0);
  vm.close();
  const elsewhere = scratchFolder();
  symlinkSync(elsewhere, join(folder, 'java'));
  expect(await extract('java.lang.Thread', '--force')).toMatchObject({
    status: 2,
    err: expect.stringContaining('in the way'),
  });
  expect(existsSync(join(elsewhere, 'lang'))).toBe(false);
  expect(await extract('no.such.Class')).toMatchObject({ status: 2, err: expect.stringContaining('no loaded class') });
});
