/**
 * Node waits for V8's background compilations as it ends, even in process.exit. One that needs memory waits in turn for the
 * main thread to collect garbage, and then neither ever returns (nodejs/node#54918). After a collection none has to.
 */
export function prepareToExit(): void {
  process.getBuiltinModule('node:v8').setFlagsFromString('--expose-gc');
  process.getBuiltinModule('node:vm').runInNewContext('gc')();
}
