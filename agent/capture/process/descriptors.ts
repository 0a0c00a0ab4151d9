// The open descriptors of a running process. The formats of the socket tables are in proc_net(5).

import { readdirSync, readlinkSync } from 'node:fs';
import { attemptCall } from '../../base/errors.js';
import type { Descriptor, Socket } from '../../formats/elf/activity-note.js';
import { cStringAt } from '../../io/byte-source.js';
import { systemCalls } from '../../io/system-calls.js';
import type { LiveProcess } from './live-process.js';
import { readProc } from './proc-status.js';

const TCP_STATES =
  'UNKNOWN ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK LISTEN CLOSING'.split(
    ' ',
  );
const INTERNET_SOCKET = /^ *\d+: (\w+:\w+) (\w+:\w+) (\w+) (\w+):(\w+) +(?:\S+ +){4}(\d+)/gm;
const UNIX_SOCKET = /^\w+: \w+ \w+ (\w+) \w+ (\w+) +(\d+)(?: (.*))?$/gm;
const UNIX_IS_LISTENING = 0x10000;
const UNIX_CONNECTED = 3;

const fromHex = (text: string): number => Number.parseInt(text, 16);

/** The table has an address as 32-bit words, in the CPU's byte order. Undefined for the port 0 of a socket with no peer. */
function endpointOf(text: string): string | undefined {
  const [words, port] = text.split(':');
  if (fromHex(port) === 0) return undefined;
  const bytes = Buffer.from(words, 'hex').swap32();
  const digits = bytes.toString('hex');
  // Java opens IPv6 sockets for IPv4 too, whose addresses then have this prefix.
  if (bytes.length === 4 || /^0{20}ffff/.test(digits)) return `${bytes.subarray(-4).join('.')}:${fromHex(port)}`;
  const { SocketAddress } = process.getBuiltinModule('node:net');
  const { address } = new SocketAddress({ address: digits.replace(/.{4}(?!$)/g, '$&:'), family: 'ipv6' });
  return `[${address}]:${fromHex(port)}`;
}

/** The sockets with these inodes. A table has all those of the network namespace, which on a host can be very many. */
function socketsOf(pid: number, inodes: ReadonlySet<string>): Map<string, Socket> {
  const sockets = new Map<string, Socket>();
  const table = (name: string): string =>
    (sockets.size < inodes.size && attemptCall(() => readProc(`${pid}/net/${name}`))) || '';
  for (const name of ['tcp6', 'tcp', 'udp6', 'udp']) {
    const protocol = name.slice(0, 3);
    for (const [, local, peer, state, unsent, unread, inode] of table(name).matchAll(INTERNET_SOCKET)) {
      if (!inodes.has(inode)) continue;
      sockets.set(inode, {
        protocol,
        local: endpointOf(local),
        peer: endpointOf(peer),
        state: protocol === 'tcp' ? TCP_STATES[fromHex(state)] : undefined,
        sendQueue: fromHex(unsent),
        receiveQueue: fromHex(unread),
      });
    }
  }
  for (const [, flags, state, inode, path] of table('unix').matchAll(UNIX_SOCKET)) {
    const connection = fromHex(state) === UNIX_CONNECTED ? 'ESTABLISHED' : undefined;
    if (inodes.has(inode))
      sockets.set(inode, {
        protocol: 'unix',
        local: path,
        state: fromHex(flags) & UNIX_IS_LISTENING ? 'LISTEN' : connection,
      });
  }
  return sockets;
}

/** No table lists a TCP socket that was reset or was never connected, nor one of another family. Each still names its protocol. */
function unlistedSocket(path: string): Socket | undefined {
  const name = Buffer.alloc(32);
  const length = systemCalls().getxattr(path, 'system.sockprotoname', name, name.length);
  return length > 0
    ? {
        protocol: cStringAt(name, 0)
          .toLowerCase()
          .replace(/v6$|-stream$/, ''),
      }
    : undefined;
}

/** In the order of their numbers, or why they cannot be read. No file is opened or asked for its status, which could hang. */
export function descriptorsOf(target: LiveProcess): Descriptor[] | string {
  const folder = `/proc/${target.pid}/fd`;
  const names = attemptCall(() => readdirSync(folder));
  // One that was closed meanwhile has no link.
  const links = (names ?? []).flatMap((name) => {
    const link = attemptCall(() => readlinkSync(`${folder}/${name}`));
    return link === undefined ? [] : { fd: Number(name), link, inode: /^socket:\[(\d+)\]$/.exec(link)?.[1] };
  });
  const sockets = socketsOf(target.pid, new Set(links.flatMap(({ inode }) => inode ?? [])));
  const descriptors = links.map(({ fd, link, inode }) => ({
    fd,
    link,
    socket: inode === undefined ? undefined : (sockets.get(inode) ?? unlistedSocket(`${folder}/${fd}`)),
  }));
  if (target.hasEnded) return 'the process ended before they were listed';
  if (!names) return "they can be listed only by the process's own user, or with the DAC_READ_SEARCH capability";
  return descriptors.sort((a, b) => a.fd - b.fd);
}
