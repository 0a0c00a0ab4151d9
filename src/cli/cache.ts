// The `cache` command, which lists or clears the indexes and unpacked images that are kept on disk.

import { cacheEntries, cacheFolder, cacheLimit, clearCache } from '../../agent/io/cache.js';
import type { ShownAnswer } from '../queries/query.js';
import { sumOf } from '../queries/query.js';

export function cacheAnswer(clear: boolean): ShownAnswer {
  const rows = cacheEntries().map(({ path, bytes, used }) => ({ file: path, bytes, lastUsed: used.toISOString() }));
  if (clear) clearCache();
  const summary = { folder: cacheFolder(), limit: cacheLimit(), [clear ? 'freed' : 'bytes']: sumOf(rows, 'bytes') };
  return {
    summary,
    kinds: { file: 'text', bytes: 'bytes', lastUsed: 'text', limit: 'bytes', freed: 'bytes' },
    columns: ['file', 'bytes', 'lastUsed'],
    rows: clear ? [] : rows,
  };
}
