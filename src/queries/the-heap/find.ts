// The `find` command: searches the heap's strings and arrays.

import { findText, hitText } from '../../../agent/analysis/heap/find-text.js';
import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { nearestHolders } from '../../../agent/analysis/heap/paths/nearest-holders.js';
import { ReadablePaths } from '../../../agent/analysis/heap/paths/readable-paths.js';
import { Search } from '../../../agent/analysis/heap/text-search.js';
import { type Address, hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import type { RowOf } from '../columns.js';
import { defineQuery } from '../query.js';

const KINDS = { address: 'address', class: 'class', value: 'text', via: 'path' } as const;
const SHOWN_CHARACTERS = 100;
/** What is around a match in an array is often not text. */
const BINARY = /\u2026?[\p{Cc}\p{Cs}]{2,}\u2026?/gu;
/**
 * Above this heap size paths are given only on request. They need the object graph, which takes six times as long as the
 * search.
 */
const LARGEST_WITH_PATHS = 256 * 2 ** 20;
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
    paths: {
      type: 'boolean',
      describe: "give each hit's path from a root; the default unless over 256 MB of the heap is used",
    },
  },
  kinds: KINDS,
  needs: 'heap',
  restsOn: 'paths',
  run({ heap, task, wantsWholeValues }, { text, regex, paths }) {
    if (text === '') throw badInput('the text to look for is empty');
    const wanted = regex ? patternOf(text) : text;
    const hits = findText(heap, wanted, task);
    const objects = heap.objects(task);
    const used = heap.usedBytes;
    const hasPaths = paths ?? used <= LARGEST_WITH_PATHS;
    const { isEmpty } = hits;
    const search = new Search(wanted);
    const excerpt = (object: Address): string => {
      const shown = hitText(objects, object, search, SHOWN_CHARACTERS);
      return objects.classOf(object).isArray ? shown.replace(BINARY, (run) => (run.trim() ? '…' : run)) : shown;
    };
    const rowOf = (object: Address, via: string): RowOf<typeof KINDS> => ({
      address: hex(object),
      class: objects.classOf(object).name,
      value: wantsWholeValues ? hitText(objects, object, search, LONGEST_VALUE) : excerpt(object),
      via,
    });
    /** The hits with their paths, the live ones first. */
    function* withPaths(): Generator<RowOf<typeof KINDS>> {
      const graph = objectGraph(heap, task);
      const readable = new ReadablePaths(graph, task);
      for (const live of [true, false])
        for (const object of hits.members())
          if (graph.isLive(object) === live)
            yield Object.assign(rowOf(object, live ? readable.textOf(graph.nodeAt(object)) : '(garbage)'), { live });
    }
    function* withHolders(): Generator<RowOf<typeof KINDS>> {
      for (const { object, holder, via = '(no object)' } of nearestHolders(heap, hits, task))
        yield Object.assign(rowOf(object, via), { holder: holder === undefined ? null : hex(holder) });
    }
    const rows = hasPaths ? withPaths : withHolders;
    return {
      summary: {
        text,
        via:
          hasPaths || isEmpty
            ? undefined
            : 'one object that refers to it, which may be garbage; --paths gives the way from a root',
      },
      columns: ['address', 'class', 'via', 'value'],
      rows: isEmpty ? [] : rows(),
      isNo: () => isEmpty && task.problems.length === 0,
    };
  },
});
