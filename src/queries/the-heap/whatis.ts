// The `whatis` command: what an address lies in.

import { whatIs } from '../../../agent/analysis/vm/whatis/whatis.js';
import { hex, parseAddress } from '../../../agent/base/address.js';
import { ADDRESS } from '../arguments.js';
import { defineQuery } from '../query.js';

export const whatis = defineQuery({
  name: 'whatis',
  describe: 'say what an address lies in: mapping, space, object and field, card, symbol, class, stack or code',
  example: 'core 0x00007f3a2c0d1e48',
  parameters: { address: ADDRESS },
  kinds: { kind: 'text', name: 'text', detail: 'text', address: 'address', offset: 'id' },
  needs: 'vm',
  canHideContents: true,
  restsOn: 'memory',
  run({ vm, task }, args) {
    const address = parseAddress(args.address);
    const isMapped = vm.image.isMapped(address);
    const rows = (isMapped ? whatIs(vm, address, task) : []).map(({ start, ...place }) => ({
      ...place,
      address: start === undefined ? null : hex(start),
      offset: start === undefined || place.kind === 'card' ? null : address - start,
    }));
    // A compiled method starts with its header, which is a struct.
    const isGenerated = rows.some(({ kind, offset }) => kind === 'code' && offset !== 0);
    const isCode = isGenerated || (isMapped && vm.image.isCode(address) && vm.image.libraryAt(address) !== undefined);
    return {
      summary: { address: hex(address), mapped: isMapped, executable: isCode || undefined },
      columns: ['kind', 'name', 'address', 'offset', 'detail'],
      rows,
      kindsOf: ({ kind }) => (kind === 'object' || kind === 'klass' ? { name: 'class' } : undefined),
      isNo: () => !isMapped,
    };
  },
});
