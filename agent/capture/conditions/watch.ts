// Waits, without pausing a JVM, until one of some conditions holds.

import { badInput } from '../../base/errors.js';
import { formatBytes, grouped } from '../../base/figures.js';
import type { Task } from '../../base/task.js';
import { sleep } from '../../base/waiting.js';
import type { LiveJvm } from '../live-jvm.js';
import type { LiveProcess } from '../process/live-process.js';
import { type Condition, isSize, type Quantity } from './condition.js';
import { cpuGauge, fdsGauge, type Gauge, rssGauge, threadsGauge } from './gauges.js';
import { HeapGauge } from './heap-gauge.js';

const GAUGES: Readonly<Record<Quantity, (jvm: LiveJvm) => Gauge>> = {
  heap: (jvm) => new HeapGauge(jvm),
  rss: rssGauge,
  cpu: cpuGauge,
  threads: threadsGauge,
  fds: fdsGauge,
};

const LOOK_EVERY_MS = 100;
/** If a look is costly, as with 100,000 descriptors, the sleep grows so that looking takes no more of a core than this. */
const CPU_SHARE = 0.005;
/** The cost of a look is the least of this many, since one of them may include a collection of our own. */
const COSTS_KEPT = 5;
const PROGRESS_EVERY_MS = 1000;

/** Why a snapshot is taken now. */
export interface Trigger {
  /** The condition and the value that met it, such as "rss>90% at 470.1 MiB". */
  readonly description: string;
  readonly isUrgent: boolean;
}

const shown = (quantity: Quantity, value: number): string =>
  isSize(quantity) ? formatBytes(Math.round(value)) : `${grouped(Math.round(value))}${quantity === 'cpu' ? '%' : ''}`;

/** Gives a function that looks once. Throws if the condition could never hold. */
function checkerOf(
  jvm: LiveJvm,
  { text, quantity, bound, isPercent, includesBound }: Condition,
): () => Trigger | undefined {
  const gauge = GAUGES[quantity](jvm);
  const { limit, limitName } = gauge;
  const isOfLimit = isPercent && quantity !== 'cpu';
  if (isOfLimit && limit === undefined) {
    const example = isSize(quantity) ? '4g' : '2000';
    throw badInput(
      `${text} is of the ${limitName}, and none can be seen for process ${jvm.target.pid}; give a number, as in ${quantity}>${example}`,
    );
  }
  const isOver = (value: number): boolean => {
    const threshold = isOfLimit ? (bound / 100) * whole : bound;
    return value > threshold || (includesBound && value === threshold);
  };
  let whole = Number(limit);
  if (limit !== undefined && !isOver(limit))
    throw badInput(`${text} can never hold, since the ${limitName} is ${shown(quantity, limit)}; give a lower bound`);
  return () => {
    whole = gauge.capacity?.() ?? whole;
    const value = gauge.read(isOver);
    if (value === undefined || !isOver(value)) return undefined;
    return { description: `${text} at ${shown(quantity, value)}`, isUrgent: gauge.isUrgent?.() ?? false };
  };
}

function ownCpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

export class Watch {
  private readonly target: LiveProcess;
  private readonly checkers: readonly (() => Trigger | undefined)[];
  private readonly text: string;

  constructor(jvm: LiveJvm, conditions: readonly Condition[]) {
    this.target = jvm.target;
    this.text = conditions.map(({ text }) => text).join(' or ');
    this.checkers = conditions.map((condition) => checkerOf(jvm, condition));
  }

  /** Throws if the JVM ends first. */
  wait(task: Task): Trigger {
    const costs: number[] = [];
    let nextProgress = 0;
    for (let before = ownCpuMs(); ; ) {
      const trigger = this.look();
      if (trigger) return trigger;
      if (performance.now() > nextProgress) {
        task.progress(`Waiting for ${this.text}`, 0, 1);
        nextProgress = performance.now() + PROGRESS_EVERY_MS;
      }
      const after = ownCpuMs();
      costs.unshift(after - before);
      costs.length = Math.min(costs.length, COSTS_KEPT);
      before = after;
      sleep(Math.max(LOOK_EVERY_MS, costs.length < COSTS_KEPT ? 0 : Math.min(...costs) / CPU_SHARE));
    }
  }

  private look(): Trigger | undefined {
    try {
      const trigger = this.checkers.map((check) => check()).find(Boolean);
      if (!this.target.hasEnded) return trigger;
    } catch (error) {
      if (!this.target.hasEnded) throw error;
    }
    throw badInput(`process ${this.target.pid} ended before ${this.text} held, so nothing was written`);
  }
}
