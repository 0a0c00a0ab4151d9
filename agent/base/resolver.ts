// A resolver is a function of an image whose result is computed on first use, and then kept for as long as the image is open.

import { ImageError } from './errors.js';
import { type Problem, Task } from './task.js';

/** What resolvers take as their argument: a Vm, a Dump, or a HeapSource. */
export interface Resolvable {
  /** The results so far, by the function that computed each. */
  readonly resolved: Map<object, unknown>;
  /** What is wrong with the image as a whole, such as a truncated file. */
  readonly problems: readonly Problem[];
}

/** Makes a resolver. If `resolve` throws an ImageError, that is kept too, and is thrown again by each later call. */
export function resolveOnce<Owner extends Pick<Resolvable, 'resolved'>, T>(
  resolve: (owner: Owner) => T,
): (owner: Owner) => T {
  return (owner) => {
    let result = owner.resolved.get(resolve);
    if (result === undefined && !owner.resolved.has(resolve)) {
      try {
        result = resolve(owner);
      } catch (error) {
        if (!(error instanceof ImageError)) throw error;
        result = error;
      }
      owner.resolved.set(resolve, result);
    }
    if (result instanceof ImageError) throw result;
    return result as T;
  };
}

/** The same for a result that has no owner: the function that this gives keeps it. */
export function once<T>(read: () => T): () => T {
  const owner = { resolved: new Map<object, unknown>() };
  const resolve = resolveOnce(read);
  return () => resolve(owner);
}

/** Runs some work, and then forgets all that resolvers computed during it, so that their memory is free again. */
export function forgetting<T>({ resolved }: Resolvable, work: () => T): T {
  const kept = new Set(resolved.keys());
  try {
    return work();
  } finally {
    for (const resolve of resolved.keys()) if (!kept.has(resolve)) resolved.delete(resolve);
  }
}

/** A truncated or damaged image makes every answer partial, even one that did not read the damaged part. */
export function reportImageProblems({ problems }: Resolvable, task: Task): void {
  for (const problem of problems) task.report(problem);
}

/** Makes a resolver whose result may be partial. Its problems are kept with it, and reported to every task that uses it. */
export function resolveOnceWithProblems<Owner extends Resolvable, T>(
  resolve: (owner: Owner, task: Task) => T,
): (owner: Owner, task: Task) => T {
  return (owner, task) => {
    reportImageProblems(owner, task);
    if (!owner.resolved.has(resolve)) {
      const own = new Task(task.progress);
      owner.resolved.set(resolve, { value: resolve(owner, own), own });
    }
    const { value, own } = owner.resolved.get(resolve) as { value: T; own: Task };
    task.absorb(own);
    return value;
  };
}
