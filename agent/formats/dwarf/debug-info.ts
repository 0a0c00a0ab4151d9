// Says where in the source an address of a library is, and which functions were inlined there. It reads only the units that it needs.

import { contains, type Range } from '../../base/address.js';
import { once } from '../../base/resolver.js';
import { demangle, withoutArguments } from '../elf/demangle.js';
import { indexedRanges, rangesOf, type UnitRange } from './code-ranges.js';
import { LineTable } from './line-table.js';
import { contributionAt, type DebugSections, expect } from './sections.js';
import { AT, type Entry, Unit } from './unit.js';

const TAG = { inlinedCall: 0x1d, function: 0x2e } as const;
/** An inlined call leads to its function, and that to its declaration in a class. */
const MOST_REFERENCES = 8;

/** The place that one function has come to. */
export interface SourcePlace {
  readonly path: string;
  readonly line: number;
}

/** One inlined function, or the function that they were all inlined into. */
export interface SourceFrame {
  /** Of an inlined function. It can be unknown. */
  readonly function?: string;
  readonly place?: SourcePlace;
}

/** A function, or a call that was inlined. */
interface Scope {
  readonly entry: Entry;
  readonly ranges: readonly Range[];
  readonly inlined: Scope[];
}

function functionsOf(unit: Unit): Scope[] {
  const functions: Scope[] = [];
  const open: { scope: Scope; depth: number }[] = [];
  for (const { entry, depth } of unit.entriesWithCode()) {
    while (depth <= (open.at(-1)?.depth ?? -1)) open.pop();
    if (entry.tag !== TAG.function && entry.tag !== TAG.inlinedCall) continue;
    const scope = { entry, ranges: rangesOf(entry), inlined: [] };
    // A function inside another, as a lambda is, has a frame of its own.
    (entry.tag === TAG.function ? functions : open.at(-1)?.scope.inlined)?.push(scope);
    open.push({ scope, depth });
  }
  return functions;
}

/** Outermost first. */
function inlinedCallsAt(functions: readonly Scope[], address: number): Entry[] {
  const among = (scopes: readonly Scope[] = []): Scope | undefined =>
    scopes.find(({ ranges }) => ranges.some((range) => contains(range, address)));
  const calls: Entry[] = [];
  for (let call = among(among(functions)?.inlined); call; call = among(call.inlined)) calls.push(call.entry);
  return calls;
}

function callSite({ attributes }: Entry, lines: LineTable): SourcePlace | undefined {
  const [file, line] = [AT.callFile, AT.callLine].map((name) => attributes.get(name)?.value);
  return file !== undefined && line ? { path: lines.pathOf(file), line } : undefined;
}

function textOf({ unit, attributes }: Entry, name: number): string | undefined {
  const attribute = attributes.get(name);
  return attribute && unit.stringOf(attribute);
}

/** A unit's functions and lines, which take much more memory than its bytes. */
interface Code {
  readonly ranges: readonly Range[];
  readonly functions: readonly Scope[];
  readonly lines?: LineTable;
}

function codeOf(unit: Unit): Code {
  const table = unit.root.attributes.get(AT.lineTable);
  return {
    ranges: rangesOf(unit.root),
    functions: functionsOf(unit),
    lines: table && new LineTable(unit, table.value),
  };
}

export class DebugInfo {
  private supplement?: DebugInfo;
  private readonly units = new Map<number, Unit>();
  /** Of the unit that was last asked about. */
  private latest?: { start: number; code: () => Code };
  private readonly index = once(() => indexedRanges(this.sections.section('aranges')));

  private readonly unitStarts = once(() => {
    const info = this.sections.section('info');
    const starts: number[] = [];
    for (let start = 0; start < info.size; start = contributionAt(info, start).cursor.range.end) starts.push(start);
    return starts;
  });

  /** Clang writes no index, and a library can have parts from both compilers. */
  private readonly unindexed = once((): UnitRange[] => {
    const indexed = new Set(this.index().map(({ unit }) => unit));
    return this.unitStarts()
      .filter((unit) => !indexed.has(unit))
      .flatMap((unit) => rangesOf(new Unit(this.sections, unit).root).map((range) => ({ ...range, unit })));
  });

  /** `tolerate` runs a step whose bytes may not be at hand yet, so that the steps after it can ask for theirs too. */
  constructor(
    private readonly sections: DebugSections,
    private readonly tolerate: <T>(step: () => T) => T | undefined = (step) => step(),
  ) {}

  /** Where the unit of an address starts. Several can claim an inline function, and the linker keeps the code of the first. */
  unitOf(address: number): number | undefined {
    const claims = (range: Range): boolean => contains(range, address);
    return (this.index().find(claims) ?? this.unindexed().find(claims))?.unit;
  }

  /**
   * Innermost first, and empty if nothing is known. The last is the function that has the frame. It is quickest to ask for all the
   * addresses of one unit in a row.
   */
  framesAt(address: number): SourceFrame[] {
    const start = this.unitOf(address);
    if (start === undefined) return [];
    if (this.latest?.start !== start) this.latest = { start, code: once(() => codeOf(this.unitAt(start))) };
    const { ranges, functions, lines } = this.latest.code();
    expect(
      ranges.some((range) => contains(range, address)),
      'the index leads to the wrong unit',
    );
    if (!lines) return [];
    const calls = inlinedCallsAt(functions, address).reverse();
    const places = [lines.lineAt(address), ...calls.map((call) => callSite(call, lines))];
    return places.map((place, index) => ({
      function: index < calls.length ? this.tolerate(() => this.nameOf(calls[index])) : undefined,
      place,
    }));
  }

  private unitAt(start: number): Unit {
    const unit = this.units.get(start) ?? new Unit(this.sections, start);
    this.units.set(start, unit);
    return unit;
  }

  private entryAt(offset: number): Entry {
    return this.unitAt(this.unitStarts().findLast((start) => start <= offset) ?? 0).entryAt(offset);
  }

  /** The entry that this one completes. Undefined if there is none, or if it is in a supplement that is missing. */
  private originOf({ unit, attributes }: Entry): Entry | undefined {
    const reference = attributes.get(AT.abstractOrigin) ?? attributes.get(AT.specification);
    if (!reference) return undefined;
    const { meaning, value } = reference;
    if (meaning === 'offset in unit') return unit.entryAt(unit.start + value);
    if (meaning === 'offset in info' && unit.sections === this.sections) return this.entryAt(value);
    expect(meaning === 'offset in info' || meaning === 'offset in supplement', 'a reference is of the wrong form');
    const { supplement } = this.sections;
    this.supplement ??= supplement && new DebugInfo(supplement);
    return this.supplement?.entryAt(value);
  }

  /** The mangled name has the class and the namespace, so it is taken if there is one. */
  private nameOf(call: Entry): string | undefined {
    let plain: string | undefined;
    let entry: Entry | undefined = call;
    for (let count = 0; entry; count++) {
      expect(count === 0 || (entry.tag === TAG.function && count < MOST_REFERENCES), 'a call leads to no function');
      const mangled = textOf(entry, AT.linkageName) ?? textOf(entry, AT.oldLinkageName);
      if (mangled && /^_[ZR]/.test(mangled)) return demangle(mangled);
      plain ??= textOf(entry, AT.name);
      entry = this.originOf(entry);
    }
    return plain && withoutArguments(plain);
  }
}
