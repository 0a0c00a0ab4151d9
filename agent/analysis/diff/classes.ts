// Compares two images by the instances and bytes of each class.

import type { JavaClass } from '../../java/classes.js';
import { histogram, liveHistogram } from '../heap/histogram.js';
import { isDump, type JavaImage, javaHeapOf } from '../image.js';
import { type Change, type Comparison, pairs, type Section } from './changes.js';

interface Totals {
  readonly name: string;
  readonly loader: string;
  copies: number;
  instances: number;
  bytes: number;
}

/** Classes are matched by their name and their loader's class, since nothing else about them survives a collection. */
function totalsOf(
  image: JavaImage,
  { before, after, task, isSameProcess, live }: Comparison<JavaImage>,
): Map<string, Totals> {
  const objects = javaHeapOf(image).objects(task);
  const keepsSuffixes = isSameProcess && isDump(before) === isDump(after);
  const totals = new Map<string, Totals>();
  const entryOf = (type: JavaClass): Totals => {
    // A lambda's name ends in an address, which means nothing in another process, and which a dump may not have.
    const name = keepsSuffixes
      ? type.name
      : type.name.replace(/(\$\d+)?\/(0x)?[0-9a-f]+(?=;?$)|(?<=\$\$Lambda)\$\d+$/, '');
    const loader = objects.loaderName(type, task);
    // The built-in loaders were renamed after 8.
    const key = `${name} ${loader.replace(/^sun\.misc\.Launcher/, 'jdk.internal.loader.ClassLoaders').replace('$ExtClass', '$PlatformClass')}`;
    const entry = totals.get(key) ?? { name, loader, copies: 0, instances: 0, bytes: 0 };
    totals.set(key, entry);
    return entry;
  };
  for (const type of objects.classes.loaded) entryOf(type).copies++;
  for (const { type, instances, bytes } of (live ? liveHistogram : histogram)(javaHeapOf(image), task).classes) {
    const entry = entryOf(type);
    entry.instances += instances;
    entry.bytes += bytes;
  }
  return totals;
}

function changeOf(loadedDelta: number, growth: number): string {
  if (loadedDelta !== 0) return loadedDelta > 0 ? 'loaded' : 'unloaded';
  return growth > 0 ? 'grown' : 'shrunk';
}

const NONE = { copies: 0, instances: 0, bytes: 0 };

export const classChanges: Section<JavaImage> = (comparison) =>
  pairs(totalsOf(comparison.before, comparison), totalsOf(comparison.after, comparison))
    .flatMap(([, earlier, later]): (Change & { bytesDelta: number })[] => {
      const before = earlier ?? NONE;
      const after = later ?? NONE;
      const { name, loader } = (later ?? earlier) as Totals;
      const delta = after.instances - before.instances;
      const bytesDelta = after.bytes - before.bytes;
      const loadedDelta = after.copies - before.copies;
      if (delta === 0 && bytesDelta === 0 && loadedDelta === 0) return [];
      const change = changeOf(loadedDelta, bytesDelta || delta);
      return [
        {
          name,
          before: before.instances,
          after: after.instances,
          delta,
          bytesDelta,
          change,
          bytesBefore: before.bytes,
          bytesAfter: after.bytes,
          loadedDelta,
          copiesBefore: before.copies,
          copiesAfter: after.copies,
          copies: Math.max(before.copies, after.copies) > 1 ? `${before.copies} → ${after.copies}` : null,
          loader,
        },
      ];
    })
    .sort((a, b) => b.bytesDelta - a.bytesDelta || (a.name < b.name ? -1 : 1));
