// Serves an article with styles, scripts and images, which reloads itself and reports how long its loads took.
// Prints its URL, then a line of JSON for each path in ?paths=, then {"name":"end"}.

import { createServer } from "node:http";

const LOADS = 60;
const WARM_UP = 10;
const range = (length, make) => Array.from({ length }, (_, i) => make(i)).join("\n");

const ASSETS = {
  css: [
    "text/css",
    range(1500, (i) => `.c${i} > p a:hover, .d${i} { margin: ${i % 9}px; color: #${100 + (i % 800)} }`),
  ],
  js: [
    "text/javascript",
    range(2000, (i) => `function f${i}(a) { return [a, ${i}].map((b) => b * 2).join("-") }`),
  ],
  svg: [
    "image/svg+xml",
    '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"><circle r="90"/></svg>',
  ],
};
const section = (i) =>
  `<section class="c${i}"><h2>Part ${i}</h2>${range(4, () => `<p>${"Some <a href=#>linked</a> words. ".repeat(8)}`)}
  ${i % 8 ? "" : `<img src="/${i}.svg">`}</section>`;
const PAGE = `<!doctype html><title>Article</title>${range(2, (i) => `<link rel="stylesheet" href="/${i}.css">`)}
  ${range(4, (i) => `<script src="/${i}.js"></script>`)}${range(160, section)}
  <script>onload = () => setTimeout(() => location.replace("/next?ms=" + performance.getEntriesByType("navigation")[0].loadEventEnd), 100)</script>`;

let paths = [];
let turn = -1;
const times = [];

const server = createServer((request, response) => {
  const { pathname, searchParams } = new URL(request.url, "http://127.0.0.1");
  const asset = ASSETS[pathname.split(".")[1]];
  if (asset)
    return response
      .writeHead(200, { "content-type": asset[0], "cache-control": "max-age=999" })
      .end(asset[1]);
  if (pathname === "/") paths = searchParams.get("paths").split(",");
  else if (pathname !== "/next") return response.writeHead(200, { "content-type": "text/html" }).end(PAGE);
  else times.push(Number(searchParams.get("ms")));

  // The paths take turns, so that the machine's noise falls on all alike.
  if (++turn < (WARM_UP + LOADS) * paths.length)
    return response.writeHead(302, { location: paths[turn % paths.length] }).end();
  paths.forEach((name, index) => {
    const own = times.filter((_, at) => at % paths.length === index).slice(WARM_UP);
    console.log(JSON.stringify({ name, ms: own.sort((a, b) => a - b)[LOADS >> 1] }));
  });
  console.log('{"name":"end"}');
  response.end();
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
