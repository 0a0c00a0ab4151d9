// Stopping a JVM with ptrace: what that reads, and that the JVM does not notice it.

import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { CASES, withCase } from '../support/cases.ts';
import { ask, json, rowsBy, scratchFolder } from '../support/cli.ts';
import { collectorCases, jdksOf, sample } from '../support/jdks.ts';
import { childOf, residentBytes, stateOf, withJvm } from '../support/jvm.ts';
import { withImage } from '../support/library.ts';
import {
  afterPausesOfSignals,
  blockUntilPaused,
  killing,
  registerFaults,
  snapshotBeside,
  snapshotting,
  startSnapshot,
  tracerOf,
} from '../support/pauses.ts';
import { TmuxPane } from '../support/tmux.ts';

const isX64 = process.arch === 'x64';
const isRoot = process.getuid() === 0;

test.each([
  ...collectorCases(['Parallel'], jdksOf(17)),
  ...collectorCases(['generational ZGC'], jdksOf(25)),
  ...sample(collectorCases(undefined, jdksOf(8, 21, 27))),
])('what only a register holds is live: $title', async (each) => expect(await registerFaults(each, 3)).toEqual([]));

describe.each(sample(collectorCases(['G1'], jdksOf(8, 17, 25))))('a JVM that lives on signals, $title', (each) => {
  test('loses none in a pause', async () =>
    expect(await afterPausesOfSignals(each, snapshotting(20))).toEqual({ failures: [], goesOn: true, wrong: 0 }));

  test('runs on, and loses none, when coldspot is killed', async () => {
    const { killedInPause, ...rest } = await afterPausesOfSignals(each, killing(10));
    expect(rest).toEqual({ failures: [], goesOn: true, wrong: 0 });
    expect(killedInPause).toBeGreaterThan(0);
  });
});

describe.each(jdksOf(21))('on $name', (jdk) => {
  test.runIf(isX64)('the registers are those that gdb reads, and a vector register is a root', () =>
    withCase(jdk, ['-XX:+UseSerialGC'], 'RegisterRing', async (jvm) => {
      const image = jvm.path('image');
      jvm.child.kill('SIGSTOP');
      await jvm.untilStopped();
      await ask('snapshot', jvm.pid, '-o', image);
      const commands = ['info registers', 'output/x $xmm0.v2_int64', 'output/x $xmm15.v2_int64', 'output/x $mxcsr'];
      const registersBy = (...target) =>
        execFileSync(
          'gdb',
          ['-batch', '-nx', ...target, ...commands.flatMap((each) => ['-ex', `thread apply all -q ${each}`])],
          { encoding: 'utf8', stdio: 'pipe' },
        )
          .match(/^r(?:[a-z]{2}|\d+) +0x\w+|\{0x\w+, 0x\w+\}/gm)
          .sort();
      const live = registersBy('-p', `${jvm.pid}`);
      expect(live.filter((text) => /^\{0x[1-9a-f]/.test(text)).length).toBeGreaterThan(0);
      expect(registersBy('-c', image)).toEqual(live);

      // The ring is moved from the general registers to xmm7, and then dropped.
      const { nativeId } = rowsBy((await ask('threads', image)).rows, 'name').walker;
      const bytes = readFileSync(image);
      const { general, node, xmm7 } = withImage(image, (vm) => {
        const { registers, vectorRegisters } = vm.raw.image.core.threads.find(({ tid }) => tid === nativeId);
        const nodes = new Set([...vm.instances('RegisterRing$Node')].map(({ $address }) => BigInt($address)));
        nodes.delete(BigInt(vm.class('RegisterRing').statics.ENTRANCE.$address));
        const start = bytes.indexOf(Buffer.from(BigUint64Array.from(registers).buffer));
        return {
          general: registers.flatMap((value, index) => (nodes.has(value) ? start + 8 * index : [])),
          node: registers.find((value) => nodes.has(value)),
          xmm7: bytes.indexOf(vectorRegisters[0].data, start) + 160 + 16 * 7,
        };
      });
      const liveNodesWith = async (value) => {
        for (const at of general) bytes.writeBigUInt64LE(0n, at);
        bytes.writeBigUInt64LE(value, xmm7);
        writeFileSync(jvm.path(`with-${value}`), bytes);
        return rowsBy((await ask('histo', jvm.path(`with-${value}`), '--live')).rows, 'class').RegisterRing$Node
          .instances;
      };
      expect([await liveNodesWith(node), await liveNodesWith(0n)]).toEqual([10_001, 1]);
    }),
  );

  test('threads that start while the others are being stopped are stopped too', () =>
    withCase(jdk, ['-Xmx600m', '-XX:+UseG1GC'], 'Lockstep relay', async (jvm) => {
      for (let round = 0; round < 5; round++) {
        await ask('snapshot', jvm.pid, '-o', jvm.path('image'), '--force');
        const [first, last] = withImage(jvm.path('image'), (vm) => {
          const { cells } = vm.class('Lockstep').statics;
          return [cells[0], cells[cells.length - 1]];
        });
        expect([0, 1]).toContain(first - last);
      }
    }));

  test('a thread in state D holds up no other, and is let go', () =>
    withCase(jdk, [], 'KernelWaits vfork', async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      const [waiter] = (await ask('threads', jvm.path('image'), 'waiter', '--mixed')).rows;
      expect(waiter).toMatchObject({ kernelState: 'D', top: expect.stringContaining('KernelWaits.vfork') });
      // This process took the snapshot, and has not ended.
      await expect.poll(() => tracerOf(`${jvm.pid}/task/${waiter.nativeId}`), { timeout: 30_000 }).toBe(0);
      await ask('snapshot', jvm.pid, '-o', jvm.path('again'));
    }));

  test.runIf(isX64)('recv with a timeout does not fail', () =>
    withCase(jdk, [], 'KernelWaits recv', async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      jvm.child.stdin.write('\n');
      expect((await jvm.lines.next()).value).toBe('recv gave 3');
    }),
  );

  test('shared anonymous memory is stored, and what was never used is not allocated', () =>
    withCase(jdk, [], 'KernelWaits shared', async (jvm) => {
      const resident = residentBytes(jvm.pid);
      const { summary } = await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      await ask('snapshot', jvm.path('image'), '-o', jvm.path('again'));
      const lastBytes = withImage(jvm.path('again'), ({ raw }) =>
        JSON.parse(jvm.log.at(-1)).map((start) => raw.memory.u8(start + 2 ** 20 - 1)),
      );
      expect(Buffer.from(lastBytes).toString()).toBe('STU');
      expect(Math.max(summary.bytes, residentBytes(jvm.pid))).toBeLessThan(resident + 50e6);
    }));

  test('a JVM whose first thread has exited is copied', () =>
    withCase(jdk, [], 'KernelWaits orphan', async (jvm) => {
      await expect.poll(() => stateOf(jvm.pid), { timeout: 30_000 }).toBe('Z');
      await ask('snapshot', jvm.pid, '-o', jvm.path('image'));
      expect((await ask('info', jvm.path('image'))).summary.pid).toBe(jvm.pid);
      expect((await ask('threads', jvm.path('image'), 'main')).rows).toHaveLength(1);
    }));

  test("its own pauses do not count as a sleeping thread's progress", () =>
    withJvm(jdk, ['-XX:+UseSerialGC'], async (jvm) => {
      await jvm.run('chain 2000000', 'collect-forever');
      const { summary } = await json('snapshot', jvm.pid, '-o', jvm.path('image'), '--sample', 0.2);
      expect(summary.attempts).toBeGreaterThan(1);
      expect((await json('threads', jvm.path('image'), 'Signal Dispatcher', '--quick')).rows).toMatchObject([
        { contextSwitches: 0 },
      ]);
    }));

  test('a foreground job keeps its terminal', async () => {
    const pane = new TmuxPane([], 200, 24, { HISTFILE: '' }, ['bash', '--norc', '-i']);
    let pid;
    try {
      await pane.press([`'${jdk.tool('java')}' -Xmx32m -cp '${CASES}' Echo`, 'Enter'], /^ready/m);
      pid = childOf(childOf(pane.tmux('display-message', '-p', '#{pane_pid}').trim()));
      await ask('snapshot', pid, '-o', `${scratchFolder()}/out`);
      expect(await pane.press(['hello', 'Enter'], /Echo read: hello/)).not.toContain('Stopped');
    } finally {
      if (pid) process.kill(pid, 'SIGKILL');
      pane.close();
    }
  });

  test('the JVM runs on when coldspot and its shell are killed together', () =>
    withJvm(jdk, ['-Xmx600m'], async (jvm) => {
      await jvm.run('ballast 200');
      const folder = scratchFolder();
      const shell = startSnapshot(jvm.pid, ['-o', `${folder}/out`], {
        launcher: ['sh', '-c', '"$@"; true', 'sh'],
        detached: true,
      });
      expect(blockUntilPaused(jvm.pid, shell)).toBe(true);
      process.kill(-shell.pid, 'SIGKILL');
      await jvm.run('ping');
      expect(readdirSync(folder)).toEqual([]);
    }));

  test('another tracer is named, and --no-stop works beside it', () =>
    withJvm(jdk, [], async (jvm) => {
      const gdb = spawn('gdb', ['-q', '-nx', '-p', `${jvm.pid}`], { stdio: ['pipe', 'ignore', 'ignore'] });
      try {
        await expect.poll(() => stateOf(jvm.pid), { timeout: 60_000 }).toBe('t');
        expect(await json('snapshot', jvm.pid, '-o', jvm.path('image'))).toMatchObject({
          status: 2,
          err: expect.stringContaining(`already traced by gdb (process ${gdb.pid})`),
        });
        await ask('snapshot', jvm.pid, '-o', jvm.path('image'), '--no-stop');
      } finally {
        gdb.stdin.end();
        await once(gdb, 'exit');
      }
    }));

  test('a seccomp profile that forbids ptrace is named', () =>
    withJvm(jdk, [], async (jvm) => {
      const env = { ...process.env, LD_PRELOAD: join(CASES, 'libnoptrace.so') };
      expect(await snapshotBeside(jvm.pid, ['-o', jvm.path('image')], { env })).toMatchObject({
        status: 2,
        err: expect.stringMatching(/ptrace is forbidden.*seccomp/),
      });
    }));

  test.runIf(isRoot)("another user's JVM needs CAP_SYS_PTRACE alone, which also lacks its pagemap", () => {
    // The JVM's capability only lets it read a JDK in root's home.
    const asNobody = [
      '--reuid=65534',
      '--regid=65534',
      '--clear-groups',
      '--inh-caps=+dac_override',
      '--ambient-caps=+dac_override',
    ];
    const only = (capabilities) => ({ launcher: ['setpriv', `--bounding-set=-all${capabilities}`, '--inh-caps=-all'] });
    return withJvm(
      jdk,
      ['-XX:-UsePerfData'],
      async (jvm) => {
        await jvm.run('populate', 'threads');
        const [image, asRoot] = [jvm.path('image'), jvm.path('root')];
        expect((await snapshotBeside(jvm.pid, ['-o', image], only(''))).err).toMatch(
          /belongs to user 65534; run as that user, or add the SYS_PTRACE/,
        );
        expect(await snapshotBeside(jvm.pid, ['-o', image], only(',+sys_ptrace'))).toMatchObject({
          status: 0,
          summary: { leftOut: { descriptors: expect.stringContaining('DAC_READ_SEARCH') } },
        });
        expect(await json('files', image)).toMatchObject({
          status: 2,
          err: expect.stringContaining('DAC_READ_SEARCH'),
        });
        await ask('snapshot', jvm.pid, '-o', asRoot);
        await ask('triage', image);
        expect((await ask('diff', asRoot, image, '--only', 'classes', 'symbols', 'regions')).rows).toEqual([]);
        const [ours, roots] = [image, asRoot].map((each) => withImage(each, ({ raw }) => raw.image.core.auxiliary));
        expect(ours).toEqual(roots);
      },
      { launcher: ['/usr/bin/setpriv', ...asNobody] },
    );
  });
});
