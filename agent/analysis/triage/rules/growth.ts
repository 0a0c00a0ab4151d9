import { formatBytes, grouped, MIB } from '../../../base/figures.js';
import type { Vm } from '../../../typedb/vm.js';
import type { Change } from '../../diff/changes.js';
import { diffImages, type SectionName } from '../../diff/diff.js';
import { retentionOf } from '../../heap/graph/retained.js';
import { runningThreads } from '../../vm/threads/thread-dump.js';
import { cannotCheck, diagnose, type Patient, type Rule, severityOf } from '../rule.js';

const HEAP = { least: MIB, large: 4 * MIB, ofLive: 0.25 } as const;
const NATIVE = { medium: 64 * MIB, low: 16 * MIB } as const;
const LOADERS = { medium: 100, low: 20 } as const;
const THREADS = { medium: 200, low: 50 } as const;
const MOST_HOLDERS = 2;

function changesIn({ vm, earlier, task }: Patient, section: SectionName): readonly Change[] {
  const { changes, leftOut } = diffImages(earlier as Vm, vm, task, { only: [section] });
  if (leftOut[section]) throw cannotCheck(leftOut[section]);
  return changes;
}

const evidenceIn = (section: SectionName): string[] => ['diff', '--only', section];

export const HEAP_GROWTH: Rule = {
  name: 'heap growth',
  stage: 'everything',
  compares: true,
  examine(patient) {
    const retention = retentionOf(patient.vm, patient.task);
    const live = retention.bytesOf(retention.graph.root);
    return changesIn(patient, 'holders')
      .slice(0, MOST_HOLDERS)
      .flatMap(({ name, ownDelta, after }) => {
        const growth = Number(ownDelta);
        const severity = severityOf(growth, {
          medium: Math.max(HEAP.large, HEAP.ofLive * (live - growth)),
          low: HEAP.least,
        });
        return diagnose(severity, 'growth', () => ({
          sentence: `${name} grew by ${formatBytes(growth)}, and now retains ${formatBytes(Number(after))}`,
          evidence: evidenceIn('holders'),
        }));
      });
  },
};

export const OTHER_GROWTH: Rule = {
  name: 'growth outside the heap',
  stage: 'everything',
  compares: true,
  examine(patient) {
    const { vm, earlier, task } = patient;
    const [was, is] = [earlier as Vm, vm].map((image) => runningThreads(image, task).length);
    const threads = diagnose(severityOf(is - was, THREADS), 'growth', () => ({
      sentence: `The number of threads grew from ${grouped(was)} to ${grouped(is)}`,
      evidence: evidenceIn('threads'),
    }));
    const loaders = changesIn(patient, 'loaders')
      .slice(0, 1)
      .flatMap(({ name, delta, after }) =>
        diagnose(severityOf(Number(delta), LOADERS), 'growth', () => ({
          sentence: `There are ${grouped(Number(delta))} more loaders of the class ${name}, and now ${grouped(Number(after))}`,
          evidence: evidenceIn('loaders'),
        })),
      );
    // A heap touches its pages in time, whatever is live.
    const memory = changesIn(patient, 'footprint')
      .filter(({ name }) => name !== 'java-heap')
      .sort((a, b) => Number(b.delta) - Number(a.delta))
      .slice(0, 1)
      .flatMap(({ name, delta, after }) =>
        diagnose(severityOf(Number(delta), NATIVE), 'growth', () => ({
          sentence: `Memory outside the heap (${name}) grew by ${formatBytes(Number(delta))}, to ${formatBytes(Number(after))}`,
          evidence: evidenceIn('footprint'),
        })),
      );
    return [...memory, ...loaders, ...threads];
  },
};
