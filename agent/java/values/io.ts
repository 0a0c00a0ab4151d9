// Files, URIs, network addresses and buffers.

import type { Instance } from '../instance.js';
import type { Renderers } from '../renderer.js';
import { inherited, value } from '../renderer.js';
import { hasUnambiguousSocketText } from './layout.js';

const prefixed = (prefix: string, text: string | undefined): string => (text === undefined ? '' : prefix + text);

/** A URI that was built from parts, as by resolve(), has no cached text until Java asks for it. */
function uri(self: Instance): string {
  const [string, scheme, path, host, userInfo] = ['string', 'scheme', 'path', 'host', 'userInfo'].map((field) =>
    self.text(field),
  );
  if (string !== undefined) return string;
  const port = self.number('port') < 0 ? '' : `:${self.number('port')}`;
  const authority =
    host === undefined ? self.text('authority') : `${userInfo === undefined ? '' : `${userInfo}@`}${host}${port}`;
  const body =
    path === undefined
      ? self.text('schemeSpecificPart')
      : prefixed('//', authority) + path + prefixed('?', self.text('query'));
  return `${scheme === undefined ? '' : `${scheme}:`}${body ?? ''}${prefixed('#', self.text('fragment'))}`;
}

function url(self: Instance): string {
  const [protocol, authority, path, query, ref] = ['protocol', 'authority', 'path', 'query', 'ref'].map((field) =>
    self.text(field),
  );
  return `${protocol}:${prefixed('//', authority || undefined)}${path ?? ''}${prefixed('?', query)}${prefixed('#', ref)}`;
}

export function numericAddress(self: Instance): string {
  if (!self.has('holder6'))
    return Buffer.from(Int32Array.of(self.follow('holder').number('address')).buffer)
      .reverse()
      .join('.');
  const holder = self.follow('holder6');
  const groups = new Uint16Array(Uint8Array.from(holder.follow('ipaddress').bytes().swap16()).buffer);
  const scope =
    holder.optional('scope_ifname')?.text('name') ??
    (holder.number('scope_id_set') ? `${holder.number('scope_id')}` : undefined);
  return Array.from(groups, (group) => group.toString(16)).join(':') + prefixed('%', scope);
}

const hostName = (self: Instance): string => self.follow('holder').text('hostName') ?? '';
const inetAddress = value((self) => `${hostName(self)}/${numericAddress(self)}`);

function socketAddress(self: Instance): string {
  const holder = self.follow('holder');
  const address = holder.optional('addr');
  const isUnambiguous = hasUnambiguousSocketText(self.objects);
  const port = holder.number('port');
  if (!address) return `${holder.text('hostname')}${isUnambiguous ? '/<unresolved>' : ''}:${port}`;
  const numeric = isUnambiguous && address.has('holder6') ? `[${numericAddress(address)}]` : numericAddress(address);
  return `${hostName(address)}/${numeric}:${port}`;
}

const buffer = (self: Instance): string =>
  `${self.type.name}[pos=${self.number('position')} lim=${self.number('limit')} cap=${self.number('capacity')}]`;

function remainingCharacters(self: Instance): string {
  const [offset, position, limit] = ['offset', 'position', 'limit'].map((field) => self.number(field));
  return self
    .follow('hb')
    .bytes()
    .toString('utf16le', 2 * (offset + position), 2 * (offset + limit));
}

const unixPath = (self: Instance): string => self.follow('path').bytes().toString();

export const FILES_AND_ADDRESSES: Renderers = {
  'java/io/File': inherited((self) => self.text('path') ?? self.label),
  'sun/nio/fs/UnixPath': value(unixPath),
  'java/net/URI': value(uri),
  'java/net/URL': value(url),
  'java/net/Inet4Address': inetAddress,
  'java/net/Inet6Address': inetAddress,
  'java/net/InetSocketAddress': inherited(socketAddress),
  'java/net/UnixDomainSocketAddress': value((self) => unixPath(self.follow('path'))),
  'java/nio/Buffer': inherited(buffer),
  'java/nio/HeapCharBuffer': inherited(remainingCharacters),
};
