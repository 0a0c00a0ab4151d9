// Makes an image look like that of a JDK that coldspot does not know, with one entry of its type database renamed at a time.
// Each answer must then be the known one, or say what it lacks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { CoreMemory } from '../../agent/process/core-memory.ts';
import { NEWEST_TESTED_MAJOR } from '../../agent/typedb/layout.ts';
import { TypeDatabase } from '../../agent/typedb/type-database.ts';
import { parseLine } from '../../src/cli/parse.ts';
import { withVm } from './damage.ts';
import { everyQuery } from './every-query.ts';
import { answersOf, difference } from './holes.ts';
import { ROOT } from './jdks.ts';
import { withJvm } from './jvm.ts';

/** For each field, type and constant, where the image has the pointer to its name. */
function namePointers(vm) {
  const { memory, libjvm } = vm;
  const exported = (name) => memory.word(libjvm.exportedAddress(`gHotSpotVM${name}`));
  const pointers = new Map();
  const tables = {
    Struct: ['TypeName', 'FieldName'],
    Type: ['TypeName'],
    IntConstant: ['Name'],
    LongConstant: ['Name'],
  };
  for (const [table, columns] of Object.entries(tables)) {
    const offsets = columns.map((column) => exported(`${table}Entry${column}Offset`));
    for (
      let entry = exported(`${table}s`);
      memory.word(entry + offsets[0]) !== 0;
      entry += exported(`${table}EntryArrayStride`)
    ) {
      const names = offsets.map((offset) => memory.cStringAt(entry + offset));
      const note = (name, at) => pointers.set(name, [...(pointers.get(name) ?? []), at]);
      note(names.join('::'), entry + offsets.at(-1));
      // A type is renamed in its fields' entries too.
      if (table === 'Struct') note(names[0], entry + offsets[0]);
    }
  }
  const flags = vm.statics(['JVMFlag', 'Flag']);
  const { size, fields } = vm.types.type(flags.type);
  for (let index = 0; index < flags.number('numFlags'); index++) {
    const at = flags.pointer('flags') + size * index + fields.get('_name').offset;
    pointers.set(`-XX:${memory.cStringAt(at)}`, [at]);
  }
  return pointers;
}

/** Runs `work` while the image seems to have these bytes at these addresses. */
function withOverlay(patches, work) {
  const { readInto } = CoreMemory.prototype;
  CoreMemory.prototype.readInto = function (address, target) {
    readInto.call(this, address, target);
    for (const [at, bytes] of patches)
      if (at + bytes.length > address && at < address + target.length)
        bytes.forEach((byte, index) => {
          if (at + index >= address) target[at + index - address] = byte;
        });
  };
  try {
    return work();
  } finally {
    CoreMemory.prototype.readInto = readInto;
  }
}

/** The fields, types and constants that `work` finds. */
function namesUsedBy(work) {
  const used = new Set();
  const { findField, findType, findConstant } = TypeDatabase.prototype;
  const spy = (original, namesOf) =>
    function (...args) {
      const found = original.apply(this, args);
      if (found !== undefined) for (const name of namesOf(found, args)) used.add(name);
      return found;
    };
  Object.assign(TypeDatabase.prototype, {
    findField: spy(findField, ({ owner, name }) => [`${owner}::${name}`]),
    findType: spy(findType, ({ name }) => [name]),
    findConstant: spy(findConstant, (_, [names]) => [names].flat()),
  });
  try {
    work();
  } finally {
    Object.assign(TypeDatabase.prototype, { findField, findType, findConstant });
  }
  return used;
}

/** The flags that the source names. */
const flagsInSource = () =>
  readFileSync(join(ROOT, 'dist/commands.js'), 'utf8')
    .match(/(?<=")[A-Z][A-Za-z0-9]{5,}(?=")/g)
    .map((name) => `-XX:${name}`);

/** The patch that makes the JVM say that it is of the next release. */
export const nextRelease = (vm) => [
  vm.statics('Abstract_VM_Version').addressOf('_vm_major_version'),
  Buffer.from(Int32Array.of(NEWEST_TESTED_MAJOR + 1).buffer),
];

/** Tries every `step`th name that the queries use. Gives how many answers were refused or partial, and those that were wrong. */
export function queryAroundRenames(core, queries, { step = 1, isFuture = false }) {
  const commands = queries.map((words) => parseLine(words.join(' '), core));
  const { pointers, base, renamed } = withVm(core, (vm) => {
    const pointers = namePointers(vm);
    // A name that starts one letter later is another name.
    const renamed = new Map(
      [...pointers.values()].flat().map((at) => [at, Buffer.from(BigUint64Array.of(vm.memory.u64(at) + 1n).buffer)]),
    );
    return { pointers, renamed, base: isFuture ? [nextRelease(vm)] : [] };
  });
  let known;
  const used = namesUsedBy(() => {
    known = withOverlay(base, () => answersOf(core, commands));
  });
  const names = [...new Set([...used, ...flagsInSource()])].filter((name) => pointers.has(name)).sort();
  const result = { names: 0, unanswered: known.filter((answer) => !answer).length, lacking: 0, failures: [] };
  for (const name of names.filter((_, index) => index % step === 0)) {
    result.names++;
    const patches = pointers.get(name).map((at) => [at, renamed.get(at)]);
    withOverlay([...base, ...patches], () => answersOf(core, commands)).forEach((answer, index) => {
      if (!answer) result.lacking++;
      else if (!isDeepStrictEqual(answer, known[index]))
        result.failures.push(
          `without ${name}, "${queries[index].join(' ')}" is wrong and complete: ${difference(known[index], answer)}`,
        );
    });
  }
  return result;
}

/** These show the type database or the flags themselves, and `info` says in its rows what is lacking. */
const SHOWS_NAMES = ['types', 'print', 'flags', 'info'];
/** These give a hundred thousand rows, which others cover. */
const isSlow = (words) => words.join(' ') === 'symbols';

/** Sweeps the core of a JVM whose threads wait, deadlock and run compiled code, and whose cards are dirty. */
export function sweepRenames({ jdk, flags }, options) {
  return withJvm(jdk, flags, async (jvm) => {
    const core = await (
      await jvm.run('populate', 'threads', ...(jdk.major >= 21 ? ['virtual'] : []), 'gc', 'dirty')
    ).core();
    const queries = (await everyQuery(core)).filter((words) => !SHOWS_NAMES.includes(words[0]) && !isSlow(words));
    return queryAroundRenames(core, queries, options);
  });
}

/** Where the image has the value of an int constant. */
export function constantValueAt(vm, name) {
  const offset = (column) => vm.memory.word(vm.libjvm.exportedAddress(`gHotSpotVMIntConstantEntry${column}Offset`));
  return namePointers(vm).get(name)[0] - offset('Name') + offset('Value');
}
