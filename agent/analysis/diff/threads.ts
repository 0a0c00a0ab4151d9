import type { Task } from '../../base/task.js';
import { isFrame } from '../../hotspot/threads/frames/frame-reader.js';
import type { Vm } from '../../typedb/vm.js';
import { histogram } from '../heap/histogram.js';
import { runningThreads, type ThreadInfo, threadDump } from '../vm/threads/thread-dump.js';
import { type Change, changeBetween, pairs, type Section } from './changes.js';

/** The innermost frame outside the JDK says more than the JDK's own park or wait. */
function placeOf({ stack }: ThreadInfo): string | null {
  const frames = stack.filter(isFrame);
  const frame = frames.find(({ method }) => !/^(java|jdk|sun)\./.test(method.className)) ?? frames.at(0);
  return frame ? `${frame.method.className.replace(/\$\$Lambda.*/, '$$$$Lambda')}.${frame.method.name}` : null;
}

/** The histogram, which a diff has anyway, says whether the heap must be searched for virtual threads. */
function allThreads(vm: Vm, task: Task): readonly ThreadInfo[] {
  const hasVirtual = histogram(vm, task).classes.some(({ type }) => type.internalName === 'java/lang/VirtualThread');
  return hasVirtual ? threadDump(vm, task).threads : runningThreads(vm, task);
}

export const threadChanges: Section = ({ before, after, isSameProcess, task }) => {
  const threadsOf = (vm: Vm): Map<string, ThreadInfo> => {
    const namesakes = new Map<string, number>();
    return new Map(
      allThreads(vm, task).map((thread) => {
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
