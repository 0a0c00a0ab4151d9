// The GenericObjectPool of Apache Commons Pool, versions 1 and 2. DBCP pools its JDBC connections in that, and Tomcat has a copy of
// both under other package names.

import type { Address } from '../../base/address.js';
import type { Checked } from '../concurrent/checked.js';
import type { ConnectionPool, ConnectionPoolReader, Loan } from '../concurrent/pool.js';

const NANOS_PER_MS = 1e6;
const limit = (max: number): number | undefined => (max < 0 ? undefined : max);

/** Other libraries, such as Jedis, lend the pooled object itself. */
const isOfDbcp = (pool: Checked, factory: string): boolean =>
  pool.optional(factory)?.is(/\/dbcp2?\/PoolableConnectionFactory$/) === true;

/** Version 2.10 changed the time from a long to an Instant. */
function borrowedAt(entry: Checked): number {
  if (entry.has('lastBorrowTime')) return entry.number('lastBorrowTime');
  const instant = entry.object('lastBorrowInstant');
  return 1000 * instant.self.boxedNumber('seconds') + instant.self.boxedNumber('nanos') / NANOS_PER_MS;
}

const loanOf = (entry: Checked): Loan => ({
  entry: entry.address,
  connection: entry.object('object').address,
  since: { ms: borrowedAt(entry), clock: 'wall' },
});

function readVersion2(pool: Checked): ConnectionPool {
  const entries = pool.object('allObjects').elements();
  const loans = entries.filter((entry) => entry.object('state').text('name') === 'ALLOCATED').map(loanOf);
  return {
    kind: 'connections',
    max: limit(pool.number('maxTotal')),
    size: entries.length,
    lent: loans.length,
    loans,
    hasHandles: isOfDbcp(pool, 'factory'),
  };
}

export const COMMONS_POOL_2: ConnectionPoolReader = {
  kind: 'connections',
  library: 'Commons Pool 2',
  classes: /\/pool2\/impl\/GenericObjectPool$/,
  borrowsIn: /\.pool2\.impl\.GenericObjectPool\.borrowObject$/,
  handles: /\/dbcp2\/(Pooling\w+\$PoolGuardConnectionWrapper|managed\/ManagedConnection)$/,
  behind: (handle) => handle.optional(handle.self.fieldAmong('connection', '_conn'))?.address,
  read: readVersion2,
};

function readVersion1(pool: Checked): ConnectionPool {
  const lent = pool.number('_numActive');
  const size = lent + (pool.optional('_pool')?.number('_size') ?? 0);
  return {
    kind: 'connections',
    max: limit(pool.number('_maxActive')),
    size,
    lent,
    loans: undefined,
    hasHandles: isOfDbcp(pool, '_factory'),
  };
}

function behindVersion1(handle: Checked, pool: Address): Address | undefined {
  const connection = handle.optional('_conn');
  return connection?.optional('_pool')?.address === pool ? connection.address : undefined;
}

export const COMMONS_POOL_1: ConnectionPoolReader = {
  kind: 'connections',
  library: 'Commons Pool 1',
  classes: /\/pool\/impl\/GenericObjectPool$/,
  borrowsIn: /\.pool\.impl\.GenericObjectPool\.borrowObject$/,
  handles: /\/dbcp\/(Pooling\w+\$PoolGuardConnectionWrapper|managed\/ManagedConnection)$/,
  behind: behindVersion1,
  read: readVersion1,
};
