// The program of a WorkerPool's thread. It is bundled by itself, so that it starts quickly and takes little memory.

import { TRACE } from '../capture/process/tracer.js';
import { COPY_BLOCKS } from '../capture/spool-copy.js';
import { PICK_UNITS } from '../formats/elf/unit-stream.js';
import { UNPACK } from '../io/compressed.js';
import { GZIP_PIECE } from '../io/gzip-sink.js';
import { WRITE_INDEX } from '../io/index-store.js';
import { serveInPool } from '../io/pool-job.js';
import { WRITE_PIECE } from '../io/writer-thread.js';

void serveInPool([GZIP_PIECE, UNPACK, PICK_UNITS, COPY_BLOCKS, TRACE, WRITE_INDEX, WRITE_PIECE]);
