import { expect, test } from 'vitest';
import { verdictOf } from '../../src/queries/triage/verdict.ts';

const WAIT = { severity: 'low', figures: { progress: { is: 'unmeasured' } } };
const TRIFLE = { severity: 'low', figures: {} };

test.each([
  ['no finding', []],
  ['a trifle', [TRIFLE]],
  ['a wait that one image cannot measure', [WAIT]],
])('with %s, the verdict says whether all could be read', (_, findings) => {
  expect(verdictOf({ findings }, true)).toMatch(/not all/i);
  expect(verdictOf({ findings }, false)).not.toMatch(/not all/i);
});
