// The program of a WorkerPool's thread. It is bundled by itself, so that it starts quickly and takes little memory.

import { GZIP_PIECE } from '../io/gzip-sink.js';
import { COPY_BLOCKS } from '../io/spool-copy.js';
import { serveInPool } from '../io/worker-pool.js';
import { TRACE } from '../process/live/tracer.js';

serveInPool([GZIP_PIECE, COPY_BLOCKS, TRACE]);
