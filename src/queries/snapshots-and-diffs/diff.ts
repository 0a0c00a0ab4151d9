import { diffImages, SECTION_NAMES } from '../../../agent/analysis/diff/diff.js';
import { badInput } from '../../../agent/base/errors.js';
import { Task } from '../../../agent/base/task.js';
import { parseSize, sectionsNamed } from '../arguments.js';
import { defineQuery, sumOf } from '../query.js';
import { LIVE } from '../the-heap/heap-arguments.js';

export const diff = defineQuery({
  name: 'diff',
  describe: 'compare two images: classes, symbols, regions, cards, coarsening, threads, flags, footprint and loaders',
  example: 'before.core after.core --only classes --fail-over 10m',
  target: { name: 'before', describe: 'the earlier image' },
  parameters: {
    after: { type: 'string', positional: true, required: true, describe: 'the later image' },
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
    usedDelta: 'bytes',
    classesDelta: 'count',
    metaspaceDelta: 'bytes',
    start: 'address',
    before: 'value',
    after: 'value',
  },
  restsOn: 'heap',
  run({ target, open, task }, args) {
    const only = sectionsNamed(args.only, SECTION_NAMES);
    const threshold = args['fail-over'] === undefined ? undefined : parseSize(args['fail-over']);
    if (threshold !== undefined && only && !only.includes('classes'))
      throw badInput('--fail-over looks at classes; add them to --only');
    const named = new Set<string>();
    const [before, after] = [target, args.after].map((path) => {
      const vm = open(path);
      for (const problem of vm.image.problems) {
        task.report({ ...problem, message: `${path}: ${problem.message}` });
        named.add(problem.message);
      }
      return vm;
    });
    const notPaused = [target, args.after].filter((path) => open(path).image.wasRunning);
    const own = new Task(task.progress);
    const { isSameProcess, changes, leftOut } = diffImages(before, after, own, { only, live: args.live });
    task.absorb(own, ({ message }) => !named.has(message));
    const over =
      threshold === undefined
        ? undefined
        : changes.filter(({ bytesDelta }) => Number(bytesDelta) > threshold).map(({ name }) => name);
    return {
      summary: {
        sameProcess: isSameProcess,
        changes: changes.length,
        bytesDelta: sumOf(changes, 'bytesDelta'),
        leftOut,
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
        'bytesDelta',
        'usedDelta',
        'classesDelta',
        'metaspaceDelta',
        'kind',
        'change',
        'name',
        'copies',
      ],
      groupBy: 'section',
      rows: changes,
      isNo: () => Boolean(over?.length),
    };
  },
});
