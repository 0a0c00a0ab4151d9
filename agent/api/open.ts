// The library's entry point: `open()`, and the object that it returns.

import { dumpCapabilities, dumpRelease } from '../analysis/dump-facts.js';
import { findText } from '../analysis/heap/find-text.js';
import { retainedByObjects } from '../analysis/heap/graph/retained-set.js';
import { histogram, liveHistogram } from '../analysis/heap/histogram.js';
import { classesNamed, instantiableClasses, objectAddress } from '../analysis/heap/look-up.js';
import type { Waste } from '../analysis/heap/waste/finding.js';
import { wasteOf } from '../analysis/heap/waste/waste.js';
import { isDump, type JavaImage, pathOf, vmOf } from '../analysis/image.js';
import { type Triage, triage } from '../analysis/triage/triage.js';
import { type FindingRow, findingRow } from '../analysis/triage/wording.js';
import { limitsOf, type OpenFile, openFilesOf, type ProcessLimits } from '../analysis/vm/activity.js';
import { type Capability, capabilitiesOf } from '../analysis/vm/capabilities.js';
import { type Crash, crashOf } from '../analysis/vm/crash/crash.js';
import { type CrashCode, codeOfCrash, siteOfCrash } from '../analysis/vm/crash/instruction.js';
import { type ListedInstruction, type ListingOptions, listingOf } from '../analysis/vm/disassembly/listing.js';
import { type Region, regionsOf } from '../analysis/vm/regions.js';
import { hex } from '../base/address.js';
import { badInput } from '../base/errors.js';
import { type Problem, Task } from '../base/task.js';
import { hasCardTable } from '../hotspot/gc/cards/layout.js';
import { type EventLog, eventLogs } from '../hotspot/runtime/events/event-logs.js';
import { type FlagValue, readFlag } from '../hotspot/runtime/flags/flags.js';
import { type Collector, collectorOf } from '../hotspot/runtime/layout.js';
import { perfCounters } from '../hotspot/runtime/perf-data.js';
import { findSymbol, type SymbolMatch, symbolTables, type VmSymbol } from '../hotspot/symbols/symbol-table.js';
import { findIn, stringTables } from '../hotspot/tables/tables.js';
import { withMemoryGuard } from '../io/resources.js';
import { systemProperties } from '../java/system.js';
import { type Pool, type PoolMember, poolsOf } from '../model/pools.js';
import { Reading } from '../model/reading.js';
import { type Release, releaseSummary } from '../typedb/layout.js';
import type { Vm } from '../typedb/vm.js';
import { type AddressLike, addressOf, type ClassLike, classText, optionsOf, textOf } from './arguments.js';
import { type CardsView, cardsView } from './cards-view.js';
import { crashView, instructionView } from './code-views.js';
import { classView, instanceViews, javaObject, objectViews } from './java-object.js';
import { type FootprintView, footprintView, type LoaderView, loaderViews } from './memory-views.js';
import { type OpenOptions, openJavaImage } from './open-image.js';
import { overviewOf } from './overview.js';
import { publicImage } from './public/checks.js';
import type { Vm as PublicVm } from './public/types.js';
import { type RemsetView, remsetViews } from './remset-view.js';
import { type Sequence, sequenceOf } from './sequence.js';
import { bindMethods, guardingPrototype, INSPECT, viewsOf } from './strict-view.js';
import { type StructView, structView } from './struct-view.js';
import { type TableView, tableViews } from './table-view.js';
import { type ThreadView, type ThreadViews, threadViews } from './thread-view.js';
import type { ClassView, JavaObject } from './views.js';

const ADDRESSES_LISTED = 5;

export type TriageView = Omit<Triage, 'findings'> & { readonly findings: FindingRow[] };

const countView = viewsOf<{ class: ClassView; instances: number; bytes: number }>('a row of the histogram', {});
const poolView = viewsOf<Pool>('a pool', {
  name: true,
  owner: true,
  size: true,
  max: true,
  busy: true,
  queued: true,
  waiting: true,
  notChecked: true,
});
const memberView = viewsOf<PoolMember>("a pool's member", {
  thread: true,
  frame: true,
  connection: true,
  heldMs: true,
  isAtMost: true,
  keptBy: true,
});

/** One JVM in one image. Everything that can be read is a member of this, and is read when it is first asked for. */
export class JvmImage {
  readonly #reading: Reading;
  #threads?: ThreadViews;
  #crash?: Crash & CrashCode;

  constructor(reading: Reading) {
    this.#reading = reading;
    bindMethods(this);
  }

  /** What the package's functions take as their `vm`. */
  get raw(): PublicVm {
    return publicImage(this.#reading.image);
  }

  /** Whether it is a heap dump. Then a member that needs the VM's own memory, such as `flag`, throws. */
  get isHeapDump(): boolean {
    return isDump(this.#reading.image);
  }

  /** All that could not be read so far. What you have read is whole only while this is empty. */
  get problems(): Problem[] {
    return this.#reading.task.problems;
  }

  get release(): Release & { readonly tested: boolean } {
    return this.#readAny('the release', (image) => (isDump(image) ? dumpRelease(image) : releaseSummary(image)));
  }

  get collector(): Collector {
    return this.#read('the collector', collectorOf);
  }

  /** What can and cannot be read, as "coldspot info" lists it. */
  get capabilities(): Capability[] {
    return this.#readAny('the capabilities', (image, task) =>
      isDump(image) ? dumpCapabilities(image, task) : capabilitiesOf(image, task),
    );
  }

  /** Why the JVM died, and at which instruction. */
  get crash(): Crash & CrashCode {
    this.#crash = this.#read('the crash', (vm, task) => {
      const crash = crashOf(vm, task);
      return this.#crash ?? crashView(crash, codeOfCrash(vm, crash, task));
    });
    return this.#crash;
  }

  /** The instructions around an address, or without one those around the crash. */
  disassemble(address?: AddressLike, options: ListingOptions = {}): ListedInstruction[] {
    const checked = optionsOf(options, '{ before: 4, count: 10 }', ['before', 'count', 'wholeFunction']);
    return this.#read('the code', (vm, task) => {
      const site = address === undefined ? siteOfCrash(vm, crashOf(vm, task)) : { address: addressOf(address) };
      if (!site) throw badInput('no code crashed in this image; give an address');
      if (!vm.image.isMapped(site.address))
        throw badInput(`${hex(site.address)} is not mapped in this image; check that it comes from this process`);
      return listingOf(vm, site, checked, task).map(instructionView);
    });
  }

  /** What is wrong, gravest first, as "coldspot triage" finds it. With an earlier image, also what grew. */
  triage(options: { earlier?: JvmImage } = {}): TriageView {
    const other = optionsOf(options, '{ earlier: open("before.core") }', ['earlier']).earlier;
    if (other && !(other instanceof JvmImage)) throw badInput('`earlier` takes what open() returns, and not a path');
    const earlier = other ? other.#reading.image : undefined;
    const { findings, ...rest } = this.#readAny('the triage', (image, task) => triage(image, task, { earlier }));
    const images = [earlier ?? [], this.#reading.image].flat().map((image) => pathOf(image) ?? 'IMAGE');
    return { ...rest, findings: findings.map((each) => findingRow(each, images)) };
  }

  /** The value of a -XX flag, or undefined if this JVM has none of that name. */
  flag(name: string): FlagValue | undefined {
    return this.#read(`the flag ${name}`, (vm) => readFlag(vm, textOf(name, "a flag's name").trim())?.value);
  }

  /** Every loaded class. */
  get classes(): ClassView[] {
    return this.#readAny('the classes', (_, task) =>
      this.#reading.heap.classes(task).loaded.map((type) => classView(this.#reading, type)),
    );
  }

  /** The class of this name, written with dots or slashes. Throws if none is loaded, or several are. */
  class(wanted: ClassLike): ClassView {
    const name = classText(wanted);
    const [type, ...others] = this.#reading.apart(name, (task) =>
      classesNamed({ heap: this.#reading.heap, task }, name),
    );
    if (others.length === 0) return classView(this.#reading, type);
    const addresses = [type, ...others].slice(0, ADDRESSES_LISTED).map(({ address }) => hex(address));
    throw badInput(
      `${others.length + 1} loaders have a class named ${name}; give its address (${addresses.join(', ')}), or filter vm.classes`,
    );
  }

  /** The instances of every class of this name, garbage too, and not those of subclasses. */
  instances(wanted: ClassLike): Sequence<JavaObject> {
    const name = classText(wanted);
    const types = this.#reading.apart(name, (task) => instantiableClasses({ heap: this.#reading.heap, task }, name));
    return instanceViews(this.#reading, types);
  }

  /** The object that starts at an address. */
  object(address: AddressLike): JavaObject {
    const reading = this.#reading;
    return reading.apart('an object', (task) => {
      const start = objectAddress({ heap: this.#reading.heap, task }, hex(addressOf(address)));
      return javaObject(reading, start, reading.objects.classOf(start));
    });
  }

  /** Objects and bytes by class, most bytes first. */
  histogram(options: { live?: boolean } = {}): { class: ClassView; instances: number; bytes: number }[] {
    const { live } = optionsOf(options, '{ live: true }', ['live']);
    const { classes } = this.#readAny('the histogram', (_, task) =>
      (live ? liveHistogram : histogram)(this.#reading.heap, task),
    );
    return classes.map(({ type, ...counts }) => countView({ class: classView(this.#reading, type), ...counts }));
  }

  /** The strings, builders and arrays that have this text, garbage too. */
  find(wanted: string | RegExp): Sequence<JavaObject> {
    const reading = this.#reading;
    const pattern = wanted instanceof RegExp ? wanted : textOf(wanted, 'a text or a RegExp');
    return objectViews(reading, 'the search', () => findText(reading.heap, pattern, reading.task).members());
  }

  /** The bytes that would be freed with all of these objects. With what they share, that is more than the sum of their `$retained`. */
  retained(objects: Iterable<JavaObject>): number {
    if (typeof objects !== 'object' || objects === null || !(Symbol.iterator in objects))
      throw badInput('give an array or a sequence of objects');
    const { heap } = this.#reading;
    const addresses = Array.from(objects, (each) => {
      if (typeof each === 'object' && each !== null && '$address' in each) return addressOf(each);
      // A String or a box has come as a value, which must not be taken for an address.
      throw badInput(
        `give Java objects, and not ${each === null ? 'null' : `a plain ${typeof each}`}; vm.object(address) gives the object at an address`,
      );
    });
    return this.#readAny('the retained set', (_, task) => retainedByObjects(heap, addresses, task).bytes);
  }

  /** Duplicates, empty and sparse collections, and what awaits finalization, largest first. */
  waste(): (Omit<Waste, 'sample'> & { sample?: JavaObject })[] {
    const reading = this.#reading;
    return this.#readAny('the waste', (_, task) => wasteOf(reading.heap, task)).map(({ sample, ...finding }) => ({
      ...finding,
      sample: sample === undefined ? undefined : javaObject(reading, sample, reading.objects.classOf(sample)),
    }));
  }

  /** Platform and virtual ones. */
  get threads(): readonly ThreadView[] {
    return this.#allThreads().java;
  }

  /** Those that run no Java code: the collector's, the VM's own, and those of native libraries. */
  get otherThreads(): readonly ThreadView[] {
    return this.#allThreads().others;
  }

  /** The executors and the pools of connections, those under most pressure first. */
  get pools(): Pool[] {
    return this.#readAny('the pools', poolsOf).map((pool) =>
      poolView({ ...pool, members: pool.members.map(memberView) }),
    );
  }

  /** Undefined if absent. If a table could not be read, `problems` says so. */
  symbol(name: string): SymbolMatch | undefined {
    return this.#read('the symbols', (vm, task) => {
      const tables = symbolTables(vm, task);
      return findSymbol(tables, textOf(name, 'a name'), task) ?? findSymbol(tables, name.trim(), task);
    });
  }

  symbols(): Sequence<VmSymbol> {
    const { vm, task } = this.#reading;
    return sequenceOf(this.#reading, 'the symbols', function* () {
      for (const table of symbolTables(vm, task)) yield* table.walk(task);
    });
  }

  /** The String that String.intern would give for this text. Undefined if there is none yet. */
  interned(text: string): JavaObject | undefined {
    const reading = this.#reading;
    return this.#read('the interned strings', (vm, task) => {
      const match = findIn(stringTables(vm, task), textOf(text, 'a text'), task);
      return match && javaObject(reading, match.address, reading.objects.classOf(match.address));
    });
  }

  /** The hash tables of symbols, strings and archived classes. */
  get tables(): TableView[] {
    return this.#read('the tables', () => tableViews(this.#reading));
  }

  /** G1's remembered sets. */
  get remsets(): RemsetView[] {
    return this.#read('the remembered sets', () => remsetViews(this.#reading));
  }

  /** Undefined for a collector that has no card table. */
  get cards(): CardsView | undefined {
    return this.#read('the card table', (vm) => (hasCardTable(vm) ? cardsView(this.#reading) : undefined));
  }

  /** The heap's spaces, and the card table's regions. */
  get regions(): Region[] {
    return this.#read('the regions', regionsOf);
  }

  /** All of the process's memory, by what owns it. */
  get footprint(): FootprintView {
    return this.#readAny('the footprint', () => footprintView(this.#reading));
  }

  /** Each parent comes before its children. */
  get loaders(): LoaderView[] {
    return this.#readAny('the loaders', () => loaderViews(this.#reading));
  }

  /** The system properties. */
  get properties(): Map<string, string> {
    return new Map(this.#readAny('the properties', () => systemProperties(this.#reading.objects)));
  }

  /** The open descriptors. Only a snapshot of a running JVM has them. */
  get files(): OpenFile[] {
    return this.#read('the descriptors', openFilesOf);
  }

  /** The limits of the process and of its container. Only a snapshot of a running JVM has them. */
  get limits(): ProcessLimits {
    return this.#read('the limits', limitsOf);
  }

  /** The counters that jstat reads. */
  get counters(): Map<string, bigint | string> {
    return new Map(this.#read('the counters', perfCounters));
  }

  /** The VM's logs of recent events. */
  get events(): readonly EventLog[] {
    return this.#read('the events', eventLogs);
  }

  /** A C++ object of the VM, or without an address the type's static fields. */
  struct(type: string, address?: AddressLike): StructView {
    const name = textOf(type, "a type's name").trim();
    const start = address === undefined ? undefined : addressOf(address);
    if (start !== undefined && !this.#reading.vm.image.isMapped(start))
      throw badInput(`${hex(start)} is not mapped in this image; check that it comes from this process`);
    return this.#read(name, () => structView(this.#reading, name, start));
  }

  /** Closes the image. Its views cannot be read afterwards. */
  close(): void {
    this.#reading.close();
  }

  #allThreads(): ThreadViews {
    this.#threads = this.#readAny('the threads', () => this.#threads ?? threadViews(this.#reading));
    return this.#threads;
  }

  #readAny<T>(what: string, step: (image: JavaImage, task: Task) => T): T {
    const { image, task } = this.#reading;
    return this.#reading.read(what, () => step(image, task));
  }

  #read<T>(what: string, step: (vm: Vm, task: Task) => T): T {
    return this.#readAny(what, (image, task) => step(vmOf(image), task));
  }
}

Object.setPrototypeOf(JvmImage.prototype, guardingPrototype('the image'));
Object.defineProperty(JvmImage.prototype, INSPECT, {
  value(this: JvmImage): string {
    return overviewOf(this.isHeapDump);
  },
});

/** Opens an ELF core, a snapshot or a heap dump, plain or compressed, read-only. */
export function open(path: string, options: OpenOptions = {}): JvmImage {
  const checked = optionsOf(options, '{ javaHome }');
  return new JvmImage(
    new Reading(openJavaImage(textOf(path, "a file's path"), checked), new Task(withMemoryGuard(checked.progress))),
  );
}
