// Why the kernel will not let us read or trace a process. The rules are in ptrace(2), under "access mode checking".

import { attemptCall, badInput, type ImageError } from '../../base/errors.js';
import { readProc, statusEntry } from './proc-status.js';

const CAP_SYS_PTRACE = 19n;

/** What decides whether one process may trace another. */
export interface TraceRules {
  /** The text of /proc/ID/status, for us and for the other. */
  readonly ownStatus: string;
  readonly otherStatus: string;
  /** kernel.yama.ptrace_scope, which is 0 without Yama. */
  readonly scope: number;
}

/** What is lacking, with its remedy. */
export function traceObstacle({ ownStatus, otherStatus, scope }: TraceRules): string {
  const ids = (status: string, key: string): string[] => statusEntry(status, key)?.split(/\s+/).slice(0, 3) ?? [];
  const capabilities = (status: string, key: string): bigint => BigInt(`0x${statusEntry(status, key) ?? 0}`);
  const own = capabilities(ownStatus, 'CapEff');
  const addCapability = `${ids(ownStatus, 'Uid')[0] === '0' ? '' : 'run as root, or '}add the SYS_PTRACE capability`;
  if (scope === 3) return 'kernel.yama.ptrace_scope is 3, which forbids it for everyone until the machine restarts';
  if (!((own >> CAP_SYS_PTRACE) & 1n)) {
    for (const [key, what] of [
      ['Uid', 'user'],
      ['Gid', 'group'],
    ]) {
      const other = ids(otherStatus, key).find((id) => id !== ids(ownStatus, key)[0]);
      if (other !== undefined) return `it belongs to ${what} ${other}; run as that ${what}, or ${addCapability}`;
    }
    if (scope > 0) return `kernel.yama.ptrace_scope is ${scope}; ${addCapability}`;
    if (capabilities(otherStatus, 'CapPrm') & ~own) return `it has capabilities that we lack; ${addCapability}`;
    if (statusEntry(ownStatus, 'Seccomp') !== '2')
      return `it has changed its user or is otherwise not dumpable, or a security module forbids it; ${addCapability}`;
  }
  if (statusEntry(ownStatus, 'Seccomp') === '2')
    return 'our seccomp profile, or else AppArmor or SELinux, forbids it; use a profile that allows ptrace and process_vm_readv';
  return 'we have CAP_SYS_PTRACE, so AppArmor or SELinux forbids it, or the process is outside our user namespace; look in the audit log';
}

const obstacleFor = (pid: number): string =>
  traceObstacle({
    ownStatus: readProc('self/status'),
    otherStatus: attemptCall(() => readProc(`${pid}/status`)) ?? '',
    scope: Number(readProc('sys/kernel/yama/ptrace_scope')),
  });

export const readForbidden = (pid: number): ImageError =>
  badInput(`no permission to read process ${pid}: ${obstacleFor(pid)}`);

/**
 * We could read its memory, so the usual rules allow tracing. A debugger outside our namespace is then as likely a cause as
 * a seccomp filter.
 */
export const ptraceForbidden = (pid: number, code: string): ImageError =>
  badInput(
    `ptrace is forbidden on process ${pid} (${code}), unless a debugger outside this container is attached to it: ${obstacleFor(pid)}. --no-stop needs no ptrace`,
  );

export function alreadyTraced(pid: number, tracingThread: number): ImageError {
  const tracer = statusEntry(readProc(`${tracingThread}/status`), 'Tgid') ?? tracingThread;
  return badInput(
    `process ${pid} is already traced by ${readProc(`${tracer}/comm`).trim()} (process ${tracer}), and can have only one tracer; detach that, or use --no-stop`,
  );
}
