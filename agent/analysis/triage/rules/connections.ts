// The triage rule about pools of connections that have none left to give.

import { hex } from '../../../base/address.js';
import { groupsOf } from '../../../base/groups.js';
import { isDump } from '../../image.js';
import type { ImageThread } from '../../image-threads.js';
import { everyPool, type LoanFate, loansOf } from '../../pools.js';
import type { ConnectionUse } from '../../threads/pool-use.js';
import { busiestCaller } from '../../vm/calls.js';
import { chainFrom } from '../chain.js';
import type { Progress } from '../figures.js';
import { findingIf, type Severity, type TriageFinding } from '../findings.js';
import { progressOf, SEVERITY_BY_PROGRESS } from '../progress.js';
import { type Rule, severityOf, type TriageInput } from '../rule.js';
import { frameOf, type Scene, sceneOf, waitersOf } from '../scene.js';

/** Without a measure of progress, a pool's own timestamps tell that its connections do not come back. */
const LONG_LOAN_MS = 5000;

/** How many connections a full pool must have, if objects keep them and no thread waits yet. */
const KEPT = { medium: 5, low: 1 } as const;

const isNotRecent = ({ heldMs = Number.POSITIVE_INFINITY }: LoanFate): boolean => heldMs >= 1000;
const isOld = ({ heldMs = 0, isAtMost }: LoanFate): boolean => heldMs >= LONG_LOAN_MS && !isAtMost;

function severityOfPool(
  use: ConnectionUse<ImageThread>,
  loans: readonly LoanFate[],
  progress: Progress,
): Severity | undefined {
  const hasWaiters = use.waiters.length > 0;
  const leaked = loans.filter(({ isLeaked }) => isLeaked);
  const isMost = (some: readonly LoanFate[]): boolean => some.length > use.lent / 2;
  // A connection has no handle for an instant as it changes hands, which can be most of a tiny pool.
  const mayBeChangingHands = use.lent <= 2 && hasWaiters && progress.is === 'moving';
  if (isMost(leaked.filter(({ isDropped }) => isDropped)) && !mayBeChangingHands) return hasWaiters ? 'high' : 'medium';
  // A program may keep each of its few connections for good, in an object that uses it.
  if (!hasWaiters) return severityOf(isMost(leaked.filter(isNotRecent)) ? use.lent : 0, KEPT);
  if (loans.length > 0 && loans.every(({ thread }) => thread && use.waiters.includes(thread))) return 'high';
  const severity = SEVERITY_BY_PROGRESS[progress.is];
  // A program that works with callbacks keeps connections in objects too, and its waiters move.
  if (isMost(leaked.filter(isNotRecent)) && severity) return severity === 'low' ? 'medium' : 'high';
  if (isMost(loans.filter(({ thread, isLeaked }) => !thread && !isLeaked)))
    return progress.is === 'none in both images' ? 'medium' : severity && 'low';
  return loans.length > 0 && loans.every(isOld) && progress.is === 'unmeasured' ? 'medium' : severity;
}

function examinePool(scene: Scene, use: ConnectionUse<ImageThread>, skip: TriageInput['skip']): TriageFinding[] {
  const { image } = scene;
  const { lent, max, waiters, address } = use;
  if (waiters.length === 0 && (max === undefined || lent < max)) return [];
  const { fates: loans, notChecked } = loansOf(image, scene.stacks, use, scene.graph !== undefined);
  if (notChecked) skip(`the loans of ${use.className}`, notChecked);
  const borrowers = [...new Set(loans.flatMap(({ thread }) => thread ?? []))];
  const progress = progressOf(scene, borrowers.length > 0 ? borrowers : waiters);
  return findingIf(severityOfPool(use, loans, progress), 'pool-exhausted', () => {
    const working = borrowers.filter((thread) => !waiters.includes(thread));
    const typical = groupsOf(working, frameOf).at(0)?.[1][0];
    const chain = typical && chainFrom(scene, typical);
    const leaked = loans.filter(({ isLeaked }) => isLeaked);
    const [{ heldMs, isAtMost } = { heldMs: undefined, isAtMost: false }] = loans.toSorted(
      (a, b) => (b.heldMs ?? 0) - (a.heldMs ?? 0),
    );
    const [, [waiter] = []] = groupsOf(waiters, frameOf).at(0) ?? [];
    const needsMaker = leaked.length > 0 && !waiter && !isDump(image);
    return {
      figures: {
        pool: scene.poolName(use),
        library: use.reader.library,
        lent,
        max,
        waiters: waiter && { ...waitersOf([waiter]), count: waiters.length },
        leaked: leaked.length,
        dropped: leaked.filter(({ isDropped }) => isDropped).length,
        nested: borrowers.length - working.length,
        oldest: heldMs === undefined ? undefined : { ms: heldMs, isAtMost },
        lastFailure: use.lastFailure,
        chain: chain?.steps,
        progress,
      },
      cause: {
        ...groupsOf(leaked, ({ keptBy }) => keptBy?.holder).at(0)?.[1][0].keptBy,
        maker: needsMaker
          ? busiestCaller(image, (call) => call.endsWith('DataSource.getConnection'), leaked.length)
          : undefined,
      },
      next: ['pools', hex(address)],
      subjects: borrowers.length > 0 && borrowers.every((thread) => scene.doomed.has(thread)) ? ['deadlock'] : [],
      explains: [address, ...(chain?.subjects.filter((subject) => subject !== 'deadlock') ?? [])],
    };
  });
}

export const POOLS: Rule = {
  name: 'pools',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    const pools = scene.graph ? everyPool(scene.image, scene.stacks) : scene.pools;
    for (const use of pools) if (use.kind === 'unread') input.skip(use.className, use.reason);
    return pools.flatMap((use) => (use.kind === 'connections' ? examinePool(scene, use, input.skip) : []));
  },
};
