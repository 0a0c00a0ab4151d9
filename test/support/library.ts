import { open } from '../../agent/api/index.ts';

/** Gives a test an image as the library opens it, and closes that afterwards. */
export function withImage(path, use) {
  const vm = open(path);
  try {
    return use(vm);
  } finally {
    vm.close();
  }
}
