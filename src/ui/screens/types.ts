// The screens for the VM's C++ types and structs.

import { cellText } from '../../queries/text.js';
import { plain } from '../lines.js';
import { ListScreen } from '../list-screen.js';
import { type Host, opens, type Screen } from '../screen.js';

export function typesScreen(host: Host): Screen {
  const constants = (): Screen =>
    new ListScreen(host, { title: 'Constants', question: { query: 'types', args: { constants: true } } });
  return new ListScreen(host, {
    title: 'Types',
    question: { query: 'types' },
    header: () => [plain(' A field with no offset is static: Enter reads it. Try /Universe.', { dim: true })],
    columns: () => ['type', 'field', { key: 'fieldType', title: 'field type' }, 'offset'],
    detail: ({ type, size, superclass, address }) => [
      plain(
        ` ${cellText(type)}${superclass ? ` : ${cellText(superclass)}` : ''}, ${size} bytes${address ? `; static at ${address}` : ''}`,
        { dim: true },
      ),
    ],
    enter: {
      label: 'read',
      open: ({ type, field, address }) => (address ? host.destinations.struct(`${type}::${field}`) : undefined),
    },
    keys: () => [opens(host, 'n', 'constants', constants)],
  });
}

/** A VM struct at an address, or a static field. Enter follows a pointer as the type that it is declared with. */
export function structScreen(host: Host, type: string, address?: string): Screen {
  return new ListScreen(host, {
    title: address === undefined ? type : `${type} ${address}`,
    question: { query: 'print', args: { type, address } },
    columns: () => ['field', 'type', { key: 'value', format: 'plain' }, 'note'],
    enter: {
      label: 'follow pointer',
      open({ pointsTo, value, note }) {
        if (pointsTo === 'Symbol' && note !== undefined) return host.destinations.symbol(`${note}`);
        // A pointer to a Klass is opened as a plain address, which finds out what kind of Klass it is.
        return pointsTo && pointsTo !== 'Klass' ? host.destinations.struct(`${pointsTo}`, `${value}`) : undefined;
      },
    },
    keys: (row) => (row ? [opens(host, 'x', 'hex', () => host.destinations.memory(`${row.address}`))] : []),
  });
}
