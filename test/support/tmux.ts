import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { PROGRAM, scratchFolder } from './cli.ts';

const PATIENCE_MS = 30_000;

/** The built program in a real terminal, on a tmux server of its own. The pane outlives it, and shows its status. */
export class TmuxPane {
  socket = join(scratchFolder(), 'tmux');

  constructor(words, columns, rows, env = {}, program = [process.execPath, PROGRAM]) {
    const script = 'echo before; "$@"; echo "status $?"; stty -a | grep -o -- "-\\?icanon"; exec cat';
    const settings = Object.entries({ NO_COLOR: '', ...env }).flatMap(([name, value]) => ['-e', `${name}=${value}`]);
    const command = ['sh', '-c', script, 'sh', ...program, ...words];
    this.tmux('new-session', '-d', '-x', columns, '-y', rows, ...settings, ...command);
  }

  tmux(...words) {
    return execFileSync('tmux', ['-u', '-f', '/dev/null', '-S', this.socket, ...words.map(String)], {
      encoding: 'utf8',
    });
  }

  /** Sends keys, as tmux names them, and gives the screen once it matches and is no longer being drawn. */
  async press(keys, expected) {
    if (keys.length > 0) {
      // On a busy machine, the screen from before the keys would then be taken for their result.
      if (expected.test(this.tmux('capture-pane', '-p'))) throw new Error(`${expected} is there before ${keys}`);
      this.tmux('send-keys', ...keys);
    }
    let previous;
    for (const deadline = Date.now() + PATIENCE_MS; ; await setTimeout(30)) {
      const screen = this.tmux('capture-pane', '-p');
      if (expected.test(screen) && screen === previous) return screen;
      previous = screen;
      if (Date.now() > deadline) throw new Error(`After ${keys}, ${expected} never came:\n${screen}`);
    }
  }

  close() {
    this.tmux('kill-server');
  }
}
