// The `mem` command: raw words of memory.

import { hex, PAGE, WORD } from '../../../agent/base/address.js';
import { REDACTED } from '../../../agent/base/redaction.js';
import { ADDRESS, mappedAddress, parseSize } from '../arguments.js';
import type { RowOf } from '../columns.js';
import { defineQuery } from '../query.js';

const KINDS = { address: 'address', bytes: 'text', text: 'text', word: 'word' } as const;
type WordRow = RowOf<typeof KINDS>;

const DEFAULT_LENGTH = 128;

export const mem = defineQuery({
  name: 'mem',
  describe: 'show raw memory, a word to a row',
  example: 'core 0x7f3a00001000 256',
  parameters: {
    address: ADDRESS,
    length: { type: 'string', positional: true, describe: `how many bytes (default ${DEFAULT_LENGTH})` },
  },
  kinds: KINDS,
  needs: 'vm',
  restsOn: 'memory',
  run({ vm, task }, args) {
    const start = mappedAddress(vm, args.address);
    const length = args.length === undefined ? DEFAULT_LENGTH : parseSize(args.length);
    function* rows(): Generator<WordRow> {
      for (let offset = 0; offset < length; offset += WORD) {
        if (offset % PAGE === 0) task.progress('Reading memory', offset, length);
        const address = start + offset;
        if (!vm.image.isMapped(address)) {
          task.report({ kind: 'unmapped', message: `the mapping ends at ${hex(address)}`, address });
          return;
        }
        const bytes = vm.memory.scanning.bytes(address, Math.min(WORD, length - offset));
        const isLost = vm.image.redacted !== undefined && !bytes.some(Boolean);
        yield isLost
          ? { address: hex(address), bytes: REDACTED, word: null, text: '' }
          : {
              address: hex(address),
              bytes: bytes.toString('hex'),
              word: bytes.length === WORD ? hex(bytes.readBigUInt64LE()) : null,
              text: bytes.toString('latin1').replace(/[^ -~]/g, '.'),
            };
      }
    }
    return { summary: { address: hex(start), length }, columns: ['address', 'bytes', 'text', 'word'], rows: rows() };
  },
});
