// The warning for a snapshot that was taken with --no-stop, while the JVM ran on.

import { NOT_PAUSED, type Task } from '../../agent/base/task.js';

/** What such a copy means for an answer, by the part of the image that the answer depends on. */
const MEANINGS = {
  constants: { isPartial: false, effect: 'this answer rests on what does not change' },
  tables: { isPartial: false, effect: 'what was added or changed in that moment may be missing' },
  summary: { isPartial: false, effect: 'counts are approximate, and paths and stacks may be wrong' },
  memory: { isPartial: true, effect: 'values that were changing may be of different moments' },
  heap: { isPartial: true, effect: 'objects that were made meanwhile may be missing' },
  paths: {
    isPartial: true,
    effect: 'a reference that changed meanwhile can make a live object look dead, or give it the wrong holder',
  },
  stacks: {
    isPartial: true,
    effect: 'the stack, state and locks of a thread that ran may be wrong, and so may a deadlock',
  },
  cards: { isPartial: true, effect: 'cards and references are of different moments' },
  invariants: { isPartial: true, effect: 'no finding proves damage, and cards were not checked' },
  copy: { isPartial: false, effect: 'the new snapshot records that too' },
} as const;

export type Basis = keyof typeof MEANINGS;

/** Has the task say what an image that was not paused means for this answer, and gives the same for the summary. */
export function explainNotPaused(basis: Basis, task: Task): string {
  const { isPartial, effect } = MEANINGS[basis];
  const message = `the JVM ran while it was copied: ${effect}`;
  task.reword(NOT_PAUSED, isPartial ? message : undefined);
  return message;
}
