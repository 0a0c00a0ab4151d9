// Compares two images by their threads.

import { callsOf } from '../../java/threads.js';
import { isDump, type JavaImage } from '../image.js';
import { everyThreadOf, type ImageThread } from '../image-threads.js';
import { callerFrame, frameName } from '../threads/frames.js';
import { type Change, changeBetween, pairs, type Section } from './changes.js';

function placeOf(thread: ImageThread): string | null {
  const frame = callerFrame(thread);
  return frame ? frameName(frame) : null;
}

export const threadChanges: Section<JavaImage> = ({ before, after, isSameProcess, task }) => {
  // A dump leaves out the VM's own threads, such as the compilers, which run no Java code.
  const isInBoth = (thread: ImageThread): boolean => isDump(before) === isDump(after) || callsOf(thread).length > 0;
  const threadsOf = (image: JavaImage): Map<string, ImageThread> => {
    const namesakes = new Map<string, number>();
    return new Map(
      everyThreadOf(image, task)
        .filter(isInBoth)
        .map((thread) => {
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
    const { name, facts } = (later ?? earlier) as ImageThread;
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
