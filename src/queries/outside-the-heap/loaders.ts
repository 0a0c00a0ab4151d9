// The `loaders` command: class loaders, with their classes and metaspace.

import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { retainedByClass, retentionOf } from '../../../agent/analysis/heap/graph/retained.js';
import { isDump } from '../../../agent/analysis/image.js';
import {
  type LoaderUse,
  loaderGroups,
  loaderTree,
  loaderUse,
  totalOfLoaders,
} from '../../../agent/analysis/memory/loaders.js';
import { hex } from '../../../agent/base/address.js';
import { type AnswerOf, defineQuery, sumOf } from '../query.js';

const KINDS = {
  address: 'address',
  class: 'class',
  tree: 'text',
  name: 'text',
  loaders: 'count',
  classes: 'count',
  metaspace: 'bytes',
  metaspaceUsed: 'bytes',
  retained: 'bytes',
  live: 'value',
  next: 'text',
} as const;
const DEEPEST_INDENT = 20;

const sizesOf = ({
  classes,
  metaspace,
  metaspaceUsed,
}: LoaderUse): Pick<LoaderUse, 'classes' | 'metaspace' | 'metaspaceUsed'> => ({ classes, metaspace, metaspaceUsed });

export const loaders = defineQuery({
  name: 'loaders',
  describe: 'list the class loaders as a tree, with their classes, metaspace and what they retain',
  example: 'core --group',
  parameters: { group: { type: 'boolean', describe: 'fold the loaders of each class into one row' } },
  kinds: KINDS,
  sizes: ['metaspaceUsed'],
  needs: 'any',
  canHideContents: true,
  restsOn: 'paths',
  run({ image, heap, task }, { group }): AnswerOf<typeof KINDS> {
    const uses = loaderUse(image, task);
    const totalsOf = (some: readonly LoaderUse[]): { [key: string]: number | null } => ({
      loaders: some.length,
      classes: sumOf(some.map(sizesOf), 'classes'),
      metaspace: totalOfLoaders(some, 'metaspace'),
      metaspaceUsed: totalOfLoaders(some, 'metaspaceUsed'),
    });
    const note = isDump(image) ? 'a heap dump shows only the loaders that have defined a class' : undefined;
    const summary = { ...totalsOf(uses), note };
    const graph = task.attempt('liveness', () => objectGraph(heap, task));
    const isLive = ({ object }: LoaderUse): boolean | undefined => object === 0 || graph?.isLive(object);
    if (group) {
      const byClass = graph ? retainedByClass(heap, task) : [];
      const rows = loaderGroups(uses).map(({ className, members }) => {
        const { object } = members.find(isLive) ?? members[0];
        const retained = byClass
          .filter(({ type }) => type.name === className)
          .reduce((sum, each) => sum + each.retained, 0);
        return {
          class: className,
          ...totalsOf(members),
          live: graph ? members.filter(isLive).length : null,
          retained: graph && object !== 0 ? retained : null,
          address: object === 0 ? null : hex(object),
          next: members.length > 1 ? `why IMAGE ${hex(object)}` : null,
        };
      });
      return {
        summary,
        columns: ['loaders', 'live', 'classes', 'metaspace', 'retained', 'class', 'next'],
        rows,
      };
    }
    const retention = graph && retentionOf(heap, task);
    const rows = loaderTree(uses).map((use) => ({
      address: use.object === 0 ? null : hex(use.object),
      class: use.className,
      name: use.name ?? null,
      parent: use.parent ? hex(use.parent) : null,
      ...sizesOf(use),
      live: isLive(use) ?? null,
      retained: retention && use.object !== 0 && isLive(use) ? retention.bytesOf(graph.nodeAt(use.object)) : null,
      depth: use.depth,
      tree: '  '.repeat(Math.min(DEEPEST_INDENT, use.depth)) + use.className,
    }));
    return {
      summary,
      columns: ['address', 'classes', 'metaspace', 'retained', 'live', 'name', 'tree'],
      rows,
    };
  },
});
