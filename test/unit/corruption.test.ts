import { expect, test } from 'vitest';
import { corruptAndQuery } from '../support/corrupt.ts';

test('damage to a real image gives an answer, a partial answer or a refusal', { timeout: 600_000 }, async () => {
  const { statuses, failures } = await corruptAndQuery(60, 2);
  expect(failures).toEqual([]);
  expect(statuses[1] + statuses[2] + statuses[3]).toBeGreaterThan(10);
});
