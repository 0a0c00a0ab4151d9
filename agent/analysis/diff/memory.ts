// Compares the memory outside the heap's objects: the process's footprint, and the class loaders.

import { isDump, type JavaImage } from '../image.js';
import { directBufferBytes } from '../memory/buffers.js';
import { footprintOf } from '../memory/footprint.js';
import { loaderGroups, loaderUse, totalOfLoaders } from '../memory/loaders.js';
import { changesOf, pairs, type Section, unlessPartial } from './changes.js';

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
export const loaderChanges: Section<JavaImage> = (comparison) =>
  unlessPartial(comparison, (task) => {
    const hasMetaspace = !isDump(comparison.before) && !isDump(comparison.after);
    const totalsOf = (image: JavaImage): Map<string, { loaders: number; classes: number; metaspace: number }> =>
      new Map(
        loaderGroups(loaderUse(image, task)).map(({ className, members }) => {
          const classes = members.reduce((sum, use) => sum + use.classes, 0);
          const metaspace = hasMetaspace ? Number(totalOfLoaders(members, 'metaspace')) : 0;
          return [className, { loaders: members.length, classes, metaspace }];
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
        metaspaceDelta: hasMetaspace ? later.metaspace - earlier.metaspace : null,
        change:
          later.loaders > earlier.loaders || later.metaspace > earlier.metaspace || later.classes > earlier.classes
            ? 'grown'
            : 'shrunk',
      }))
      .filter(({ delta, classesDelta, metaspaceDelta }) => delta !== 0 || classesDelta !== 0 || metaspaceDelta)
      .sort((a, b) => b.delta - a.delta || Number(b.metaspaceDelta) - Number(a.metaspaceDelta));
  });
