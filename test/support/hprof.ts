import { readFileSync } from 'node:fs';

export const VISUALVM_READER = '/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar';

const WIDTHS = { 2: 8, 4: 1, 5: 2, 6: 4, 7: 8, 8: 1, 9: 2, 10: 4, 11: 8 };
const OBJECT = 2;
/** What follows the id, for each kind of root. */
const ROOT_TAILS = { 255: 0, 1: 8, 2: 8, 3: 8, 5: 0, 8: 8 };

/** The ids that an hprof file's roots, classes, instances and arrays use, and that it does not define. */
export function danglingIds(path) {
  const file = readFileSync(path);
  const [defined, used, classes, instances] = [new Set([0]), new Set(), new Map(), []];
  let at = file.indexOf(0) + 13;
  const take = (length) => {
    at += length;
    return at - length;
  };
  const idAt = (offset) => Number(file.readBigUInt64BE(offset));
  const [u8, u16, u32] = [1, 2, 4].map((width) => () => file.readUIntBE(take(width), width));
  const id = () => idAt(take(8));
  const value = (type) => (type === OBJECT ? used.add(id()) : take(WIDTHS[type]));
  while (at < file.length) {
    const [tag, , length] = [u8(), u32(), u32()];
    const end = at + length;
    while (tag === 0x1c && at < end) {
      const [kind, object] = [u8(), id()];
      (kind in ROOT_TAILS ? used : defined).add(object);
      take(ROOT_TAILS[kind] ?? 4);
      if (kind === 0x20) {
        const [superclass, loader] = [id(), id()];
        used.add(superclass).add(loader);
        take(4 * 8 + 4 + 2);
        for (let left = u16(); left > 0; left--) value(id() && u8());
        classes.set(object, { superclass, types: Array.from({ length: u16() }, () => id() && u8()) });
      } else if (kind === 0x21) instances.push([id(), take(u32())]);
      else if (kind === 0x22) for (let left = u32() + 1; left > 0; left--) used.add(id());
      else if (kind === 0x23) take(u32() * WIDTHS[u8()]);
    }
    at = end;
  }
  for (const [type, start] of instances) {
    used.add(type);
    at = start;
    for (let each = classes.get(type); each; each = classes.get(each.superclass)) each.types.forEach(value);
  }
  return [...used].filter((object) => !defined.has(object)).map((object) => `0x${object.toString(16)}`);
}
