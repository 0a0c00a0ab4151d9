import { cacheEntries, cacheFolder, cacheLimit, trimCache } from '../../agent/io/unpack-cache.js';
import { type Answer, sumOf } from '../queries/query.js';

export function cacheAnswer(clear: boolean): Answer {
  const rows = cacheEntries().map(({ path, bytes, used }) => ({ file: path, bytes, lastUsed: used.toISOString() }));
  if (clear) trimCache(-1);
  const summary = { folder: cacheFolder(), limit: cacheLimit(), [clear ? 'freed' : 'bytes']: sumOf(rows, 'bytes') };
  return { summary, columns: ['file', 'bytes', 'lastUsed'], rows: clear ? [] : rows };
}
