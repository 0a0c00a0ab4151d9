// The triage rule about a loader in which a program keeps defining classes.

import { groupsOf } from '../../../base/groups.js';
import type { Vm } from '../../../typedb/vm.js';
import { objectGraph } from '../../heap/graph/build-graph.js';
import { fieldStep } from '../../heap/paths/step-text.js';
import { isDump, javaHeapOf } from '../../image.js';
import { busiestCaller } from '../../vm/calls.js';
import type { LoaderClasses } from '../figures.js';
import { type FindingDetails, findingIf } from '../findings.js';
import { type Rule, severityOf, type TriageInput } from '../rule.js';

/** How many classes of one loader must have names that differ only in numbers. A large framework makes several hundred proxies. */
const ALIKE_CLASSES = { medium: 3000, low: 1000 } as const;
const DEFINES_CLASS = /\.define(Hidden)?Class$/;

/** The application's method that has a loader define its classes, past the loader's own. */
function definerFor(vm: Vm, loaderClass: string, classes: number): string | undefined {
  const direct = busiestCaller(vm, (call) => DEFINES_CLASS.test(call), classes);
  return (direct?.startsWith(`${loaderClass}.`) && busiestCaller(vm, (call) => call === direct, classes)) || direct;
}

/** The static field that holds a loader, if its path ends in one. */
function staticFieldWith({ image, task, stage }: TriageInput, loader: number): string | undefined {
  if (stage === 'structures') return undefined;
  const graph = objectGraph(javaHeapOf(image), task);
  const node = graph.nodeAt(loader);
  const from = node < 0 ? -1 : graph.paths.before(node);
  const step = from >= 0 && from !== graph.root ? fieldStep(graph.edgeName(from, node)) : undefined;
  return step?.isStart ? step.text : undefined;
}

export interface LargestLoader {
  readonly figures: LoaderClasses;
  details(): Pick<FindingDetails<'generated-classes'>, 'cause' | 'next'>;
}

/** The loader that has half or more of the classes outside the bootstrap loader, if one has. */
export function largestLoader(input: TriageInput): LargestLoader | undefined {
  const { image, task } = input;
  const objects = javaHeapOf(image).objects(task);
  const defined = objects.classes.loaders.flatMap(({ object, classes }) =>
    object === 0 ? [] : classes.flatMap(({ isArray, name }) => (isArray ? [] : { object, name })),
  );
  const [loader, own] = groupsOf(defined, ({ object }) => object).at(0) ?? [0, []];
  if (loader === 0 || 2 * own.length < defined.length) return undefined;
  const [[namePattern, { length: alike }]] = groupsOf(own, ({ name }) => name.replace(/\/0x.*|[\da-f]{8,}|\d+/g, '*'));
  const isGenerated = 2 * alike >= own.length;
  return {
    figures: { classes: own.length, alike, namePattern },
    details() {
      const { name } = objects.classOf(loader);
      const maker = isGenerated && !isDump(image) ? definerFor(image, name, alike) : undefined;
      return { cause: { class: name, holder: staticFieldWith(input, loader), maker }, next: ['loaders'] };
    },
  };
}

export const GENERATED_CLASSES: Rule = {
  name: 'generated classes',
  stage: 'structures',
  examine(input) {
    const largest = largestLoader(input);
    if (!largest) return [];
    return findingIf(severityOf(largest.figures.alike, ALIKE_CLASSES), 'generated-classes', () => ({
      ...largest.details(),
      figures: largest.figures,
      subjects: ['metaspace'],
    }));
  },
};
