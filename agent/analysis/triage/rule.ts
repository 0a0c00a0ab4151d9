import { grouped } from '../../base/figures.js';
import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';

export const SEVERITIES = ['high', 'medium', 'low'] as const;
export type Severity = (typeof SEVERITIES)[number];

/** What a rule must read, from the quickest on. */
export const STAGES = ['structures', 'graph', 'everything'] as const;
export type Stage = (typeof STAGES)[number];

export interface Diagnosis {
  readonly severity: Severity;
  readonly kind: string;
  /** One sentence with its figures. It has names, and none of the application's data. */
  readonly sentence: string;
  /** Some of that data, where it helps. */
  readonly quote?: string;
  /** The command that shows the evidence, without its images. */
  readonly evidence: readonly string[];
}

export interface Patient {
  readonly vm: Vm;
  readonly earlier?: Vm;
  readonly task: Task;
  /** The last stage that will be done. */
  readonly stage: Stage;
}

/** docs/triage.md has each one's thresholds, and the reasons for them. */
export interface Rule {
  /** What it checks, for the list in an all-clear. */
  readonly name: string;
  readonly stage: Stage;
  /** It is not listed where there is only one image. */
  readonly compares?: true;
  /** Throws `cannotCheck` where the image does not say. */
  examine(patient: Patient): Diagnosis[];
}

/** The rule does not apply to such a JVM or image. Any other error makes the triage partial. */
export class NotApplicable extends Error {}

export const cannotCheck = (reason: string): NotApplicable => new NotApplicable(reason);

export type Thresholds = Partial<Record<Severity, number>>;

/** The gravest severity whose threshold a figure reaches. */
export const severityOf = (figure: number, thresholds: Thresholds): Severity | undefined =>
  SEVERITIES.find((severity) => figure >= (thresholds[severity] ?? Number.POSITIVE_INFINITY));

/** Nothing without a severity. The rest is worked out only where there is one. */
export const diagnose = (
  severity: Severity | undefined,
  kind: string,
  describe: () => Omit<Diagnosis, 'severity' | 'kind'>,
): Diagnosis[] => (severity ? [{ severity, kind, ...describe() }] : []);

export const plural = (count: number, noun: string): string => `${grouped(count)} ${noun}${count === 1 ? '' : 's'}`;

/** The largest group first. */
export function groupsOf<T, Key>(items: Iterable<T>, keyOf: (item: T) => Key): [Key, T[]][] {
  const groups = new Map<Key, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups].sort(([, a], [, b]) => b.length - a.length);
}

export const bySeverity = (a: Diagnosis, b: Diagnosis): number =>
  SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity);
