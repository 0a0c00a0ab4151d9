// What is at the other end of a socket or a stream, by the fields of the JDK's classes.

import { orRedacted } from '../base/redaction.js';
import type { Instance } from './instance.js';
import { numericAddress } from './values/io.js';

export interface Endpoint {
  readonly kind: 'socket' | 'file';
  /** Its descriptor, or -1 if it has none. */
  readonly fd: number;
  /** A socket's peer, or a file's path. */
  readonly target?: string;
  readonly localPort?: number;
  /** Of a socket's reads. 0 is none. */
  readonly timeoutMs?: number;
}

const descriptorOf = (owner: Instance): number => owner.optional('fd')?.number('fd') ?? -1;

function peerText(address: Instance | undefined, port: number): string | undefined {
  if (!address) return undefined;
  const host = orRedacted(() => (address.has('holder6') ? `[${numericAddress(address)}]` : numericAddress(address)));
  return `${host}:${port}`;
}

const ofSocketImpl = (impl: Instance): Endpoint => ({
  kind: 'socket',
  fd: descriptorOf(impl),
  target: peerText(impl.optional('address'), impl.number('port')),
  localPort: impl.number('localport'),
  timeoutMs: impl.has('timeout') ? impl.number('timeout') : undefined,
});

function ofChannel(channel: Instance): Endpoint {
  // The address of a Unix socket has no holder.
  const [peer, local] = ['remoteAddress', 'localAddress']
    .map((field) => channel.optional(field))
    .map((address) => (address?.has('holder') ? address.optional('holder') : undefined));
  return {
    kind: 'socket',
    fd: descriptorOf(channel),
    target: peer && peerText(peer.optional('addr'), peer.number('port')),
    localPort: local?.number('port'),
    // Only reads through the channel's Socket have a timeout.
    timeoutMs: channel.optional('socket')?.number('timeout') ?? 0,
  };
}

const FILES = [
  'java/io/FileInputStream',
  'java/io/FileOutputStream',
  'java/io/RandomAccessFile',
  'sun/nio/ch/FileChannelImpl',
];

/** Undefined for an object that is no socket, stream or channel of the JDK. */
export function endpointOf(object: Instance): Endpoint | undefined {
  const { type } = object;
  if (type.isArray) return undefined;
  // From JDK 13 a Socket's own implementation only passes calls on to another.
  if (type.extends('java/net/SocketImpl'))
    return ofSocketImpl(object.has('delegate') ? object.follow('delegate') : object);
  if (type.extends('sun/nio/ch/SocketChannelImpl')) return ofChannel(object);
  if (/^java\/net\/Socket(Input|Output)Stream$/.test(type.internalName)) return ofSocketImpl(object.follow('impl'));
  if (!FILES.some((name) => type.extends(name))) return undefined;
  return { kind: 'file', fd: descriptorOf(object), target: object.has('path') ? object.text('path') : undefined };
}
