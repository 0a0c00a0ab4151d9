// What a report is about: its images, and the facts that head it.

import { basename } from 'node:path';
import { dumpRelease } from '../../../agent/analysis/dump-facts.js';
import { isDump, redactionOf, takenAtOf } from '../../../agent/analysis/image.js';
import type { Triage } from '../../../agent/analysis/triage/triage.js';
import { forHint } from '../../../agent/base/errors.js';
import { collectorOf } from '../../../agent/hotspot/runtime/layout.js';
import { releaseSummary } from '../../../agent/typedb/layout.js';
import type { Context } from '../query.js';

export interface Subject {
  readonly result: Triage;
  /** These open the images, the earlier one first. */
  readonly paths: readonly string[];
  /** What the user calls them. */
  readonly names: readonly string[];
}

export const titleOf = ({ names }: Subject): string => names.map((name) => basename(name)).join(' → ');

function duration(seconds: number): string {
  if (seconds < 120) return `${Number(seconds.toFixed(1))} s`;
  return seconds < 7200 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** `context` is that of the later image. */
export function factsOf({ image, open }: Context, { paths }: Subject): string {
  const times = paths.map((path) => takenAtOf(open(path)));
  const known = times.flatMap((time) => (time ? new Date(time).toJSON() : []));
  const isPair = known.length === 2;
  const facts = [
    ...(isDump(image)
      ? [`JDK ${dumpRelease(image).release}`, 'heap dump']
      : [
          forHint(() => `JDK ${releaseSummary(image).release}`),
          forHint(() => collectorOf(image).name),
          `process ${image.image.core.pid}`,
        ]),
    redactionOf(image) && 'redacted',
    isPair && `taken at ${known.join(' and ')}, ${duration((Number(times[1]) - Number(times[0])) / 1000)} apart`,
    !isPair && times.at(-1) && `taken at ${known[0]}`,
  ];
  return facts.filter(Boolean).join(' · ');
}
