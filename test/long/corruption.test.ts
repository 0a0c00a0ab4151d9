import { expect, test } from 'vitest';
import { corruptAndQuery, corruptDumpAndQuery, leaveHoles } from '../support/corrupt.ts';

test('damage to a real image gives an answer, a partial answer or a refusal', { timeout: 600_000 }, async () => {
  const { statuses, failures } = await corruptAndQuery(40, 2);
  expect(failures).toEqual([]);
  expect(statuses[1] + statuses[2] + statuses[3]).toBeGreaterThan(10);
});

test('so does damage to a heap dump', { timeout: 600_000 }, async () => {
  const { statuses, failures } = await corruptDumpAndQuery(30, 2);
  expect(failures).toEqual([]);
  expect(statuses[1] + statuses[2] + statuses[3]).toBeGreaterThan(10);
});

test('with a page left out, each answer is the known one or says that it is partial', {
  timeout: 600_000,
}, async () => {
  const { unanswered, partial, failures } = await leaveHoles(20, 2);
  expect([unanswered, failures]).toEqual([0, []]);
  expect(partial).toBeGreaterThan(20);
});
