// The heading lines of a thread dump, as the jstack of the image's own release prints them.
import type { ThreadInfo } from '../../../agent/analysis/vm/threads/thread-dump.js';
import { alignDown, hex, PAGE } from '../../../agent/base/address.js';
import { isArchiveMapped } from '../../../agent/hotspot/runtime/archive/layout.js';
import { flagIsOn, numericFlag } from '../../../agent/hotspot/runtime/flags/layout.js';
import { releaseOf } from '../../../agent/hotspot/runtime/layout.js';
import type { JavaThread } from '../../../agent/hotspot/threads/java-threads.js';
import type { ThreadFacts } from '../../../agent/hotspot/threads/thread-objects.js';
import { resolver, type Vm } from '../../../agent/typedb/vm.js';

export const paddedAddress = (address: string | null): string => `0x${(address ?? '').slice(2).padStart(16, '0')}`;

export function dumpHeader(vm: Vm): string {
  const name = releaseOf(vm).build.replace(/ \(.*/s, '');
  const version = vm.statics('Abstract_VM_Version').cString('_s_vm_release');
  const mode = !flagIsOn(vm, 'UseCompiler') ? 'interpreted' : flagIsOn(vm, 'UseInterpreter') ? 'mixed' : 'compiled';
  return `Full thread dump ${name} (${version} ${mode} mode${isArchiveMapped(vm) ? ', sharing' : ''}):`;
}

/** By the value of OSThread::_state. */
const OS_STATES = [
  'allocated',
  'initialized',
  'runnable',
  'waiting for monitor entry',
  'waiting on condition',
  'in Object.wait()',
  'at breakpoint',
  'sleeping',
  'zombie',
];

function activityOf(vm: Vm, platform: JavaThread | undefined, facts: ThreadFacts | undefined): string {
  const osThread = platform?.fields.follow('_osthread');
  if (osThread?.address) {
    // On 8 the state is not exported, and lies just before the flag for an interrupt.
    const state = osThread.has('_state') ? osThread.addressOf('_state') : osThread.addressOf('_interrupted') - 4;
    return OS_STATES[vm.memory.i32(state)] ?? 'unknown state';
  }
  if (facts?.state === 'BLOCKED') return 'waiting for monitor entry';
  if (facts?.waitsIn === 'on object monitor') return 'in Object.wait()';
  return facts?.waitsIn ? 'waiting on condition' : 'runnable';
}

/** Under the default policy the VM gives 0 without asking the kernel. Under another, the image does not have it. */
const osPriority = resolver((vm) => (numericFlag(vm, 'ThreadPriorityPolicy') === 0 ? 'os_prio=0' : undefined));

/** It lacks `cpu` and `elapsed`, which only the kernel and the clock knew. */
export function threadHeader(vm: Vm, { name, facts, isVirtual, platform, object }: ThreadInfo): string {
  const { major } = releaseOf(vm);
  const tid = platform?.tid ?? 0;
  const lastJavaSp = platform?.fields.struct('_anchor').pointer('_last_Java_sp') ?? 0;
  const words = [
    `"${name}"`,
    facts && `#${facts.id}`,
    major >= 19 && platform && `[${tid}]`,
    isVirtual && 'virtual',
    facts?.isDaemon && 'daemon',
    facts && `prio=${facts.priority}`,
    platform && osPriority(vm),
    `tid=${paddedAddress(hex(isVirtual ? object : (platform?.address ?? 0)))}`,
    `nid=${major >= 18 ? tid : hex(tid)}`,
    activityOf(vm, platform, facts),
    platform && `${major >= 11 ? ' ' : ''}[${paddedAddress(hex(alignDown(lastJavaSp, PAGE)))}]`,
  ];
  return words.filter(Boolean).join(' ');
}
