// Chooses threads by their name, their state and the text of their stacks.

import { isDump } from '../../../agent/analysis/image.js';
import type { ImageThread } from '../../../agent/analysis/image-threads.js';
import { activityOf } from '../../../agent/analysis/threads/input-output.js';
import { badInput } from '../../../agent/base/errors.js';
import { callsOf, isFrame, labelOf } from '../../../agent/java/threads.js';
import { type ImageEntry, mixedEntriesOf } from '../../../agent/model/frames.js';
import { linesOf, matcher, PATTERN } from '../arguments.js';
import type { Context } from '../query.js';
import { placeRow } from './frame-rows.js';
import { frameText } from './stack-lines.js';

const JAVA_STATES = ['RUNNABLE', 'BLOCKED', 'WAITING', 'TIMED_WAITING', 'NEW', 'TERMINATED'];
const STATES = [...JAVA_STATES, 'running', 'io', 'native'];

export const CHOICE_PARAMETERS = {
  pattern: {
    ...PATTERN,
    positional: true,
    describe: `only threads with such a name, or with an id such as #19: ${PATTERN.describe}`,
  },
  stack: {
    type: 'string',
    merge: (texts: string[]): string => texts.join('\n'),
    describe:
      'only threads with this text in a frame, as for a name, or with each if it is repeated; exits 1 if there is none',
  },
  state: {
    type: 'string',
    merge: (states: string[]): string => states.join(),
    describe: `only threads in one of these states: ${STATES.join(', ')}; exits 1 if there is none`,
  },
} as const;

type Test = (thread: ImageThread) => boolean;

export function nameTest(pattern: string | undefined): Test {
  const id = /^\s*#(\d+)\s*$/.exec(pattern ?? '')?.[1];
  const matches = matcher(pattern);
  return (thread) => matches(thread.name) || (id !== undefined && `${thread.facts?.id}` === id);
}

export function stateTest(text: string | undefined): Test {
  if (text === undefined) return () => true;
  const plain = (state: string): string => state.toLowerCase().replace(/[^a-z]/g, '');
  const wanted = text.split(/[,|]/).map((word) => {
    const state = STATES.find((each) => plain(each) === plain(word));
    if (state) return state;
    throw badInput(`"${word.trim()}" is no state of a thread; use ${STATES.join(', ')}`);
  });
  return (thread) =>
    wanted.some((state) => state === (JAVA_STATES.includes(state) ? thread.facts?.state : activityOf(thread)));
}

/** With `mixed`, the frames of C and C++ are searched too. */
export function stackTest(context: Context, text: string | undefined, mixed: boolean | undefined): Test {
  if (text?.trim() === '') throw badInput('the text of --stack is empty; give a class, a method or a file');
  const tests = linesOf(text ?? '').map((line) => frameTest(context, line, mixed));
  return (thread) => tests.every((test) => test(thread));
}

function frameTest(context: Context, text: string, mixed: boolean | undefined): Test {
  const { image, task } = context;
  // A whole line may have been pasted.
  const matches = matcher(text.replace(/^\s*(at|in)\s+/, ''));
  const isMatch = (entry: ImageEntry): boolean => {
    const row = placeRow(context, entry);
    const name = row.method === null ? row.function : `${row.class}.${row.method}`;
    return row.kind !== 'gap' && [name ?? '', frameText(row), frameText({ ...row, module: undefined })].some(matches);
  };
  // A million virtual threads may share a few stacks.
  const known = new Map<unknown, boolean>();
  return (thread) => {
    if (isDump(image) && callsOf(thread).length > 0 && !callsOf(thread).some(isFrame))
      task.report({ kind: 'not-dumped', message: "this dump lacks some threads' frames, so those were not searched" });
    if (mixed && !thread.model)
      return (
        task.attempt(`the stack of "${labelOf(thread)}"`, () => mixedEntriesOf(image, thread, task).some(isMatch)) ??
        false
      );
    const verdict = known.get(thread.model) ?? (callsOf(thread) as readonly ImageEntry[]).some(isMatch);
    if (thread.model) known.set(thread.model, verdict);
    return verdict;
  };
}
