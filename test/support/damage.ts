import { closeSync, openSync, readSync, writeSync } from 'node:fs';
import { openImage } from '../../agent/api/open-image.ts';

import { objectLayout } from '../../agent/hotspot/classes/headers/layout.ts';

export function withVm(core, use) {
  const vm = openImage(core);
  try {
    return use(vm);
  } finally {
    vm.close();
  }
}

/** Where an address is stored in a core. */
export function fileOffsetOf(vm, address) {
  const segment = vm.image.layout.segments.find(({ start, storedEnd }) => address >= start && address < storedEnd);
  return segment && segment.offset + address - segment.start;
}

export function wordBytes(value) {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

/** Overwrites bytes of a file for as long as `check` runs. */
export async function withPatchedFile(path, position, bytes, check) {
  if (position === undefined) throw new Error('The bytes to be damaged are not stored in this image.');
  const fd = openSync(path, 'r+');
  const original = Buffer.alloc(bytes.length);
  readSync(fd, original, 0, original.length, position);
  writeSync(fd, Buffer.from(bytes), 0, bytes.length, position);
  try {
    return await check();
  } finally {
    writeSync(fd, original, 0, original.length, position);
    closeSync(fd);
  }
}

/** Overwrites the process's memory in a core for as long as `check` runs. */
export const withDamage = (core, address, bytes, check) =>
  withPatchedFile(
    core,
    withVm(core, (vm) => fileOffsetOf(vm, Number(address))),
    bytes,
    check,
  );

/** As `withDamage`, but for good. */
export function overwrite(core, address, bytes) {
  const fd = openSync(core, 'r+');
  writeSync(
    fd,
    bytes,
    0,
    bytes.length,
    withVm(core, (vm) => fileOffsetOf(vm, address)),
  );
  closeSync(fd);
}

/** Where an object's header has its class, and an array's its length. Compact headers move both. */
export const headerOf = (core) => withVm(core, objectLayout);
