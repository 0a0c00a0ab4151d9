// The `process` command: arguments, properties, environment, counters and limits.

import { isDump } from '../../../agent/analysis/image.js';
import { limitsOf } from '../../../agent/analysis/vm/activity.js';
import { uptimeOf } from '../../../agent/analysis/vm/process.js';
import { ImageError } from '../../../agent/base/errors.js';
import { vmArguments } from '../../../agent/hotspot/runtime/arguments.js';
import { perfCounters } from '../../../agent/hotspot/runtime/perf-data.js';
import { NeedsVm } from '../../../agent/hprof/dump-files.js';
import { systemProperties } from '../../../agent/java/system.js';
import { environmentOf } from '../../../agent/process/libc.js';
import { sectionsNamed } from '../arguments.js';
import { type Context, defineQuery } from '../query.js';

type Entry = [name: string, value: string];

const SECTIONS: Readonly<Record<string, (context: Context) => Entry[]>> = {
  arguments: ({ vm }) => vmArguments(vm),
  limits: ({ vm }) =>
    Object.entries(limitsOf(vm)).flatMap(([name, value]): Entry[] => (value === undefined ? [] : [[name, `${value}`]])),
  properties: ({ heap, task }) => systemProperties(heap.objects(task)),
  counters: ({ vm }) =>
    [...perfCounters(vm)].map(([name, value]): Entry => [name, `${value}`]).sort(([a], [b]) => (a < b ? -1 : 1)),
  environment: ({ vm }) =>
    environmentOf(vm.image).map((entry): Entry => {
      const [name] = entry.split('=', 1);
      return [name, entry.slice(name.length + 1)];
    }),
};
const WITH_CONTENTS = ['arguments', 'properties', 'environment'];
const NAMES = Object.keys(SECTIONS);

export const processQuery = defineQuery({
  name: 'process',
  describe: "show the JVM's command line, limits, system properties, uptime and jstat's counters",
  example: 'core --only arguments properties',
  parameters: {
    only: {
      type: 'strings',
      describe: `only these sections: ${NAMES.join(', ')}. The last can hold secrets, and is shown only if named`,
    },
  },
  kinds: { section: 'text', name: 'text', value: 'text' },
  needs: 'any',
  canHideContents: true,
  restsOn: 'tables',
  run(context, args) {
    const { image, task } = context;
    const only = sectionsNamed(args.only, NAMES);
    const leftOut: Record<string, string> = {};
    const rows = NAMES.filter((name) => only?.includes(name) ?? name !== 'environment').flatMap((section) => {
      if (context.hidesContents && WITH_CONTENTS.includes(section)) {
        leftOut[section] = "they can have the application's data";
        return [];
      }
      try {
        return SECTIONS[section](context).map(([name, value]) => ({ section, name, value }));
      } catch (error) {
        if (only && error instanceof NeedsVm) throw new NeedsVm(`the ${section}`);
        // A section that the image simply lacks is an error only if it was asked for: a JVM can run without counters, and a
        // core has no limits.
        if (only || !(error instanceof ImageError) || error.kind !== 'unsupported')
          task.recover(`the ${section}`, error);
        leftOut[section] = error instanceof NeedsVm ? 'not in a heap dump' : (error as ImageError).message;
        return [];
      }
    });
    const vm = isDump(image) ? undefined : image;
    const uptime = vm && uptimeOf(vm, task);
    return {
      summary: {
        pid: vm?.image.core.pid ?? null,
        uptimeSeconds: uptime ? Number(uptime.seconds.toFixed(3)) : null,
        uptimeIs: uptime?.isAtLeast && 'a lower bound: the time of the last event',
        leftOut,
      },
      columns: ['section', 'name', 'value'],
      groupBy: only?.length === 1 ? undefined : 'section',
      rows,
    };
  },
});
