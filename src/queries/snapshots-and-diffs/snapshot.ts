import { existsSync } from 'node:fs';
import { badInput } from '../../../agent/base/errors.js';
import { captureProcess } from '../../../agent/export/snapshot/capture.js';
import { writeSnapshot } from '../../../agent/export/snapshot/write-snapshot.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS } from '../arguments.js';
import type { Row } from '../columns.js';
import type { Answer, Summary } from '../query.js';
import { defineQuery } from '../query.js';

export const snapshot = defineQuery({
  name: 'snapshot',
  describe: 'copy a running JVM, or shrink a core, into a small self-contained core',
  example: '4242 -o before.core.gz',
  target: { name: 'source', describe: 'the process id of a JVM, or an image' },
  parameters: OUTPUT_PARAMETERS,
  kinds: {},
  run({ target, open, task }, { output: path, force }): Answer<Summary, Row, never> {
    const output = { path, force };
    if (/^\d+$/.test(target)) {
      if (existsSync(target) && existsSync(`/proc/${target}`))
        throw badInput(
          `${target} is both a process and a file; write ./${target} for the file, or run from another folder`,
        );
      if (!existsSync(target)) {
        const { pauseMs, ...capture } = captureProcess(Number(target), output, task);
        return { summary: { file: path, ...capture, pauseMs: Number(pauseMs.toFixed(1)) }, columns: [], rows: [] };
      }
    }
    checkOutput(output, target);
    const vm = open(target);
    return {
      summary: { file: path, bytes: writeSnapshot(vm, output, task), sourceBytes: vm.image.core.source.size },
      columns: [],
      rows: [],
    };
  },
});
