// The public API. docs/library.md is its guide, and docs/reference.md is generated from what is exported here.

export type { Change } from '../analysis/diff/changes.js';
export type { Diff, DiffOptions } from '../analysis/diff/diff.js';
export type { Branch, MergedPaths } from '../analysis/heap/graph/merged-paths.js';
export type { Referrer } from '../analysis/heap/graph/referrers.js';
export type { ClassRetention } from '../analysis/heap/graph/retained.js';
export type { Path, PathStep, Strength } from '../analysis/heap/graph/why.js';
export type { ClassCount, Histogram } from '../analysis/heap/histogram.js';
export { deadlocks } from '../analysis/threads/deadlocks.js';
export type { Activity } from '../analysis/threads/input-output.js';
export type { Evidence, FindingRow } from '../analysis/triage/wording.js';
export type { OpenFile, ProcessLimits } from '../analysis/vm/activity.js';
export type { YoungHolder } from '../analysis/vm/cards/young.js';
export type { Crash } from '../analysis/vm/crash/crash.js';
export type { BadAccess, CrashCode } from '../analysis/vm/crash/instruction.js';
export type { ListedInstruction, ListingOptions } from '../analysis/vm/disassembly/listing.js';
export type { MethodListing, MethodReport } from '../analysis/vm/methods.js';
export type { Region } from '../analysis/vm/regions.js';
export type { StructField } from '../analysis/vm/struct-fields.js';
export type { ThreadDump } from '../analysis/vm/threads/thread-dump.js';
export type { Finding, Findings } from '../analysis/vm/verify/findings.js';
export type { Verification } from '../analysis/vm/verify/verify.js';
export type { Place } from '../analysis/vm/whatis/place.js';
export { type Address, hex, parseAddress, type Range } from '../base/address.js';
export { type ErrorKind, ImageError } from '../base/errors.js';
export { type Problem, type ProgressListener, Task } from '../base/task.js';
export { type Capture, type CaptureOptions, captureProcess } from '../capture/capture.js';
export { type RunningJvm, runningJvms } from '../capture/process/jvm-list.js';
export { captureSeries, type SeriesOptions } from '../capture/series.js';
export type { RedactOptions } from '../export/redact/policy.js';
export type { JavaMethod } from '../hotspot/classes/methods/java-method.js';
export type { Space } from '../hotspot/gc/heap-model.js';
export type { Flag } from '../hotspot/runtime/flags/flags.js';
export type { Collector } from '../hotspot/runtime/layout.js';
export type { SymbolMatch, VmSymbol } from '../hotspot/symbols/symbol-table.js';
export type { JavaFrame, StackEntry } from '../hotspot/threads/frames/frame-reader.js';
export type { ThreadInfo } from '../hotspot/threads/thread-info.js';
export type { FileSystem } from '../io/byte-source.js';
export type { OutputOptions } from '../io/output-file.js';
export type { JavaField, Referent } from '../java/classes.js';
export type { FoundObject } from '../java/heap-source.js';
export type { Root } from '../java/roots.js';
export { isFrame } from '../java/threads.js';
export type { Pool, PoolMember } from '../model/pools.js';
export type { Release } from '../typedb/layout.js';
export type { VmField, VmType } from '../typedb/type-database.js';
export type { CardsView, CardView } from './cards-view.js';
export type { FootprintView, LoaderView } from './memory-views.js';
export { type JvmImage, open, type TriageView } from './open.js';
export type { OpenOptions } from './open-image.js';
export * from './public/files.js';
export * from './public/heap.js';
export type {
  AddressSpace,
  CardTable,
  ClassTable,
  Heap,
  JavaClass,
  ObjectGraph,
  ObjectReader,
  SymbolTable,
  TypeDatabase,
  VMObject,
  Vm,
} from './public/types.js';
export * from './public/vm.js';
export type { RemsetView } from './remset-view.js';
export type { Sequence } from './sequence.js';
export type { StructView } from './struct-view.js';
export type { TableView } from './table-view.js';
export type { FrameView, LocalView, ThreadView } from './thread-view.js';
export type { ClassView, JavaObject, Step } from './views.js';
