// Libraries with debug information in each of its forms, and what coldspot reads from them.
import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { basename, join } from 'node:path';
import { ElfFile } from '../../agent/formats/elf/elf.ts';
import { openFile } from '../../agent/io/byte-source.ts';
import { SourceLines } from '../../agent/process/source-lines.ts';
import { placeOf } from './gdb-code.ts';
import { ROOT } from './jdks.ts';

const SOURCES = ['inlined.cpp', 'inlined-too.cpp'].map((name) => join(ROOT, 'test/cases', name));

/** A unit of 40 MB that says nothing, and makes .debug_info too large to be kept. */
const PADDING = `.section .note.GNU-stack,""
.section .debug_abbrev,""
codes: .byte 1, 0x11, 0, 0, 0, 0
.section .debug_info,""
.long 40000009; .short 5; .byte 1, 8; .long codes; .byte 1; .zero 40000000
`;

export function buildLibrary(path, flags, { isPadded, compiler = 'g++' } = {}) {
  if (isPadded) fs.writeFileSync(`${path}.s`, PADDING);
  const sources = [...(isPadded ? [`${path}.s`] : []), ...SOURCES];
  const options = ['-O2', '-shared', '-fPIC', '-fno-semantic-interposition', '-Wl,--build-id', ...flags];
  execFileSync(compiler, [...options, ...sources, '-o', path], { stdio: 'pipe' });
  return path;
}

export function withElf(path, use) {
  const file = openFile(fs, path);
  try {
    return use(new ElfFile(file));
  } finally {
    file.close();
  }
}

/** Every `step`th address of its code. */
export function addressesOf(path, step = 1) {
  const listing = execFileSync('readelf', ['-SW', path], { encoding: 'utf8', stdio: 'pipe' });
  const [start, size] = /\.text +\w+ +(\w+) \w+ (\w+)/
    .exec(listing)
    .slice(1)
    .map((digits) => Number(`0x${digits}`));
  return Array.from({ length: Math.floor(size / step) }, (_, index) => start + step * index);
}

/** What the library's addresses come to, as if a process had it at 0. */
export function readSources(path, addresses, locations = {}) {
  const own = openFile(fs, path);
  const files = {
    fs: fs.default,
    locations,
    open: () => own,
    tryOpen: (other) => (fs.existsSync(other) ? openFile(fs, other) : undefined),
    buildIdOf: () => new ElfFile(own).buildId(),
  };
  try {
    const lines = new SourceLines({ path, name: basename(path), bias: 0 }, files);
    lines.lookUp(addresses, () => {});
    const sources = addresses.map((address) => {
      const frames = lines.framesAt(address);
      const places = frames.map(({ place }) => placeOf({ file: place && basename(place.path), line: place?.line }));
      return { places: places.length > 0 ? places : [null], names: frames.slice(0, -1).map((frame) => frame.function) };
    });
    return { sources, lack: lines.lack };
  } finally {
    own.close();
  }
}
