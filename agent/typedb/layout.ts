// Which JDK an image is of, and the lookups whose answer depends on that. Only other layout.ts files use these.

import type { Address } from '../base/address.js';
import type { Names, VmField } from './type-database.js';
import { resolver, type Vm } from './vm.js';

export const NEWEST_TESTED_MAJOR = 27;

export interface Release {
  /** The JDK's release, such as 21.0.4+7 or 1.8.0_472-b08. */
  readonly release: string;
  readonly major: number;
  /** The VM's description of its own build. */
  readonly build: string;
}

export const releaseOf = resolver((vm): Release => {
  const version = vm.statics('Abstract_VM_Version');
  const build = version.cString('_s_internal_vm_info_string') ?? '';
  // Before JEP 223 HotSpot had version numbers of its own, and the JDK's are only in the description.
  const legacy = /\((1\.(\d)\.0[^)]*)\)/.exec(build);
  if (legacy && !version.has('_vm_security_version')) return { release: legacy[1], major: Number(legacy[2]), build };
  return { release: version.cString('_s_vm_release') ?? '', major: version.number('_vm_major_version'), build };
});

/** These are not tested, but each lies between two releases that are. */
const UNTESTED_MAJORS = [12, 13, 14, 15, 16, 18, 19];

export const isTestedMajor = (major: number): boolean =>
  major >= 8 && major <= NEWEST_TESTED_MAJOR && !UNTESTED_MAJORS.includes(major);

export const isTestedRelease = (vm: Vm): boolean => isTestedMajor(releaseOf(vm).major);

/** What to tell the user of a JDK that is not tested. */
export function untestedNote(vm: Vm): string | undefined {
  if (isTestedRelease(vm)) return undefined;
  const { major } = releaseOf(vm);
  const advice =
    major > NEWEST_TESTED_MAJOR ? `: this coldspot knows 8 to ${NEWEST_TESTED_MAJOR}, so look for a newer one` : '';
  return `JDK ${major} is untested${advice}`;
}

/** The release, for showing. */
export const releaseSummary = (vm: Vm): Release & { tested: boolean; untested?: string } => ({
  ...releaseOf(vm),
  tested: isTestedRelease(vm),
  untested: untestedNote(vm),
});

/** The releases that are known to have something. Others may have it too. */
export interface Releases {
  readonly since?: number;
  readonly until?: number;
}

export function isAmong(vm: Vm, { since = 0, until = Number.POSITIVE_INFINITY }: Releases): boolean {
  const { major } = releaseOf(vm);
  return major >= since && major <= until;
}

/**
 * A field that only some releases have. If one of those `releases` lacks it, this throws: the field was probably renamed,
 * and taking its absence as a sign of an older layout would give wrong answers.
 */
export function optionalField(vm: Vm, owners: Names, names: Names, releases: Releases): VmField | undefined {
  return isAmong(vm, releases) ? vm.types.field(owners, names) : vm.types.findField(owners, names);
}

export function optionalConstant(vm: Vm, names: Names, releases: Releases): number | undefined {
  return isAmong(vm, releases) ? vm.types.constant(names) : vm.types.findConstant(names);
}

/** Whether each of these constants has the value given for it, if this JVM exports it. */
export function agreesWithConstants(vm: Vm, assumed: Readonly<Record<string, number>>): boolean {
  return Object.entries(assumed).every(([name, value]) => (vm.types.findConstant(name) ?? value) === value);
}

const mangledMember = (owner: string, name: string): string => `_ZN${owner.length}${owner}${name.length}${name}E`;

/** From the full symbol table. */
export const staticMemberSize = (vm: Vm, owner: string, name: string): number | undefined =>
  vm.libjvm.fullSymbols?.sizeOf(mangledMember(owner, name));

/** The address of a C++ class's static member: exported, or else in the full symbol table. */
export function staticMember(vm: Vm, owner: string, name: string): Address | undefined {
  const field = vm.types.findField(owner, name);
  return field?.isStatic ? field.address : vm.libjvm.addressesOf(mangledMember(owner, name))[0];
}

/** The addresses of the file-local variables of this name. */
export const localVariables = (vm: Vm, name: string): Address[] => vm.libjvm.addressesOf(`_ZL${name.length}${name}`);
