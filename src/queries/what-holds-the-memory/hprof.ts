// The `hprof` command: writes a heap dump.

import { type HprofSummary, writeHprof } from '../../../agent/export/hprof/write-hprof.js';
import { whatStays } from '../../../agent/export/redact/redact.js';
import { withRedacted } from '../../../agent/export/redact/redact-vm.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import type { Vm } from '../../../agent/typedb/vm.js';
import { OUTPUT_PARAMETERS, outputOf } from '../arguments.js';
import { defineQuery } from '../query.js';
import { REDACT_PARAMETERS, redactOptions } from '../snapshots-and-diffs/redact.js';
import { LIVE } from '../the-heap/heap-arguments.js';

export const hprof = defineQuery({
  name: 'hprof',
  describe: 'write a heap dump for Eclipse MAT or VisualVM',
  example: 'core -o heap.hprof',
  parameters: { ...OUTPUT_PARAMETERS, live: LIVE, ...REDACT_PARAMETERS },
  kinds: {},
  sizes: ['bytes'],
  needs: 'vm',
  effects: ['writes files'],
  restsOn: 'paths',
  run(context, args) {
    const output = outputOf(context, args);
    checkOutput(output, context.target);
    const { vm, task } = context;
    const redact = redactOptions(args);
    const write = (from: Vm): HprofSummary => writeHprof(from, output, task, { live: args.live });
    const written = redact ? withRedacted(vm, redact, task, write) : write(vm);
    return {
      summary: { file: args.output, ...written, stillHas: redact && whatStays('heap dump', redact) },
      columns: [],
      rows: [],
    };
  },
});
