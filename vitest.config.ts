import { defineConfig } from 'vitest/config';
import { BUNDLED_CLI } from './test/support/bundled-cli.ts';

export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === 'long' ? 'test/long/*.test.ts' : 'test/{unit,jvm,ui}/**/*.test.{ts,tsx}'],
    globalSetup: 'test/support/setup.ts',
    alias: { '../../src/cli/run.ts': BUNDLED_CLI },
    // With no JDK installed, the setup says so, and the JVM tests have no cases.
    passWithNoTests: process.env.CI !== 'true',
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
  },
}));
