// Finds the VM's symbol tables. A Symbol is an interned name, such as that of a class or a method. See
// classfile/symbolTable.cpp.

import type { Address } from '../../base/address.js';
import { ImageError, probe } from '../../base/errors.js';
import { encodeName } from '../../formats/classfile/modified-utf8.js';
import { type Fact, type FactSource, fact, NotInUse } from '../../typedb/fact.js';
import { localVariables, optionalField } from '../../typedb/layout.js';
import { libjvmWords } from '../../typedb/libjvm-data.js';
import { resolver, type Vm } from '../../typedb/vm.js';
import { type Buckets, chainedBuckets, compactBuckets } from '../hashtables/buckets.js';
import { ordinaryHash, type SymbolHash, signedHash } from '../hashtables/hashes.js';
import {
  alternateHash,
  concurrentReadings,
  entriesOf,
  fits,
  SAMPLE_SIZE,
  SAMPLED_BUCKETS,
  type Sample,
  SPARSE_SAMPLE_SIZE,
  sampleOf,
} from '../hashtables/samples.js';
import { archiveOffsetScale, isArchiveMapped } from '../runtime/archive/layout.js';
import { numericFlag } from '../runtime/flags/flags.js';
import { SymbolReader } from './symbol-reader.js';

export interface SymbolTableLayout {
  readonly buckets: Buckets;
  readonly hash: SymbolHash;
  readonly source: FactSource;
}

export const symbolReader = resolver(
  ({ memory, types }) =>
    new SymbolReader(memory, {
      length: types.offset('Symbol', '_length'),
      body: types.offset('Symbol', ['_body', '_body[0]']),
      // Later releases pack the count into the low half of a word.
      refcount: types.offset('Symbol', ['_refcount', '_hash_and_refcount', '_length_and_refcount']),
    }),
);

const nearest =
  (landmark: Address) =>
  (a: Address, b: Address): number =>
    Math.abs(a - landmark) - Math.abs(b - landmark);

/** Variables that may be a table: those of the right name first, and then every word of libjvm's data. */
export function* candidates(vm: Vm, names: string[]): Generator<{ source: FactSource; variables: Address[] }> {
  // Other tables use the same names. This one is unique, and lies among the variables that we want.
  const [landmark = 0] = localVariables(vm, '_dynamic_shared_table');
  yield {
    source: 'derived from ELF symbols',
    variables: names.flatMap((name) => localVariables(vm, name)).sort(nearest(landmark)),
  };
  yield { source: 'derived by a scan', variables: libjvmWords(vm).map(({ address }) => address) };
}

/** The tables of the static and dynamic CDS archives. One that is not in use is left out. */
export const archivedSymbolTables = resolver((vm): { shared?: SymbolTableLayout; dynamic?: SymbolTableLayout } => {
  const { memory, types } = vm;
  const exported = optionalField(vm, 'SymbolTable', '_shared_table', { since: 11, until: 11 });
  if (exported) {
    const buckets = compactBuckets(memory, exported.address);
    return buckets.count === 0 ? {} : { shared: { buckets, hash: ordinaryHash, source: 'exported' } };
  }
  // 8 keeps archived symbols in the runtime table.
  if (hasChainedTable(vm)) return {};
  if (!isArchiveMapped(vm)) return {};
  const base = numericFlag(vm, 'SharedBaseAddress');
  const scale = archiveOffsetScale(vm);
  const knownName = encodeName('java/lang/Object');
  for (const { source, variables } of candidates(vm, ['_shared_table', '_dynamic_shared_table'])) {
    const tables = variables
      .filter((variable) => memory.word(variable) === base)
      .flatMap((variable) => probe(() => compactBuckets(memory, variable, scale)) ?? [])
      .filter((buckets) => fits(sampleOf(symbolReader(vm), buckets), buckets, ordinaryHash))
      .map((buckets) => ({ buckets, hash: ordinaryHash, source }));
    const shared = tables.find(({ buckets }) =>
      buckets
        .at(ordinaryHash.of(knownName) % buckets.count)
        .entries.some(({ symbol }) => symbolReader(vm).equals(symbol, knownName)),
    );
    if (shared) return { shared, dynamic: tables.find((table) => table !== shared) };
  }
  // If the archive's pages are missing, reading a symbol in it says so better than we can.
  const objectClass = types.field('vmClasses', '_klasses[static_cast<int>(vmClassID::Object_klass_knum)]');
  symbolReader(vm).bytes(vm.object('Klass', memory.word(objectClass.address)).pointer('_name'));
  throw new ImageError(
    'corrupt',
    "a CDS archive is mapped, but no table in libjvm's data checks out as its symbol table",
  );
});

/** JDK-8195100 replaced it with a ConcurrentHashTable. */
const hasChainedTable = (vm: Vm): boolean =>
  optionalField(vm, 'SymbolTable', '_the_table', { until: 11 }) !== undefined;

const SAMPLE_FITS = 'sampled symbols hash to the buckets that hold them';

function archivedTableFact(table: 'shared' | 'dynamic'): Fact<SymbolTableLayout> {
  return fact({
    name: `${table} symbol table`,
    source: ({ source }) => source,
    check: SAMPLE_FITS,
    read(vm) {
      const layout = archivedSymbolTables(vm)[table];
      if (!layout) throw new NotInUse('not in use');
      return layout;
    },
  });
}

export const sharedSymbolTable = archivedTableFact('shared');
export const dynamicSymbolTable = archivedTableFact('dynamic');

export const runtimeSymbolTable = fact<SymbolTableLayout>({
  name: 'runtime symbol table',
  source: ({ source }) => source,
  check: SAMPLE_FITS,
  read: (vm) => (hasChainedTable(vm) ? chainedTable(vm) : concurrentTable(vm)),
});

/** `owner` is SymbolTable or StringTable. */
export function chainedTableOf(vm: Vm, owner: string): Buckets {
  const { types } = vm;
  const table = 'BasicHashtable<mtInternal>';
  const entry = 'BasicHashtableEntry<mtInternal>';
  return chainedBuckets(vm.memory, vm.statics(owner).pointer('_the_table'), {
    size: types.offset(table, '_table_size'),
    buckets: types.offset(table, '_buckets'),
    // _number_of_entries is the int after this one.
    entryCount: types.offset(table, '_entry_size') + 4,
    hash: types.offset(entry, '_hash'),
    next: types.offset(entry, '_next'),
    symbol: types.offset('IntptrHashtableEntry', '_literal'),
  });
}

function chainedTable(vm: Vm): SymbolTableLayout {
  const buckets = chainedTableOf(vm, 'SymbolTable');

  const sample = sampleOf(symbolReader(vm), buckets);
  const hash = fits(sample, buckets, ordinaryHash) ? hashOfEitherSign(vm, buckets) : alternateHash(vm, buckets, sample);
  if (hash) return { buckets, hash, source: 'exported' };
  for (let bucket = 0; bucket < Math.min(buckets.count, SAMPLE_SIZE); bucket++) {
    for (const { symbol } of buckets.at(bucket).entries) symbolReader(vm).bytes(symbol);
  }
  throw new ImageError('corrupt', 'its symbols match no known hash function', buckets.address);
}

/** Only a name outside ASCII shows whether bytes are signed, so the table is searched for one when that matters. */
function hashOfEitherSign(vm: Vm, buckets: Buckets): SymbolHash {
  let settled: SymbolHash | undefined;
  const isAscii = (bytes: Uint8Array): boolean => bytes.every((byte) => byte < 0x80);
  const settle = (): SymbolHash => {
    for (const entry of entriesOf(symbolReader(vm), buckets, buckets.count, SAMPLED_BUCKETS)) {
      if (signedHash.of(entry.name) !== ordinaryHash.of(entry.name) && fits([entry], buckets, signedHash))
        return signedHash;
    }
    return ordinaryHash;
  };
  return {
    name: ordinaryHash.name,
    of(bytes) {
      if (!settled && !isAscii(bytes)) settled = settle();
      return (settled ?? ordinaryHash).of(bytes);
    },
  };
}

function concurrentTable(vm: Vm): SymbolTableLayout {
  for (const { source, variables } of candidates(vm, ['_local_table'])) {
    const found = (variable: Address, buckets: Buckets, hash: SymbolHash): SymbolTableLayout => ({
      buckets: {
        ...buckets,
        get statedSize() {
          return itemsCountNear(vm, variable);
        },
      },
      hash,
      source,
    });
    const maybeRehashed: [Address, Buckets, Sample[]][] = [];
    for (const variable of variables) {
      for (const buckets of concurrentReadings(vm, variable)) {
        const sample = sampleOf(symbolReader(vm), buckets);
        if (fits(sample, buckets, ordinaryHash)) return found(variable, buckets, ordinaryHash);
        const texts = sample.filter(({ name }) => name.length > 0 && !name.includes(0));
        if (texts.length >= SPARSE_SAMPLE_SIZE && texts.length > sample.length / 2)
          maybeRehashed.push([variable, buckets, sample]);
      }
    }
    for (const [variable, buckets, sample] of maybeRehashed) {
      const hash = alternateHash(vm, buckets, sample);
      if (hash) return found(variable, buckets, hash);
    }
  }
  throw new ImageError('corrupt', "no table in libjvm's data checks out as the runtime symbol table");
}

/** Several tables have a counter of this name. The linker keeps one source file's variables together. */
function itemsCountNear(vm: Vm, table: Address): number | undefined {
  const [counter] = localVariables(vm, '_items_count').sort(nearest(table));
  return counter === undefined ? undefined : vm.memory.word(counter);
}
