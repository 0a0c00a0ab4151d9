// Collects what `verify` finds, and tells violations from changes that were under way.

import type { Address } from '../../../base/address.js';

export interface Finding {
  readonly kind: string;
  /** `in-flight` means that a running thread may have been about to put it right. */
  readonly severity: 'violation' | 'in-flight';
  readonly message: string;
  readonly object?: Address;
  readonly class?: string;
  readonly field?: string;
  readonly slot?: Address;
  readonly card?: Address;
  readonly target?: Address;
}

type Details = Omit<Finding, 'kind' | 'severity'>;

/** A crash inside an array copy leaves millions of findings, so each kind is counted in full and listed only this far. */
const LISTED_PER_KIND = 1000;

export class Findings {
  readonly listed: Finding[] = [];
  readonly counts = { violation: 0, 'in-flight': 0 };
  /** What was left unchecked, and why. */
  readonly notChecked: string[] = [];
  /** Threads that are the reason why findings of one kind are in flight. */
  readonly othersRunning = new Set<string>();
  private readonly countByKind = new Map<string, number>();

  /** If the JVM ran while it was copied, nothing counts as a violation, since such an image proves nothing. */
  constructor(
    readonly runningThreads: readonly string[],
    private readonly wasRunning: boolean = false,
  ) {}

  violation(kind: string, details: () => Details): void {
    this.add(kind, this.wasRunning ? 'in-flight' : 'violation', details);
  }

  /** Records a state that a healthy JVM passes through. It is a violation only if no running thread can explain it. */
  unlessInFlight(kind: string, details: () => Details, alsoRunning: readonly string[] = []): void {
    for (const name of alsoRunning) this.othersRunning.add(name);
    if (this.runningThreads.length > 0 || alsoRunning.length > 0) this.add(kind, 'in-flight', details);
    else this.violation(kind, details);
  }

  private add(kind: string, severity: Finding['severity'], details: () => Details): void {
    // Findings that are in flight must not crowd out the violations.
    const key = `${kind} ${severity}`;
    const count = this.countByKind.get(key) ?? 0;
    if (count < LISTED_PER_KIND) this.listed.push({ kind, severity, ...details() });
    this.countByKind.set(key, count + 1);
    this.counts[severity]++;
  }
}
