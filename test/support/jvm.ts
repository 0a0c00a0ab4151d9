import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout } from 'node:timers/promises';
import { WORKLOAD_JAR } from './jdks.ts';

/** Whether a thread of this process, or of a child, is blocked in read(0, ...). */
function isReadingInput(pid) {
  return readdirSync(`/proc/${pid}/task`).some((tid) => {
    try {
      const read = (name) => readFileSync(`/proc/${pid}/task/${tid}/${name}`, 'utf8');
      return read('syscall').startsWith('0 0x0 ') || (read('children').match(/\d+/g) ?? []).some(isReadingInput);
    } catch (error) {
      // The thread has just ended.
      if (error.code === 'ENOENT' || error.code === 'ESRCH') return false;
      throw error;
    }
  });
}

/** A real JVM that runs the workload in a folder of its own, with an empty environment. */
export class Jvm {
  log = [];

  constructor(jdk, flags = [], { filter = '', launcher = [] } = {}) {
    this.jdk = jdk;
    this.folder = mkdtempSync(join(tmpdir(), 'coldspot-'));
    const unlock = ['-XX:+UnlockExperimentalVMOptions', '-XX:+UnlockDiagnosticVMOptions'];
    const java = [jdk.tool('java'), ...unlock, '-Xms128m', '-Xmx128m', ...flags, '-cp', WORKLOAD_JAR, 'Workload'];
    const setFilter = filter && `echo ${filter} > /proc/self/coredump_filter; `;
    const script = `ulimit -c unlimited; ${setFilter}exec "$@" 2>&1`;
    this.child = spawn('/bin/sh', ['-c', script, 'sh', ...launcher, ...java], { cwd: this.folder, env: {} });
    this.pid = this.child.pid;
    this.exited = once(this.child, 'exit');
    this.lines = createInterface({ input: this.child.stdout })[Symbol.asyncIterator]();
  }

  async run(...steps) {
    for (const step of steps) {
      this.child.stdin.write(`${step}\n`);
      for (;;) {
        const { value, done } = await this.lines.next();
        if (done) throw new Error(`The JVM ended during "${step}":\n${this.log.join('\n')}`);
        if (value.startsWith('done')) break;
        this.log.push(value);
      }
    }
    // The answer is printed a moment before the main thread comes to rest.
    while (!isReadingInput(this.pid)) await setTimeout(2);
    return this;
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
    else this.child.kill('SIGABRT');
    await this.exited;
    const name = readdirSync(this.folder).find((file) => /^core(\.\d+)?$/.test(file));
    if (name) return this.path(name);
    const pattern = readFileSync('/proc/sys/kernel/core_pattern', 'utf8').trim();
    throw new Error(`No core was written. The tests need kernel.core_pattern=core, and it is "${pattern}".`);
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
