// The queries that only the inspector asks.

import { STAGES, type Stage } from '../../../agent/analysis/triage/rule.js';
import { triage } from '../../../agent/analysis/triage/triage.js';
import { findingRow } from '../../../agent/analysis/triage/wording.js';
import { defineQuery, type Query } from '../query.js';
import { FINDING_KINDS, triageSummary } from '../triage/triage.js';
import { cardMap, usage, words } from './drawings.js';
import { locals, stack } from './stacks.js';

/** The findings up to one stage of the triage, so that the quick ones can be shown before the slow ones are done. */
const findings = defineQuery({
  name: 'findings',
  describe: 'triage, up to one of its stages',
  example: '',
  parameters: {
    stage: { type: 'string', required: true, choices: STAGES, describe: 'the last stage' },
    before: { type: 'string', describe: 'an earlier image' },
  },
  kinds: FINDING_KINDS,
  needs: 'any',
  restsOn: 'paths',
  run({ image, task, open, target }, { stage, before }) {
    const result = triage(image, task, {
      earlier: before === undefined ? undefined : open(before),
      stage: stage as Stage,
    });
    const images = before === undefined ? [target] : [before, target];
    const rows = result.findings.map((each) => ({ ...findingRow(each, images), words: each.next }));
    return { summary: triageSummary(result, task), columns: ['severity', 'kind', 'finding', 'next'], rows };
  },
});

const classNames = defineQuery({
  name: 'class-names',
  describe: 'the name of each class, for the palette',
  example: '',
  parameters: {},
  kinds: {},
  needs: 'heap',
  restsOn: 'tables',
  run: ({ heap, task }) => ({
    summary: { names: [...new Set(heap.classes(task).loaded.map(({ name }) => name))] },
    columns: [],
    rows: [],
  }),
});

export const INSPECTOR_QUERIES: readonly Query[] = [findings, usage, cardMap, words, stack, locals, classNames];
