// Chooses safe and distinct file names for extracted classes, whose names come from the image and may be anything.

import { hex } from '../../base/address.js';
import type { ClassTable } from '../../hotspot/classes/class-table.js';
import type { JavaClass } from '../../java/classes.js';

/** File systems allow 255 bytes. */
const LONGEST_PART = 200;
const DIGEST_LENGTH = 16;

/** One part of a path, which holds no separator, dot or control character. */
function safePart(name: string): string {
  const escaped = (character: string): string => Buffer.from(character).toString('hex').replace(/../g, '%$&');
  const part = name.replace(/[^\p{L}\p{N}\p{M}$_+-]/gu, escaped) || '%';
  if (Buffer.byteLength(part) <= LONGEST_PART) return part;
  const digest = process.getBuiltinModule('node:crypto').createHash('sha256').update(part).digest('hex');
  return `${[...part].slice(0, LONGEST_PART / 4).join('')}%%${digest.slice(0, DIGEST_LENGTH)}`;
}

/**
 * Where each class goes, below the output folder: as on a class path, or in a folder for its loader if others have its name.
 * Names that differ only in letter case count as one, as they do on some file systems.
 */
export function classFileNames(table: ClassTable, types: readonly JavaClass[]): string[] {
  const plain = types.map(({ internalName }) => `${internalName.split('/').map(safePart).join('/')}.class`);
  const apart = (paths: readonly string[], folderOf: (type: JavaClass) => string): string[] => {
    const counts = new Map<string, number>();
    for (const path of paths) counts.set(path.toLowerCase(), (counts.get(path.toLowerCase()) ?? 0) + 1);
    return paths.map((path, index) =>
      counts.get(path.toLowerCase()) === 1 ? path : `${folderOf(types[index])}/${plain[index]}`,
    );
  };
  // The dots keep these folders apart from any package's.
  const byLoader = apart(plain, (type) => `loader.${hex(table.loaderOf(type)?.address ?? 0)}`);
  return apart(byLoader, ({ address }) => `class.${hex(address)}`);
}
