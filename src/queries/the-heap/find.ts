import { findText, textOfObject } from '../../../agent/analysis/heap/find-text.js';
import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { HolderNames } from '../../../agent/analysis/heap/graph/holder-names.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { objectReader } from '../../../agent/hotspot/oops/object-reader.js';
import type { RowOf } from '../columns.js';
import { defineQuery } from '../query.js';

const KINDS = { address: 'address', class: 'class', value: 'text', via: 'text' } as const;
const SHOWN_CHARACTERS = 200;
const LONGEST_VALUE = 1 << 20;

function patternOf(text: string): RegExp {
  try {
    return new RegExp(text, 's');
  } catch (error) {
    throw badInput(`${(error as Error).message}; leave out --regex to look for the text as it is`);
  }
}

export const find = defineQuery({
  name: 'find',
  describe: 'look for text in strings, builders, and arrays of chars or bytes; exits 1 if there is none',
  example: 'core ann@example.com',
  parameters: {
    text: { type: 'string', positional: true, required: true, describe: 'the text, in its exact letter case' },
    regex: { type: 'boolean', describe: 'take it as a regular expression of JavaScript' },
  },
  kinds: KINDS,
  restsOn: 'paths',
  run({ vm, task, wantsWholeValues }, { text, regex }) {
    if (text === '') throw badInput('the text to look for is empty');
    const hits = findText(vm, regex ? patternOf(text) : text, task);
    const objects = objectReader(vm, task);
    const most = wantsWholeValues ? LONGEST_VALUE : SHOWN_CHARACTERS;
    let names: HolderNames | undefined;
    function* rows(): Generator<RowOf<typeof KINDS>> {
      for (const { object, excerpt } of hits) {
        const graph = objectGraph(vm, task);
        names ??= new HolderNames(graph, task);
        const own = excerpt ?? textOfObject(objects, object, most + 1);
        const via = names.of(graph.nodeAt(object));
        const value = own.length > most ? `${own.slice(0, most)}…` : own;
        yield {
          address: hex(object),
          class: objects.classOf(object).name,
          value,
          via: via ?? '(garbage)',
          live: via !== undefined,
        };
      }
    }

    return {
      summary: { text },
      columns: ['address', 'class', 'via', 'value'],
      rows: rows(),
      isNo: () => names === undefined && task.problems.length === 0,
    };
  },
});
