import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { bundleCli } from './bundled-cli.ts';
import { buildCases } from './cases.ts';
import { buildWorkload, jdks, REQUIRED_MAJORS, ROOT, SAMPLE_SEED } from './jdks.ts';

export default function setup() {
  const missing = REQUIRED_MAJORS.filter((major) => !jdks.some((jdk) => jdk.major === major));
  console.log(`JDKs found: ${jdks.map(({ name }) => name).join(', ') || 'none'}`);
  console.log(
    `Sample seed: ${SAMPLE_SEED}. COLDSPOT_SAMPLE=${SAMPLE_SEED} repeats this choice of JDKs and collectors.`,
  );
  // The workers take it from here, and so agree even if the source changes during the run.
  process.env.COLDSPOT_SAMPLE = SAMPLE_SEED;
  const skipped = `Skipped for want of a JDK: the tests of real JVMs on ${missing.join(', ')}. scripts/install-jdks installs them.`;
  if (missing.length > 0 && process.env.CI === 'true') throw new Error(skipped);
  if (jdks.length > 0) for (const build of [buildWorkload, buildCases]) build();
  execFileSync(process.execPath, ['scripts/build.mjs'], { cwd: ROOT });
  bundleCli();
  // Cores, unpacked copies and all else that the tests write go into one folder, which is deleted afterwards.
  const scratch = mkdtempSync(join(tmpdir(), 'coldspot-tests-'));
  process.env.TMPDIR = scratch;
  process.env.XDG_CACHE_HOME = join(scratch, 'cache');
  return () => {
    rmSync(scratch, { recursive: true, force: true });
    // Last, where it is seen.
    if (missing.length > 0) console.warn(skipped);
  };
}
