// A Task goes with each piece of work on an image. It passes progress on, and collects what could not be read.

import { ImageError } from './errors.js';

export interface Problem {
  readonly kind: string;
  readonly message: string;
  readonly address?: number;
}

/** Called about once per megabyte of work. It may throw to cancel the work. */
export type ProgressListener = (label: string, done: number, total: number) => void;

export const NO_PROGRESS: ProgressListener = () => {};

const PROBLEMS_LISTED_PER_KIND = 25;
/** Duplicates are found by keeping each message, which takes memory, so counting stops here. */
const PROBLEMS_COUNTED_PER_KIND = 100_000;

/** One piece of work on an image. It collects what could not be read, so that no partial answer looks whole. */
export class Task {
  private readonly byKind = new Map<string, Map<string, Problem>>();
  /** For each task that was absorbed, how many problems it had then. If that is unchanged, `absorb` has nothing to do. */
  private readonly absorbed = new WeakMap<Task, number>();
  private readonly wordings = new Map<string, string | undefined>();
  private count = 0;

  constructor(readonly progress: ProgressListener = NO_PROGRESS) {}

  // These three make a task whose problems nobody will read. See `probe`, `forHint` and `reportedElsewhere` in errors.ts.

  /** For work on a guess, whose result is checked afterwards. */
  static forGuess(): Task {
    return new Task(NO_PROGRESS);
  }

  /** For a detail that no answer rests on. */
  static forHint(progress: ProgressListener = NO_PROGRESS): Task {
    return new Task(progress);
  }

  /** For work that other code also does, with the task of the answer. */
  static reportedElsewhere(progress: ProgressListener = NO_PROGRESS): Task {
    return new Task(progress);
  }

  get problems(): Problem[] {
    return [...this.byKind].flatMap(([kind, all]) => {
      const listed: Problem[] = [];
      for (const problem of all.values()) if (listed.push(problem) === PROBLEMS_LISTED_PER_KIND) break;
      const omitted = `${all.size === PROBLEMS_COUNTED_PER_KIND ? 'at least ' : ''}${all.size - listed.length}`;
      const rest = { kind, message: `${omitted} more problems of this kind are not listed` };
      return all.size > listed.length ? [...listed, rest] : listed;
    });
  }

  /** All problems, also those that `problems` only counts. They are for passing on to another thread, or into an index. */
  get everyProblem(): Problem[] {
    return [...this.byKind.values()].flatMap((all) => [...all.values()]);
  }

  report({ kind, message: original, address }: Problem): void {
    const message = this.wordings.has(kind) ? this.wordings.get(kind) : original;
    if (message === undefined) return;
    const all = this.byKind.get(kind) ?? new Map<string, Problem>();
    this.byKind.set(kind, all);
    if (all.has(message) || all.size === PROBLEMS_COUNTED_PER_KIND) return;
    all.set(message, { kind, message, address });
    this.count++;
  }

  /**
   * From now on, a problem of this kind gets this message in place of its own. With undefined, such problems are dropped.
   */
  reword(kind: string, message: string | undefined): void {
    this.wordings.set(kind, message);
  }

  /** Reports all of another task's problems to this one, or only those that `isRelevant` accepts. */
  absorb(other: Task, isRelevant?: (problem: Problem) => boolean): void {
    if (other.count === (this.absorbed.get(other) ?? 0)) return;
    if (!isRelevant) this.absorbed.set(other, other.count);
    for (const all of other.byKind.values())
      for (const problem of all.values()) if (isRelevant?.(problem) ?? true) this.report(problem);
  }

  /** Runs work whose result is not affected by problems of one kind, and drops those. All others are reported. */
  disregarding<T>(kind: string, work: (task: Task) => T): T {
    const own = new Task(this.progress);
    try {
      return work(own);
    } finally {
      this.absorb(own, (problem) => problem.kind !== kind);
    }
  }

  /** Runs one step. If the image cannot answer, records why and gives undefined. */
  attempt<T>(what: string, step: () => T): T | undefined {
    try {
      return step();
    } catch (error) {
      this.recover(what, error);
      return undefined;
    }
  }

  /** Records a caught image error, and throws any other. */
  recover(what: string, error: unknown): void {
    if (!(error instanceof ImageError)) throw error;
    // A pointer that the VM holds and that leads nowhere is damage.
    const kind = error.kind === 'unmapped' ? 'corrupt' : error.kind;
    this.report({ kind, message: `${what}: ${error.message}`, address: error.address });
  }
}

/** The kind of the problem that an image has if its process ran while it was copied. */
export const NOT_PAUSED = 'not-paused';
