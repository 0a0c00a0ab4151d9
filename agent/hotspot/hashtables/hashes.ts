// The hash functions of HotSpot's symbol and string tables. The alternate ones are in classfile/altHashing.cpp.

/** The hash functions that symbol tables have used. Each gives an unsigned 32-bit value. */
export interface SymbolHash {
  readonly name: string;
  of(bytes: Uint8Array): number;
}

export const ordinaryHash: SymbolHash = {
  name: '31·h + byte',
  of(bytes) {
    let hash = 0;
    for (let i = 0; i < bytes.length; i++) hash = (Math.imul(hash, 31) + bytes[i]) | 0;
    return hash >>> 0;
  },
};

/** Older updates of 8 take bytes as signed, which moves only names outside ASCII. */
export const signedHash: SymbolHash = {
  name: '31·h + signed byte',
  of: (bytes) => bytes.reduce((hash, byte) => (Math.imul(hash, 31) + ((byte << 24) >> 24)) | 0, 0) >>> 0,
};

const rotate = (value: number, bits: number): number => (value << bits) | (value >>> (32 - bits));

/** Up to four bytes as a little-endian word, padded with zeros. */
function blockAt(bytes: Uint8Array, at: number): number {
  let block = 0;
  for (let i = Math.min(at + 4, bytes.length) - 1; i >= at; i--) block = (block << 8) | bytes[i];
  return block;
}

/** HalfSipHash-2-4 with 32-bit output, which a table switches to when a bucket grows too long. */
export function halfSipHash(seed: bigint): SymbolHash {
  const k0 = Number(BigInt.asIntN(32, seed));
  const k1 = Number(BigInt.asIntN(32, seed >> 32n));
  return {
    name: 'HalfSipHash-2-4',
    of(bytes) {
      let v0 = k0;
      let v1 = k1;
      let v2 = k0 ^ 0x6c796765;
      let v3 = k1 ^ 0x74656462;
      const rounds = (count: number): void => {
        for (let round = 0; round < count; round++) {
          v0 = (v0 + v1) | 0;
          v1 = rotate(v1, 5) ^ v0;
          v2 = (v2 + v3) | 0;
          v3 = rotate(v3, 8) ^ v2;
          v0 = (rotate(v0, 16) + v3) | 0;
          v3 = rotate(v3, 7) ^ v0;
          v2 = (v2 + v1) | 0;
          v1 = rotate(v1, 13) ^ v2;
          v2 = rotate(v2, 16);
        }
      };
      for (let at = 0; at <= bytes.length; at += 4) {
        const block = blockAt(bytes, at) | (at + 4 > bytes.length ? bytes.length << 24 : 0);
        v3 ^= block;
        rounds(2);
        v0 ^= block;
      }
      v2 ^= 0xff;
      rounds(4);
      return (v1 ^ v3) >>> 0;
    },
  };
}

/** MurmurHash3, the alternate hash of releases before late 2020. */
export function murmurHash(seed: number): SymbolHash {
  return {
    name: 'MurmurHash3',
    of(bytes) {
      let hash = seed;
      for (let at = 0; at < bytes.length; at += 4) {
        hash ^= Math.imul(rotate(Math.imul(blockAt(bytes, at), 0xcc9e2d51), 15), 0x1b873593);
        if (at + 4 <= bytes.length) hash = (Math.imul(rotate(hash, 13), 5) + 0xe6546b64) | 0;
      }
      hash ^= bytes.length;
      hash = Math.imul(hash ^ (hash >>> 16), 0x85ebca6b);
      hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2ae35);
      return (hash ^ (hash >>> 16)) >>> 0;
    },
  };
}

/** Of a text in UTF-16. */
export const stringHash: SymbolHash = {
  name: 'String.hashCode',
  of(bytes) {
    let hash = 0;
    for (let i = 0; i < bytes.length; i += 2) hash = (Math.imul(hash, 31) + (bytes[i] | (bytes[i + 1] << 8))) | 0;
    return hash >>> 0;
  },
};
