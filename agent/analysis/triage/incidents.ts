// Makes one finding of one incident, by folding each effect into the finding about its cause.

import { bySeverity, type TriageFinding } from './findings.js';

const explains = (cause: TriageFinding, effect: TriageFinding): boolean =>
  cause !== effect && (effect.subjects ?? []).some((subject) => cause.explains?.includes(subject));

/** How the JVM ended is always a finding of its own. It takes in its cause, and not the other way round. */
const isOutcome = ({ type }: TriageFinding): boolean => type === 'crash' || type === 'out-of-memory';

/** Of two findings that explain each other, the earlier one stays. A cause becomes as grave as its gravest effect. */
export function foldIncidents(findings: readonly TriageFinding[]): TriageFinding[] {
  const causes = new Map<TriageFinding, TriageFinding>();
  const rootOf = (finding: TriageFinding): TriageFinding => {
    const cause = causes.get(finding);
    return cause ? rootOf(cause) : finding;
  };
  for (const effect of findings.toReversed()) {
    const cause = findings.find((each) => explains(each, effect) && rootOf(each) !== effect);
    if (cause && !isOutcome(effect)) causes.set(effect, cause);
  }
  const incidents = findings
    .filter((finding) => !causes.has(finding))
    .map((root): TriageFinding => {
      const effects = findings.filter((each) => each !== root && rootOf(each) === root);
      const [{ severity }] = [root, ...effects].sort(bySeverity);
      return effects.length > 0 ? { ...root, severity, effects } : root;
    })
    .sort(bySeverity);
  const outcome = incidents.find(isOutcome);
  const because = outcome && incidents.find((each) => explains(each, outcome) && each.severity !== 'low');
  return incidents.flatMap((each) =>
    each === because ? [] : { ...each, because: each === outcome ? because : undefined },
  );
}
