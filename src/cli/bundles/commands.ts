// The bundle that has every command.

import { type Main, mainOf } from '../main.js';
import { run } from '../run.js';

export const main: Main = mainOf(run);
