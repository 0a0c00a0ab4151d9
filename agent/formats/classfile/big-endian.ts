// Encodes the big-endian integers and counted lists that a class file is made of.

export function shorts(values: readonly number[]): Buffer {
  const bytes = Buffer.alloc(2 * values.length);
  for (const [index, value] of values.entries()) bytes.writeUInt16BE(value, 2 * index);
  return bytes;
}

export function int(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

export const counted = (items: readonly Uint8Array[]): Buffer => Buffer.concat([shorts([items.length]), ...items]);
