// Small hprof files that no JVM on this machine writes.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { memfs } from 'memfs';
import { open } from '../../agent/api/index.ts';
import { scratchFolder } from './cli.ts';

const TYPES = { L: 2, B: 8, I: 10 };
export const u = (width, value) =>
  Buffer.from(
    BigInt.asUintN(8 * width, BigInt(value))
      .toString(16)
      .padStart(2 * width, '0'),
    'hex',
  );
export const whole = (parts) => Buffer.concat([parts].flat(Number.POSITIVE_INFINITY));

export function record(tag, ...parts) {
  const body = whole(parts);
  return whole([u(1, tag), u(4, 0), u(4, body.length), body]);
}
export const segment = (...records) => record(0x1c, records);
export const END = record(0x2c);

export const inMemory = (bytes) => open('/dump', { fs: memfs({ '/dump': bytes }).fs });

export function fileOf(...parts) {
  const path = join(scratchFolder(), 'heap.hprof');
  writeFileSync(path, whole(parts));
  return path;
}

/**
 * The records of a heap in which `Shop.first` leads to a list of `count` nodes, each with a number and a byte[3], and the last one
 * refers to an id that has no record. The addresses are those of a JVM of this width, with compressed references.
 */
export function shopDump({ idSize = 8, count = 3, high = 0n, version = '1.0.2', objectFields = [] } = {}) {
  const id = (value) => u(idSize, value === 0 ? 0 : high + BigInt(value));
  const strings = [];
  const string = (text) => {
    if (!strings.includes(text)) strings.push(text);
    return u(idSize, strings.indexOf(text) + 1);
  };
  const CLASS = {
    'java/lang/Object': 0x1000,
    'java/lang/Class': 0x1108,
    Shop: 0x1210,
    Shop$Node: 0x1318,
    '[LShop$Node;': 0x1420,
  };
  const nodeAt = (index) => 0x10000 + 48 * index;
  const classRecord = (name, statics = [], fields = []) => [
    [u(1, 0x20), id(CLASS[name]), u(4, 1), id(name === 'java/lang/Object' ? 0 : CLASS['java/lang/Object'])],
    [Buffer.alloc(5 * idSize), u(4, 0), u(2, 0), u(2, statics.length)],
    statics.map(([field, target]) => [string(field), u(1, TYPES.L), id(target)]),
    [u(2, fields.length), fields.map(([field, type]) => [string(field), u(1, TYPES[type])])],
  ];
  const nodeFields = [
    ['number', 'I'],
    ['data', 'L'],
    ['next', 'L'],
  ];
  const classes = [
    classRecord('java/lang/Object', [], objectFields),
    classRecord('java/lang/Class'),
    classRecord('Shop', [['first', nodeAt(0)]]),
    classRecord('Shop$Node', [], nodeFields),
    classRecord('[LShop$Node;'),
  ];
  // A byte[3] has 16 bytes in a 32-bit JVM, and 24 in a 64-bit one.
  const objects = Array.from({ length: count }, (_, index) => [
    [
      u(1, 0x21),
      id(nodeAt(index)),
      u(4, 1),
      id(CLASS.Shop$Node),
      u(4, 4 + 2 * idSize),
      u(4, index),
      id(nodeAt(index) + 24),
      id(nodeAt(index + 1)),
    ],
    [u(1, 0x23), id(nodeAt(index) + 24), u(4, 1), u(4, 3), u(1, TYPES.B), Buffer.from('abc')],
  ]).flat();
  const loads = Object.entries(CLASS).map(([name, address], index) =>
    record(0x02, u(4, index + 1), id(address), u(4, 1), string(name)),
  );
  return {
    header: whole([Buffer.from(`JAVA PROFILE ${version}\0`), u(4, idSize), u(8, 1_700_000_000_000)]),
    names: [strings.map((text, index) => record(0x01, u(idSize, index + 1), Buffer.from(text))), loads],
    classes,
    objects,
    /** The start of the record of an array, whose elements are left to the caller. */
    arrayHeader: (address, length) => whole([u(1, 0x23), id(address), u(4, 1), u(4, length), u(1, TYPES.I)]),
    nodeAt,
  };
}

/** The usual order. */
export const plainParts = ({ header, names, classes, objects }) => [
  header,
  names,
  segment(classes),
  segment(objects),
  END,
];
