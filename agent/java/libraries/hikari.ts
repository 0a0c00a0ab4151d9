// HikariCP's pool of JDBC connections.

import type { Checked } from '../concurrent/checked.js';
import type { ConnectionPool, ConnectionPoolReader, Loan } from '../concurrent/pool.js';

const STATE_IN_USE = 1;
const NANOS_PER_MS = 1e6;

/** HikariCP notes the time of a loan only if it keeps metrics. Otherwise it has only that of the return before. */
function loanOf(entry: Checked): Loan {
  const [borrowed, returned] = [entry.number('lastBorrowed'), entry.number('lastAccessed')];
  const isNoted = borrowed !== 0 && borrowed >= returned;
  return {
    entry: entry.address,
    connection: entry.optional('connection')?.address ?? 0,
    since: { ms: (isNoted ? borrowed : returned) / NANOS_PER_MS, clock: 'monotonic', isEarliest: !isNoted },
  };
}

function read(pool: Checked): ConnectionPool {
  const entries = pool.object('connectionBag').object('sharedList').elements();
  const loans = entries.filter((entry) => entry.number('state') === STATE_IN_USE).map(loanOf);
  return {
    kind: 'connections',
    name: pool.text('poolName'),
    max: pool.object('config').number('maxPoolSize'),
    size: entries.length,
    lent: loans.length,
    loans,
    hasHandles: true,
    lastFailure: pool.object('lastConnectionFailure').optional('value')?.self.type.name,
  };
}

export const HIKARI: ConnectionPoolReader = {
  kind: 'connections',
  library: 'HikariCP',
  classes: /\/hikari\/pool\/HikariPool$/,
  borrowsIn: /\.hikari\.pool\.HikariPool\.getConnection$/,
  handles: /\/hikari\/pool\/ProxyConnection$/,
  // Closing a handle replaces its delegate with a stand-in, which is no pool's connection.
  behind: (handle) => handle.optional('delegate')?.address,
  read,
};
