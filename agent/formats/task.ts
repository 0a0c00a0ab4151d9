import { ImageError } from './errors.js';

export interface Problem {
  readonly kind: string;
  readonly message: string;
  readonly address?: number;
}

/** Called about once per megabyte of work. It may throw to cancel the work. */
export type ProgressListener = (label: string, done: number, total: number) => void;

const PROBLEMS_KEPT_PER_KIND = 25;

/** One piece of work on an image. It collects what could not be read, so that no partial answer looks whole. */
export class Task {
  private readonly byKind = new Map<string, { kept: Map<string, Problem>; omitted: number }>();

  constructor(readonly progress: ProgressListener = () => {}) {}

  get problems(): Problem[] {
    return [...this.byKind].flatMap(([kind, { kept, omitted }]) => [
      ...kept.values(),
      ...(omitted > 0 ? [{ kind, message: `${omitted} more problems of this kind are not listed` }] : []),
    ]);
  }

  report({ kind, message, address }: Problem): void {
    const group = this.byKind.get(kind) ?? { kept: new Map<string, Problem>(), omitted: 0 };
    this.byKind.set(kind, group);
    if (group.kept.has(message)) return;
    if (group.kept.size < PROBLEMS_KEPT_PER_KIND) group.kept.set(message, { kind, message, address });
    else group.omitted++;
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
