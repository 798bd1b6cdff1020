// JavaScript with a known answer: split.js MODE SECONDS. It prints "ready" and its process id first.
//   split   heavy, medium and light take 60%, 30% and 10% of the time under `round`
//   nap     sleeps under `rest`
// V8's map does not tell of inlined calls, so each function has a loop of its own, and is called through a list.
let sink = 1;

function heavy() {
  let seed = sink;
  for (let turn = 0; turn < 6000000; turn++) seed = (Math.imul(seed, 1103515245) + 12345) >>> 1;
  sink = seed;
}

function medium() {
  let seed = sink;
  for (let turn = 0; turn < 3000000; turn++) seed = (Math.imul(seed, 1103515245) + 12345) >>> 1;
  sink = seed;
}

function light() {
  let seed = sink;
  for (let turn = 0; turn < 1000000; turn++) seed = (Math.imul(seed, 1103515245) + 12345) >>> 1;
  sink = seed;
}

const steps = [heavy, medium, light, () => 1, () => 2];

function round() {
  for (const step of steps) step();
}

function rest() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
}

function main(mode, seconds) {
  console.log("ready", process.pid);
  const work = mode === "split" ? round : rest;
  const clock = mode === "split" ? () => process.cpuUsage().user / 1e6 : () => Date.now() / 1e3;
  for (const end = clock() + Number(seconds); clock() < end;) work();
}

main(...process.argv.slice(2));
