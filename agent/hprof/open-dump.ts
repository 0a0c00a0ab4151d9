// Opens a heap dump: finds its records, chooses one dump if the file has several, and surveys that.

import { hex } from '../base/address.js';
import { wholeArrays } from '../base/column.js';
import { badInput, probe } from '../base/errors.js';
import { formatBytes, grouped, plural } from '../base/figures.js';
import { totalSize } from '../base/ranges.js';
import { type ProgressListener, Task } from '../base/task.js';
import { Cursor, type DumpBytes } from '../formats/hprof/cursor.js';
import { type Directory, readDirectories } from '../formats/hprof/directory.js';
import type { ByteSource } from '../io/byte-source.js';
import { compressionOf } from '../io/compressed.js';
import { findMembers, type MemberTable, membersSource } from '../io/gzip-members.js';
import { DUMP_HELPER, ImageFile, type OpenedFile, sourceOf, type WorkOptions } from '../io/image-file.js';
import type { IndexStore } from '../io/index-store.js';
import { indexed } from '../io/indexed.js';
import { SharedWork } from '../io/shared-work.js';
import { type ClassList, listClasses } from './class-list.js';
import { readClasses } from './classes.js';
import { Dump } from './dump.js';
import { type DumpFile, joinedBytes } from './dump-files.js';
import { findFillers } from './fillers.js';
import { namelessClasses } from './nameless-classes.js';
import { type Survey, surveyOf } from './survey.js';
import { BLOCK } from './survey-part.js';

/** One file of a dump, which is open. */
export interface DumpInput {
  /** Its bytes. They are still packed if `memberSize` is given, and otherwise not. */
  readonly source: ByteSource;
  /** Absent for a file that is read through the `fs` option. */
  readonly opened?: OpenedFile;
}

export interface DumpRequest {
  /** As the user gave it. */
  readonly path: string;
  readonly main: DumpInput;
  /** Opens the parts that lie beside the main file, for a dump that was not finished. */
  openParts(): DumpInput[];
  /** Set if the files are gzip members of at most this size. */
  readonly memberSize?: number;
  /** Which dump of several, from 1. By default it is the last. */
  readonly number?: number;
  readonly options: WorkOptions;
  readonly progress: ProgressListener;
}

class DumpOpener {
  private readonly inputs: DumpInput[];
  /** Filled in once the members are known. Each helper gets a copy when it starts. */
  private readonly files: DumpFile[] = [];
  private readonly file?: ImageFile;
  private readonly task: Task;
  private bytes!: DumpBytes;

  constructor(private readonly request: DumpRequest) {
    const { main, options, progress } = request;
    this.inputs = [main];
    this.file = main.opened && new ImageFile(main.opened, options, new SharedWork(DUMP_HELPER, this.files));
    this.task = new Task(progress);
  }

  open(): Dump {
    const { request, task } = this;
    const dumps = this.readDumps();
    const { number = dumps.length, path } = request;
    const directory = dumps.at(number - 1);
    if (!directory || number < 1) throw badInput(`it has ${plural(dumps.length, 'heap dump')}, counted from #1`);
    const indexStore = this.indexStore(totalSize(directory.segments), number > 1 ? `${number}.` : '');
    this.reportDirectory(directory);
    const { classList, survey } = this.survey(directory, indexStore);
    const origin = {
      path,
      number,
      count: dumps.length,
      storage: this.storage,
      file: this.file,
      indexStore,
      close: () => this.close(),
    };
    const dump = new Dump(this.bytes, directory, classList, survey, origin);
    this.reportSurvey(dump);
    readClasses(dump, task);
    dump.fillers = findFillers(dump, task.problems.length === 0, task);
    dump.problems = task.everyProblem;
    return dump;
  }

  close(): void {
    this.file?.close();
    for (const { source } of this.inputs) source.close();
  }

  private get storage(): string {
    const { memberSize, main } = this.request;
    const compression = main.opened && compressionOf(sourceOf(main.opened));
    const packing = memberSize
      ? 'gzip members, read in place'
      : compression && `${compression}, unpacked into the cache`;
    return [
      packing ?? 'not compressed',
      this.inputs.length > 1 && `with ${plural(this.inputs.length - 1, 'part')} beside it`,
    ]
      .filter(Boolean)
      .join(', ');
  }

  private indexStore(bytes: number, prefix: string): IndexStore | undefined {
    const identities = this.inputs.map(({ opened }) => opened?.identity);
    return this.file?.isWorthIndexing(bytes) ? this.file.indexStore(identities, prefix) : undefined;
  }

  private readDumps(): Directory[] {
    const isSound = (dumps?: Directory[]): boolean =>
      dumps?.at(-1)?.isFinished === true && dumps.every(({ problems }) => problems.length === 0);
    const { memberSize, openParts } = this.request;
    // If a false start of a gzip member is taken for a true one, all later bytes are misplaced, and the records do not line up.
    const read = (): Directory[] => {
      const quick = memberSize ? probe(() => this.readRecords(false)) : this.readRecords(false);
      return quick && (!memberSize || isSound(quick)) ? quick : this.readRecords(true);
    };
    let dumps = read();
    if (!dumps[dumps.length - 1].isFinished && this.inputs.push(...openParts()) > 1) dumps = read();
    const withHeap = dumps.filter(({ segments }) => segments.length > 0);
    const last = dumps[dumps.length - 1];
    if (withHeap.length === 0 && last.header.version === '1.0.1' && last.problems.length === 0)
      throw badInput('this hprof file has no heap dump, or is cut off before that; the hprof agent needs heap=dump');
    return withHeap.length > 0 ? withHeap : [last];
  }

  private readRecords(confirmsMembers: boolean): Directory[] {
    const { memberSize, progress } = this.request;
    const sources = this.inputs.map(({ source, opened }, index) => {
      const members = memberSize ? this.membersOf(index, memberSize, confirmsMembers) : undefined;
      if (opened) this.files[index] = { ...opened, members };
      return members ? membersSource(source, members) : source;
    });
    this.bytes = joinedBytes(sources);
    // The helpers start while the names are read. Any earlier ones have an outdated list of files.
    this.file?.helpers.close();
    if (!this.file?.hasIndex('survey')) this.file?.startHelpers(totalSize(this.bytes.files));
    return readDirectories(this.bytes, progress);
  }

  private membersOf(index: number, memberSize: number, confirms: boolean): MemberTable {
    const { source } = this.inputs[index];
    const indexStore = confirms ? this.indexStore(source.size, '') : undefined;
    const { columns } = indexed({ indexStore }, `members-${index}`, this.task, ({ progress }) => ({
      arrays: findMembers(source, memberSize, confirms, progress),
      metadata: null,
    }));
    return { packed: columns.packed.all, unpacked: columns.unpacked.all };
  }

  private survey(
    directory: Directory,
    indexStore: IndexStore | undefined,
    areIdsSerial: boolean = false,
  ): { classList: ClassList; survey: Survey } {
    const { bytes } = this;
    const { segments, names, header } = directory;
    const own = new Task(this.task.progress);
    const cursor = new Cursor(bytes, header.idSize);
    const nameless = this.inputs.length > 1 ? namelessClasses(cursor, directory, own.progress) : new Map();
    if (nameless.size > 0) {
      const message = `the JVM had not yet written the names of ${grouped(nameless.size)} of the classes, so those are called by their ids, and sizes are estimates`;
      own.report({ kind: 'truncated', message });
    }
    const classList = listClasses(cursor, names, nameless, areIdsSerial);
    const { columns, metadata } = indexed({ indexStore }, areIdsSerial ? 'serial-survey' : 'survey', own, (task) =>
      surveyOf(bytes, segments, classList, this.file?.startHelpers(totalSize(segments)), task),
    );
    const survey = { ...wholeArrays(columns), ...metadata };
    const objects = survey.blocks.reduce((sum, value, at) => sum + (at % BLOCK.size === BLOCK.objects ? value : 0), 0);
    // If most ids cannot be addresses, they are serial numbers.
    if (survey.badIds > objects && classList.format.scale === 1) return this.survey(directory, indexStore, true);
    this.task.absorb(own);
    return { classList, survey };
  }

  private reportDirectory({ isFinished, problems, segments }: Directory): void {
    for (const problem of problems) this.task.report(problem);
    if (isFinished) return;
    const what =
      this.inputs.length > 1
        ? 'the JVM did not finish this dump, so it is read from its parts'
        : 'the dump is truncated';
    const message = `${what}: it ends after ${formatBytes(totalSize(segments))} of objects, and any later objects and roots are missing`;
    this.task.report({ kind: 'truncated', message });
  }

  private reportSurvey({ survey: { badIds, cutArrays }, classList: { unnamed, names } }: Dump): void {
    const { task } = this;
    if (badIds > 0)
      task.report({
        kind: 'corrupt',
        message: `the ids of ${plural(badIds, 'object')} are damaged, so those are left out`,
      });
    if (unnamed > 0)
      task.report({ kind: 'corrupt', message: `${grouped(unnamed)} of the classes have lost their names` });
    for (let at = 0; at < cutArrays.length; at += 3) {
      const [address, id, length] = cutArrays.subarray(at, at + 3);
      const message = `the JVM cut the ${names[id]} at ${hex(address)} to ${grouped(length)} elements, since the format allows no more, so its true size is larger; a core or a snapshot has all of it`;
      task.report({ kind: 'not-dumped', message, address });
    }
  }
}

/** Takes over the files of the request, and closes them if it throws. */
export function openDump(request: DumpRequest): Dump {
  const opener = new DumpOpener(request);
  try {
    return opener.open();
  } catch (error) {
    opener.close();
    throw error;
  }
}
