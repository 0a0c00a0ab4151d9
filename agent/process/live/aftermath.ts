import { attemptCall } from '../../base/errors.js';
import type { LiveProcess } from './live-process.js';
import type { ProcStatus } from './proc-status.js';
import { sleep, statusOf, waitUntil } from './proc-status.js';

/** How long a parent or a shell gets to react to a stop. */
const REACTION_MS = 60;
/** Another snapshot may be holding it. */
const PATIENCE_MS = 3000;

/** What a stop does to the processes around the one that was stopped. Make it before the stop. */
export class Aftermath {
  private readonly before: ProcStatus;
  private readonly runningAncestors: number[] = [];

  constructor(private readonly target: LiveProcess) {
    this.before = statusOf(target.pid);
    for (let pid = this.before.parent; pid > 1; pid = statusOf(pid).parent) {
      if (statusOf(pid).isStopped) break;
      this.runningAncestors.push(pid);
    }
  }

  /** Puts right what it can, and gives the rest in words, each with its remedy. */
  settle(): string[] {
    const { target, before } = this;
    sleep(REACTION_MS);
    const troubles = this.resumeAncestors();
    if (target.hasEnded) return troubles;
    if (before.isInForeground && !statusOf(target.pid).isInForeground) {
      const effect = 'so it stops when it reads from that; type "fg" there. --no-stop avoids this';
      return [
        ...troubles,
        `process ${target.pid} was a foreground job, and its shell has taken the terminal back, ${effect}`,
      ];
    }
    if (before.isStopped || waitUntil(() => !statusOf(target.pid).isStopped, PATIENCE_MS)) return troubles;
    return [
      ...troubles,
      `process ${target.pid} was resumed, but is stopped again; unless that is meant, run "kill -CONT ${target.pid}"`,
    ];
  }

  /** runuser, su and sudo stop when their child does, and wait for a SIGCONT of their own. */
  private resumeAncestors(): string[] {
    const ancestors = this.runningAncestors;
    const end = ancestors.findIndex((pid) => !statusOf(pid).isStopped);
    // Innermost first, or one would wake to find its child still stopped.
    return ancestors.slice(0, end < 0 ? undefined : end).flatMap((pid) => {
      if (attemptCall(() => process.kill(pid, 'SIGCONT'))) return [];
      return [
        `its parent ${statusOf(pid).name} stopped with it, and belongs to another user; run "kill -CONT ${pid}" as that user`,
      ];
    });
  }
}
