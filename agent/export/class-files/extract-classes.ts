// Writes the class files of loaded classes into a folder, for the `extract` command.

import { lstatSync, mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { attemptCall, badInput } from '../../base/errors.js';
import type { Task } from '../../base/task.js';
import { rebuildClass } from '../../hotspot/classes/class-files/rebuild-class.js';
import { objectReader } from '../../hotspot/oops/readers.js';
import {
  checkOutput,
  createQuickly,
  type OutputOptions,
  temporaryNameBeside,
  writeFailure,
} from '../../io/output-file.js';
import { removeIfKilled } from '../../io/remove-if-killed.js';
import type { JavaClass } from '../../java/classes.js';
import type { Vm } from '../../typedb/vm.js';
import { classFileNames } from './file-names.js';

export interface ExtractedClass {
  readonly type: JavaClass;
  readonly file: string;
  readonly bytes: number;
  /**
   * The VM drops the StackMapTable of a class that it does not verify. The extracted class then loads only with
   * verification off.
   */
  readonly lacksStackMaps: boolean;
}

const OWNER_ONLY_FOLDER = 0o700;

/** Throws if a folder on the way is a symbolic link, which could lead out of the output folder. */
function checkFolders(root: string, name: string): void {
  for (let folder = dirname(name); folder !== '.'; folder = dirname(folder)) {
    const path = join(root, folder);
    if (attemptCall(() => lstatSync(path))?.isDirectory() === false)
      throw badInput(`${path} is in the way, and is not a plain folder; choose another output folder`);
  }
}

/** Writes a class file for each class below the output's folder. Nothing is written if anything would be lost. */
export function extractClasses(
  vm: Vm,
  types: readonly JavaClass[],
  output: OutputOptions,
  task: Task,
): ExtractedClass[] {
  const objects = objectReader(vm, task);
  const names = classFileNames(objects.classes, types);
  const outputs = names.map((name) => ({ ...output, path: join(output.path, name) }));
  if (attemptCall(() => statSync(output.path))?.isDirectory() === false)
    throw badInput(`${output.path} is not a folder; give a folder for the class files`);
  // All the files pass through one temporary name, so that one process can remove it if we are killed.
  const temporary = temporaryNameBeside(join(output.path, 'class'));
  const dismiss = removeIfKilled(temporary);
  try {
    for (const name of names) checkFolders(output.path, name);
    for (const each of outputs) checkOutput(each);
    return types.flatMap((type, index) => {
      task.progress('extracting classes', index, types.length);
      const rebuilt = task.attempt(type.name, () => rebuildClass(objects, type));
      if (!rebuilt) return [];
      const { path } = outputs[index];
      mkdirSync(dirname(path), { recursive: true, mode: OWNER_ONLY_FOLDER });
      createQuickly(outputs[index], (fd) => writeFileSync(fd, rebuilt.bytes), temporary);
      return { type, file: path, bytes: rebuilt.bytes.length, lacksStackMaps: rebuilt.lacksStackMaps };
    });
  } catch (error) {
    throw writeFailure(output.path, error);
  } finally {
    dismiss();
  }
}
