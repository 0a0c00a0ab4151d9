// The `verify` command: checks the heap, the cards and the symbol table for damage.

import { verify as verifyImage, verifyPrecisely } from '../../../agent/analysis/vm/verify/verify.js';
import { hex } from '../../../agent/base/address.js';
import { defineQuery } from '../query.js';

const address = (value: number | undefined): string | null => (value === undefined ? null : hex(value));

export const verify = defineQuery({
  name: 'verify',
  describe: 'check the cards, covered regions, heap and symbol tables; exits 1 on a violation',
  example: 'core',
  parameters: {
    precise: {
      type: 'boolean',
      describe: 'for an image from straight after a Parallel scavenge: exactly the needed cards are marked',
    },
  },
  kinds: {
    kind: 'text',
    severity: 'text',
    field: 'text',
    message: 'text',
    object: 'address',
    slot: 'address',
    card: 'address',
    target: 'address',
    class: 'class',
  },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'invariants',
  run({ vm, task }, { precise }) {
    const { findings, checked, cards } = (precise ? verifyPrecisely : verifyImage)(vm, task);
    const { violation: violations, 'in-flight': inFlight } = findings.counts;
    return {
      summary: {
        violations,
        inFlight,
        runningThreads: inFlight > 0 ? [...findings.runningThreads, ...findings.othersRunning] : undefined,
        notListed: violations + inFlight - findings.listed.length || undefined,
        ...checked,
        oldToYoung: null,
        ...cards?.counts,
        markedCards: cards?.markedCards,
        tracked: cards?.remsets && cards.tracked,
        notChecked: findings.notChecked,
      },
      columns: ['kind', 'severity', 'object', 'class', 'field', 'slot', 'card', 'target', 'message'],
      rows: findings.listed.map((finding) => ({
        ...finding,
        object: address(finding.object),
        slot: address(finding.slot),
        card: address(finding.card),
        target: address(finding.target),
      })),
      isNo: () => violations > 0,
    };
  },
});
