// run_wasm.mjs FILE [ARGUMENT...]: runs a Rust test program that was built for WebAssembly, and exits with its status.
// Without WASI the program gets no imports, so it prints nothing. A failed test is then a trap, whose stack names it.
import { readFileSync } from "node:fs";
import { WASI } from "node:wasi";

// Debian's wasi-libc is too old to have these, which `std` refers to. They answer as a system without threads does.
const ENOTSUP = 58;
const env = {
  pthread_attr_init: () => 0,
  pthread_attr_setstacksize: () => 0,
  pthread_attr_destroy: () => 0,
  pthread_create: () => ENOTSUP,
  pthread_join: () => ENOTSUP,
  pthread_detach: () => ENOTSUP,
  realpath: () => 0,
};

Error.stackTraceLimit = 25;
const args = process.argv.slice(2);
const module = new WebAssembly.Module(readFileSync(args[0]));
if (WebAssembly.Module.exports(module).some(({ name }) => name === "_start")) {
  const wasi = new WASI({ version: "preview1", args, env: process.env });
  process.exitCode = wasi.start(new WebAssembly.Instance(module, { env, ...wasi.getImportObject() }));
} else {
  process.exitCode = new WebAssembly.Instance(module, {}).exports.main(0, 0);
}
