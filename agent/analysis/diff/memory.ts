// Compares the memory outside the heap's objects: the process's footprint, and the class loaders.

import type { Vm } from '../../typedb/vm.js';
import { directBufferBytes } from '../memory/buffers.js';
import { footprintOf } from '../memory/footprint.js';
import { loaderGroups, loaderUse } from '../memory/loaders.js';
import type { Section } from './changes.js';
import { changesOf, pairs, unlessPartial } from './changes.js';

/** Compares the resident bytes of each category. */
export const footprintChanges: Section = (comparison) =>
  unlessPartial(comparison, (task) => {
    const images = [comparison.before, comparison.after];
    const [first, second] = images.map((vm) => footprintOf(vm, task));
    if (first.isEstimated !== second.isEstimated)
      return 'one image has the resident sizes that the kernel gave, and the other only estimates';
    const [earlier, later] = [first, second].map(
      ({ categories }) => new Map<string, number>(categories.map(({ category, resident }) => [category, resident])),
    );
    const [earlierBuffers, laterBuffers] = images.map(
      (vm) => new Map([['direct buffers, within malloc', directBufferBytes(vm, task)]]),
    );
    const kind = first.isEstimated ? 'resident, estimated' : 'resident';
    return [
      ...changesOf(earlier, later).map((change) => ({ ...change, kind })),
      ...changesOf(earlierBuffers, laterBuffers),
    ];
  });

/** Compares how many loaders there are of each class. */
export const loaderChanges: Section = (comparison) =>
  unlessPartial(comparison, (task) => {
    const totalsOf = (vm: Vm): Map<string, { loaders: number; classes: number; metaspace: number }> =>
      new Map(
        loaderGroups(loaderUse(vm, task)).map(({ className, members }) => {
          const total = (field: 'classes' | 'metaspace'): number => members.reduce((sum, use) => sum + use[field], 0);
          return [className, { loaders: members.length, classes: total('classes'), metaspace: total('metaspace') }];
        }),
      );
    const none = { loaders: 0, classes: 0, metaspace: 0 };
    return pairs(totalsOf(comparison.before), totalsOf(comparison.after))
      .map(([name, earlier = none, later = none]) => ({
        name,
        before: earlier.loaders,
        after: later.loaders,
        delta: later.loaders - earlier.loaders,
        classesDelta: later.classes - earlier.classes,
        metaspaceDelta: later.metaspace - earlier.metaspace,
        change:
          later.loaders > earlier.loaders || later.metaspace > earlier.metaspace || later.classes > earlier.classes
            ? 'grown'
            : 'shrunk',
      }))
      .filter(({ delta, classesDelta, metaspaceDelta }) => delta !== 0 || classesDelta !== 0 || metaspaceDelta !== 0)
      .sort((a, b) => b.delta - a.delta || b.metaspaceDelta - a.metaspaceDelta);
  });
