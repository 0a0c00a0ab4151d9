// What a triage rule is, and what it is given.

import type { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import type { JavaImage } from '../image.js';
import { SEVERITIES, type Severity, type TriageFinding } from './findings.js';

/** The stages of a triage, quickest first. Each rule belongs to the stage that reads what it needs. */
export const STAGES = ['structures', 'graph', 'everything'] as const;
export type Stage = (typeof STAGES)[number];

export interface TriageInput {
  readonly image: JavaImage;
  /** The same image, for a rule that needs the VM. With a heap dump, reading this ends the rule as one that does not apply. */
  readonly vm: Vm;
  readonly earlier?: JavaImage;
  readonly task: Task;
  /** The last stage that will be done. */
  readonly stage: Stage;
  /** Lists a part of the rule's job as not checked, while the rule goes on with the rest. */
  skip(what: string, reason: string): void;
}

/** One check. docs/triage.md gives the thresholds of each, and the reasons for them. */
export interface Rule {
  /** What it checks, for the list in an all-clear. */
  readonly name: string;
  readonly stage: Stage;
  /** Set if the rule needs an earlier image. With only one image it is not listed at all. */
  readonly compares?: true;
  /** Set if the rule is only about heap dumps. For another image it is not listed at all. */
  readonly isOfDumps?: true;
  /** Throws `cannotCheck` where the image does not say. */
  examine(input: TriageInput): TriageFinding[];
}

/** Thrown by a rule that does not apply to this kind of JVM or image. Any other error makes the triage partial. */
export class NotApplicable extends Error {}

export const cannotCheck = (reason: string): NotApplicable => new NotApplicable(reason);

export type Thresholds = Partial<Record<Severity, number>>;

/** The gravest severity whose threshold a figure reaches. */
export const severityOf = (figure: number, thresholds: Thresholds): Severity | undefined =>
  SEVERITIES.find((severity) => figure >= (thresholds[severity] ?? Number.POSITIVE_INFINITY));
