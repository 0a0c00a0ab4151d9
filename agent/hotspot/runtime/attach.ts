// Turns an image of a process into a Vm.

import { ImageError } from '../../base/errors.js';
import type { Image } from '../../process/image.js';
import { Vm } from '../../typedb/vm.js';
import { archiveCheck } from './archive/archive-check.js';

/** Finds the VM in an image, or throws the reason that there is none. Truncation is left for the first use to report. */
export function attach(image: Image): Vm {
  const vm = new Vm(image);
  image.files.addCheck(archiveCheck(vm));
  try {
    vm.types;
  } catch (error) {
    if (error instanceof ImageError && error.kind === 'truncated') return vm;
    image.files.close();
    if (error instanceof ImageError && error.kind === 'unmapped') {
      throw new ImageError('corrupt', `the VM's type database is damaged (${error.message}); take another core`);
    }
    throw error;
  }
  return vm;
}
