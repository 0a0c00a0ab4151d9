// Runs a TypeScript script, which Node 20 cannot do by itself.
import { runnerImport } from 'vite';

const [script] = process.argv.splice(2, 1);
const { module } = await runnerImport(`./${script}`);
await module.default(process.argv.slice(2));
