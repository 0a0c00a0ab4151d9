// Reads a JVM at each instruction of test/cases/Stepped.java, where a random snapshot would take days to land.
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { verify } from '../../agent/analysis/vm/verify/verify.ts';
import { Task } from '../../agent/base/task.ts';
import { LiveProcess } from '../../agent/capture/process/live-process.ts';
import { codeBlobAt } from '../../agent/hotspot/code/code-cache.ts';
import { objectReader } from '../../agent/hotspot/oops/readers.ts';
import { attach } from '../../agent/hotspot/runtime/attach.ts';
import { javaThreads } from '../../agent/hotspot/threads/java-threads.ts';
import { describeThread } from '../../agent/hotspot/threads/running-threads.ts';
import { Image } from '../../agent/process/image.ts';
import { withCase } from './cases.ts';
import { ROOT } from './jdks.ts';

const COMPILED = ['-Xbatch', '-XX:CompileCommand=quiet', '-XX:CompileCommand=dontinline,Stepped::*'];
export const TIERS = {
  interpreted: ['-Xint'],
  C1: [...COMPILED, '-XX:TieredStopAtLevel=1'],
  C2: [...COMPILED, '-XX:-TieredCompilation'],
  mixed: [
    ...COMPILED,
    '-XX:+PreserveFramePointer',
    ...['catching', 'dispatching', 'copying'].map((name) => `-XX:CompileCommand=exclude,Stepped::${name}`),
  ],
};

/** By step, the calls that can be under way beneath `round`, outermost first. */
const CALLS = [
  '(getRuntime|maxMemory)?',
  '(catching( descend){0,3})?',
  '(locking( notify)?)?',
  '(dispatching( sides)?)?',
  '(allocating)?',
  '(copying( arraycopy)?)?',
  '(timing( nanoTime)?)?',
  '(storing( <init>| arraycopy)*|getRuntime|totalMemory)?',
];
const STORING = 7;
const EVERY_IN_C = 25;

function stepOf(vm) {
  const { mirror, fields } = objectReader(vm, new Task()).classes.loaded.find(({ name }) => name === 'Stepped');
  return vm.memory.i32(mirror + fields.find(({ name }) => name === 'step').offset);
}

function placeOf(vm, pc) {
  const blob = codeBlobAt(vm, pc);
  return blob ? `${blob.name}+${pc - blob.code.start} (${vm.memory.bytes(pc, 8).toString('hex')})` : 'C';
}

/** A stack may have stale frames only if it says so. */
export function checkStack(vm, tid, totals) {
  const task = new Task();
  const platform = javaThreads(vm, task).find((thread) => thread.tid === tid);
  const { stack } = describeThread(vm, platform, task);
  const methods = stack.flatMap(({ method }) => method?.name ?? []).reverse();
  const isSearched = stack.some(({ gap }) => gap?.includes('may be stale'));
  const isExact = new RegExp(`^main( round ?${CALLS[stepOf(vm)]})?$`).test(methods.join(' '));
  if (!isExact) totals.doubtful++;
  if (task.problems.length === 0 && (isExact || (isSearched && methods[0] === 'main'))) return undefined;
  return stack.map(({ method, gap }) => gap?.slice(0, 24) ?? method.name).join(' < ');
}

/** Only where the thread allocates and stores, since each check walks the heap. */
export function checkHeap(vm, _tid, totals) {
  if (stepOf(vm) !== STORING) return undefined;
  const task = new Task();
  const { listed } = verify(vm, task).findings;
  const violation = listed.find(({ severity }) => severity === 'violation');
  if (listed.length + task.problems.length > 0) totals.doubtful++;
  return (
    (violation && JSON.stringify(violation)) ?? task.problems.find(({ kind }) => kind !== 'registers-missing')?.message
  );
}

function stepper(pid, registers) {
  const commands = [
    'handle all nostop noprint',
    'tbreak *JVM_MaxMemory',
    'continue',
    'set scheduler-locking on',
    `set $registers = "${registers.join(' ')}"`,
    `set $every = ${EVERY_IN_C}`,
    `source ${join(ROOT, 'test/support/step.py')}`,
  ];
  const words = ['-batch', '-nx', '-p', `${pid}`, ...commands.flatMap((command) => ['-ex', command])];
  return spawn('gdb', words, { stdio: ['pipe', 'pipe', 'ignore'], timeout: 600_000 });
}

/** At each place, once with the registers that a snapshot has, and once with those of a core. */
async function checkPlaces(target, first, gdb, check) {
  const totals = { places: 0, doubtful: 0, faults: [] };
  let resting;
  let lastStep;
  for await (const line of createInterface({ input: gdb.stdout })) {
    const [word, tid, ...values] = line.split(' ');
    if (word !== 'at') continue;
    const mappings = target.mappings();
    resting ??= target.untracedThreads();
    const whole = values.map(BigInt);
    const few = whole.map((value, index) => ([target.cpu.pc, target.cpu.sp].includes(index) ? value : 0n));
    for (const [kind, registers] of Object.entries({ snapshot: few, core: whole })) {
      const threads = resting.map((thread) => (thread.tid === Number(tid) ? { ...thread, registers } : thread));
      const vm = first.in(new Image(target.asCore(mappings, threads), fs, {}));
      const fault = check(vm, Number(tid), totals);
      lastStep = stepOf(vm);
      if (fault)
        totals.faults.push(`${kind}, step ${stepOf(vm)}, in ${placeOf(vm, Number(whole[target.cpu.pc]))}: ${fault}`);
      vm.image.files.close();
    }
    totals.places++;
    gdb.stdin.write('\n');
  }
  if (lastStep !== STORING) totals.faults.push(`the stepping ended early, in step ${lastStep}`);
  return totals;
}

export function stepThrough(jdk, flags, check) {
  return withCase(jdk, [...flags, '-XX:GuaranteedSafepointInterval=0'], 'Stepped', async (jvm) => {
    const target = new LiveProcess(jvm.pid);
    const first = attach(new Image(target.asCore(target.mappings()), fs, {}));
    const gdb = stepper(jvm.pid, target.cpu.registerNames);
    try {
      return await checkPlaces(target, first, gdb, check);
    } finally {
      // A JVM does not end while its tracer waits.
      gdb.kill('SIGKILL');
      first.close();
      target.close();
    }
  });
}
