// Triage rules about the garbage collector: time spent collecting, old-to-young references, and a corrupt heap.

import { sourceName } from '../../../formats/classfile/class-names.js';
import { hasCardTable } from '../../../hotspot/gc/cards/layout.js';
import { collectorOf } from '../../../hotspot/runtime/layout.js';
import { lackOfCounters, perfCounters } from '../../../hotspot/runtime/perf-data.js';
import { fieldStep } from '../../heap/paths/step-text.js';
import { youngHolders } from '../../vm/cards/young.js';
import { uptimeOf } from '../../vm/process.js';
import type { Finding } from '../../vm/verify/findings.js';
import { verify } from '../../vm/verify/verify.js';
import { findingIf } from '../findings.js';
import { cannotCheck, type Rule, severityOf } from '../rule.js';

const PAUSED_SHARE = { high: 0.5, medium: 0.2, low: 0.05 } as const;
/** Total pause time below this many seconds is ignored, since any JVM collects often while it starts. */
const LEAST_PAUSED = 5;
const MEAN_YOUNG_PAUSE = { medium: 0.5, low: 0.1 } as const;
const OLD_TO_YOUNG = { medium: 500_000, low: 2000 } as const;
/** A field is a hot spot if it holds this share of the old-to-young references. */
const HOT_SHARE = 0.5;

export const COLLECTION_TIME: Rule = {
  name: 'time in collections',
  stage: 'structures',
  examine({ vm, task }) {
    if (collectorOf(vm).name === 'Shenandoah') throw cannotCheck("Shenandoah's counters include its concurrent work");
    const lack = lackOfCounters(vm);
    if (lack) throw cannotCheck(`it needs jstat's counters, and ${lack.message}`);
    const counters = perfCounters(vm);
    const counter = (name: string): number => Number(counters.get(name) ?? 0);
    const collectors = [0, 1, 2].map((index) => ({
      count: counter(`sun.gc.collector.${index}.invocations`),
      time: counter(`sun.gc.collector.${index}.time`) / counter('sun.os.hrt.frequency'),
    }));
    const paused = collectors.reduce((sum, { time }) => sum + time, 0);
    const count = collectors.reduce((sum, each) => sum + each.count, 0);
    // Where the clock is not in the image, the end of the last collection is the latest time that is known.
    const lastEnd =
      Math.max(...[0, 1, 2].map((index) => counter(`sun.gc.collector.${index}.lastExitTime`))) /
      counter('sun.os.hrt.frequency');
    const uptime = Math.max(uptimeOf(vm, task)?.seconds ?? 0, lastEnd);
    const [young] = collectors;
    const next = ['events'];
    return [
      ...findingIf(
        paused >= LEAST_PAUSED ? severityOf(paused / uptime, PAUSED_SHARE) : undefined,
        'collection-time',
        () => ({
          figures: { collections: count, paused, uptime },
          next,
        }),
      ),
      ...findingIf(severityOf(young.time / young.count, MEAN_YOUNG_PAUSE), 'young-pauses', () => ({
        figures: { collections: young.count, mean: young.time / young.count },
        next,
      })),
    ];
  },
};

export const CARD_HOT_SPOTS: Rule = {
  name: 'card hot spots',
  stage: 'everything',
  examine({ vm, task }) {
    const { cards, findings } = verify(vm, task);
    if (!cards)
      throw cannotCheck(
        hasCardTable(vm) ? `${findings.notChecked.at(0)}` : `${collectorOf(vm).name} has no card table`,
      );
    const total = cards.counts.oldToYoung;
    const top = severityOf(total, OLD_TO_YOUNG) && youngHolders(vm, task).at(0);
    if (!top || top.references < HOT_SHARE * total) return [];
    const { type, field, references } = top;
    const slot = field.startsWith('static ') ? fieldStep(field).text : `${type.name}.${field}`;
    return findingIf(severityOf(references, OLD_TO_YOUNG), 'card-hot-spot', () => ({
      figures: { references, allReferences: total, arrays: type.isArray ? top.objects : undefined },
      cause: type.isArray ? { class: sourceName(type.name) } : { holder: slot },
      next: ['cards', '--by-class'],
    }));
  },
};

export const CORRUPTION: Rule = {
  name: 'heap corruption',
  stage: 'everything',
  examine({ vm, task }) {
    const { counts, listed } = verify(vm, task).findings;
    const first = listed.find(({ severity }) => severity === 'violation');
    return findingIf(first && 'high', 'corruption', () => {
      const { object, class: name, field, message } = first as Finding;
      return {
        figures: { violations: counts.violation, first: { object, class: name, field, message } },
        next: ['verify'],
      };
    });
  },
};
