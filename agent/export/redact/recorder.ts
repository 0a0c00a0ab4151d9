// Records what the analyses read outside the Java heap. That is the allow-list of redaction: all else there is zeroed.

import { type Address, alignDown, contains, type Range, rangeAt, WORD } from '../../base/address.js';
import { ByteMask } from '../../base/byte-mask.js';
import { forHint } from '../../base/errors.js';
import { REDACTED } from '../../base/redaction.js';
import { SIGINFO_SIZE } from '../../formats/elf/core-notes.js';
import { AddressSpace, type MemorySource, type ReadKind } from '../../process/address-space.js';
import { KEEP, type PointerTests } from './pointers.js';
import { offsetsOf } from './strays.js';

/** No pointer or size has any of the bits from 48 up. Eight bytes of text do, and so does a random number. */
const HIGH_BITS = 0xffff0000;
const ALL_ONES = 0xffffffff;
/** The lock bits of a mark word that has an object's new address. */
const FORWARDED = 3;

const isPointerOrSize = (high: number): boolean => (high & HIGH_BITS) === 0 || high === ALL_ONES;

export interface Regions extends PointerTests {
  readonly heap: readonly Range[];
  readonly stacks: readonly Range[];
}

/** The bytes that redaction keeps. */
export class Recording {
  readonly kept = new ByteMask();
  /** Also the words that were read and are not kept, so that the same reads succeed in the redacted image. */
  readonly readable = new ByteMask();
  /** The frames of a virtual thread that are being read. They are in the heap, and count as a stack. */
  frozenStack: Range | undefined;
  /** The words that were read and hold one of the strays. */
  readonly strayWords = new Set<Address>();
  /** The strings that must go even if a search has strayed into them. */
  private readonly contents: Range[] = [];
  private readonly word = new Uint8Array(1);
  /** Half of a word could be another pointer than the whole was. */
  private readonly wholePointer = (low: number, high: number): number => {
    const bytes = this.regions.pointerBytes(low, high);
    return bytes === KEEP.all || (bytes === KEEP.low && high === 0) ? KEEP.all : KEEP.none;
  };

  constructor(
    readonly plain: AddressSpace,
    readonly regions: Regions,
    /** See strays.ts. */
    readonly strays: readonly bigint[],
  ) {}

  keep(address: Address, length: number): void {
    this.kept.add(address, length);
    this.readable.add(address, length);
  }

  /** Keeps the word at an address if all of it is a pointer. */
  keepPointer(address: Address): void {
    this.keepIf(address, this.wholePointer);
  }

  /** Keeps what is a pointer of a word on a stack. */
  keepFramePointer(address: Address): void {
    this.keepIf(address, this.regions.framePointerBytes);
  }

  /** Keeps the word at an address, or a half of it, if that refers to an object. */
  keepReference(address: Address): void {
    this.keepIf(address, this.regions.referenceBytes);
  }

  drop(range: Range): void {
    this.contents.push(range);
  }

  private keepIf(address: Address, test: PointerTests['pointerBytes']): void {
    const { plain, word } = this;
    const slot = alignDown(address, WORD);
    word[0] = test(plain.u32(slot), plain.u32(slot + 4));
    if (word[0] !== 0) this.kept.addWords(slot, word);
  }

  finish(): void {
    for (const { start, end } of this.contents)
      for (const mask of [this.kept, this.readable]) mask.remove(start, end - start);
  }
}

class ScanRecorder extends AddressSpace {
  constructor(
    source: MemorySource,
    private readonly recording: Recording,
  ) {
    super(source);
  }

  protected override observe(address: Address, _length: number, kind: ReadKind): void {
    if (kind === 'word' && !rangeAt(this.recording.regions.heap, address)) this.recording.keepPointer(address);
  }
}

/** Memory that notes each read in a Recording. */
export class Recorder extends AddressSpace {
  private readonly scans: ScanRecorder;

  constructor(
    source: MemorySource,
    private readonly recording: Recording,
    /** Set if objects may have been moved, and their old copies say where to. */
    private readonly keepsForwarding: boolean,
  ) {
    super(source);
    this.scans = new ScanRecorder(source, recording);
  }

  override get scanning(): AddressSpace {
    return this.scans;
  }

  /** The environment's pointers are on a stack and are not aligned, so they would be zeroed, and its list would seem empty. */
  override contentStringAt(pointer: Address): string | null {
    this.recording.keep(pointer, WORD);
    return super.contentStringAt(pointer);
  }

  override contentString(address: Address): string {
    const text = forHint(() => this.recording.plain.cString(address)) ?? '';
    this.recording.drop({ start: address, end: address + Buffer.byteLength(text) });
    return REDACTED;
  }

  protected override observe(address: Address, length: number, kind: ReadKind): void {
    const { recording } = this;
    const { plain, regions } = recording;
    const isFrozen = recording.frozenStack !== undefined && contains(recording.frozenStack, address);
    if (!isFrozen && rangeAt(regions.heap, address)) {
      const isForwarding = this.keepsForwarding && kind === 'word' && (plain.u8(address) & FORWARDED) === FORWARDED;
      if (isForwarding && rangeAt(regions.heap, plain.word(address))) recording.kept.add(address, WORD);
      return;
    }
    if (!isFrozen) recording.readable.add(address, length);
    if (recording.strays.length > 0 && length <= SIGINFO_SIZE)
      for (const offset of offsetsOf(recording.strays, plain.bytes(address, length)))
        recording.strayWords.add(address + offset);
    // A stack has the application's values among its pointers. The few numbers that the VM keeps there are read as ints.
    if (kind !== 'record' && (isFrozen || rangeAt(regions.stacks, address))) {
      if (length === WORD) recording.keepFramePointer(address);
      else recording.keepReference(address);
    } else if (kind !== 'word' || isPointerOrSize(plain.u32(address + 4))) recording.kept.add(address, length);
  }
}
