// Compares two images by their threads.

import type { ThreadInfo } from '../../hotspot/threads/thread-info.js';
import type { Vm } from '../../typedb/vm.js';
import { applicationFrame, frameName } from '../threads/frames.js';
import { everyThread } from '../vm/threads/thread-dump.js';
import { type Change, changeBetween, pairs, type Section } from './changes.js';

function placeOf(thread: ThreadInfo): string | null {
  const frame = applicationFrame(thread);
  return frame ? frameName(frame) : null;
}

export const threadChanges: Section = ({ before, after, isSameProcess, task }) => {
  const threadsOf = (vm: Vm): Map<string, ThreadInfo> => {
    const namesakes = new Map<string, number>();
    return new Map(
      everyThread(vm, task).map((thread) => {
        namesakes.set(thread.name, (namesakes.get(thread.name) ?? 0) + 1);
        return [
          isSameProcess && thread.facts ? `${thread.facts.id}` : `${namesakes.get(thread.name)} ${thread.name}`,
          thread,
        ];
      }),
    );
  };
  return pairs(threadsOf(before), threadsOf(after)).flatMap(([, earlier, later]): Change[] => {
    const [was, is] = [earlier, later].map((thread) => (thread ? (thread.facts?.state ?? 'UNKNOWN') : null));
    const [from, to] = [earlier, later].map((thread) => (thread ? placeOf(thread) : null));
    if (was === is && from === to) return [];
    const { name, facts } = (later ?? earlier) as ThreadInfo;
    const move = from === to ? 'changed state' : `moved to ${to ?? 'no Java code'}`;
    const change = { added: 'started', removed: 'ended', changed: move }[changeBetween(earlier, later)];
    return [
      {
        name: name || `#${facts?.id}`,
        before: was,
        after: is,
        delta: Number(!earlier) - Number(!later),
        change,
        frameBefore: from,
        frameAfter: to,
      },
    ];
  });
};
