// The evidence under each finding, for a reader who has no image to run its command on. It has names and figures, and no contents.

import { objectGraph } from '../../../agent/analysis/heap/graph/build-graph.js';
import { nodesOf } from '../../../agent/analysis/heap/graph/instances.js';
import type { ObjectGraph } from '../../../agent/analysis/heap/graph/object-graph.js';
import { retentionOf } from '../../../agent/analysis/heap/graph/retained.js';
import { classNameAt, sharesOf } from '../../../agent/analysis/heap/paths/outline.js';
import { objectName } from '../../../agent/analysis/heap/paths/step-text.js';
import { isDump } from '../../../agent/analysis/image.js';
import type { TriageFinding } from '../../../agent/analysis/triage/findings.js';
import { crashOf, crashStack } from '../../../agent/analysis/vm/crash/crash.js';
import { withSources } from '../../../agent/analysis/vm/source-frames.js';
import { hex } from '../../../agent/base/address.js';
import { ImageError } from '../../../agent/base/errors.js';
import { formatBytes, grouped } from '../../../agent/base/figures.js';
import { Task } from '../../../agent/base/task.js';
import { sourceName } from '../../../agent/formats/classfile/class-names.js';
import { eventLogs } from '../../../agent/hotspot/runtime/events/event-logs.js';
import { traceOf } from '../../../agent/java/values/throwable.js';
import { cards } from '../cards-and-regions/cards.js';
import { verify } from '../cards-and-regions/verify.js';
import { kindAt, shownText } from '../cells.js';
import type { Row } from '../columns.js';
import { footprint } from '../outside-the-heap/footprint.js';
import { loaders } from '../outside-the-heap/loaders.js';
import type { Arguments, Context, Query } from '../query.js';
import { diff } from '../snapshots-and-diffs/diff.js';
import { cellText } from '../text.js';
import { histo } from '../the-heap/classes.js';
import { eventLines } from '../what-happened/events.js';
import { files } from '../what-happened/files.js';
import { folded } from '../what-happened/folding.js';
import { frameRows } from '../what-happened/frame-rows.js';
import { pools } from '../what-happened/pools.js';
import { processQuery } from '../what-happened/process.js';
import { stackLines } from '../what-happened/stack-lines.js';
import { type ThreadRow, threadLines } from '../what-happened/thread-rows.js';
import { threads } from '../what-happened/threads.js';

export interface Table {
  readonly columns: readonly { readonly name: string; readonly isNumeric: boolean }[];
  readonly rows: readonly (readonly string[])[];
}

/** One piece of evidence. It has either lines or a table. */
export interface Evidence {
  readonly title: string;
  readonly lines?: readonly string[];
  readonly table?: Table;
}

const MOST = { rows: 8, stacks: 4, lines: 40, steps: 16 } as const;
const MOSTLY = 0.9;
/** The columns that can have the application's data. */
const WITH_CONTENTS = ['hint'];

/** Both ends stay, since the application's frames are often at the far one. */
export const shortened = (lines: readonly string[], most: number): string[] =>
  lines.length > most
    ? [...lines.slice(0, most / 2), `... ${grouped(lines.length - most)} more lines`, ...lines.slice(-most / 2)]
    : [...lines];

export const stackOfRow = (row: ThreadRow): string[] =>
  [...threadLines(row)].filter(Boolean).map((line) => line.replace('\t', '    '));

/** The arguments in the words of a finding's command. */
function argumentsOf({ parameters }: Query, words: readonly string[]): Arguments {
  const args: Record<string, string | boolean | string[]> = {};
  for (let index = 0; index < words.length; index++) {
    const option = /^--(.*)/.exec(words[index])?.[1];
    const name = option ?? (Object.keys(parameters).find((each) => parameters[each].positional) as string);
    const { type } = parameters[name];
    const value = type === 'boolean' ? true : words[option ? ++index : index];
    args[name] = type === 'strings' ? [`${value}`] : value;
  }
  return args;
}

/** The first rows of a query's answer, without the columns that they leave empty. */
export function tableOf(query: Query, context: Context, args: Arguments, most: number = MOST.rows): Table {
  const answer = query.run(context, args);
  const rows: Row[] = [];
  for (const row of answer.rows) if (rows.push(row) === most) break;
  const names = answer.columns.filter(
    (name) => !WITH_CONTENTS.includes(name) && rows.some((row) => cellText(row[name]) !== ''),
  );
  const kinds = { kinds: query.kinds, kindsOf: answer.kindsOf };
  const cell = (row: Row, key: string): string => shownText({ key, kind: kindAt(kinds, row, key) }, row);
  return {
    columns: names.map((name) => ({ name, isNumeric: rows.some((row) => typeof row[name] === 'number') })),
    rows: rows.map((row) => names.map((name) => cell(row, name))),
  };
}

/** The stack of the thread that crashed, with its machine and Java frames together. */
export function crashEvidence(context: Context): Evidence[] {
  if (isDump(context.image)) return [];
  const { vm, task } = context;
  const crash = crashOf(vm, task);
  if (!crash.thread) return [];
  const stack = withSources(vm, crashStack(vm, crash, Task.reportedElsewhere()), task);
  const frames = frameRows(context, stack, crash.thread.java?.awaited, { mixed: true });
  const lines = [...stackLines(folded(frames))].map((line) => line.replace('\t', '    '));
  return [{ title: crash.thread.name, lines }];
}

function stacks(context: Context, words: readonly string[]): Evidence[] {
  const rows: ThreadRow[] = [];
  const args = { ...argumentsOf(threads as Query, words), locals: false, group: true };
  for (const row of threads.run(context, args).rows) rows.push(row as ThreadRow);
  // A name also matches the longer ones that have it in them.
  const named = rows.filter(({ names }) => names?.includes(words[0]));
  return (named.length > 0 ? named : rows)
    .sort((a, b) => Number(b.deadlocked ?? false) - Number(a.deadlocked ?? false))
    .slice(0, MOST.stacks)
    .map((row) => ({ title: `The stack of "${row.name}"`, lines: shortened(stackOfRow(row), MOST.lines) }));
}

/** From a root to the object, by fields and indexes. Keys are left out. */
function pathTo(graph: ObjectGraph, end: number, { task }: Context): Evidence {
  const nodes: number[] = [];
  for (let node = end; node !== graph.root; node = graph.paths.before(node)) nodes.push(node);
  nodes.reverse();
  const step = (index: number): string => {
    const node = nodes[index];
    const via = index === 0 ? `root (${graph.rootAt(node)?.kind})` : graph.edgeName(nodes[index - 1], node);
    return `${via} → ${objectName(graph, node, task) ?? sourceName(classNameAt(graph, node))} at ${hex(graph.addressOf(node))}`;
  };
  const half = MOST.steps / 2;
  const steps = (first: number, count: number): string[] =>
    Array.from({ length: count }, (_, index) => step(first + index));
  const lines =
    nodes.length <= MOST.steps
      ? steps(0, nodes.length)
      : [
          ...steps(0, half),
          `... ${grouped(nodes.length - MOST.steps)} more steps`,
          ...steps(nodes.length - half, half),
        ];
  return { title: 'The path from a root', lines };
}

function holding(context: Context, [first, className]: readonly string[]): Evidence[] {
  const { heap, task } = context;
  const retention = retentionOf(heap, task);
  const graph = objectGraph(heap, task);
  const isLive = (node: number): boolean => graph.isLive(graph.addressOf(node));
  const ofClass = (): number | undefined => nodesOf(graph, ({ name }) => name === className, task).findLast(isLive);
  const named = first === '--class' ? ofClass() : graph.nodeAt(Number(first));
  const node = first === undefined ? graph.root : named;
  if (node === undefined || node < 0) return [];
  // A collection's array says nothing, so what is in that is shown.
  const largest = retention.childRetaining(node, MOSTLY * retention.bytesOf(node));
  const holder = largest !== undefined && graph.typeOf(largest).kind === 'objectArray' ? largest : node;
  const rows = sharesOf(retention, holder, retention.bytesOf(holder) / MOST.rows)
    .slice(0, MOST.rows)
    .map(({ bytes, count, node: child }) => [
      formatBytes(bytes),
      grouped(count),
      count === 1 && holder !== graph.root && graph.paths.before(child) === holder ? graph.edgeName(holder, child) : '',
      (count === 1 && objectName(graph, child, task)) || sourceName(classNameAt(graph, child)),
    ]);
  const columns = ['retained', 'objects', 'field', 'class'].map((name, index) => ({ name, isNumeric: index < 2 }));
  return [
    ...(node === graph.root || !isLive(node) ? [] : [pathTo(graph, node, context)]),
    { title: 'What it holds', table: { columns, rows } },
  ];
}

/** Only the logs of the collector and the compilers are shown. The others, such as that of exceptions, can have contents. */
function lastEvents({ vm }: Context, [about]: readonly string[]): Evidence[] {
  const [names, most] = about === 'Compilation' ? [/^Compilation/, MOST.steps] : [/^GC Heap|^ZGC/, MOST.stacks];
  return eventLogs(vm)
    .filter(({ name }) => names.test(name))
    .map(({ name, events }) => ({
      title: `The end of "${name}"`,
      lines: [...eventLines(events.slice(-most))],
    }));
}

const TABLES: Readonly<Record<string, readonly [title: string, query: Query]>> = {
  cards: ['References from old objects to young ones', cards],
  files: ['Open descriptors', files],
  footprint: ['Memory', footprint],
  histo: ['The largest classes', histo],
  loaders: ['Class loaders', loaders],
  pools: ['Pools', pools],
  process: ['Limits', processQuery],
  verify: ['Violations', verify],
};

function evidenceIn(context: Context, earlier: string | undefined, [command, ...words]: readonly string[]): Evidence[] {
  if (command === 'threads') return stacks(context, words);
  if (command === 'retained' || command === 'why') return holding(context, words);
  if (command === 'crash')
    return crashEvidence(context).map(({ title, lines = [] }) => ({
      title: `The stack of "${title}"`,
      lines: shortened(lines, MOST.lines),
    }));
  if (command === 'object') {
    const frames =
      traceOf(context.heap.objects(context.task), Number(words[0]))?.filter((line) => /^\tat /.test(line)) ?? [];
    return [
      {
        title: 'Where one was thrown',
        lines: shortened(
          frames.map((line) => line.trim()),
          MOST.lines,
        ),
      },
    ];
  }
  if (command === 'diff' && earlier !== undefined) {
    const args = argumentsOf(diff as Query, [context.target, ...words]);
    return [{ title: 'What grew', table: tableOf(diff as Query, context.withTarget(earlier), args) }];
  }
  if (command === 'events') return lastEvents(context, words);
  const [title, query] = TABLES[command] ?? [];
  return title && query ? [{ title, table: tableOf(query, context, argumentsOf(query, words)) }] : [];
}

/** What the finding's command would show, and what those of its cause and effects would. `earlier` is the path of that image. */
export function evidenceOf(context: Context, earlier: string | undefined, finding: TriageFinding): Evidence[] {
  const related = [finding, finding.because ?? [], finding.effects ?? []].flat();
  const commands = new Map(related.slice(0, 3).map(({ next }) => [next.join(' '), next]));
  return [...commands.values()]
    .flatMap((words) => {
      try {
        return evidenceIn(context, earlier, words);
      } catch (error) {
        if (!(error instanceof ImageError)) throw error;
        if (error.kind !== 'unsupported') context.task.recover("a finding's evidence", error);
        return [{ title: 'Not shown', lines: [error.message] }];
      }
    })
    .filter(({ lines, table }) => (lines ?? table?.rows ?? []).length > 0)
    .filter(
      ({ title, table }, index, all) => table !== undefined || all.findIndex((each) => each.title === title) === index,
    );
}
