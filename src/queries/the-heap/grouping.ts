// What `histo` and `retained` share: choosing classes, and adding them up by package or by loader.

import { byLoader, byPackage, isUnder, loaderOf, packageLevel } from '../../../agent/analysis/heap/class-groups.js';
import type { ClassCount } from '../../../agent/analysis/heap/histogram.js';
import { type Address, hex, parseAddress } from '../../../agent/base/address.js';
import { badInput, forHint } from '../../../agent/base/errors.js';
import { grouped } from '../../../agent/base/figures.js';
import { comparableName, sourceName } from '../../../agent/formats/classfile/class-names.js';
import type { JavaClass } from '../../../agent/java/classes.js';
import { Instance } from '../../../agent/java/instance.js';
import { loaderName } from '../../../agent/java/values/language.js';
import { matcher } from '../arguments.js';
import type { HeapContext } from '../query.js';

const GROUPINGS = ['class', 'package', 'loader'] as const;
type Grouping = (typeof GROUPINGS)[number];

export const GROUPING_PARAMETERS = {
  by: { type: 'string', describe: `a row for each ${GROUPINGS.join(', or each ')}` },
  under: {
    type: 'string',
    mayBeBare: true,
    describe: 'one level of the tree of packages: those below this one, and its own classes; with no name, the top',
  },
  loader: { type: 'string', describe: 'only the classes of the loader at this address, or of "bootstrap"' },
} as const;

export const GROUPING_KINDS = {
  instances: 'count',
  bytes: 'bytes',
  classes: 'count',
  class: 'class',
  package: 'class',
  loader: 'class',
  loaderName: 'text',
  loaderAddress: 'address',
} as const;
type GroupColumn = keyof typeof GROUPING_KINDS;

export interface GroupingArguments {
  readonly pattern?: string;
  readonly by?: string;
  readonly under?: string;
  readonly loader?: string;
}

type Names = { class?: string; package?: string; loader?: string; loaderAddress?: string | null; klass?: string };
export type GroupRow = Names & { loaderName?: string; classes?: number; instances: number; bytes: number };

export function classIdentity({ heap, task }: HeapContext, type: JavaClass): Required<Omit<Names, 'package'>> {
  const objects = heap.objects(task);
  const loader = loaderOf(objects, type, task);
  return {
    class: type.name,
    loader: objects.loaderName(type, task),
    loaderAddress: loader ? hex(loader) : null,
    klass: hex(type.address),
  };
}

/** The user's choice of classes, and of what they are added up by. It is checked before the heap is walked. */
export class ClassGrouping {
  readonly by: Grouping;
  /** Whether any class may be left out. */
  readonly isPart: boolean;
  private readonly parent: string | undefined;
  private readonly loader: Address | undefined;

  constructor(
    private readonly context: HeapContext,
    private readonly args: GroupingArguments,
  ) {
    const { pattern, under, loader, by = under === undefined ? 'class' : 'package' } = args;
    const grouping = GROUPINGS.find((each) => each === by.trim().toLowerCase());
    if (!grouping) throw badInput(`"${by}" is no way to group classes; use ${GROUPINGS.join(', ')}`);
    if (under !== undefined && grouping !== 'package') throw badInput('--under goes with --by package');
    this.by = grouping;
    this.parent = under
      ?.trim()
      .replaceAll('/', '.')
      .replace(/\.\*?$/, '');
    this.loader = loader === undefined ? undefined : this.loaderAt(loader);
    this.isPart = pattern !== undefined || loader !== undefined || Boolean(this.parent);
  }

  /** The columns that say what a row is. */
  get columns(): GroupColumn[] {
    if (this.by === 'class') return ['class', 'loader'];
    if (this.by === 'loader') return ['classes', 'loaderAddress', 'loaderName', 'loader'];
    return this.parent === undefined ? ['classes', 'package'] : ['classes', 'package', 'class'];
  }

  chosen<Count extends ClassCount>(counts: readonly Count[]): Count[] {
    const isChosen = this.classTest();
    return counts.filter(({ type }) => isChosen(type));
  }

  /** Why nothing was chosen, so that a misspelt name is not taken for a class with no instances. */
  explainNone(): string {
    const { heap, task } = this.context;
    const count = heap.classes(task).loaded.filter(this.classTest()).length;
    if (count === 0) return 'no loaded class matches; "coldspot classes" lists them';
    return `${count === 1 ? '1 class matches' : `${grouped(count)} classes match`}, with no instances to count`;
  }

  private classTest(): (type: JavaClass) => boolean {
    const { heap, task } = this.context;
    const { pattern } = this.args;
    const matches = matcher(pattern);
    const exact = pattern === undefined ? undefined : comparableName(pattern);
    return (type) =>
      (matches(type.name) || matches(sourceName(type.name)) || type.name === exact) &&
      (this.parent === undefined || isUnder(type, this.parent)) &&
      (this.loader === undefined || loaderOf(heap.objects(task), type, task) === this.loader);
  }

  /** Most bytes first. */
  groups(counts: readonly ClassCount[]): { row: GroupRow; types: JavaClass[] }[] {
    const countOf = new Map(counts.map((count) => [count.type, count]));
    const total = (types: readonly JavaClass[], key: 'instances' | 'bytes'): number =>
      types.reduce((sum, type) => sum + (countOf.get(type)?.[key] ?? 0), 0);
    return this.named([...countOf.keys()])
      .map(({ names, types }) => ({
        types,
        row: {
          ...names,
          classes: names.klass ? undefined : types.length,
          instances: total(types, 'instances'),
          bytes: total(types, 'bytes'),
        },
      }))
      .sort((a, b) => b.row.bytes - a.row.bytes);
  }

  private named(all: JavaClass[]): { names: Names & { loaderName?: string }; types: JavaClass[] }[] {
    const { context, parent } = this;
    if (this.by === 'class') return all.map((type) => ({ names: classIdentity(context, type), types: [type] }));
    if (this.by === 'package')
      return (parent === undefined ? byPackage(all) : packageLevel(all, parent)).map(({ key, types }) => ({
        names: typeof key === 'string' ? { package: key } : classIdentity(context, key),
        types,
      }));
    const objects = context.heap.objects(context.task);
    return byLoader(objects, all, context.task).map(({ key, types }) => {
      const { loader, loaderAddress } = classIdentity(context, types[0]);
      const name = key ? forHint(() => loaderName(new Instance(objects, key))) : undefined;
      return { names: { loader, loaderAddress, loaderName: name }, types };
    });
  }

  private loaderAt(text: string): Address {
    if (text.trim().toLowerCase() === 'bootstrap') return 0;
    const { heap, task } = this.context;
    const address = heap.addressMeantBy(parseAddress(text));
    if (address && heap.classes(task).loaders.some(({ object }) => object === address)) return address;
    throw badInput(`no class loader is at ${text}; "--by loader" lists their addresses`);
  }
}
