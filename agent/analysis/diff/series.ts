// Finds what grew steadily over three or more images.

import { badInput } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import type { JavaImage } from '../image.js';
import type { Change } from './changes.js';
import { type Diff, type DiffOptions, diffImages } from './diff.js';

/** The sections in which something can grow, and the field that says by how much. Loaders in a heap dump grow by their classes. */
const GROWTH = { holders: 'ownDelta', classes: 'bytesDelta', footprint: 'delta', loaders: 'metaspaceDelta' } as const;
type Growing = keyof typeof GROWTH;

const isGrowing = (section: string): section is Growing => Object.hasOwn(GROWTH, section);
const keyOf = ({ section, name, loader }: Change): string => JSON.stringify([section, name, loader]);

/** The changes from the first image to the last, in what grew from each image to the next. `growth` has those steps. */
export function diffSeries(images: readonly JavaImage[], task: Task, options: DiffOptions = {}): Diff {
  const { only = ['classes', 'footprint', 'loaders'], live } = options;
  const other = only.find((section) => !isGrowing(section));
  if (other)
    throw badInput(
      `a series has no ${other} section, only ${Object.keys(GROWTH).join(', ')}; give two images for that`,
    );
  const steps = images.slice(1).map((later, index) => diffImages(images[index], later, task, { only, live }));
  const growths = steps.map(
    ({ changes }) =>
      new Map(
        changes.map((change) => [
          keyOf(change),
          Number(change[GROWTH[change.section as Growing]] ?? change.classesDelta),
        ]),
      ),
  );
  const whole = diffImages(images[0], images[images.length - 1], task, { only, live });
  const changes = whole.changes.flatMap((change) => {
    const growth = growths.map((step) => step.get(keyOf(change)) ?? 0);
    return growth.every((bytes) => bytes > 0) ? { ...change, growth } : [];
  });
  return {
    isSameProcess: steps.every(({ isSameProcess }) => isSameProcess),
    changes,
    leftOut: Object.assign({}, ...[...steps, whole].map(({ leftOut }) => leftOut)),
  };
}
