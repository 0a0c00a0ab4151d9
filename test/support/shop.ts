import { expect } from 'vitest';
import { json } from './cli.ts';
import { withServer } from './healthy.ts';
import { request } from './servers.ts';
import { snapshotOfCase } from './triage.ts';

/** Asks the shop for a page `count` times at once, and goes on when `hung` threads are in that page's code. */
export const withHungShop = (server, jdk, { pool = 'hikari', threads = 60, page, count, hung }, use) =>
  withServer(server, jdk, { flags: [`-Dpool=${pool}`], shop: { threads } }, async (jvm, port) => {
    await request(port, '/shop.jsp?list');
    for (let index = 0; index < count; index++) request(port, `/shop.jsp?${page}`).catch(() => {});
    const inShop = async () => {
      const { rows } = await json('threads', await snapshotOfCase(jvm), '--quick');
      const isThere = ({ frames }) =>
        frames.some((frame) => frame.class === 'shop.Orders') &&
        !frames.some((frame) => frame.class?.startsWith('org.h2'));
      return rows.filter(isThere).length;
    };
    await expect.poll(inShop, { timeout: 60_000, interval: 500 }).toBeGreaterThanOrEqual(hung);
    return use(jvm, port);
  });
