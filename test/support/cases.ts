// The small programs in test/cases, each of which prints "ready" when it is in the state that it is about.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { jdks, ROOT } from './jdks.ts';
import { Jvm } from './jvm.ts';

const SOURCES = join(ROOT, 'test/cases');
export const CASES = join(ROOT, 'node_modules/.cache/cases');
const NEEDS_21 = /Virtual/;

export function buildCases() {
  const files = (pattern) => readdirSync(SOURCES).flatMap((name) => (pattern.test(name) ? join(SOURCES, name) : []));
  const compile = (jdk, sources) =>
    execFileSync(jdk.tool('javac'), ['-g', '-nowarn', '-d', CASES, ...sources], { stdio: 'pipe' });
  const [oldest] = jdks;
  const modern = jdks.find(({ major }) => major >= 21);
  mkdirSync(CASES, { recursive: true });
  compile(
    oldest,
    files(/\.java$/).filter((path) => !NEEDS_21.test(basename(path))),
  );
  if (modern)
    compile(
      modern,
      files(/\.java$/).filter((path) => NEEDS_21.test(basename(path))),
    );
  execFileSync(oldest.tool('jar'), ['cfm', join(CASES, 'agent.jar'), join(SOURCES, 'Retransformed.mf')]);
  const headers = ['include', 'include/linux'].map((folder) => `-I${join(oldest.home, folder)}`);
  if (spawnSync('gcc', ['--version']).error)
    return console.warn('gcc is missing, so the tests with native code will fail.');
  for (const source of files(/\.c$/)) {
    const versions = source.replace(/c$/, 'map');
    const options = [
      '-shared',
      '-fPIC',
      ...(source.endsWith('incidents.c') ? ['-O2', '-g', '-fomit-frame-pointer', '-pthread'] : []),
      ...headers,
      ...(existsSync(versions) ? [`-Wl,--version-script=${versions}`] : []),
    ];
    execFileSync('gcc', [...options, source, '-o', join(CASES, `lib${basename(source, '.c')}.so`)]);
  }
}

/** Runs a case, given as its name and arguments, until it is ready, and afterwards ends it and deletes its cores. */
export async function withCase(jdk, flags, command, use, options) {
  const program = ['-cp', CASES, `-Djava.library.path=${CASES}`, ...command.split(' ')];
  const jvm = new Jvm(jdk, flags, { ...options, program });
  try {
    return await use(await jvm.until(/^ready/));
  } finally {
    await jvm.dispose();
  }
}

/** Gives a test the core of a case. */
export const withCoreOf = (jdk, flags, command, use) =>
  withCase(jdk, flags, command, async (jvm) => use(await jvm.restingCore()));

/** Gives a test the core of a case that crashes by itself, and the case's JVM. */
export async function withCrashOf(jdk, flags, command, use) {
  const jvm = new Jvm(jdk, flags, { program: ['-cp', CASES, `-Djava.library.path=${CASES}`, ...command.split(' ')] });
  const timer = setTimeout(() => jvm.child.kill('SIGKILL'), 60_000);
  try {
    return await use(await jvm.coreAtExit(), jvm);
  } finally {
    clearTimeout(timer);
    await jvm.dispose();
  }
}

export const WITH_SYSCALLS = { launcher: ['/usr/bin/env', `LD_PRELOAD=${join(CASES, 'libsyscalls.so')}`] };
const SYSCALLS = { x64: { mprotect: 10, madvise: 28 }, arm64: { mprotect: 226, madvise: 233 } }[process.arch];

/** Has a JVM that was started WITH_SYSCALLS make some, each a name and three numbers. */
export async function makeSyscalls(jvm, calls) {
  const words = calls.flatMap(([name, ...numbers]) => [SYSCALLS[name], ...numbers]);
  writeFileSync(jvm.path('syscalls'), BigInt64Array.from(words, BigInt));
  jvm.child.kill('SIGUSR1');
  while (existsSync(jvm.path('syscalls'))) await sleep(2);
}

/** Starts a case with jemalloc in place of glibc's allocator. */
export const JEMALLOC = { launcher: ['/usr/bin/env', 'LD_PRELOAD=libjemalloc.so.2'] };
