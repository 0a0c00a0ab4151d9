// Works round a hang of Node's at exit.

/**
 * As it ends, even in process.exit, Node waits for V8's background compilations. A compilation that needs memory waits in
 * turn for the main thread to collect garbage, and then neither returns (nodejs/node#54918). Collecting first leaves them
 * enough memory.
 */
export function prepareToExit(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc');
  process.getBuiltinModule('node:vm').runInNewContext('gc')();
}
