// The `redact` command, and the options that `snapshot` and `hprof` share with it.

import { isDump } from '../../../agent/analysis/image.js';
import { badInput } from '../../../agent/base/errors.js';
import type { RedactOptions } from '../../../agent/export/redact/policy.js';
import { redactImage, whatStays } from '../../../agent/export/redact/redact.js';
import { checkOutput } from '../../../agent/io/output-file.js';
import { OUTPUT_PARAMETERS, outputOf } from '../arguments.js';
import { defineQuery } from '../query.js';

const KEEP_PARAMETERS = {
  keep: {
    type: 'strings',
    describe: 'let the values of this CLASS or CLASS.FIELD through, with the strings and arrays that it refers to',
  },
  'keep-numbers': { type: 'boolean', describe: 'let every primitive field and box through' },
} as const;

export const REDACT_PARAMETERS = {
  redact: { type: 'boolean', describe: "leave out the application's data, as the command redact does" },
  ...KEEP_PARAMETERS,
} as const;

interface RedactArguments {
  readonly redact?: boolean;
  readonly keep?: string[];
  readonly 'keep-numbers'?: boolean;
}

/** Undefined without --redact. */
export function redactOptions({
  redact,
  keep,
  'keep-numbers': keepNumbers,
}: RedactArguments): RedactOptions | undefined {
  if (redact) return { keep: keep?.flatMap((names) => names.split(',')), keepNumbers };
  if (keep || keepNumbers) throw badInput('--keep and --keep-numbers go with --redact');
  return undefined;
}

export const redactQuery = defineQuery({
  name: 'redact',
  describe: "write a copy of an image without the application's data, to hand on",
  example: 'app.core -o for-vendor.core.gz --keep Shop.version',
  parameters: { ...OUTPUT_PARAMETERS, ...KEEP_PARAMETERS },
  kinds: {},
  sizes: ['bytes'],
  needs: 'any',
  effects: ['writes files'],
  restsOn: 'paths',
  run(context, args) {
    const { image, task, target } = context;
    const output = outputOf(context, args);
    checkOutput(output, target);
    const options = redactOptions({ ...args, redact: true }) as RedactOptions;
    const bytes = redactImage(image, output, task, options);
    const summary = {
      file: args.output,
      bytes,
      stillHas: whatStays(isDump(image) ? 'heap dump' : 'snapshot', options),
    };
    return { summary, columns: [], rows: [] };
  },
});
