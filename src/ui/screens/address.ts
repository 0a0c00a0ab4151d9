// The screen for an address whose kind is not yet known.

import type { Row } from '../../queries/columns.js';
import type { Page } from '../../service/protocol.js';
import { plain } from '../lines.js';
import { type Host, notice, pageOf, type Screen } from '../screen.js';
import { TextScreen } from '../text-screen.js';

function screenOfPlaces({ destinations }: Host, address: string, { summary, rows }: Page): Screen {
  const find = (kind: string): Row | undefined => rows.find((row) => row.kind === kind);
  const object = find('object');
  const symbol = find('symbol');
  const struct = rows.find((row) => row.type);
  if (object) return destinations.object(`${object.address}`);
  if (symbol) return destinations.symbol(`${symbol.name}`);
  if (summary.executable) return destinations.code(address);
  if (struct) return destinations.struct(`${struct.type}`, `${struct.address}`);
  return find('card') && !find('space') ? destinations.card(address) : destinations.memory(address);
}

/** Finds out what an address is, and then gives way to that thing's screen. */
export function addressScreen(host: Host, address: string): Screen {
  return new TextScreen(address, (width) => {
    const reply = host.load({ query: 'whatis', args: { address } });
    // A heap dump has nothing but objects.
    if (reply && 'error' in reply && pageOf(host.load({ query: 'info' }))?.summary.format)
      host.replace(host.destinations.object(address));
    const page = pageOf(reply);
    if (!page) return notice(reply, width);
    if (page.rows.length > 0) host.replace(screenOfPlaces(host, address, page));
    return [[], plain(` ${address} is not mapped in this image.`, { colour: 'red' })];
  });
}
