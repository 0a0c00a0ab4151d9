// The `extract` command: rebuilds class files from the image.

import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { extractClasses } from '../../../agent/export/class-files/extract-classes.js';
import { objectReader } from '../../../agent/hotspot/oops/readers.js';
import { OUTPUT_PARAMETERS, PATTERN, STANDARD_OUTPUT } from '../arguments.js';
import { defineQuery, sumOf } from '../query.js';
import { classesMatching } from '../the-heap/heap-arguments.js';

export const extract = defineQuery({
  name: 'extract',
  describe: 'write class files, as the classes were in memory',
  example: 'core "com.example.*" -o classes',
  parameters: {
    pattern: { ...PATTERN, positional: true, required: true },
    output: { ...OUTPUT_PARAMETERS.output, describe: 'the folder to write into' },
    force: { type: 'boolean', describe: 'replace class files that exist' },
  },
  kinds: { class: 'class', loader: 'class', bytes: 'bytes', file: 'text' },
  needs: 'vm',
  effects: ['writes files'],
  restsOn: 'tables',
  run({ vm, task }, { pattern, output: path, force }) {
    if (path === STANDARD_OUTPUT)
      throw badInput('class files need a folder, so they cannot go to standard output; name one');
    const objects = objectReader(vm, task);
    const types = classesMatching(objects, pattern).filter(({ isArray }) => !isArray);
    if (types.length === 0) throw badInput(`no loaded class matches ${pattern}; "coldspot classes IMAGE" lists them`);
    const rows = extractClasses(vm, types, { path, force }, task).map(({ type, ...written }) => ({
      class: type.name,
      loader: objects.loaderName(type, task),
      klass: hex(type.address),
      ...written,
    }));
    const unverifiable = rows.filter(({ lacksStackMaps }) => lacksStackMaps).length;
    const note = `the JVM kept no stack maps for ${unverifiable} of these, as it did not verify them; they load only unverified`;
    return {
      summary: { classes: rows.length, bytes: sumOf(rows, 'bytes'), note: unverifiable > 0 ? note : undefined },
      columns: ['class', 'loader', 'bytes', 'file'],
      rows,
    };
  },
});
