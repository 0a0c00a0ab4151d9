// Starts the inspector, with its worker.

import type { ImageOptions } from '../queries/session.js';
import { WorkerEngine } from '../service/worker-engine.js';

/** Opens the inspector on an image, or on the later of two. */
export async function inspect([first, second]: readonly string[], imageOptions: ImageOptions): Promise<void> {
  // The worker starts while Ink loads.
  const engine = new WorkerEngine(imageOptions);
  // With these set, Ink draws only its last frame, even on a terminal.
  delete process.env.CI;
  delete process.env.CONTINUOUS_INTEGRATION;
  try {
    const { mount } = await import('./mount.js');
    await mount(second === undefined ? { current: first } : { current: second, before: first }, engine);
  } finally {
    await engine.close();
  }
}
