// Triage rules that compare with an earlier image: what grew, in the heap and outside it.

import { MIB } from '../../../base/figures.js';
import type { Change } from '../../diff/changes.js';
import { diffImages, type SectionName } from '../../diff/diff.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { isDump, type JavaImage, javaHeapOf } from '../../image.js';
import { quickThreadsOf } from '../../image-threads.js';
import { bufferUse, directBufferBytes, UNREACHABLE } from '../../memory/buffers.js';
import { findingIf } from '../findings.js';
import { cannotCheck, type Rule, severityOf, type TriageInput } from '../rule.js';
import { subjectsOfHolder } from './heap-holder.js';

const HEAP = { least: MIB, large: 4 * MIB, inNewFrame: 64 * MIB, ofLive: 0.25 } as const;
const NATIVE = { medium: 64 * MIB, low: 16 * MIB } as const;
const LOADERS = { medium: 100, low: 20 } as const;
const THREADS = { medium: 200, low: 50 } as const;
const MOST_HOLDERS = 2;

function changesIn({ image, earlier, task }: TriageInput, section: SectionName): readonly Change[] {
  const { changes, leftOut } = diffImages(earlier as JavaImage, image, task, { only: [section] });
  if (leftOut[section]) throw cannotCheck(leftOut[section]);
  return changes;
}

const diffOf = (section: SectionName): string[] => ['diff', '--only', section];

export const HEAP_GROWTH: Rule = {
  name: 'heap growth',
  stage: 'everything',
  compares: true,
  examine(input) {
    const retention = retentionOf(javaHeapOf(input.image), input.task);
    const live = retention.bytesOf(retention.graph.root);
    return changesIn(input, 'holders')
      .slice(0, MOST_HOLDERS)
      .flatMap(({ name, ownDelta, before, after }) => {
        const growth = Number(ownDelta);
        // A frame that had nothing before may only have a buffer for the call that it is in.
        const least = name.startsWith('stack of ') && !before ? HEAP.inNewFrame : HEAP.large;
        const severity = severityOf(growth, {
          medium: Math.max(least, HEAP.ofLive * (live - growth)),
          low: HEAP.least,
        });
        return findingIf(severity, 'holder-growth', () => ({
          figures: { growth, retained: Number(after) },
          cause: { holder: name },
          subjects: subjectsOfHolder(name),
          next: diffOf('holders'),
        }));
      });
  },
};

export const OTHER_GROWTH: Rule = {
  name: 'growth outside the heap',
  stage: 'everything',
  compares: true,
  examine(input) {
    const { image, earlier, task } = input;
    const images = [earlier as JavaImage, image];
    const [was, is] = images.map((each) => quickThreadsOf(each, task).filter(({ isVirtual }) => !isVirtual).length);
    const threads = findingIf(severityOf(is - was, THREADS), 'thread-growth', () => ({
      figures: { before: was, after: is },
      next: diffOf('threads'),
      subjects: ['threads'],
    }));
    const loaders = changesIn(input, 'loaders')
      .slice(0, 1)
      .flatMap(({ name, delta, after }) =>
        findingIf(severityOf(Number(delta), LOADERS), 'loader-growth', () => ({
          figures: { growth: Number(delta), after: Number(after) },
          cause: { class: name },
          next: diffOf('loaders'),
        })),
      );
    // The heap is left out: its pages become resident over time, whether the live data grows or not.
    const memory = (images.some(isDump) ? [] : changesIn(input, 'footprint'))
      .filter(({ name }) => name !== 'java-heap')
      .sort((a, b) => Number(b.delta) - Number(a.delta))
      .slice(0, 1)
      .flatMap(({ name, delta, after }) =>
        findingIf(severityOf(Number(delta), NATIVE), 'native-growth', () => {
          const [before, now] = images.map((each) => directBufferBytes(each, task));
          const isOfBuffers = name === 'malloc' && now - before > Number(delta) / 2;
          const owner = isOfBuffers ? bufferUse(image, task).find(({ kind }) => kind === 'direct')?.owner : undefined;
          return {
            figures: {
              category: name,
              growth: Number(delta),
              after: Number(after),
              buffers: isOfBuffers ? now - before : undefined,
            },
            cause: { holder: owner === UNREACHABLE ? undefined : owner },
            next: diffOf('footprint'),
          };
        }),
      );
    return [...memory, ...loaders, ...threads];
  },
};
