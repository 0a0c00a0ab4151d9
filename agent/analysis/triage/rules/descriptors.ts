// The triage rule about descriptors that are near their limit, or grow.

import { hex } from '../../../base/address.js';
import { forHint } from '../../../base/errors.js';
import { type DescriptorGroup, descriptorGroups, descriptorHolders } from '../../descriptors.js';
import { exhaustedResources, type Thrown } from '../../heap/thrown.js';
import { areOfOneProcess, isDump, type JavaImage, javaHeapOf } from '../../image.js';
import { limitsOf, type OpenFile, openFilesOf, recordedActivity } from '../../vm/activity.js';
import { busiestCaller } from '../../vm/calls.js';
import { findingIf, SEVERITIES, type Severity, type TriageFinding } from '../findings.js';
import { type Rule, severityOf, type TriageInput } from '../rule.js';

const OF_LIMIT = { high: 0.95, medium: 0.8 } as const;
/** Of one group. Descriptors that the peer has closed, or that no live object has, are not in use. */
const GROWTH = { medium: 500, low: 100 } as const;
const GROWTH_OF_UNUSED = { medium: 50, low: 20 } as const;
/** So many unused descriptors are a leak whatever the limit is. */
const UNUSED = { medium: 1000, low: 200 } as const;

/** The calls that open each kind of descriptor. */
const OPENED_BY: Readonly<Record<string, RegExp>> = {
  socket:
    /^java\.(nio\.channels\.\w*Channel\.open|net\.\w*Socket\.<init>|net\.URL\.open\w+)$|SocketFactory\.createSocket$/,
  file: /^java\.(io\.(File(In|Out)putStream|FileReader|FileWriter|RandomAccessFile)\.<init>|nio\.file\.Files\.(new\w+|lines|list|walk|find)|nio\.channels\.FileChannel\.open|util\.\w+\.(Zip|Jar)File\.<init>)$/,
  pipe: /^java\.(lang\.(ProcessBuilder\.start|Runtime\.exec)|nio\.channels\.(Pipe|Selector)\.open)$/,
  eventpoll: /^java\.nio\.channels\.Selector\.open$/,
  eventfd: /^java\.nio\.channels\.Selector\.open$/,
};

const hasDescriptors = (image: JavaImage): boolean => !isDump(image) && recordedActivity(image) !== undefined;
const gravest = (...severities: (Severity | undefined)[]): Severity | undefined =>
  SEVERITIES.find((each) => severities.includes(each));

/** By each group's kind and target: how many more there are than in the earlier image. */
function growthSince({ image, earlier }: TriageInput, files: readonly OpenFile[]): (group: DescriptorGroup) => number {
  if (!earlier || isDump(earlier) || !hasDescriptors(earlier) || !areOfOneProcess(earlier, image)) return () => 0;
  const growth = new Map<string, number>();
  for (const [some, sign] of [
    [files, 1],
    [forHint(() => openFilesOf(earlier)) ?? files, -1],
  ] as const)
    for (const { kind, target, count } of descriptorGroups(some, some))
      growth.set(`${kind} ${target}`, (growth.get(`${kind} ${target}`) ?? 0) + sign * count);
  return ({ kind, target, count }) => Math.min(count, growth.get(`${kind} ${target}`) ?? 0);
}

function ofSnapshot(input: TriageInput, thrown: Thrown | undefined): TriageFinding[] {
  const { vm, task, stage } = input;
  const files = openFilesOf(vm);
  const limit = limitsOf(vm).openFiles;
  const holders = stage === 'structures' ? undefined : descriptorHolders(javaHeapOf(vm), task);
  const growthOf = growthSince(input, files);
  // Native code has files of its own, and a server's clients are its load.
  const isUnused = ({ state, holder, isInbound, kind }: DescriptorGroup): boolean =>
    state === 'CLOSE_WAIT' || (holders !== undefined && holder === undefined && !isInbound && kind in OPENED_BY);
  const severityOfGroup = (group: DescriptorGroup): Severity | undefined => {
    if (isUnused(group)) return gravest(severityOf(growthOf(group), GROWTH_OF_UNUSED), severityOf(group.count, UNUSED));
    return severityOf(growthOf(group), group.isInbound ? { low: GROWTH.medium } : GROWTH);
  };
  const groups = descriptorGroups(files, files, holders);
  const ofGroups = gravest(...groups.map(severityOfGroup));
  const ofLimit = gravest(severityOf(files.length / Number(limit), OF_LIMIT), thrown && 'medium');
  const largest = ofLimit ? groups[0] : groups.find((group) => severityOfGroup(group) === ofGroups);
  return findingIf(gravest(ofLimit, ofGroups), 'descriptor-leak', () => {
    const opener = largest && !largest.isInbound ? OPENED_BY[largest.kind] : undefined;
    return {
      figures: {
        open: files.length,
        limit,
        growth: (largest && growthOf(largest)) || undefined,
        largest,
        isHolderKnown: holders !== undefined,
        errors: thrown?.count,
      },
      cause: {
        holder: largest?.holder,
        frame: thrown?.frame,
        maker: opener && busiestCaller(vm, (call) => opener.test(call), Number(largest?.count)),
      },
      next: ['files', '--group'],
    };
  });
}

export const DESCRIPTORS: Rule = {
  name: 'descriptors',
  stage: 'structures',
  examine(input) {
    const { image, task, stage } = input;
    const heap = javaHeapOf(image);
    const thrown = stage === 'structures' ? undefined : exhaustedResources(heap, task).get('descriptors');
    if (hasDescriptors(image) && typeof recordedActivity(input.vm)?.descriptors !== 'string')
      return ofSnapshot(input, thrown);
    input.skip('the open descriptors', 'only a snapshot of a running JVM lists them');
    return findingIf(thrown && 'medium', 'descriptor-leak', () => ({
      // The kernel gives out the lowest free number, so at least so many were open at once.
      figures: {
        errors: thrown?.count,
        highest: [...descriptorHolders(heap, task).keys()].reduce((a, b) => Math.max(a, b), 0),
      },
      cause: { frame: thrown?.frame },
      next: ['object', hex(Number(thrown?.example))],
    }));
  },
};
