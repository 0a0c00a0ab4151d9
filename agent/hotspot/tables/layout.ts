// The string tables and an archive's class dictionaries. Symbols are in ../symbols/layout.ts.

import { type Address, WORD } from '../../base/address.js';
import { ImageError } from '../../base/errors.js';
import { Task } from '../../base/task.js';
import { fact, NotInUse } from '../../typedb/fact.js';
import { isAmong, localVariables, optionalField, staticMember } from '../../typedb/layout.js';
import { NEEDS_SYMBOLS } from '../../typedb/libjvm-data.js';
import type { Vm } from '../../typedb/vm.js';
import { hasHeap } from '../gc/layout.js';
import { type Buckets, compactBuckets, leadingTo } from '../hashtables/buckets.js';
import { type SymbolHash, stringHash } from '../hashtables/hashes.js';
import { alternateHash, concurrentReadings, fits, SPARSE_SAMPLE_SIZE, sampleOf } from '../hashtables/samples.js';
import { objectReader, referenceReader } from '../oops/readers.js';
import { archiveOffsetScale, isArchiveMapped } from '../runtime/archive/layout.js';
import { numericFlag } from '../runtime/flags/flags.js';
import { growableArray } from '../runtime/layout.js';
import { archivedSymbolTables, candidates, chainedTableOf } from '../symbols/layout.js';
import { symbolTables } from '../symbols/symbol-table.js';
import { classKeys, stringKeys } from './keys.js';

export interface TableLayout {
  readonly buckets: Buckets;
  readonly hash: SymbolHash;
}

type Decoder = (value: number) => Address;

const SAMPLE_FITS = 'sampled keys hash to the buckets that hold them';
const COMPACT_TABLE_SIZE = 32;
/** StringTable::_secondary_array_index_bits. */
const SECONDARY_LENGTH = 2 ** 14;
const HEAP_LOADERS = ['HeapShared', 'ArchiveHeapLoader', 'AOTMappedHeapLoader'];

function withStringHash(vm: Vm, buckets: Buckets, mayBeRehashed: boolean): TableLayout | undefined {
  const sample = sampleOf(stringKeys(vm), buckets);
  if (fits(sample, buckets, stringHash)) return { buckets, hash: stringHash };
  const hash = mayBeRehashed && sample.length >= SPARSE_SAMPLE_SIZE ? alternateHash(vm, buckets, sample) : undefined;
  return hash && { buckets, hash };
}

/** From 11 a node of the table has a weak handle. */
function* runtimeStringReadings(vm: Vm): Generator<Buckets> {
  if (optionalField(vm, 'StringTable', '_the_table', { until: 8 })) return yield chainedTableOf(vm, 'StringTable');
  const references = referenceReader(vm);
  // On 11 the table is a field of the StringTable.
  const instance = staticMember(vm, 'StringTable', '_the_table');
  const fields = instance === undefined ? [] : [0, WORD].map((offset) => vm.memory.word(instance) + offset);
  for (const { variables } of [{ variables: fields }, ...candidates(vm, ['_local_table'])])
    for (const variable of variables)
      for (const buckets of concurrentReadings(vm, variable))
        yield leadingTo(buckets, (value) => references.inVmField(value, true));
}

export const runtimeStringTable = fact<TableLayout>({
  name: 'runtime string table',
  appliesTo: hasHeap,
  source: 'derived by a scan',
  check: SAMPLE_FITS,
  read(vm) {
    for (const buckets of runtimeStringReadings(vm)) {
      const layout = withStringHash(vm, buckets, true);
      if (layout) return layout;
    }
    throw new ImageError('unsupported', "no table in libjvm's data checks out as the string table");
  },
});

/** Undefined for one that is not in use. A value in it is what the table stores, and not yet an address. */
function compactTableAt({ memory }: Vm, variable: Address | undefined): Buckets | undefined {
  if (variable === undefined) return undefined;
  const buckets = compactBuckets(memory, variable);
  const base = memory.word(variable);
  return buckets.statedSize ? leadingTo(buckets, (value) => value - base) : undefined;
}

/**
 * The ways in which an archive's string table can refer to a String: first by a compressed reference, from 21 by an index
 * into an array, and from 27 by an index into the archive's roots.
 */
function stringDecoders(vm: Vm): Decoder[] {
  const { memory } = vm;
  const objects = objectReader(vm, Task.forGuess());
  const references = referenceReader(vm);
  const member = (name: string): Address[] => HEAP_LOADERS.flatMap((owner) => staticMember(vm, owner, name) ?? []);
  const inHandle = (field: Address): Address => references.inVmField(field, true);
  const inParts =
    (partAt: Decoder, length: number): Decoder =>
    (index) =>
      objects.element(partAt(Math.floor(index / length)), index % length);
  const inArray =
    (field: Address): Decoder =>
    (index) =>
      objects.element(inHandle(field), index);
  const [array, roots] = [
    staticMember(vm, 'StringTable', '_shared_strings_array'),
    staticMember(vm, 'AOTStreamedHeapLoader', '_roots'),
  ];
  const [shift] = member('_narrow_oop_shift');
  const [segmentLength] = member('_root_segment_max_size_elems');
  return [
    ...(array === undefined ? [] : [inArray(array), inParts(inArray(array), SECONDARY_LENGTH)]),
    ...member('_root_segments').map((segments) =>
      inParts(
        (part) => inHandle(growableArray(vm, memory.word(segments)).data + WORD * part),
        memory.i32(segmentLength),
      ),
    ),
    ...(roots === undefined ? [] : [inArray(roots)]),
    ...member('_narrow_oop_base').map(
      (base): Decoder =>
        (value) =>
          memory.word(base) + value * 2 ** memory.i32(shift),
    ),
    (value) => references.narrow(value),
  ];
}

function requireArchive(vm: Vm): void {
  if (isAmong(vm, { until: 8 }) || !isArchiveMapped(vm)) throw new NotInUse('not in use');
  if (!vm.libjvm.fullSymbols) throw new ImageError('unsupported', NEEDS_SYMBOLS);
}

export const sharedStringTable = fact<TableLayout>({
  name: 'shared string table',
  appliesTo: hasHeap,
  source: 'derived from ELF symbols',
  check: SAMPLE_FITS,
  read(vm) {
    requireArchive(vm);
    const isMapped = staticMember(vm, 'StringTable', '_shared_string_mapped');
    if (isMapped !== undefined && vm.memory.u8(isMapped) === 0) throw new NotInUse('not in use');
    const ofSymbols = archivedSymbolTables(vm).shared?.buckets.address;
    const variables = [staticMember(vm, 'StringTable', '_shared_table'), ...localVariables(vm, '_shared_table')];
    const [table] = variables.flatMap((variable) => (variable !== ofSymbols && compactTableAt(vm, variable)) || []);
    if (!table) throw new NotInUse('not in use');
    for (const decode of stringDecoders(vm)) {
      const layout = withStringHash(vm, leadingTo(table, decode), false);
      if (layout) return layout;
    }
    throw new ImageError('unsupported', "the archive's table of strings leads to no strings that fit it");
  },
});

/** An archive's tables of each kind. They were variables of their own, and from 18 are the fields of an ArchiveInfo. */
function dictionaryVariables(vm: Vm): Record<string, Address | undefined> {
  const variables: Record<string, Address | undefined> = {};
  for (const archive of ['static', 'dynamic']) {
    const [info] = [`_${archive}_archive`, `_info_for_${archive}_archive`].flatMap(
      (name) => staticMember(vm, 'SystemDictionaryShared', name) ?? [],
    );
    const [prefix, table] = archive === 'static' ? ['', 'shared'] : ['_dynamic', 'dynamic'];
    const variable = (name: string, index: number): Address | undefined =>
      info === undefined ? localVariables(vm, `${prefix}_${name}_dictionary`)[0] : info + index * COMPACT_TABLE_SIZE;
    variables[`${table}-classes`] = variable('builtin', 0);
    variables[`${table}-custom-classes`] = variable('unregistered', 1);
    variables[`${table}-lambdas`] = isAmong(vm, { since: 25 })
      ? staticMember(vm, 'LambdaProxyClassDictionary', `_runtime_${archive}_table`)
      : variable('lambda_proxy_class', 2);
  }
  return variables;
}

/** A class is filed under the place of its name's Symbol in the archive. */
function nameOffsetHash(vm: Vm, unit: number): SymbolHash {
  const base = numericFlag(vm, 'SharedBaseAddress');
  const tables = symbolTables(vm, Task.forGuess()).filter(({ name }) => name !== 'runtime');
  return {
    name: "the offset of the name's symbol",
    of(name) {
      const symbol = tables.map((table) => table.find(name)).find(Boolean) ?? base;
      const offset = ((symbol - base) / unit) >>> 0;
      return (offset ^ (offset >>> 3)) >>> 0;
    },
  };
}

/** A RunTimeClassInfo starts with its class: a pointer, and later an offset. */
function classDictionary(vm: Vm, name: string, records: Buckets): TableLayout {
  const base = numericFlag(vm, 'SharedBaseAddress');
  const scale = archiveOffsetScale(vm);
  const decoders: Decoder[] = [(record) => base + scale * vm.memory.u32(record), (record) => vm.memory.word(record)];
  for (const decode of decoders) {
    const buckets = leadingTo(records, decode);
    const sample = sampleOf(classKeys(vm), buckets);
    const hash = [1, scale].map((unit) => nameOffsetHash(vm, unit)).find((each) => fits(sample, buckets, each));
    if (hash) return { buckets, hash };
  }
  throw new ImageError('unsupported', `the table ${name} leads to no classes that fit it`);
}

/** By name. Only the dictionaries of classes have a hash that is known. */
export const archivedTables = fact<Map<string, Pick<TableLayout, 'buckets'> & Partial<TableLayout>>>({
  name: "the archive's dictionaries",
  source: 'derived from ELF symbols',
  check: SAMPLE_FITS,
  read(vm) {
    requireArchive(vm);
    const variables = {
      ...dictionaryVariables(vm),
      'shared-subgraphs': staticMember(vm, 'HeapShared', '_run_time_subgraph_info_table'),
      'shared-adapters': staticMember(vm, 'AdapterHandlerLibrary', '_aot_adapter_handler_table'),
      'shared-training-data': staticMember(vm, 'TrainingData', '_archived_training_data_dictionary'),
    };
    return new Map(
      Object.entries(variables).flatMap(([name, variable]) => {
        if (variable === undefined || !compactTableAt(vm, variable)) return [];
        const buckets = compactBuckets(vm.memory, variable, archiveOffsetScale(vm));
        return [[name, name.endsWith('classes') ? classDictionary(vm, name, buckets) : { buckets }]];
      }),
    );
  },
});
