// The `diff` command: what changed between two or more images.

import { diffImages, SECTION_NAMES } from '../../../agent/analysis/diff/diff.js';
import { diffSeries } from '../../../agent/analysis/diff/series.js';
import { isDump, type JavaImage, takenAtOf, wasRunning } from '../../../agent/analysis/image.js';
import { badInput } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { parseSize, sectionsNamed } from '../arguments.js';
import type { Kinds } from '../columns.js';
import { defineQuery, sumOf } from '../query.js';
import { LIVE } from '../the-heap/heap-arguments.js';

/** Checks that the images are given in the order of time. A shell's glob puts core.10 before core.2. */
export function checkOrder(paths: readonly string[], images: readonly JavaImage[]): void {
  const times = images.map((image) => Number(takenAtOf(image)));
  const early = times.findIndex((time, index) => time < times[index - 1]);
  if (early > 0) throw badInput(`${paths[early]} was taken before ${paths[early - 1]}; give the images oldest first`);
}

const IN_BYTES: Kinds = { before: 'bytes', after: 'bytes', delta: 'bytes', growth: 'bytes' };
const COUNTED: Kinds = { before: 'count', after: 'count', name: 'class' };
const KINDS_BY_SECTION: Readonly<Record<string, Kinds>> = {
  classes: COUNTED,
  loaders: COUNTED,
  holders: { ...IN_BYTES, name: 'path' },
  footprint: IN_BYTES,
  regions: IN_BYTES,
};

export const diff = defineQuery({
  name: 'diff',
  describe: 'compare two images, or show what grows through a series; "--only holders" names the path that grew',
  example: 'before.core after.core --only classes --fail-over 10m',
  target: { name: 'before', describe: 'the earlier image' },
  parameters: {
    after: { type: 'string', isImage: true, positional: true, required: true, describe: 'the later image' },
    later: { type: 'strings', isImage: true, positional: true, describe: 'still later ones, in order' },
    only: { type: 'strings', describe: `only these sections: ${SECTION_NAMES.join(', ')}` },
    live: LIVE,
    'fail-over': { type: 'string', describe: 'exit 1 if a class grew by more than this size, such as 10m' },
  },
  kinds: {
    section: 'text',
    change: 'text',
    name: 'text',
    kind: 'text',
    copies: 'text',
    delta: 'count',
    bytesDelta: 'bytes',
    mostly: 'path',
    ownDelta: 'bytes',
    growth: 'value',
    usedDelta: 'bytes',
    classesDelta: 'count',
    metaspaceDelta: 'bytes',
    start: 'address',
    before: 'value',
    after: 'value',
  },
  needs: 'any',
  canHideContents: true,
  restsOn: 'heap',
  run({ target, open, task }, args) {
    const only = sectionsNamed(args.only, SECTION_NAMES);
    const threshold = args['fail-over'] === undefined ? undefined : parseSize(args['fail-over']);
    if (threshold !== undefined && only && !only.includes('classes'))
      throw badInput('--fail-over looks at classes; add them to --only');
    const named = new Set<string>();
    const paths = [target, args.after, ...(args.later ?? [])];
    const isSeries = paths.length > 2;
    const images = paths.map((path) => {
      const image = open(path);
      for (const problem of image.problems) {
        task.report({ ...problem, message: `${path}: ${problem.message}` });
        named.add(problem.message);
      }
      return image;
    });
    if (isSeries) checkOrder(paths, images);
    const notPaused = paths.filter((path) => wasRunning(open(path)));
    const own = new Task(task.progress);
    const options = { only, live: args.live };
    const { isSameProcess, changes, leftOut } = isSeries
      ? diffSeries(images, own, options)
      : diffImages(images[0], images[1], own, options);
    task.absorb(own, ({ message }) => !named.has(message));
    const over =
      threshold === undefined
        ? undefined
        : changes.filter(({ bytesDelta }) => Number(bytesDelta) > threshold).map(({ name }) => name);
    return {
      summary: {
        sameProcess: isSameProcess,
        listed: isSeries ? `what grew from each of ${paths.length} images to the next` : undefined,
        changes: changes.length,
        bytesDelta: sumOf(changes, only?.includes('holders') && !only.includes('classes') ? 'ownDelta' : 'bytesDelta'),
        leftOut,
        note:
          !args.live && images.some(isDump) && !images.every(isDump)
            ? 'a core has garbage, and most heap dumps have none; --live compares like with like'
            : undefined,
        next: only ? undefined : '"--only holders" names the paths that hold more',
        overLimit: over,
        notPaused:
          notPaused.length > 0
            ? `the JVM ran while it was copied to ${notPaused.join(' and ')}: small changes mean nothing`
            : undefined,
      },
      columns: [
        'section',
        'before',
        'after',
        'delta',
        ...(only?.includes('holders') ? (['ownDelta'] as const) : []),
        ...(isSeries ? (['growth'] as const) : []),
        'bytesDelta',
        'usedDelta',
        'classesDelta',
        'metaspaceDelta',
        'kind',
        'change',
        'name',
        'copies',
        ...(only?.includes('holders') ? (['mostly'] as const) : []),
      ],
      groupBy: 'section',
      rows: changes,
      kindsOf: ({ section }) => KINDS_BY_SECTION[`${section}`],
      isNo: () => Boolean(over?.length),
    };
  },
});
