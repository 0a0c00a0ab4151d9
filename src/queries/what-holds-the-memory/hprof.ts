import { writeHprof } from '../../../agent/export/hprof/write-hprof.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS } from '../arguments.js';
import { defineQuery } from '../query.js';
import { LIVE } from '../the-heap/heap-arguments.js';

export const hprof = defineQuery({
  name: 'hprof',
  describe: 'write a heap dump for Eclipse MAT or VisualVM',
  example: 'core -o heap.hprof',
  parameters: { ...OUTPUT_PARAMETERS, live: LIVE },
  kinds: {},
  restsOn: 'paths',
  run({ vm, task, target }, { output: path, force, live }) {
    checkOutput({ path, force }, target);
    return { summary: { file: path, ...writeHprof(vm, { path, force }, task, { live }) }, columns: [], rows: [] };
  },
});
