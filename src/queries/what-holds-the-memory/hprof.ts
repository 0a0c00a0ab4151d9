// The `hprof` command: writes a heap dump.

import { writeHprof } from '../../../agent/export/hprof/write-hprof.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS, outputOf } from '../arguments.js';
import { defineQuery } from '../query.js';
import { LIVE } from '../the-heap/heap-arguments.js';

export const hprof = defineQuery({
  name: 'hprof',
  describe: 'write a heap dump for Eclipse MAT or VisualVM',
  example: 'core -o heap.hprof',
  parameters: { ...OUTPUT_PARAMETERS, live: LIVE },
  kinds: {},
  needs: 'vm',
  effects: ['writes files'],
  restsOn: 'paths',
  run(context, args) {
    const output = outputOf(context, args);
    checkOutput(output, context.target);
    const written = writeHprof(context.vm, output, context.task, { live: args.live });
    return { summary: { file: args.output, ...written }, columns: [], rows: [] };
  },
});
