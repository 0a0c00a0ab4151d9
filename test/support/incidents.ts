// The right answers for the crashes and hangs in test/cases.
import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { withCase, withCrashOf } from './cases.ts';
import { ask, cli, json, rowsBy } from './cli.ts';
import { expectCrashAsGdb } from './gdb-code.ts';

/** Without inlined functions, which are there only where a debug file happens to be installed. */
export const namesOf = (frames) =>
  frames.filter(({ inlined }) => !inlined).map((frame) => frame.function ?? frame.method ?? frame.library ?? frame.gap);
const hsErr = (jvm) => readFileSync(jvm.path(`hs_err_pid${jvm.pid}.log`), 'utf8');
const sorted = (cycles) => cycles.map((cycle) => cycle.toSorted());

/** The snapshot of a case, once it has come to the state that it is about. */
export const withHang = (jdk, flags, command, isReached, use) =>
  withCase(jdk, flags, command, async (jvm) => {
    const image = jvm.path('image');
    const look = async () => {
      await json('snapshot', jvm.pid, '-o', image, '--force');
      return isReached((await json('threads', image)).summary);
    };
    await expect.poll(look, { timeout: 30_000 }).toBeTruthy();
    const { summary, rows } = await ask('threads', image, '--mixed');
    return use({ summary, threads: rowsBy(rows, 'name'), text: (await cli(['threads', image])).out, jvm });
  });

export const describeCrashes = (jdks) =>
  describe.each(jdks)('crashes on $name', (jdk) => {
    test('Java, C, Java and C are one stack', () =>
      withCrashOf(jdk, [], 'DeepNativeCrash', async (core, jvm) => {
        const { summary, rows } = await ask('crash', core, '--mixed');
        expect(summary).toMatchObject({ signal: 'SIGSEGV', faultAddress: '0x10', library: 'libincidents.so' });
        expect(namesOf(rows).join(' ')).toMatch(
          /^read_field parse_record parse_file Java_DeepNativeCrash_inner inner callback .* jni_CallStaticIntMethod Java_DeepNativeCrash_outer outer main .* JavaMain /,
        );
        expect(rows.filter(({ guessed, gap }) => guessed ?? gap)).toEqual([]);
        const registers = rowsBy(summary.registers, 'name');
        for (const [, name, value] of hsErr(jvm).matchAll(/\b(R[A-Z\d]{1,2}) ?=(0x\w{16})[,\n]/g))
          expect(BigInt(registers[name.toLowerCase()].value), name).toBe(BigInt(value));
        expect([registers.rip.target, registers.rsp.target]).toEqual(['read_field', 'the stack of thread "main"']);
        expect(namesOf((await ask('crash', core)).rows)).toEqual(['inner', 'callback', 'outer', 'main']);
        expect((await cli(['crash', core])).out).toMatch(
          /\tin parse_file\+0x\w+ \(incidents.c:21\) \[libincidents.so\]\n.*\n\tat DeepNativeCrash.inner/,
        );
        const [{ frames }] = (await ask('threads', core, 'main', '--mixed')).rows;
        expect(frames.findLast(({ interrupted }) => interrupted).function).toBe('read_field');
        await expectCrashAsGdb(jdk.tool('java'), core);
      }));

    test("glibc's abort", () =>
      withCrashOf(jdk, [], 'DoubleFree', async (core) => {
        const { summary, rows } = await ask('crash', core, '--mixed');
        expect(summary).toMatchObject({
          reason: 'abort',
          library: 'libincidents.so',
          message: 'free(): double free detected in tcache 2',
        });
        expect(namesOf(rows).join(' ')).toMatch(/abort .*release_buffer Java_DoubleFree_close close main/);
        await expectCrashAsGdb(jdk.tool('java'), core);
      }));

    test('a native stack overflow', () =>
      withCrashOf(jdk, [], 'NativeRecursion', async (core) => {
        const { summary, rows } = await ask('crash', core, '--mixed');
        expect(summary).toMatchObject({
          stackOverflow: true,
          thread: 'parser',
          description: expect.stringContaining('native stack overflow'),
        });
        expect(rows.length).toBeLessThan(20);
        expect(rows.find(({ repeats }) => repeats > 4000)).toMatchObject({ function: 'descend', cycle: 1 });
        expect(namesOf(rows).join(' ')).toContain('Java_NativeRecursion_walk walk parse');
        await expectCrashAsGdb(jdk.tool('java'), core, { isAnywhere: true });
      }));

    test("JNI's FatalError", () =>
      withCrashOf(jdk, [], 'JniFatalError', async (core) => {
        const { summary, rows } = await ask('crash', core, '--mixed');
        expect(summary).toMatchObject({ library: 'libincidents.so', message: 'ledger checksum mismatch in block 42' });
        expect(namesOf(rows).join(' ')).toContain('jni_FatalError Java_JniFatalError_check check openLedger');
        await expectCrashAsGdb(jdk.tool('java'), core);
      }));

    test.runIf(jdk.major >= 17)('a compiler', () => {
      const flags = [
        '-XX:-TieredCompilation',
        '-XX:CompileCommand=compileonly,CompilerCrash::checksum',
        '-XX:RepeatCompilation=100000',
      ];
      return withCrashOf(jdk, flags, 'CompilerCrash', async (core) => {
        const { summary, rows } = await ask('crash', core, '--mixed');
        expect(summary).toMatchObject({
          compiling: 'CompilerCrash::checksum (28 bytes), at tier 4',
          thread: 'C2 CompilerThread0',
        });
        expect(namesOf(rows)).toContain('C2Compiler::compile_method');
        await expectCrashAsGdb(jdk.tool('java'), core, { isAnywhere: true });
      });
    });

    test.runIf(jdk.major >= 11)("a collector's worker", () =>
      withCrashOf(
        jdk,
        ['-XX:+UseG1GC', '-XX:ParallelGCThreads=2', '-Xms256m', '-Xmx256m', '-Xmn96m'],
        'GcWorkerCrash',
        async (core, jvm) => {
          const { summary, rows } = await ask('crash', core, '--mixed');
          expect(summary).toMatchObject({
            thread: expect.stringMatching(/^GC Thread/),
            vmOperation: [...hsErr(jvm).matchAll(/Executing .*VM operation: (\w+)/g)].at(-1)[1],
          });
          expect(namesOf(rows).join(' ')).toMatch(/::work .*Thread::call_run/);
          expect((await json('verify', core)).summary.violations).toBe(0);
          await expectCrashAsGdb(jdk.tool('java'), core, { isAnywhere: true });
        },
      ),
    );
  });

export const describeHangs = (jdks) =>
  describe.each(jdks)('hangs on $name', (jdk) => {
    test.each([
      ['ClassInitDeadlock', ['init-config', 'init-registry'], 'class initialization'],
      ['ShutdownHookJoin', ['hook', 'worker'], 'join'],
      ['MutexDeadlock', ['backward', 'forward'], 'mutex'],
    ])('%s', (command, names, kind) =>
      withHang(
        jdk,
        [],
        command,
        ({ deadlocks }) => deadlocks.length,
        ({ summary, threads, text }) => {
          expect(sorted(summary.deadlocks)).toEqual([names]);
          expect(threads[names[0]]).toMatchObject({ blockedBy: names[1], waitsFor: { kind }, deadlocked: true });
          expect(text).toContain('Found 1 deadlock.');
        },
      ),
    );

    test('a read lock that was never released', () =>
      withHang(jdk, [], 'LeakedReadLock', Boolean, ({ summary, threads }) => {
        expect([threads.writer.blockedBy, summary.deadlocks, summary.stalls]).toEqual(['reader', [], []]);
      }));

    test('several readers, a lock whose owner has ended, and a join that gives up', () =>
      withHang(
        jdk,
        [],
        'LockKnots',
        ({ deadlocks }) => deadlocks.length === 2,
        ({ summary, threads, text }) => {
          expect(sorted(summary.deadlocks).sort()).toEqual([
            ['main', 'second-reader', 'writer'],
            ['signalled', 'signaller'],
          ]);
          expect(threads['early-reader'].waitsFor.holders).toEqual(['hasty-writer']);
          expect(threads.writer.waitsFor.holders).toEqual(['first-reader', 'second-reader']);
          expect(threads.patient.blockedBy).toBe('main');
          expect(summary.abandonedLocks).toMatchObject([{ holder: 'quitter', waiters: ['heir'] }]);
          expect(text).toMatch(/Abandoned: "quitter" has ended/);
        },
      ));

    test('a thread that exited attached, with a mutex', () =>
      withHang(
        jdk,
        [],
        'NativeMishaps abandonMutex',
        ({ abandonedLocks }) => abandonedLocks.length,
        async ({ summary, threads, jvm }) => {
          expect(summary).toMatchObject({
            exitedWithoutDetaching: ['forgetful'],
            abandonedLocks: [{ kind: 'mutex', holder: 'forgetful' }],
          });
          expect(namesOf(threads[summary.abandonedLocks[0].waiters[0]].frames)).toContain('wait_for_mutex');
          // Its wait has a timeout, and so is another system call after a stop.
          await ask('snapshot', jvm.pid, '-o', jvm.path('again'));
          expect((await ask('threads', jvm.path('again'))).summary.abandonedLocks).toEqual(summary.abandonedLocks);
        },
      ));

    test('a loop that holds up a safepoint', () => {
      const flags = ['-XX:+UseSerialGC', '-XX:-UseCountedLoopSafepoints', '-XX:-TieredCompilation', '-Xbatch'];
      return withHang(
        jdk,
        flags,
        'SafepointStall',
        ({ stalls }) => stalls.length,
        ({ summary, text }) => {
          expect(summary.stalls).toEqual([{ kind: 'safepoint', thread: 'spinner' }]);
          expect(text).toContain('waits for "spinner" to reach a safepoint');
        },
      );
    });

    test('a critical region that holds up a collection', () =>
      withHang(
        jdk,
        ['-XX:+UseParallelGC'],
        'CriticalArrayStall',
        ({ stalls }) => stalls.length,
        ({ summary }) => {
          expect(summary.stalls).toEqual([{ kind: 'gc-locker', thread: 'holder' }]);
        },
      ));
  });
