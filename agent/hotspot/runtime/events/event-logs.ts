// Reads the VM's logs of recent events, which an hs_err file also prints. They are not exported, so they are found by their
// shape. See utilities/events.hpp.

import { type Address, hex, rangeAt, WORD } from '../../../base/address.js';
import { ImageError, probe } from '../../../base/errors.js';
import { fact, NotInUse } from '../../../typedb/fact.js';
import { libjvmWords } from '../../../typedb/libjvm-data.js';
import type { Vm } from '../../../typedb/vm.js';
import { flagIsOn, numericFlag } from '../flags/flags.js';
import { eventListVariable, nameBeforeRing } from './layout.js';

export interface EventLog {
  readonly name: string;
  /** Oldest first. The time is in seconds since the VM started. */
  readonly events: readonly { readonly seconds: number; readonly thread: Address; readonly message: string }[];
}

const NEXT_LOG = WORD;
/** After a mutex of varying size come its name, from 13 a short one, and then these. */
const RING = { length: 0, index: 4, count: 8, records: 16 } as const;
const LONGEST_LOG = 40 * WORD;
/** A record's text follows the pointer to it. */
const RECORD = { seconds: 0, thread: 8, pointer: 16, text: 24 } as const;
const LONGEST_RECORD = 1 << 13;

const isInLibjvm = (vm: Vm, address: Address): boolean =>
  rangeAt(vm.image.layout.mappings, address)?.path === vm.libjvm.path;
const isRecord = ({ memory }: Vm, record: Address): boolean =>
  memory.scanning.word(record + RECORD.pointer) === record + RECORD.text;

function ringOf(vm: Vm, log: Address, length: number): Address | undefined {
  const { memory, image } = vm;
  if (!image.mayBeMalloced(log) || !isInLibjvm(vm, memory.word(log))) return undefined;
  for (let ring = log + 3 * WORD; ring < log + LONGEST_LOG; ring += WORD) {
    if (memory.u32(ring + RING.length) !== length || !isInLibjvm(vm, memory.word(ring - WORD))) continue;
    const isInBounds = memory.u32(ring + RING.index) < length && memory.u32(ring + RING.count) <= length;
    return isInBounds && isRecord(vm, memory.word(ring + RING.records)) ? ring : undefined;
  }
  return undefined;
}

/** The logs of the collector and the compilers. The others, such as that of exceptions, can have the application's data. */
const WITHOUT_CONTENTS = /^(Compilation|GC Heap|ZGC)/;

function readLog(vm: Vm, ring: Address): EventLog {
  const { memory } = vm;
  const [length, index, count] = [RING.length, RING.index, RING.count].map((field) => memory.u32(ring + field));
  const records = memory.word(ring + RING.records);
  let stride = RECORD.text;
  while (length > 1 && stride < LONGEST_RECORD && !isRecord(vm, records + stride)) stride += WORD;
  const first = count < length ? 0 : index;
  const name = memory.cStringAt(ring - nameBeforeRing(vm)) ?? '';
  const isShown = memory.hidesContents && !vm.image.redacted && WITHOUT_CONTENTS.test(name);
  const events = Array.from({ length: count }, (_, number) => {
    const record = records + stride * ((first + number) % length);
    if (!isRecord(vm, record)) throw new ImageError('corrupt', `no event is at ${hex(record)}`, record);
    return {
      seconds: memory.f64(record + RECORD.seconds),
      thread: memory.word(record + RECORD.thread),
      message: (isShown ? memory.cString(record + RECORD.text) : memory.contentString(record + RECORD.text)).trimEnd(),
    };
  });
  return { name, events };
}

function searchLogs(vm: Vm): EventLog[] {
  if (!flagIsOn(vm, 'LogEvents')) throw new NotInUse('this JVM kept no events, because of -XX:-LogEvents');
  const length = numericFlag(vm, 'LogEventsBufferEntries');
  const variable = eventListVariable(vm);
  const known = variable && vm.memory.word(variable);
  const chainFrom = (head: Address): Address[] => {
    const rings: Address[] = [];
    for (let log = head; log !== 0; log = vm.memory.word(log + NEXT_LOG)) {
      // Once it has proved to be the list, a part that cannot be read must not pass for its end.
      const ring = rings.length > 0 || head === known ? ringOf(vm, log, length) : probe(() => ringOf(vm, log, length));
      if (ring === undefined || rings.includes(ring)) return [];
      rings.push(ring);
    }
    return rings;
  };
  // Without symbols: several variables point into the list, and one at its head.
  const chains = (known ? [known] : [...new Set(libjvmWords(vm).map(({ value }) => value))]).map(chainFrom);
  const longest = chains.reduce((a, b) => (b.length > a.length ? b : a), []);
  if (longest.length === 0)
    throw new ImageError('unsupported', "nothing in libjvm's data checks out as a list of event logs");
  return longest.map((ring) => readLog(vm, ring));
}

export const eventLogs = fact<EventLog[]>({
  name: 'event logs',
  source: 'derived by a scan',
  check: 'each log has the length that its flag gives, and each record points at its own text',
  read: searchLogs,
});
