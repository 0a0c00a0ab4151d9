import { resolver } from '../../typedb/vm.js';
import { flagIsOn, readFlag } from './flags/layout.js';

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
  // Through 8 HotSpot had version numbers of its own, and the JDK's are only in the description.
  const legacy = /\((1\.(\d)\.0[^)]*)\)/.exec(build);
  if (legacy && !version.has('_vm_security_version')) return { release: legacy[1], major: Number(legacy[2]), build };
  return { release: version.cString('_s_vm_release') ?? '', major: version.number('_vm_major_version'), build };
});

export type CollectorName = 'Serial' | 'Parallel' | 'CMS' | 'G1' | 'Epsilon' | 'Shenandoah' | 'ZGC';

export interface Collector {
  readonly name: CollectorName;
  readonly generational: boolean;
}

const SELECTING_FLAGS: readonly [string, CollectorName][] = [
  ['UseG1GC', 'G1'],
  ['UseParallelGC', 'Parallel'],
  ['UseConcMarkSweepGC', 'CMS'],
  ['UseEpsilonGC', 'Epsilon'],
  ['UseShenandoahGC', 'Shenandoah'],
  ['UseZGC', 'ZGC'],
];

export const collectorOf = resolver((vm): Collector => {
  // On a small machine, 8 runs Serial with no flag set.
  const name = SELECTING_FLAGS.find(([flag]) => flagIsOn(vm, flag))?.[1] ?? 'Serial';
  if (name === 'Shenandoah') return { name, generational: readFlag(vm, 'ShenandoahGCMode')?.value === 'generational' };
  if (name !== 'ZGC') return { name, generational: name !== 'Epsilon' };
  // 21 to 23 have both kinds of ZGC, and a flag to choose.
  const chosen = readFlag(vm, 'ZGenerational');
  return {
    name,
    generational: chosen ? chosen.value === true : vm.statics('ZGlobalsForVMStructs').has('_ZPointerLoadGoodMask'),
  };
});
