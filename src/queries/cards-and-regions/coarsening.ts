// The `coarsening` command: how often G1 has made its remembered sets less precise.

import { vmOf } from '../../../agent/analysis/image.js';
import { measuredSets, totalOf } from '../../../agent/analysis/vm/remsets.js';
import { badInput } from '../../../agent/base/errors.js';
import { coarseningSince, readCoarsening } from '../../../agent/hotspot/gc/g1/card-sets/coarsening.js';
import { defineQuery } from '../query.js';

export const coarsening = defineQuery({
  name: 'coarsening',
  describe: "show how often G1's card sets grew into a coarser form, in total and recently",
  example: 'after.core --since before.core',
  parameters: {
    since: {
      type: 'string',
      isImage: true,
      describe: 'an earlier image of the same process, from which "recent" is counted',
    },
  },
  kinds: {
    transition: 'text',
    level: 'text',
    attempts: 'count',
    collisions: 'count',
    recentAttempts: 'count',
    recentCollisions: 'count',
    existing: 'count',
  },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'tables',
  run({ vm, open, task }, { since }) {
    const { totals, lastLogged } = readCoarsening(vm);
    const earlier = since === undefined ? undefined : vmOf(open(since));
    if (earlier && !earlier.image.isSameProcess(vm.image))
      throw badInput(`${since} is of another process, so its totals cannot be subtracted`);
    const previous = earlier ? readCoarsening(earlier).totals : lastLogged;
    const recent = previous && coarseningSince(totals, previous);
    if (earlier && recent?.some(({ attempts }) => attempts < 0))
      throw badInput(`${since} is the later image; swap the two`);
    const containers = task.attempt('the remembered sets', () => totalOf(measuredSets(vm, task)).containers);
    const wasLogged = lastLogged?.some(({ attempts }) => attempts > 0);
    return {
      summary: {
        recentSince: since ?? (previous && (wasLogged ? "the JVM's last gc+remset log line" : 'the start of the JVM')),
        containers,
      },
      columns: ['transition', 'level', 'attempts', 'collisions', 'recentAttempts', 'recentCollisions', 'existing'],
      rows: totals.map((total, index) => ({
        ...total,
        recentAttempts: recent?.[index].attempts ?? null,
        recentCollisions: recent?.[index].collisions ?? null,
        existing: containers ? (containers[total.result] ?? 0) : null,
      })),
    };
  },
});
