import { execFileSync, spawnSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync, gzipSync, inflateRawSync } from 'node:zlib';
import { buildSync } from 'esbuild';
import { describe, expect, test } from 'vitest';
import { countCards, diffImages, histogram, regionsOf, symbolTables, Task } from '../../agent/api/index.ts';
import { asOperand, shellLine } from '../../agent/base/shell.ts';
import { comparableName } from '../../agent/formats/classfile/class-names.ts';
import { QUERIES } from '../../src/queries/index.ts';
import { ask, cli, DEMO, json, PROGRAM, program, rowsBy, scratchFolder, VERSION_1 } from '../support/cli.ts';
import { withVm } from '../support/damage.ts';
import { ROOT } from '../support/jdks.ts';
import { coreBytes } from '../support/synthetic.ts';

describe('unusable input gets one line with the remedy, and status 2', () => {
  const file = (content) => {
    const path = join(scratchFolder(), 'input');
    writeFileSync(path, content);
    return path;
  };
  const program64 = coreBytes([]).fill(3, 16, 17);
  test.each([
    ['a missing file', () => '/no/such/core', 'no such file; check the path'],
    ['a folder', scratchFolder, 'is a folder; name the core file'],
    ['a device', () => '/dev/zero', 'not a regular file'],
    ['an empty file', () => file(''), 'is empty; check "ulimit -c"'],
    ['the first bytes of an hprof file', () => file('JAVA PROFILE 1.0.2\0'), 'truncated within its header'],
    ['those bytes gzipped', () => file(gzipSync('JAVA PROFILE 1.0.2\0')), 'truncated within its header'],
    ['damaged gzip data', () => file(gzipSync(coreBytes([])).fill(0xff, 20, 40)), 'gzip data is damaged'],
    [
      'an hs_err file',
      () => file('#\r\n# A fatal error has been detected by the Java Runtime Environment:'),
      'hs_err crash log',
    ],
    ['a library', () => file(program64), 'program or library, not a core'],
    [
      'another program',
      () => file(coreBytes([], [{ start: 0, end: 4096, fileOffset: 0, path: '/bin/sample' }])),
      'a core of sample, which had no libjvm.so',
    ],
    [
      'another CPU',
      () => file(coreBytes([], [], { machine: 243, registerCount: 32 })),
      'unsupported CPU (ELF machine 243)',
    ],
    ['a 32-bit core', () => file(coreBytes([]).fill(1, 4, 5)), 'unsupported CPU (32-bit)'],
  ])('%s', async (_, path, message) => {
    const { status, out, err } = await cli(['info', path()]);
    expect([status, out, err.split('\n').length]).toEqual([2, '', 2]);
    expect(err).toContain(message);
  });

  test.each([
    [['histo'], 'an operand is missing, or an option before it took it as a value; usage: coldspot histo <image>'],
    [['hsito'], 'neither a command nor a file'],
    [['histo', VERSION_1.after, '--colour'], 'Unknown argument: colour'],
    [['histo', VERSION_1.after, '--limit', 'ten'], 'whole number'],
    [['mem', VERSION_1.after, '0x10'], 'not mapped'],
    [['object', VERSION_1.after, 'banana'], 'not an address'],
    [['statics', VERSION_1.after, 'session'], 'did you mean Shop$Session?'],
    [['print', VERSION_1.after, 'cardtable', '0x10'], 'did you mean CardTable?'],
    [['cards', VERSION_1.after, '--workers', '0'], 'from 1 to'],
    [['diff', VERSION_1.before, VERSION_1.after, '--only', 'clases'], 'is not a section'],
  ])('%j', async (words, message) =>
    expect(await cli(words)).toMatchObject({ status: 2, out: '', err: expect.stringContaining(message) }),
  );
});

test('names on standard input may have a BOM, any line ends and blank lines', () => {
  const { stdout, status } = program(['symbol', VERSION_1.after, '--stdin', '--format', 'jsonl'], {
    input: '\ufeffShop\r\n\r\njava.util.List \r  \nhelp\n',
  });
  expect([
    status,
    stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).matched),
  ]).toEqual([0, ['Shop', 'java/util/List', 'help']]);
});

test('standard input may be slow to come, and must be UTF-8', () => {
  const slowly = [
    '-c',
    '(sleep 1; echo Shop) | "$@"',
    'sh',
    process.execPath,
    PROGRAM,
    'symbol',
    VERSION_1.after,
    '--stdin',
  ];
  expect(execFileSync('sh', slowly, { encoding: 'utf8' })).toMatch(/^found: +1/);
  expect(
    program(['symbol', VERSION_1.after, '--stdin'], { input: Buffer.from('\ufeffShop', 'utf16le') }),
  ).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('not UTF-8'),
  });
});

test('an interface is refused, a pattern that matches nothing says so, and a flag may be typed as for java', async () => {
  expect(await cli(['objects', VERSION_1.after, '--class', 'java.util.Map'])).toMatchObject({
    status: 2,
    err: expect.stringContaining('subtypes are not matched'),
  });
  expect((await cli(['threads', VERSION_1.after, 'nosuch'])).out).toContain("No thread's name matches");
  expect((await ask('flags', VERSION_1.after, '-XX:+UseParallelGC')).rows).toMatchObject([
    { name: 'UseParallelGC', value: true },
  ]);
});

test('operands are taken as they are typed', async () => {
  const names = ['help', '0x10', '1e3', 'true', '-1', '--json'];
  const { out } = await cli([
    'symbol',
    VERSION_1.after,
    '--format',
    'jsonl',
    ...names.slice(0, 4),
    '--',
    ...names.slice(4),
  ]);
  expect(
    out
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line).name),
  ).toEqual(names);
});

test('only a table is shortened by default, and it says so', async () => {
  expect((await cli(['classes', VERSION_1.after])).out).toMatch(/shortened to 100 rows/);
  expect((await cli(['classes', VERSION_1.after, '--format', 'csv'])).out.split('\n').length).toBeGreaterThan(500);
  expect(await ask('classes', VERSION_1.after, '--limit', 3)).toMatchObject({
    rows: { length: 3 },
    summary: { limitedTo: 3 },
  });
});

test('print decodes inherited fields, nested structs, C strings and symbols', async () => {
  const [{ value: heap }] = (await ask('print', VERSION_1.after, 'Universe::_collectedHeap')).rows;
  expect(
    rowsBy((await ask('print', VERSION_1.after, 'ParallelScavengeHeap', heap)).rows, 'field')['_reserved._word_size']
      .value,
  ).toBe((64 << 20) / 8);
  expect((await ask('print', VERSION_1.after, 'Arguments::_java_command')).rows).toMatchObject([
    { field: '_java_command', type: 'char*', value: 'Shop' },
  ]);
  const [{ klass }] = (await ask('classes', VERSION_1.after, 'Shop$Session')).rows;
  expect(rowsBy((await ask('print', VERSION_1.after, 'InstanceKlass', klass)).rows, 'field')).toMatchObject({
    _name: { note: 'Shop$Session' },
    _super: { note: 'java/lang/Object' },
  });
  expect((await ask('types', VERSION_1.after, 'MemRegion::_word_size')).rows).toMatchObject([
    { type: 'MemRegion', fieldType: 'size_t', offset: 8 },
  ]);
});

test('a closed pipe ends the command quietly', () => {
  const { stdout, stderr } = spawnSync(
    'sh',
    ['-c', '"$0" "$1" symbols "$2" --format jsonl | head -n 1', process.execPath, PROGRAM, VERSION_1.after],
    { encoding: 'utf8' },
  );
  expect([stdout.split('\n').length, stderr]).toEqual([2, '']);
});

function truncatedDemo() {
  const path = join(scratchFolder(), 'cut');
  writeFileSync(path, gunzipSync(readFileSync(VERSION_1.after)).subarray(0, -4096));
  return path;
}

test('a closed pipe keeps exit status 3 and its warning', () => {
  const script = '"$0" "$1" symbols "$2" --format csv | head -n 1; exit "$PIPESTATUS"';
  const { status, stderr } = spawnSync('bash', ['-c', script, process.execPath, PROGRAM, truncatedDemo()], {
    encoding: 'utf8',
  });
  expect([status, stderr]).toEqual([3, expect.stringContaining('truncated')]);
});

test("the library reports an image's own problems, and a diff names the image once", async () => {
  const path = truncatedDemo();
  for (const read of [
    histogram,
    regionsOf,
    countCards,
    symbolTables,
    (vm, task) => diffImages(vm, vm, task, { only: ['flags'] }),
  ]) {
    const task = new Task();
    withVm(path, (vm) => read(vm, task));
    expect(task.problems).toMatchObject([{ kind: 'truncated' }]);
  }
  expect((await json('diff', VERSION_1.before, path)).problems).toMatchObject([
    { message: expect.stringContaining(path) },
  ]);
});

test('omitted problems are counted once each, through any number of tasks', () => {
  const [inner, outer] = [new Task(), new Task()];
  for (let index = 0; index < 200; index++) inner.report({ kind: 'corrupt', message: `${index % 100}` });
  outer.report({ kind: 'corrupt', message: 'its own' });
  outer.absorb(inner);
  outer.absorb(inner, () => true);
  expect(outer.problems).toHaveLength(26);
  expect(outer.problems.at(-1).message).toMatch(/^76 more/);
});

test('in JSON a collection is whole or only named, and never cut', async () => {
  const values = (await ask('objects', VERSION_1.after, '--class', 'java.util.HashMap')).rows.map(({ value }) => value);
  expect(values.filter((value) => value.includes('…'))).toEqual([]);
  expect(values.some((value) => value.split(', ').length > 30)).toBe(true);
  const statics = (await ask('statics', VERSION_1.after, 'Shop')).rows;
  expect(rowsBy(statics, 'field').sessions.value).toMatch(/List@0x\w+ \(large: /);
});

test('the tables of a batch say which line they answer', async () => {
  const { out } = await cli(
    ['batch', VERSION_1.after],
    'flags MaxHeapSize\n  histo --limit 1\nflags MaxHeapSize --json',
  );
  expect(out.match(/^>.*/gm)).toEqual(['> flags MaxHeapSize', '> histo --limit 1']);
});

test.each(['/proc/none/cache', '/dev/null', '/sys'])('a cache in %s gets an error with the remedy', (folder) => {
  const { status, stderr } = program(['info', VERSION_1.after], {
    env: { ...process.env, XDG_CACHE_HOME: folder },
    timeout: 60_000,
  });
  expect([status, stderr]).toEqual([2, expect.stringMatching(/cannot be unpacked into the cache.*set XDG_CACHE_HOME/)]);
});

test('the process ends although a background compilation needs memory', () => {
  const trap = join(ROOT, 'test/support/pending-compilation.cjs');
  const outfile = join(scratchFolder(), 'exit.cjs');
  buildSync({ entryPoints: [join(ROOT, 'src/cli/exit.ts')], outfile, format: 'cjs' });
  const flags = [
    '--expose-gc',
    '--allow-natives-syntax',
    '--no-incremental-marking',
    '--concurrent-recompilation-delay=100',
  ];
  expect(spawnSync(process.execPath, [...flags, trap, outfile], { timeout: 60_000 }).status).toBe(0);
});

test('without a terminal, the inspector gives the info report and a hint', () => {
  expect(program([VERSION_1.after])).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('collector:'),
    stderr: expect.stringContaining('needs a terminal'),
  });
});

test('the help starts at triage, and has each command once, under a question', async () => {
  const { out } = await cli(['--help']);
  expect(out).toMatch(/triage IMAGE \[LATER\] +start here/);
  const underQuestions = out.match(/^.*\?\n(?: .*\n)+/gm).flatMap((group) => group.match(/(?<=^ {2})\w+/gm));
  expect(underQuestions).toEqual(expect.arrayContaining(['triage', 'why', 'cards']));
  expect(
    out
      .match(/(?<=^ {2})\w+(?= {2})/gm)
      .filter((name) => QUERIES.some((query) => query.name === name))
      .sort(),
  ).toEqual(QUERIES.map(({ name }) => name).sort());
});

test('a command that is offered for pasting gives a shell the same words, and a terminal no control', () => {
  const words = [
    "it's",
    'Shop$Session',
    '$(id) `id`',
    "a\nb'\\",
    '\x1b[2J',
    'é\u202e',
    '*',
    '~',
    '',
    '#',
    '!!',
    asOperand('-x'),
  ];
  const line = shellLine(words);
  expect(line).not.toMatch(/[\p{Cc}\p{Cf}]/u);
  expect(execFileSync('bash', ['-c', `printf '%s\\0' ${line}`], { encoding: 'utf8' }).split('\0')).toEqual([
    ...words.slice(0, -1),
    './-x',
    '',
  ]);
});

test('every command has help with an example, is in the manual, and is completed', async () => {
  const manual = readFileSync(join(ROOT, 'docs/commands.md'), 'utf8');
  const completions = program(['--get-yargs-completions', 'coldspot', '']).stdout;
  for (const { name, parameters } of QUERIES) {
    expect((await cli([name, '--help'])).out).toMatch(new RegExp(`Examples:\\s+coldspot ${name} `));
    expect(completions).toContain(name);
    expect(manual).toContain(`\`${name} `);
    for (const [option, { positional }] of Object.entries(parameters))
      if (!positional) expect(manual).toContain(`--${option}`);
  }
  const script = `coldspot() { "$NODE" "$PROGRAM" "$@"; }; eval "$(coldspot completion)"
    COMP_WORDS=(coldspot histo core --liv); COMP_CWORD=3; _coldspot_yargs_completions; echo "$COMPREPLY"`;
  const env = { ...process.env, SHELL: '/bin/bash', NODE: process.execPath, PROGRAM };
  expect(execFileSync('bash', ['-c', script], { encoding: 'utf8', env })).toBe('--live\n');
});

test('the cache can be cleared', () => {
  const env = { ...process.env, XDG_CACHE_HOME: scratchFolder() };
  const listed = () => JSON.parse(program(['cache', '--json'], { env }).stdout).rows.length;
  program(['info', VERSION_1.before], { env });
  expect(listed()).toBe(1);
  program(['info', VERSION_1.after], { env: { ...env, COLDSPOT_CACHE_GIB: '0.06' } });
  expect(listed()).toBe(1);
  program(['cache', '--clear'], { env });
  expect(listed()).toBe(0);
});

test('the library is imported by the name of the package', () => {
  const script = `import { openImage, histogram, Task } from 'coldspot';
    console.log(histogram(openImage(process.argv[1]), new Task()).classes[0].type.name)`;
  expect(
    execFileSync(process.execPath, ['--input-type=module', '-e', script, VERSION_1.after], {
      cwd: ROOT,
      encoding: 'utf8',
    }),
  ).toBe('Shop$Session\n');
});

test('a class can be written in any of the usual ways', () => {
  expect(['byte[][]', 'java/lang/String[]', 'Ljava/util/Map$Entry;', ' [B '].map(comparableName)).toEqual([
    '[[B',
    '[Ljava.lang.String;',
    'java.util.Map$Entry',
    '[B',
  ]);
});

test("a gzipped heap dump is made of members as HotSpot's are, which Eclipse MAT relies on", async () => {
  const [plain, packed] = ['dump', 'dump.gz'].map((name) => join(scratchFolder(), name));
  for (const path of [plain, packed]) await ask('hprof', DEMO.after, '-o', path);
  const bytes = readFileSync(packed);
  expect([bytes[3], bytes.toString('latin1', 10, 34)]).toEqual([0x10, 'HPROF BLOCKSIZE=1048576\0']);
  const sizes = [];
  for (let at = 34; at < bytes.length; at += 8 + 10) {
    const { buffer, engine } = inflateRawSync(bytes.subarray(at), { info: true });
    sizes.push(buffer.length);
    at += engine.bytesWritten;
  }
  expect([Math.max(...sizes), sizes.reduce((sum, size) => sum + size)]).toEqual([1 << 20, statSync(plain).size]);
});
