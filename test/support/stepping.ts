// Reads a thread's stack at each instruction of test/cases/Stepped.java, where a random snapshot would take days to land.
import { spawn } from 'node:child_process';
import * as fs from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { describeThread } from '../../agent/analysis/vm/threads/thread-dump.ts';
import { Task } from '../../agent/base/task.ts';
import { codeBlobAt } from '../../agent/hotspot/code/code-cache.ts';
import { objectReader } from '../../agent/hotspot/oops/object-reader.ts';
import { attach } from '../../agent/hotspot/runtime/attach.ts';
import { javaThreads } from '../../agent/hotspot/threads/java-threads.ts';
import { Image } from '../../agent/process/image.ts';
import { LiveProcess } from '../../agent/process/live/live-process.ts';
import { withCase } from './cases.ts';
import { ROOT } from './jdks.ts';

const COMPILED = ['-Xbatch', '-XX:CompileCommand=quiet', '-XX:CompileCommand=dontinline,Stepped::*'];
export const TIERS = {
  interpreted: ['-Xint'],
  C1: [...COMPILED, '-XX:TieredStopAtLevel=1'],
  C2: [...COMPILED, '-XX:-TieredCompilation'],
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
];
const EVERY_IN_C = 25;

function stepOf(vm) {
  const { mirror, fields } = objectReader(vm, new Task()).classes.loaded.find(({ name }) => name === 'Stepped');
  return vm.memory.i32(mirror + fields.find(({ name }) => name === 'step').offset);
}

function faultAt(vm, tid, step) {
  const task = new Task();
  const platform = javaThreads(vm, task).find((thread) => thread.tid === tid);
  const { stack } = describeThread(vm, platform, task);
  const methods = stack.flatMap(({ method }) => method?.name ?? []).reverse();
  const isSearched = stack.some(({ gap }) => gap?.includes('may be stale'));
  const isExact = new RegExp(`^main( round ?${CALLS[step]})?$`).test(methods.join(' '));
  const isRight = task.problems.length === 0 && (isExact || (isSearched && methods[0] === 'main'));
  const { pc } = platform.registerState;
  const blob = codeBlobAt(vm, pc);
  const place = blob ? `${blob.name}+${pc - blob.code.start} (${vm.memory.bytes(pc, 8).toString('hex')})` : 'C';
  const trace = stack.map(({ method, gap }) => gap?.slice(0, 24) ?? method.name).join(' < ');
  return { isExact, fault: isRight ? undefined : `step ${step}, in ${place}: ${trace}` };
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
async function checkPlaces(target, first, gdb) {
  const totals = { places: 0, stale: 0, faults: [] };
  for await (const line of createInterface({ input: gdb.stdout })) {
    const [word, tid, ...values] = line.split(' ');
    if (word !== 'at') continue;
    const mappings = target.mappings();
    const whole = values.map(BigInt);
    const few = whole.map((value, index) => ([target.cpu.pc, target.cpu.sp].includes(index) ? value : 0n));
    for (const [kind, registers] of Object.entries({ snapshot: few, core: whole })) {
      const vm = first.in(new Image(target.asCore(mappings, [{ tid: Number(tid), signal: 0, registers }]), fs, {}));
      const { isExact, fault } = faultAt(vm, Number(tid), stepOf(vm));
      vm.image.files.close();
      if (!isExact) totals.stale++;
      if (fault) totals.faults.push(`${kind}, ${fault}`);
    }
    totals.places++;
    gdb.stdin.write('\n');
  }
  return totals;
}

export function stepThrough(jdk, flags) {
  return withCase(jdk, [...flags, '-XX:GuaranteedSafepointInterval=0'], 'Stepped', async (jvm) => {
    const target = new LiveProcess(jvm.pid);
    const first = attach(new Image(target.asCore(target.mappings()), fs, {}));
    const gdb = stepper(jvm.pid, target.cpu.registerNames);
    try {
      return await checkPlaces(target, first, gdb);
    } finally {
      // A JVM does not end while its tracer waits.
      gdb.kill('SIGKILL');
      first.close();
      target.close();
    }
  });
}
