import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    root: `${import.meta.dirname}/..`,
    include: ['test/{unit,jvm,ui}/**/*.test.{ts,tsx}'],
    globalSetup: 'test/support/setup.ts',
    // With no JDK installed, the setup says so, and the JVM tests have no cases.
    passWithNoTests: process.env.CI !== 'true',
    testTimeout: 180_000,
    hookTimeout: 180_000,
    maxWorkers: 2,
  },
});
