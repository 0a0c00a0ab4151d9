import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { PROGRAM, WORKLOAD_JAR } from './jdks.ts';

/** Steps that leave a thread running for ever. */
const BUSY_STEP = /^(allocate.*|arraycopy|collect-forever|operand|spin|virtual)$/;

/** What each thread of this process, and of its children, is doing: "running", or its system call and arguments. */
function activities(pid) {
  return readdirSync(`/proc/${pid}/task`).flatMap((tid) => {
    try {
      const read = (name) => readFileSync(`/proc/${pid}/task/${tid}/${name}`, 'utf8');
      return [read('syscall'), ...(read('children').match(/\d+/g) ?? []).flatMap(activities)];
    } catch (error) {
      // The thread has just ended.
      if (error.code === 'ENOENT' || error.code === 'ESRCH') return [];
      throw error;
    }
  });
}

/** A real JVM that runs the workload in a folder of its own, with an empty environment. */
export class Jvm {
  log = [];
  isBusy = false;

  constructor(
    jdk,
    flags = [],
    { filter = '', launcher = [], program = ['-cp', WORKLOAD_JAR, 'Workload'], folder } = {},
  ) {
    this.jdk = jdk;
    this.folder = folder ?? mkdtempSync(join(tmpdir(), 'coldspot-'));
    const unlock = ['-XX:+UnlockExperimentalVMOptions', '-XX:+UnlockDiagnosticVMOptions'];
    const java = [jdk.tool('java'), ...unlock, '-Xms128m', '-Xmx128m', ...flags, ...program];
    const setFilter = filter && `echo ${filter} > /proc/self/coredump_filter; `;
    const script = `ulimit -c unlimited; ${setFilter}exec "$@" 2>&1`;
    this.child = spawn('/bin/sh', ['-c', script, 'sh', ...launcher, ...java], { cwd: this.folder, env: {} });
    this.pid = this.child.pid;
    this.exited = once(this.child, 'exit');
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
  }

  async run(...steps) {
    for (const step of steps) {
      this.isBusy ||= BUSY_STEP.test(step);
      this.child.stdin.write(`${step}\n`);
      await this.until(/^done/);
    }
    await this.rest();
    return this;
  }

  /** Reads its output up to a line that matches. */
  async until(pattern) {
    for (;;) {
      const { value, done } = await this.lines.next();
      if (done) throw new Error(`The JVM ended before it printed ${pattern}:\n${this.log.join('\n')}`);
      if (pattern.test(value)) return this;
      this.log.push(value);
    }
  }

  /** The main thread answers a moment before it waits for input, and a compiler can work on after that, even with -Xbatch. */
  async rest() {
    const isAtRest = () => {
      const all = activities(this.pid);
      const isReadingInput = all.some((activity) => activity.startsWith('0 0x0 '));
      return isReadingInput && (this.isBusy || all.every((activity) => /^\d/.test(activity)));
    };
    // One pass can miss work that goes from a later thread to an earlier one.
    while (!(isAtRest() && isAtRest())) await setTimeout(2);
  }

  jcmd(...words) {
    const quick = ['-J-Xshare:auto', '-J-XX:TieredStopAtLevel=1', '-J-XX:+UseSerialGC'];
    return execFileSync(this.jdk.tool('jcmd'), [...quick, `${this.pid}`, ...words], {
      encoding: 'utf8',
      maxBuffer: 1 << 28,
    });
  }

  /** Ends the JVM with SIGABRT, or with a step that crashes it, and gives the path of its core. */
  async core(crashingStep) {
    if (crashingStep) this.child.stdin.write(`${crashingStep}\n`);
    else {
      await this.rest();
      this.child.kill('SIGABRT');
    }
    return this.coreAtExit();
  }

  /** Waits until a program that has no more to do has nothing running, not even a compiler. */
  async untilIdle() {
    const isAtRest = () => activities(this.pid).every((activity) => /^\d/.test(activity));
    while (!(isAtRest() && isAtRest())) await setTimeout(2);
  }

  async restingCore() {
    await this.untilIdle();
    return this.abort();
  }

  async untilStopped() {
    const isStopped = (tid) => /\) T /.test(readFileSync(`/proc/${this.pid}/task/${tid}/stat`, 'utf8'));
    while (!readdirSync(`/proc/${this.pid}/task`).every(isStopped)) await setTimeout(1);
  }

  /** Ends the JVM wherever it is, and gives the path of its core. */
  abort() {
    this.child.kill('SIGABRT');
    this.child.kill('SIGCONT');
    return this.coreAtExit();
  }

  async coreAtExit() {
    await this.exited;
    const name = readdirSync(this.folder).find((file) => /^core(\.\d+)?$/.test(file));
    if (name) return this.path(name);
    const pattern = readFileSync('/proc/sys/kernel/core_pattern', 'utf8').trim();
    throw new Error(`No core was written. The tests need kernel.core_pattern=core, and it is "${pattern}".`);
  }

  /** Lets the VM reach each of these functions in turn, and leaves it stopped at the last. A shell command can set it going. */
  stopAt(functions, trigger = 'true') {
    const [first, ...later] = functions.flatMap((name) => [`tbreak ${name}`, 'continue']);
    const start = `shell (${trigger}) > /dev/null 2>&1 &`;
    this.gdb('handle all nostop noprint', first, start, ...later, `shell kill -STOP ${this.pid}`, 'detach');
  }

  /** For a shell. */
  jcmdLine(...words) {
    return `'${this.jdk.tool('jcmd')}' ${this.pid} ${words.join(' ')}`;
  }

  /** Gives jcmd's answer, and a snapshot from the very safepoint at which the VM's operation of this name made it. */
  async jcmdWithSnapshot(operation, ...words) {
    const [answer, image] = ['answer', 'image'].map((name) => this.path(`${operation}.${name}`));
    const ask = `${this.jcmdLine(...words)} > '${answer}.part'; mv '${answer}.part' '${answer}'`;
    rmSync(answer, { force: true });
    // The first jcmd starts the JVM's listener, and gives up on that after 10 s, which under gdb can be too short.
    this.jcmd('VM.version');
    this.stopAt([`${operation}::doit`, 'SafepointSynchronize::end'], ask);
    execFileSync(process.execPath, [PROGRAM, 'snapshot', `${this.pid}`, '-o', image, '--force', '--sample', '0']);
    this.child.kill('SIGCONT');
    while (!existsSync(answer)) await setTimeout(20);
    return { text: readFileSync(answer, 'utf8'), image };
  }

  gdb(...commands) {
    const options = ['-batch', '-nx', '-p', `${this.pid}`, ...commands.flatMap((command) => ['-ex', command])];
    execFileSync('gdb', options, { stdio: 'pipe', timeout: 120_000 });
  }

  gcore() {
    execFileSync('gcore', ['-o', this.path('gcore'), `${this.pid}`], { stdio: 'ignore' });
    return this.path(`gcore.${this.pid}`);
  }

  path(name) {
    return join(this.folder, name);
  }

  async dispose() {
    this.child.kill('SIGKILL');
    await this.exited;
    rmSync(this.folder, { recursive: true, force: true });
  }
}

/** Gives a running JVM to a test, and afterwards ends it and deletes its cores. */
export async function withJvm(jdk, flags, use, options) {
  const jvm = new Jvm(jdk, flags, options);
  try {
    return await use(await jvm.run('ping'));
  } finally {
    await jvm.dispose();
  }
}

export const stateOf = (pid) => /\) (\w)/.exec(readFileSync(`/proc/${pid}/stat`, 'utf8'))[1];
export const childOf = (pid) => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8'), 10);
export const residentBytes = (pid) => 1024 * /VmRSS:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1];
