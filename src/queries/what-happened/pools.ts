// The `pools` command: the executors and the pools of connections, and who uses one of them.

import { objectAddress } from '../../../agent/analysis/heap/look-up.js';
import { hex } from '../../../agent/base/address.js';
import { badInput } from '../../../agent/base/errors.js';
import { grouped } from '../../../agent/base/figures.js';
import { type Pool, type PoolMember, poolsOf } from '../../../agent/model/pools.js';
import type { RowOf } from '../columns.js';
import { type AnswerOf, defineQuery } from '../query.js';

const KINDS = {
  kind: 'text',
  size: 'count',
  max: 'count',
  busy: 'count',
  queued: 'count',
  waiting: 'count',
  address: 'address',
  state: 'text',
  class: 'class',
  owner: 'path',
  role: 'text',
  thread: 'text',
  heldMs: 'count',
  connection: 'address',
  frame: 'text',
  keptBy: 'path',
} as const;
type Row = RowOf<typeof KINDS>;

/** A row has only the first waiters, of which there can be a million. */
const MOST_WAITERS = 1000;

const memberRow = ({ connection, isAtMost, ...member }: PoolMember): Row => ({
  ...member,
  connection: connection === undefined ? undefined : hex(connection),
  atMost: isAtMost,
});

function stateOf({ kind, members, busy = 0, max = Number.POSITIVE_INFINITY, queued, notChecked }: Pool): string | null {
  if (notChecked) return 'not checked';
  const count = (role: PoolMember['role']): string | undefined => {
    const found = members.filter((member) => member.role === role).length;
    return found > 0 ? `${grouped(found)} ${role}` : undefined;
  };
  const isFull = busy >= max && (kind === 'connections' || Number(queued) > 0);
  const full = kind === 'connections' ? 'exhausted' : 'saturated';
  return [isFull && full, count('leaked'), count('pinned')].filter(Boolean).join(', ') || null;
}

function poolRow(pool: Pool): Row {
  const { members, address, owner, name, notChecked, kind } = pool;
  const figures = Object.fromEntries(
    (['size', 'max', 'busy', 'queued', 'waiting'] as const).map((key) => [key, pool[key] ?? null]),
  );
  const waiters = members.filter(({ role }) => role === 'waiter');
  return {
    kind,
    class: pool.class,
    name,
    owner: owner ?? '(only its own threads)',
    ...figures,
    address: hex(address),
    state: stateOf(pool),
    notChecked,
    waiters: waiters.slice(0, MOST_WAITERS).map(({ thread }) => thread),
    loans: kind === 'connections' ? members.filter(({ role }) => role !== 'waiter').map(memberRow) : undefined,
  };
}

function membersOf(pool: Pool): AnswerOf<typeof KINDS> {
  const { waiters: _, loans: __, ...summary } = poolRow(pool);
  const isBound = pool.members.some(({ isAtMost }) => isAtMost);
  return {
    summary: {
      ...summary,
      note: isBound ? 'this pool notes only when a connection last came back, so heldMs is an upper bound' : undefined,
    },
    columns:
      pool.kind === 'executor'
        ? ['role', 'thread', 'frame']
        : ['role', 'thread', 'heldMs', 'connection', 'frame', 'keptBy'],
    rows: pool.members.map(memberRow),
  };
}

export const pools = defineQuery({
  name: 'pools',
  describe: 'list the executors and connection pools; with an address, who has and who waits for that one',
  example: 'app.core',
  parameters: { address: { type: 'string', positional: true, describe: 'the address of one pool' } },
  kinds: KINDS,
  needs: 'threads',
  canHideContents: true,
  restsOn: 'paths',
  run(context, { address }) {
    const wanted = address === undefined ? undefined : objectAddress(context, address);
    const all = poolsOf(context.image, context.task);
    if (wanted !== undefined) {
      const pool = all.find((each) => each.address === wanted);
      if (!pool)
        throw badInput(
          `${hex(wanted)} is no live pool that coldspot knows; run "pools" without an address to list them`,
        );
      return membersOf(pool);
    }
    const unread = all.flatMap(({ class: name, notChecked }) => (notChecked ? [[name, notChecked]] : []));
    return {
      summary: { pools: all.length, notChecked: unread.length > 0 ? Object.fromEntries(unread) : undefined },
      columns: ['kind', 'size', 'max', 'busy', 'queued', 'waiting', 'address', 'state', 'class', 'owner'],
      rows: all.map(poolRow),
    };
  },
});
