// The sentences that sum up a triage, shared by the command, the report and the inspector.

import type { TriageFinding } from '../../../agent/analysis/triage/findings.js';
import type { Triage } from '../../../agent/analysis/triage/triage.js';
import { plural } from '../../../agent/base/figures.js';
import { groupsOf } from '../../../agent/base/groups.js';

/** Rules that lack the same thing are listed together. */
export const notCheckedLines = (notChecked: Triage['notChecked']): string[] =>
  groupsOf(Object.entries(notChecked), ([, reason]) => reason).map(
    ([reason, rules]) => `Not checked: ${rules.map(([name]) => name).join(', ')} (${reason}).`,
  );

const OTHER_PROCESS = 'The images are of different processes, so what grew may only differ.';
const MAY_BE_GRAVE = 'This wait is grave if it lasts; to find out, take a later image and give triage both.';

export const verdictOf = (result: Triage, isPartial: boolean): string =>
  `${gravityOf(result, isPartial)}${result.sameProcess === false ? ` ${OTHER_PROCESS}` : ''}`;

/** A healthy JVM has such waits too, so one image alone gives them the lowest severity. */
const isUnmeasuredWait = ({ figures }: TriageFinding): boolean =>
  ('progress' in figures && figures.progress.is === 'unmeasured') ||
  ('doubt' in figures && figures.doubt === 'one image');

function gravityOf({ findings }: Triage, isPartial: boolean): string {
  if (findings.some(({ severity }) => severity !== 'low'))
    return `${plural(findings.length, 'finding')}, gravest first.`;
  if (findings.some(isUnmeasuredWait)) return `${MAY_BE_GRAVE}${isPartial ? ' Not all could be read.' : ''}`;
  const verdict = findings.length === 0 ? 'Nothing is wrong' : 'Nothing grave is wrong';
  return `${verdict} in what ${isPartial ? 'could be read, which is not all' : 'was checked'}.`;
}
