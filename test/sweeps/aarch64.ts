// `npm run sweep:aarch64 -- [PATTERN] [FOLDER]` runs three JDKs with three collectors on emulated arm64 machines, and checks the
// snapshots that coldspot took there, and the core of a crash. With a folder, the images stay there and are used again.
import { strict as assert } from 'node:assert';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { openJavaImage } from '../../agent/api/open-image.ts';
import { buildCases } from '../support/cases.ts';
import { ask, json, rowsBy } from '../support/cli.ts';
import { KIT } from '../support/emulated.ts';
import { MACHINE_NAMES, runEmulated } from '../support/emulated-run.ts';
import { checkPartialFrames } from '../support/frame-flow.ts';
import { expectCrashAsGdb } from '../support/gdb-code.ts';
import { histogramOf } from '../support/oracles.ts';

const collectorsOf = (major) => ({
  G1: ['-XX:+UseG1GC'],
  Parallel: ['-XX:+UseParallelGC'],
  ZGC: ['-XX:+UseZGC', ...(major === 21 ? ['-XX:+ZGenerational'] : [])],
});
const BUSY_THREADS = 12;
const methodsOf = ({ frames }) => frames.flatMap(({ method }) => method ?? []).join(' ');

async function histogram({ out }) {
  const theirs = histogramOf(readFileSync(join(out, 'jcmd.txt'), 'utf8'));
  const ours = histogramOf((await ask('histo', join(out, 'resting'), '--live')).rows);
  const names = Object.keys(theirs);
  const differing = names.filter((name) => JSON.stringify(ours[name]) !== JSON.stringify(theirs[name]));
  assert(names.includes('Emulated$Kept'));
  // jcmd's thread allocates a little after it has counted, and its collection may leave the VM's own weak things.
  assert(differing.length < names.length / 20 && !differing.some((name) => name.includes('Emulated')), `${differing}`);
  return `${names.length - differing.length} of ${names.length} classes equal`;
}

async function deadlock({ out }) {
  assert.match(readFileSync(join(out, 'jcmd.txt'), 'utf8'), /Found 1 deadlock/);
  const [{ kind, finding }] = (await ask('triage', join(out, 'resting'))).rows;
  assert.equal(kind, 'deadlock');
  assert.match(finding, /"one".*"other"|"other".*"one"/);
}

/** The core has the busy threads too, at other instructions. */
async function busyStacks({ out, options }) {
  const tops = [];
  for (const image of ['busy', 'core'].map((name) => join(out, name))) {
    const threads = (await ask('threads', image, 'busy', ...options)).rows;
    assert.equal(threads.length, BUSY_THREADS);
    for (const thread of threads) {
      assert.match(methodsOf(thread), /^((((leaf )?inner )?outer )?round )?spin run( runWith)? run$/);
      assert(!thread.frames.some(({ gap }) => gap?.includes('stale')), JSON.stringify(thread.frames));
      tops.push(methodsOf(thread).split(' ')[0]);
    }
    const live = rowsBy((await ask('histo', image, '--live', ...options)).rows, 'class');
    assert.deepEqual([live.Emulated$Kept.instances, live.Emulated$OnStack.instances], [5000, BUSY_THREADS]);
  }
  return `in ${[...new Set(tops)].join(', ')}`;
}

async function crash({ out, options, major, sysroot }) {
  const how = { options, gdb: 'gdb-multiarch', settings: [`set sysroot ${sysroot}`] };
  const java = join(sysroot, `usr/lib/jvm/java-${major}-openjdk-arm64/bin/java`);
  const { summary, rows } = await expectCrashAsGdb(java, join(out, 'core'), how);
  assert.equal(summary.badAccess, '[x0, #0x10] is 0x10, where x0 is 0x0 (null)');
  assert.deepEqual(
    rows.filter(({ gap, guessed }) => gap ?? guessed),
    [],
  );
  assert.match(
    rows.map((row) => row.function ?? row.method ?? row.library).join(' '),
    /^read_field parse_record parse_file Java_DeepNativeCrash_inner inner callback .* Java_DeepNativeCrash_outer outer main main /,
  );
}

async function machineFrames({ out }) {
  const { rows } = await ask('threads', join(out, 'resting'), '--mixed');
  const frames = rows.flatMap((row) => row.frames).filter(({ kind }) => kind === 'machine');
  assert.deepEqual(
    frames.filter(({ guessed }) => guessed),
    [],
  );
  return `${frames.length} in ${rows.length} threads`;
}

async function soundHeap({ out }) {
  assert.equal((await json('verify', join(out, 'resting'))).summary.violations, 0);
}

async function compiledCode({ out }) {
  const image = join(out, 'busy');
  const vm = openJavaImage(image);
  const { places, faults } = checkPartialFrames(vm);
  vm.close();
  assert.deepEqual(faults, []);
  const comments = [];
  for (const { code } of (await ask('methods', image, 'Emulated')).rows.filter(({ compiled }) => compiled))
    comments.push(
      ...(await ask('disassemble', image, code, '--function')).rows.flatMap(({ comment }) => comment ?? []),
    );
  assert(
    comments.includes('Emulated.leaf') && comments.some((text) => text.startsWith('Emulated$Constant@')),
    `${comments}`,
  );
  return `frames at ${places} instructions`;
}

const CHECKS = { histogram, deadlock, busyStacks, crash, machineFrames, soundHeap, compiledCode };

export default async function main([pattern = '', kept]) {
  buildCases();
  const top = kept ?? mkdtempSync(join(tmpdir(), 'aarch64-'));
  let count = 0;
  for (const major of [17, 21, 25])
    for (const [collector, gc] of Object.entries(collectorsOf(major))) {
      // Each JDK and each collector meets both machines.
      const machine = MACHINE_NAMES[count++ % MACHINE_NAMES.length];
      const signs = major >= 21 && machine.includes('signed') ? ['-XX:UseBranchProtection=standard'] : [];
      const title = `${collector} on ${major}, ${machine}`;
      if (!new RegExp(pattern).test(title)) continue;
      const folder = join(top, `${collector}-${major}`);
      const out = await runEmulated(folder, { major, flags: [...gc, ...signs], machine });
      const sysroot = join(KIT, `jdk-${major}`);
      cpSync(join(folder, 'root/cases'), join(sysroot, 'cases'), { recursive: true });
      console.log(title);
      for (const [name, check] of Object.entries(CHECKS)) {
        const result = await check({ out, major, sysroot, options: ['--sysroot', sysroot] }).catch((error) => {
          process.exitCode = 1;
          return `FAILED: ${error.message} ${JSON.stringify(error.actual ?? '')}`;
        });
        console.log(`  ${name}: ${result ?? 'passed'}`);
      }
      if (!kept) rmSync(folder, { recursive: true });
    }
  if (!kept) rmSync(top, { recursive: true });
}
