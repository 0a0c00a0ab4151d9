// Ends while V8 is past its memory limit and has yet to optimize functions whose constants it must allocate. Node then
// never exits, unless the module that the argument names prevents it. It needs the flags that its test gives.
const { prepareToExit } = require(process.argv[2]);

const constant = (_, index) => `{ let c = "${'y'.repeat(20)}"; c = c + ${index}.5; o.f(c + "a" + "b" + "c"); }`;
const body = Array.from({ length: 600 }, constant).join('');
const functions = Array.from({ length: 7 }, (_, index) => new Function('o', body + index));
const prepare = new Function('hot', 'o', '%PrepareFunctionForOptimization(hot); hot(o); hot(o)');
const optimize = new Function('hot', 'o', '%OptimizeFunctionOnNextCall(hot, "concurrent"); hot(o)');
const sink = { f: Number.isNaN };

for (const hot of functions) prepare(hot, sink);
// This sets the limit just above what is in use, and the buffer passes it.
globalThis.gc();
for (const hot of functions) optimize(hot, sink);
sink.buffer = new ArrayBuffer(40 << 20);
prepareToExit();
