import { readFileSync, rmSync } from 'node:fs';
import { expect, test } from 'vitest';
import { withCase } from '../support/cases.ts';
import { ask, cli, json } from '../support/cli.ts';
import { copyOf, dumpsLibjvm, jdks, jdksOf, RECENT, sample } from '../support/jdks.ts';
import { withJvm } from '../support/jvm.ts';

const SERIAL = '-XX:+UseSerialGC';
const crashLog = (jvm) => readFileSync(jvm.path(`hs_err_pid${jvm.pid}.log`), 'utf8');

async function expectFault(jvm, core) {
  const log = crashLog(jvm);
  const answer = await ask('crash', core);
  const { pc, faultAddress } = answer.summary;
  expect(answer.summary).toMatchObject({
    reason: 'signal',
    signal: 'SIGSEGV',
    thread: 'main',
    faultAddress: '0x1230',
    collection: 'none',
  });
  expect([pc, faultAddress].map(BigInt)).toEqual(
    [/at pc=(\w+)/, /si_addr: (\w+)/].map((pattern) => BigInt(pattern.exec(log)[1])),
  );
  return { ...answer, log };
}

test.each(sample(jdks))('a SIGSEGV through Unsafe agrees with hs_err: $name', (jdk) =>
  withJvm(jdk, [SERIAL], async (jvm) => {
    const core = await jvm.core('segv');
    const { summary, rows, log } = await expectFault(jvm, core);
    // hs_err leaves out the function where it cannot read libjvm's symbols.
    const [, name = 'Unsafe_', offset = '0x\\w+'] = /^# V +\[libjvm.so\+\w+\](?: +([\w:]+).*\+(0x\w+))?/m.exec(log);
    expect(summary.function).toMatch(new RegExp(`^${name}.*\\+${offset} in libjvm.so$`));
    expect(summary.safepoint).toBe('none');
    const logged = [...log.split('Java frames:')[1].matchAll(/^j +([\w.$]+)\(/gm)].map(([, method]) => method);
    expect(rows.map((frame) => `${frame.class}.${frame.method}`)).toEqual(logged);
    expect((await cli(['info', core])).out).toMatch(/^crash: +SIGSEGV at address 0x1230 in thread "main"/);
  }),
);

test.each(sample(jdks))('a SIGSEGV in compiled code names the Java method: $name', (jdk) =>
  withJvm(jdk, [SERIAL, '-Xbatch', '-XX:CompileCommand=dontinline,Workload::poke'], async (jvm) => {
    const { summary, rows, log } = await expectFault(jvm, await jvm.core('hot-segv'));
    expect(log).toMatch(/^# J .*Workload.poke/m);
    expect(summary.function).toBe('Workload.poke (compiled code)');
    expect(rows.flatMap(({ method }) => method ?? [])).toEqual(['poke', 'step', 'main']);
  }),
);

test.each(sample(jdks))('a crash on OutOfMemoryError is named, with its thread: $name', (jdk) =>
  withJvm(jdk, [SERIAL, '-XX:+CrashOnOutOfMemoryError'], async (jvm) => {
    const { summary, rows } = await ask('crash', await jvm.core('oom'));
    expect(summary).toMatchObject({ reason: 'OutOfMemoryError', signal: null, thread: 'main' });
    expect(crashLog(jvm)).toContain(`OutOfMemory encountered: ${summary.message}\n`);
    expect(rows.map(({ method }) => method)).toEqual(['step', 'main']);
  }),
);

test.each(sample(jdks))(
  'no crash, and then an abort from outside that recalls a caught OutOfMemoryError: $name',
  (jdk) =>
    withJvm(jdk, [SERIAL], async (jvm) => {
      await ask('snapshot', jvm.pid, '-o', jvm.path('snapshot'));
      expect((await ask('crash', jvm.path('snapshot'))).summary).toMatchObject({
        reason: 'no crash',
        signal: null,
        thread: null,
      });
      const { summary } = await ask('crash', await (await jvm.run('caught-oom')).core());
      expect(summary).toMatchObject({
        reason: 'abort from outside',
        signal: 'SIGABRT',
        sender: process.pid,
        outOfMemoryErrors: { 'Java heap space': 1 },
      });
    }),
);

test.each(sample(jdksOf(17, ...RECENT)))('an internal error gives the message and line of hs_err: $name', (jdk) =>
  withJvm(jdk, [SERIAL, '-XX:AbortVMOnException=java.lang.IllegalArgumentException'], async (jvm) => {
    const { summary } = await ask('crash', await jvm.core('no-such-step'));
    const [, place, message] = /Internal Error \((?:.*\/)?(.*?)\),.*\n# +(.*)/.exec(crashLog(jvm));
    expect(summary).toMatchObject({ reason: 'internal error', thread: 'main', message: `${message} (${place})` });
  }),
);

test.each(
  sample(
    jdksOf(11, ...RECENT)
      .filter(dumpsLibjvm)
      .flatMap((jdk) => ['segv', 'oom'].map((step) => ({ jdk, step }))),
  ),
)('$step is named with the JDK gone: $jdk.name', ({ jdk, step }) => {
  const copy = copyOf(jdk);
  return withJvm(copy, [SERIAL, '-XX:+CrashOnOutOfMemoryError'], async (jvm) => {
    const core = await jvm.core(step);
    rmSync(copy.home, { recursive: true });
    const { summary } = step === 'segv' ? await expectFault(jvm, core) : await ask('crash', core);
    expect(summary).toMatchObject({
      reason: step === 'segv' ? 'signal' : 'OutOfMemoryError',
      thread: 'main',
      safepoint: 'unknown',
    });
  });
});

test.each(sample(jdksOf(8, ...RECENT)))('a SIGSEGV in a stub names it as hs_err does: $name', (jdk) =>
  withJvm(
    jdk,
    [
      SERIAL,
      '-XX:CompileCommand=quiet',
      '-Xcomp',
      '-XX:CompileCommand=compileonly,*Unsafe::copyMemory*',
      '-XX:-TieredCompilation',
    ],
    async (jvm) => {
      const { summary, log } = await expectFault(jvm, await jvm.core('copy-segv'));
      expect(summary.function).toBe(`${/^# v +~(.*?)( 0x\w+)?$/m.exec(log)[1]} (generated code)`);
    },
  ),
);

test.each(jdksOf(21))('a pointer outside the address space is not taken for null: $name', (jdk) =>
  withJvm(jdk, [SERIAL], async (jvm) => {
    const { description } = (await ask('crash', await jvm.core('wild-segv'))).summary;
    expect(crashLog(jvm)).toContain('(SI_KERNEL)');
    expect(description).toMatch(/^SIGSEGV at an address that the kernel does not give in thread "main"/);
  }),
);

test.each(sample(jdks.flatMap((jdk) => ['raise', 'kill'].map((how) => ({ jdk, how })))))(
  'a SIGSEGV by $how is not from outside on $jdk.name',
  ({ jdk, how }) =>
    withCase(jdk, [], `SelfSignal ${how} 11`, async (jvm) => {
      const { summary } = await ask('crash', await jvm.coreAtExit());
      expect(summary).toMatchObject({ reason: 'signal', signal: 'SIGSEGV', sender: jvm.pid });
      expect(summary.description).toMatch(
        how === 'raise' ? /sent it to itself in thread "sender"$/ : /^SIGSEGV: the process sent it to itself/,
      );
    }),
);

test.each(sample(jdksOf(8, 17, ...RECENT)))(
  "the VM Thread has its own id, also where another thread is the image's first, on $name",
  (jdk) =>
    withJvm(jdk, ['-XX:+UseSerialGC', '-XX:+ShowMessageBoxOnError'], async (jvm) => {
      const id = Number(/"VM Thread".* nid=(\w+)/.exec(jvm.jcmd('Thread.print'))[1]);
      await jvm.run('collect-forever');
      jvm.gdb(
        'handle SIGSEGV nostop noprint',
        'tbreak SafepointSynchronize::end',
        'continue',
        'set $pc = 16',
        'detach',
      );
      await jvm.until(/Do you want to debug/);
      await json('snapshot', jvm.pid, '-o', jvm.path('failing'));
      expect((await json('crash', jvm.path('failing'))).summary).toMatchObject({ thread: 'VM Thread', nativeId: id });
    }),
);
