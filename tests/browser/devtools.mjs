// Parses a trace with the engine of Chrome's DevTools, and prints own microseconds by function.
import {readFileSync} from "fs";
const [modules, , file] = process.argv.slice(2);
globalThis.DOMRect ??= class {};
const engine = await import(`${modules}/@paulirish/trace_engine/models/trace/trace.js`);
const model = engine.TraceModel.Model.createWithAllHandlers();
await model.parse(JSON.parse(readFileSync(file, "utf8")).traceEvents);
const own = {};
for (const threads of model.parsedTrace().data.Samples.profilesInProcess.values())
  for (const {parsedProfile} of threads.values())
    for (const node of parsedProfile.nodes()) own[node.functionName] = Math.round(node.self * 1000);
console.log(JSON.stringify(own));
