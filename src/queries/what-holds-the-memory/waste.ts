// The `waste` command: duplicates, empty and sparse collections, and objects that await finalization.

import { WASTE_KINDS, type Waste } from '../../../agent/analysis/heap/waste/finding.js';
import { wasteOf } from '../../../agent/analysis/heap/waste/waste.js';
import { hex } from '../../../agent/base/address.js';
import { typeName } from '../../../agent/formats/classfile/class-names.js';
import { displayValue } from '../../../agent/java/values/display.js';
import { defineQuery, type HeapContext, sumOf } from '../query.js';

const ELEMENTS_SHOWN = 8;
const SHORT_EXAMPLE = 50;
const LONGEST_EXAMPLE = 1 << 16;

function exampleOf(
  { heap, task, wantsWholeValues, hidesContents }: HeapContext,
  { kind, sample }: Waste,
): string | undefined {
  if (sample === undefined) return '(smaller ones)';
  const objects = heap.objects(task);
  const { name, baseSize, elementShift, elementSignature } = objects.classOf(sample);
  if (kind === 'duplicate-strings')
    return task.attempt(
      'a string',
      () => `${displayValue(objects, sample, wantsWholeValues ? LONGEST_EXAMPLE : SHORT_EXAMPLE)}`,
    );
  if (kind !== 'duplicate-arrays') return name;
  const length = objects.lengthOf(sample);
  if (hidesContents) return `${typeName(elementSignature)}[${length}]`;
  const first = Array.from({ length: Math.min(length, ELEMENTS_SHOWN) }, (_, index) =>
    objects.primitiveIn(sample, baseSize + (index << elementShift), elementSignature),
  );
  return `${typeName(elementSignature)}[${length}] {${first.map((element) => (element === '\0' ? 0 : element)).join(', ')}${length > ELEMENTS_SHOWN ? ', …' : ''}}`;
}

export const waste = defineQuery({
  name: 'waste',
  describe: 'list duplicate strings and arrays, empty and sparse collections, and objects that await finalization',
  example: 'core',
  parameters: {},
  kinds: { kind: 'text', example: 'text', instances: 'count', wasted: 'bytes', holder: 'path', address: 'address' },
  sizes: ['byKind'],
  needs: 'heap',
  canHideContents: true,
  restsOn: 'paths',
  run(context) {
    const { heap, task } = context;
    const rows = wasteOf(heap, task).map((finding) => {
      const { kind, instances, wasted, holder = 'several', sample } = finding;
      return {
        kind,
        example: exampleOf(context, finding),
        instances,
        wasted,
        holder,
        address: sample === undefined ? null : hex(sample),
      };
    });
    const byKind = Object.fromEntries(
      WASTE_KINDS.map((kind) => [
        kind,
        sumOf(
          rows.filter((row) => row.kind === kind),
          'wasted',
        ),
      ]),
    );
    return {
      summary: { wasted: sumOf(rows, 'wasted'), byKind },
      columns: ['wasted', 'instances', 'kind', 'address', 'example', 'holder'],
      rows,
    };
  },
});
