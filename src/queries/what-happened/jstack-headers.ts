// The heading lines of a thread dump, as the jstack of the image's own release prints them.

import { dumpRelease } from '../../../agent/analysis/dump-facts.js';
import { isDump, type JavaImage } from '../../../agent/analysis/image.js';
import type { CpuUse } from '../../../agent/analysis/vm/threads/cpu-use.js';
import { alignDown, hex, PAGE } from '../../../agent/base/address.js';
import { isArchiveMapped } from '../../../agent/hotspot/runtime/archive/layout.js';
import { flagIsOn, numericFlag } from '../../../agent/hotspot/runtime/flags/flags.js';
import type { JavaThread } from '../../../agent/hotspot/threads/java-threads.js';
import { jstackStyle } from '../../../agent/hotspot/threads/layout.js';
import type { ThreadInfo } from '../../../agent/hotspot/threads/thread-info.js';
import type { DumpThread } from '../../../agent/hprof/threads.js';
import type { ThreadFacts } from '../../../agent/java/threads.js';
import { resolver, type Vm } from '../../../agent/typedb/vm.js';

export const paddedAddress = (address: string | null): string => `0x${(address ?? '').slice(2).padStart(16, '0')}`;

export function dumpHeader(vm: JavaImage): string {
  if (isDump(vm))
    return `Full thread dump of a heap dump (${dumpRelease(vm).release}), which has no monitors or machine frames:`;
  const version = vm.statics('Abstract_VM_Version').cString('_s_vm_release');
  const withCompiler = flagIsOn(vm, 'UseInterpreter') ? 'mixed' : 'compiled';
  const mode = flagIsOn(vm, 'UseCompiler') ? withCompiler : 'interpreted';
  const sharing = isArchiveMapped(vm) ? ', sharing' : '';
  const { vmName, titleEnd } = jstackStyle(vm);
  return `Full thread dump ${vmName} (${version} ${mode} mode${sharing})${titleEnd}`;
}

function activityOf(platform: JavaThread | undefined, facts: ThreadFacts | undefined): string {
  const osState = platform?.osState;
  if (osState) return osState;
  if (facts?.state === 'BLOCKED') return 'waiting for monitor entry';
  if (facts?.waitsIn === 'on object monitor') return 'in Object.wait()';
  return facts?.waitsIn ? 'waiting on condition' : 'runnable';
}

/**
 * Under the default ThreadPriorityPolicy the VM prints os_prio=0 without asking the kernel. Under another policy, the image
 * does not have the value.
 */
const osPriority = resolver((vm) => (numericFlag(vm, 'ThreadPriorityPolicy') === 0 ? 'os_prio=0' : undefined));

const cpuWord = (cpu: CpuUse | undefined): string | undefined => cpu && `cpu=${cpu.cpuMs.toFixed(2)}ms`;

export const otherThreadHeader = ({ name, nativeId }: ThreadInfo, cpu: CpuUse | undefined): string =>
  [`"${name}"`, cpuWord(cpu), `nid=${nativeId}`].filter(Boolean).join(' ');

/** A heap dump has only what the Thread object knows. */
export const dumpThreadHeader = ({ name, facts, isVirtual }: DumpThread): string =>
  [
    `"${name}"`,
    facts && `#${facts.id}`,
    isVirtual && 'virtual',
    facts?.isDaemon && 'daemon',
    facts && `prio=${facts.priority}`,
    facts && activityOf(undefined, facts),
  ]
    .filter(Boolean)
    .join(' ');

/** A thread's first line. It lacks jstack's `elapsed`, which no image has. */
export function threadHeader(vm: Vm, { name, facts, isVirtual, platform, object }: ThreadInfo, cpu?: CpuUse): string {
  const style = jstackStyle(vm);
  const tid = platform?.tid ?? 0;
  const lastJavaSp = platform?.lastJavaSp ?? 0;
  const words = [
    `"${name}"`,
    facts && `#${facts.id}`,
    style.showsNativeIdAfterName && platform && `[${tid}]`,
    isVirtual && 'virtual',
    facts?.isDaemon && 'daemon',
    facts && `prio=${facts.priority}`,
    platform && osPriority(vm),
    cpuWord(cpu),
    `tid=${paddedAddress(hex(isVirtual ? object : (platform?.address ?? 0)))}`,
    `nid=${style.hasDecimalNativeId ? tid : hex(tid)}`,
    activityOf(platform, facts),
    platform && `${style.stackPointerIndent}[${paddedAddress(hex(alignDown(lastJavaSp, PAGE)))}]`,
  ];
  return words.filter(Boolean).join(' ');
}
