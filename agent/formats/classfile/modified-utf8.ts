// Modified UTF-8, in which class files and HotSpot's Symbols hold text. See section 4.4.7 of the JVM Specification.

import { MUtf8Decoder, MUtf8Encoder } from 'mutf-8';

const decoder = new MUtf8Decoder('mutf-8', { ignoreBOM: true });
const encoder = new MUtf8Encoder();

export const decodeName = (bytes: Uint8Array): string => decoder.decode(bytes);
export const encodeName = (name: string): Uint8Array => encoder.encode(name);

/** An encoder for many lookups in a row. It allocates nothing, so each result lasts only until the next call. */
export function reusingEncoder(): (name: string) => Uint8Array {
  // Longer than any symbol, so that a name that is cut here matches none.
  const buffer = new Uint8Array(1 << 17);
  const views: Uint8Array[] = [];
  return (name) => {
    const { written } = encoder.encodeInto(name, buffer);
    views[written] ??= buffer.subarray(0, written);
    return views[written];
  };
}
