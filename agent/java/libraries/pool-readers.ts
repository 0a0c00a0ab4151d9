// The list of all readers of pools. To teach coldspot another library's pool, write its reader and add it here.

import type { JavaClass } from '../classes.js';
import { FORK_JOIN_POOL } from '../concurrent/fork-join-pool.js';
import type { PoolReader } from '../concurrent/pool.js';
import { THREAD_POOL_EXECUTOR } from '../concurrent/thread-pool-executor.js';
import { COMMONS_POOL_1, COMMONS_POOL_2 } from './commons-pool.js';
import { HIKARI } from './hikari.js';
import { JETTY } from './jetty.js';
import { TOMCAT_JDBC } from './tomcat-jdbc.js';

export const POOL_READERS: readonly PoolReader[] = [
  THREAD_POOL_EXECUTOR,
  FORK_JOIN_POOL,
  JETTY,
  HIKARI,
  COMMONS_POOL_2,
  COMMONS_POOL_1,
  TOMCAT_JDBC,
];

const known = new WeakMap<JavaClass, PoolReader | undefined>();

/** Undefined for a class that is no pool. */
export function poolReaderOf(type: JavaClass): PoolReader | undefined {
  if (!known.has(type))
    known.set(
      type,
      POOL_READERS.find(({ classes }) => type.isKindOf(classes)),
    );
  return known.get(type);
}
