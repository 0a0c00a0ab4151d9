// Tomcat's own pool of JDBC connections, org.apache.tomcat.jdbc.pool.

import type { Address } from '../../base/address.js';
import { bounded } from '../../base/errors.js';
import type { Checked } from '../concurrent/checked.js';
import type { ConnectionPool, ConnectionPoolReader, Loan } from '../concurrent/pool.js';

/** `timestamp` is set at each loan. An interceptor can also set it at each use. */
const loanOf = (entry: Checked): Loan => ({
  entry: entry.address,
  connection: entry.optional('connection')?.address ?? 0,
  since: { ms: entry.number('timestamp'), clock: 'wall' },
});

function read(pool: Checked): ConnectionPool {
  const properties = pool.object('poolProperties');
  const loans = pool.object('busy').elements().map(loanOf);
  return {
    kind: 'connections',
    name: properties.text('name'),
    max: properties.number('maxActive'),
    size: pool.number('size'),
    lent: loans.length,
    loans,
    hasHandles: properties.number('useDisposableConnectionFacade') !== 0,
  };
}

/** A facade leads through a chain of interceptors to the pool's entry. Closing it cuts the chain. */
function behind(facade: Checked): Address | undefined {
  let last = facade;
  for (let next = last.optional('next'), count = 0; next; next = next.optional('next')) {
    bounded(++count, 'entries in one chain');
    last = next;
  }
  return last === facade ? undefined : last.optional('connection')?.optional('connection')?.address;
}

export const TOMCAT_JDBC: ConnectionPoolReader = {
  kind: 'connections',
  library: 'Tomcat JDBC',
  classes: /\/tomcat\/jdbc\/pool\/ConnectionPool$/,
  borrowsIn: /\.tomcat\.jdbc\.pool\.ConnectionPool\.borrowConnection$/,
  handles: /\/tomcat\/jdbc\/pool\/DisposableConnectionFacade$/,
  behind,
  read,
};
