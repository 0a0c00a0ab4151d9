// `npm run sweep:lines -- [RUNS]` compares lines and instructions in Debian's libjvm with gdb's, and times a crash with its debug package.
import { execFileSync, spawnSync } from 'node:child_process';
import { mkdirSync, realpathSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { buildCases, withCrashOf } from '../support/cases.ts';
import { PROGRAM, scratchFolder } from '../support/cli.ts';
import { addressesOf, readSources, withElf } from '../support/debug-files.ts';
import { askGdb, expectCrashAsGdb } from '../support/gdb-code.ts';
import { ROOT } from '../support/jdks.ts';

const KIT = join(homedir(), '.cache/coldspot-debug-jdk');
const GDB = { settings: [`set debug-file-directory ${KIT}/usr/lib/debug:/usr/lib/debug`] };
const COMPILING = [
  '-XX:-TieredCompilation',
  '-XX:CompileCommand=compileonly,CompilerCrash::checksum',
  '-XX:RepeatCompilation=100000',
];
const CRASHES = [
  ['DeepNativeCrash', []],
  ['JniFatalError', []],
  ['GcWorkerCrash', ['-XX:+UseG1GC', '-XX:ParallelGCThreads=2', '-Xms256m', '-Xmx256m', '-Xmn96m']],
  ['CompilerCrash', COMPILING],
];

function measured(words) {
  const runs = Array.from({ length: 5 }, () => {
    const { stderr } = spawnSync('/usr/bin/time', ['-f', '%e %M', ...words], { encoding: 'utf8' });
    return stderr.trim().split('\n').at(-1).split(' ').map(Number);
  });
  const median = (column) => runs.map((run) => run[column]).sort((a, b) => a - b)[2];
  return `${median(0)} s, ${Math.round((median(1) * 1024) / 1e6)} MB`;
}

/** gdb takes a second for each unit, so the addresses come in a few runs. */
function compareAddresses(libjvm, runs) {
  const all = addressesOf(libjvm, 11);
  const addresses = Array.from({ length: runs }, (_, run) => Math.floor(((run + 0.5) * all.length) / runs)).flatMap(
    (start) => all.slice(start, start + 200),
  );
  const { sources, lack } = readSources(libjvm, addresses);
  const expected = askGdb([libjvm], { addresses }, GDB).sources;
  const differing = addresses.flatMap((address, index) => {
    const [ours, theirs] = [sources, expected].map((all) => all[index].places.join(' '));
    return ours === theirs ? [] : `  0x${address.toString(16)}: ${ours}, and in gdb ${theirs}`;
  });
  console.log([`${differing.length} of ${addresses.length} addresses differ. ${lack ?? ''}`, ...differing].join('\n'));
  if (differing.length > 0 || lack) process.exitCode = 1;
}

export default async function main([runs = 20]) {
  execFileSync('bash', [join(ROOT, 'scripts/install-debug-jdk')], { stdio: 'inherit' });
  buildCases();
  const home = realpathSync(join(KIT, 'jre'));
  const [libjvm, java] = ['lib/server/libjvm.so', 'bin/java'].map((name) => join(home, name));
  const cache = scratchFolder();
  process.env.DEBUGINFOD_CACHE_PATH = cache;
  for (const file of [libjvm, java, join(home, 'lib/libjli.so')]) {
    const id = withElf(file, (elf) => elf.buildId());
    mkdirSync(join(cache, id));
    symlinkSync(`${KIT}/usr/lib/debug/.build-id/${id.slice(0, 2)}/${id.slice(2)}.debug`, join(cache, id, 'debuginfo'));
  }
  for (const [name, flags] of CRASHES)
    await withCrashOf({ home, major: 17, tool: () => java }, flags, name, async (core) => {
      const { rows } = await expectCrashAsGdb(java, core, { isAnywhere: true, ...GDB });
      const count = rows.filter(({ library, line }) => library === 'libjvm.so' && line).length;
      if (count === 0) process.exitCode = 1;
      console.log(`${name}: as in gdb, with ${count} lines in libjvm`);
      console.log(`  coldspot: ${measured([process.execPath, PROGRAM, 'crash', core, '--mixed'])}`);
      console.log(
        `  gdb: ${measured(['gdb', '-batch', '-nx', '-iex', GDB.settings[0], '-ex', 'backtrace', java, core])}`,
      );
    });
  compareAddresses(libjvm, Number(runs));
  rmSync(cache, { recursive: true });
}
