// The types and helpers that every section of a diff shares.

import { Task } from '../../base/task.js';
import type { Vm } from '../../typedb/vm.js';
import { type JavaImage, vmOf } from '../image.js';

type Cell = string | number | boolean | null;

export interface Change {
  readonly name: string;
  readonly before: Cell;
  readonly after: Cell;
  readonly delta: number | null;
  /** In words: added, grown at its high end, and so on. */
  readonly change: string;
  readonly bytesDelta?: number;
  /** If one collection among the holder's elements has most of its bytes: the path of that collection. */
  readonly mostly?: string;
  readonly usedDelta?: number | null;
  readonly kind?: string;
  readonly copies?: string | null;
  readonly start?: string;
  readonly [detail: string]: Cell | readonly number[] | undefined;
}

export interface Comparison<Image extends JavaImage = Vm> {
  readonly before: Image;
  readonly after: Image;
  readonly isSameProcess: boolean;
  /** Count only reachable objects. */
  readonly live: boolean;
  readonly task: Task;
}

/** Gives the changes in one section, or the reason why the two images cannot be compared in it. */
export type Section<Image extends JavaImage = Vm> = (comparison: Comparison<Image>) => Change[] | string;

/** A section that needs the VM of both images. With a heap dump it throws NeedsVm. */
export const ofVms =
  (section: Section): Section<JavaImage> =>
  (comparison) =>
    section({ ...comparison, before: vmOf(comparison.before), after: vmOf(comparison.after) });

export const OTHER_PROCESS = 'the images are of different processes';

/** Pairs the values of two maps by key. */
export function pairs<T>(
  before: ReadonlyMap<string, T>,
  after: ReadonlyMap<string, T>,
): [string, T | undefined, T | undefined][] {
  return [...new Set([...before.keys(), ...after.keys()])].map((key) => [key, before.get(key), after.get(key)]);
}

export function changeBetween(earlier: unknown, later: unknown): 'added' | 'removed' | 'changed' {
  if (earlier === undefined) return 'added';
  return later === undefined ? 'removed' : 'changed';
}

export function changesOf(before: ReadonlyMap<string, number>, after: ReadonlyMap<string, number>): Change[] {
  return pairs(before, after)
    .map(([name, earlier = 0, later = 0]) => ({
      name,
      before: earlier,
      after: later,
      delta: later - earlier,
      change: later > earlier ? 'grown' : 'shrunk',
    }))
    .filter(({ delta }) => delta !== 0)
    .sort((a, b) => b.delta - a.delta);
}

/**
 * Runs a section that needs more of the image than the others do. If it cannot read something, that section is left out
 * with the reason, and the rest of the diff still counts as complete.
 */
export function unlessPartial(
  { before, after, task }: Comparison<JavaImage>,
  compare: (own: Task) => Change[] | string,
): Change[] | string {
  const own = new Task(task.progress);
  const ofImages = new Set([before, after].flatMap(({ problems }) => problems.map(({ message }) => message)));
  const changes = own.attempt('it cannot be read', () => compare(own));
  return own.problems.find(({ message }) => !ofImages.has(message))?.message ?? changes ?? [];
}
