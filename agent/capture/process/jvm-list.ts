// Finds the JVMs that /proc shows. On a host those of every container are among them. No JVM takes part, as it would for jcmd.

import { readdirSync, readFileSync } from 'node:fs';
import { attemptCall, badInput, ImageError } from '../../base/errors.js';
import { mainOf } from './main-class.js';
import { oldestLiveThreadOf, readProc, statusEntry, statusOf, threadIdsOf } from './proc-status.js';
import { residentGauge } from './resident-sizes.js';

/** A running JVM. */
export interface RunningJvm {
  readonly pid: number;
  /** The name that this machine has for its user, or else the number. */
  readonly user: string;
  /** Its main class, JAR file or module. */
  readonly main: string;
  /** In bytes. */
  readonly resident: number;
  /** Its process id inside its container, if that is another. */
  readonly innerPid: number | null;
  /** The start of its container's id, as Docker and crictl show that. */
  readonly container: string | null;
  /** False if we lack the permission to take a snapshot of it. */
  readonly readable: boolean;
}

const CONTAINER_ID = /[/-]([\da-f]{12})[\da-f]{52}\b/;
/** HotSpot starts its VM thread before any of the application's. */
const FIRST_THREADS = 300;
const MOST_NAMED = 10;

/** Anyone may read the names of a process's threads. Early updates of JDK 8 give theirs none, so the program's name counts too. */
const looksLikeJvm = (pid: number): boolean =>
  threadIdsOf(pid)
    .slice(0, FIRST_THREADS)
    .some((tid) => ['java', 'VM Thread'].includes(statusOf(`${pid}/task/${tid}`).name));

function userName(uid: string): string {
  const lines = attemptCall(() => readFileSync('/etc/passwd', 'utf8'))?.split('\n') ?? [];
  return lines.map((line) => line.split(':')).find((fields) => fields[2] === uid)?.[0] ?? uid;
}

function jvmWithId(pid: number): RunningJvm | undefined {
  const status = readProc(`${pid}/status`);
  // That rules out most processes, and a JVM's child that has yet to start its own program.
  if (!(Number(statusEntry(status, 'Threads')) > 1)) return undefined;
  const live = oldestLiveThreadOf(pid);
  const maps = attemptCall(() => readProc(`${live}/maps`));
  // OpenJ9 has a libjvm.so too.
  const isHotSpot = maps === undefined ? looksLikeJvm(pid) : maps.includes('/libjvm.so') && !maps.includes('/libj9vm');
  if (!isHotSpot) return undefined;
  const ids = statusEntry(status, 'NSpid')?.split(/\s+/) ?? [];
  return {
    pid,
    user: userName(`${Number.parseInt(statusEntry(status, 'Uid') ?? '', 10)}`),
    main: mainOf(live, maps ?? ''),
    resident: residentGauge(live)(),
    innerPid: ids.length > 1 ? Number(ids.at(-1)) : null,
    container: CONTAINER_ID.exec(readProc(`${pid}/cgroup`))?.[1] ?? null,
    readable: maps !== undefined,
  };
}

/** The HotSpot JVMs in sight, in the order of their ids. */
export function runningJvms(): RunningJvm[] {
  if (process.platform !== 'linux') throw new ImageError('unsupported', 'running JVMs can be listed only on Linux');
  const ids = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map(Number);
  return ids.sort((a, b) => a - b).flatMap((pid) => attemptCall(() => jvmWithId(pid)) ?? []);
}

export const NONE_IN_SIGHT =
  "no JVM is in sight; from another container, share the JVM's processes, as kubectl debug --target and docker run --pid do";

/** Throws, and lists them, unless there is exactly one. */
export function onlyJvm(): number {
  const jvms = runningJvms();
  if (jvms.length === 1) return jvms[0].pid;
  if (jvms.length === 0) throw badInput(NONE_IN_SIGHT);
  const named = jvms.slice(0, MOST_NAMED).map(({ pid, main, user }) => `${pid} (${main}, of ${user})`);
  const rest = jvms.length > MOST_NAMED ? ', and more that "coldspot ps" lists' : '';
  throw badInput(`${jvms.length} JVMs are in sight, so give the id of one: ${named.join(', ')}${rest}`);
}
