// The triage rule about leaked threads, and about the executors that leak them.

import { groupsOf } from '../../../base/groups.js';
import { isDump } from '../../image.js';
import { poolOwners } from '../../pools.js';
import { busiestCaller } from '../../vm/calls.js';
import { findingIf, type TriageFinding } from '../findings.js';
import { type Rule, severityOf } from '../rule.js';
import { frameOf, namePattern, type Scene, sceneOf } from '../scene.js';

/** How many threads there must be whose names differ only in their numbers. */
const NAMESAKES = { medium: 500, low: 250 } as const;
/** How many idle executors there must be that have one holder, or none. */
const IDLE_POOLS = { medium: 100, low: 30 } as const;
const MAKES_EXECUTOR = /^java\.util\.concurrent\.(Executors\.new\w+|\w+(Executor|Pool)\.<init>)$/;

function idlePools(scene: Scene, allThreads: number): TriageFinding[] {
  const { image } = scene;
  const idle = scene.pools.flatMap((use) => (use.kind === 'executor' && use.busy.length === 0 ? use : []));
  if (!severityOf(idle.length, IDLE_POOLS) || !scene.graph) return [];
  const owners = poolOwners(
    image,
    scene.stacks,
    idle.map(({ address }) => address),
  );
  const [[, pools]] = groupsOf(idle, ({ address }) => owners.get(address)?.holder);
  return findingIf(severityOf(pools.length, IDLE_POOLS), 'idle-pools', () => {
    const threads = pools.flatMap((pool) => pool.threads);
    const maker = isDump(image) ? undefined : busiestCaller(image, (call) => MAKES_EXECUTOR.test(call), pools.length);
    return {
      figures: {
        pools: pools.length,
        threads: threads.length,
        allThreads,
        namePattern: groupsOf(threads, namePattern)[0][0],
      },
      cause: { ...owners.get(pools[0].address), class: pools[0].className, maker },
      next: ['pools'],
      explains: ['threads', ...groupsOf(threads, namePattern).map(([pattern]) => `threads ${pattern}`)],
    };
  });
}

export const THREAD_LEAKS: Rule = {
  name: 'thread leaks',
  stage: 'structures',
  examine(input) {
    const scene = sceneOf(input);
    const platform = scene.threads.filter(({ isVirtual }) => !isVirtual);
    const [pattern, threads] = groupsOf(platform, namePattern).at(0) ?? ['', []];
    const namesakes = findingIf(severityOf(threads.length, NAMESAKES), 'thread-leak', () => {
      const [[frame, there]] = groupsOf(threads, frameOf);
      return {
        figures: { threads: threads.length, allThreads: platform.length, namePattern: pattern, inFrame: there.length },
        cause: { frame },
        next: ['threads', '--group'],
        subjects: [`threads ${pattern}`],
        explains: ['threads'],
      };
    });
    return [...idlePools(scene, platform.length), ...namesakes];
  },
};
