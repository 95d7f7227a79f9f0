// Runs Perfetto's WebAssembly trace processor, which expects a browser's worker, on standard input and output.
// Usage: node perfetto_engine.js FOLDER < requests > replies, where FOLDER holds engine_bundle.js.
"use strict";
const fs = require("fs");
const path = require("path");
const vm = require("vm");

const folder = process.argv[2];
globalThis.self = globalThis;
globalThis.WorkerGlobalScope = class {};
globalThis.importScripts = () => {};
globalThis.location = { href: "file:///engine_bundle.js" };
globalThis.XMLHttpRequest = class {
  open(_method, file) {
    this.response = fs.readFileSync(path.join(folder, path.basename(file)));
  }
  send() {}
};
// The bundle takes Node for a mistake.
const { stdout } = process;
delete globalThis.process;
console.log = console.error;
vm.runInThisContext(fs.readFileSync(path.join(folder, "engine_bundle.js"), "utf8"));

const port = { postMessage: (reply) => stdout.write(reply) };
globalThis.onmessage({ data: port });
setTimeout(() => port.onmessage({ data: new Uint8Array(fs.readFileSync(0)) }));
