// The Node.js half of browser.py: one JSON request per line in, one reply per line out.
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

const browser = await chromium.launch({
  executablePath: process.argv[2],
  args: ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"],
});
let page;
let problems = [];

async function open(url, options) {
  await page?.close();
  problems = [];
  page = await browser.newPage({ viewport: { width: 1280, height: 800 }, ...options });
  page.setDefaultTimeout(60000);
  page.on("pageerror", (error) => problems.push(`exception: ${error.stack}`));
  page.on("console", (message) => message.type() === "error" && problems.push(`console: ${message.text()}`));
  page.on("dialog", (dialog) => (problems.push(`dialog: ${dialog.message()}`), dialog.dismiss()));
  await page.route(/^(?!file:|data:|blob:)/, (route) => {
    problems.push(`network: ${route.request().url()}`);
    return route.abort();
  });
  await page.goto(url);
}

async function call(path, values) {
  if (path[0] === "open") return open(...values);
  const owner = path.slice(0, -1).reduce((object, name) => object[name], page);
  const result = await owner[path.at(-1)](...values);
  // Handles and screenshots mean nothing on the other side.
  return result?.asElement || Buffer.isBuffer(result) ? null : result;
}

for await (const line of createInterface({ input: process.stdin })) {
  const reply = await call(...JSON.parse(line)).then((value) => ({ value }), (error) => ({ error: `${error}` }));
  console.log(JSON.stringify({ ...reply, problems: problems.splice(0) }));
}
await browser.close();
