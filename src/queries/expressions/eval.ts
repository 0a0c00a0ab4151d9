// The `eval` command: runs a JavaScript expression on the image.

import { readFileSync } from 'node:fs';
import { JvmImage } from '../../../agent/api/open.js';
import { badInput } from '../../../agent/base/errors.js';
import { defineQuery } from '../query.js';
import { compileScript, userError } from './compile.js';
import { resultText, resultValue } from './results.js';

export const evalQuery = defineQuery({
  name: 'eval',
  describe: "run JavaScript, in which vm is the library's object for the image",
  example: `core 'vm.class("Shop").statics.sessions.size'`,
  parameters: {
    expression: { type: 'string', positional: true, describe: 'an expression, or statements' },
    file: { type: 'string', describe: 'a file of them instead' },
  },
  kinds: { value: 'value' },
  needs: 'heap',
  effects: ['runs JavaScript'],
  restsOn: 'paths',
  run(context, { expression, file }) {
    if ((expression === undefined) === (file === undefined)) throw badInput('give either an expression or --file FILE');
    const script = compileScript(expression ?? readFileSync(file ?? '', 'utf8'), ['vm']);
    try {
      const result = script(new JvmImage(context.newReading()));
      const text = context.wantsWholeValues ? undefined : resultText(result);
      const value = text ?? resultValue(context, result);
      return { summary: { value }, columns: ['value'], rows: [{ value }], text: () => `${text}`.split('\n') };
    } catch (error) {
      throw userError(file ?? 'the expression', error);
    }
  },
});
