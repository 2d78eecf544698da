// Draws the flame graph of the page. Names are untrusted: they go only into textContent and onto
// the canvas.
"use strict";
const ROW = 18, PADDING = 3, NARROWEST = 0.25, LISTED = 100, MATCH = "#e86ad9", INK = "#1b1d21";
const byId = id => document.getElementById(id);
const profile = JSON.parse(byId("profile").textContent);
const names = profile.names.map(([whole, brief, module, colour]) =>
  ({whole, brief: brief || whole, module, colour}));
const canvas = byId("graph"), scroller = byId("scroller"), search = byId("search");

// Nodes come depth first, so a node's descendants are those before its `end`.
const stride = profile.isDifference ? 5 : 3, count = profile.nodes.length / stride;
const field = offset => node => offset < stride ? profile.nodes[node * stride + offset] : 0;
const [nameOf, depthOf, selfOf, selfBeforeOf, heatOf] = [0, 1, 2, 3, 4].map(field);
const parent = new Uint32Array(count), end = new Uint32Array(count);
const [total, totalBefore, width, left] = [0, 0, 0, 0].map(() => new Float64Array(count));
const NO_HEAT = (profile.heatColours.length - 1) / 2;

let zoomed = 0, pointed = -1, matches = null, boxes = [];

function layOut() {
  const path = [], scale = profile.rate > 0 ? profile.rateBefore / profile.rate : 1;
  for (let node = 0; node < count; node++) {
    path[depthOf(node)] = node;
    parent[node] = path[depthOf(node) - 1] || 0;
    end[node] = node + 1;
  }
  for (let node = count - 1; node >= 0; node--) {
    total[node] += selfOf(node);
    totalBefore[node] += selfBeforeOf(node);
    width[node] += Math.max(selfOf(node), selfBeforeOf(node) * scale);
    if (!node) break;
    for (const sums of [total, totalBefore, width]) sums[parent[node]] += sums[node];
    end[parent[node]] = Math.max(end[parent[node]], end[node]);
  }
  const next = [0];
  for (let node = 0; node < count; node++) {
    left[node] = next[depthOf(node) + 1] = next[depthOf(node)];
    next[depthOf(node)] += width[node];
  }
}

function element(tag, text, into) {
  const made = document.createElement(tag);
  made.textContent = text;
  return into.appendChild(made);
}

const share = (weight, of = total[0]) => `${(of ? 100 * weight / of : 0).toFixed(1)}%`;
const signed = value => (value < 0 ? "" : "+") + value.toFixed(1);
const change = (now, before) => now * profile.rate - before * profile.rateBefore;

function amount(weight) {
  if (!profile.isTime) return `${weight.toLocaleString("en")} ${profile.unit}`;
  return weight >= 1e9 ? `${(weight / 1e9).toFixed(2)} s` : `${(weight / 1e6).toFixed(1)} ms`;
}

function numbersOf(node) {
  const now = (total[node] * profile.rate).toFixed(1);
  const parts = [amount(total[node]), `${share(total[node])} of all`];
  if (profile.isDifference) {
    parts.push(`before ${(totalBefore[node] * profile.rateBefore).toFixed(1)}, now ${now}, change ` +
               signed(change(total[node], totalBefore[node])) + profile.rateUnit +
               (heatOf(node) === NO_HEAT ? " (within noise)" : ""));
  } else {
    if (profile.rateUnit !== "%") parts.push(now + profile.rateUnit);
    parts.push(`self ${amount(selfOf(node))}`);
  }
  return parts.join("  \u00b7  ");
}

function describe() {
  const node = pointed < 0 ? zoomed : pointed, name = names[nameOf(node)];
  const help = `Click a frame to zoom in, or use the arrow keys and Enter. ${profile.explanation}`;
  byId("name").className = node ? "" : "dim";
  byId("name").textContent = !width[0] ? "There are no samples."
    : node ? name.whole + (name.module && ` in ${name.module}`) : help;
  byId("numbers").textContent = numbersOf(node);
}

// The boxes of the zoomed view, row by row.
function placeBoxes() {
  const pixels = scroller.clientWidth, scale = pixels / width[zoomed];
  boxes = [];
  const place = box => (boxes[depthOf(box.node)] ||= []).push(box);
  for (let node = zoomed; node; node = parent[node])
    place({node: parent[node], x: 0, w: pixels, outside: true});
  for (let node = zoomed; width[0] && node < end[zoomed];) {
    const w = width[node] * scale;
    if (w >= NARROWEST) place({node, x: (left[node] - left[zoomed]) * scale, w});
    node = w >= NARROWEST ? node + 1 : end[node];
  }
  byId("sheet").style.height = `${Math.max(boxes.length * ROW, scroller.clientHeight)}px`;
}

function labelOf(node, columns) {
  const heat = profile.isDifference ? heatOf(node) - NO_HEAT : 0;
  const text = (heat > 0 ? "+ " : heat < 0 ? "\u2212 " : "") + names[nameOf(node)].brief;
  return text.length <= columns ? text : `${[...text].slice(0, columns - 1).join("")}\u2026`;
}

function drawBox(pen, {node, x, w, outside}, y, columnWidth) {
  const matched = matches && matches[nameOf(node)];
  pen.globalAlpha = outside || (matches && !matched) ? 0.55 : 1;
  pen.fillStyle = matched ? MATCH
    : profile.isDifference ? profile.heatColours[heatOf(node)] : names[nameOf(node)].colour;
  pen.fillRect(x, y, w > 2 ? w - 0.7 : w, ROW - 1);
  pen.globalAlpha = 1;
  pen.fillStyle = INK;
  const room = w - 2 * PADDING, columns = Math.floor(room / columnWidth);
  if (columns >= 3) pen.fillText(labelOf(node, columns), x + PADDING, y + ROW - 5, room);
  if (node === pointed) pen.strokeRect(x + 0.5, y + 0.5, Math.max(w - 1.5, 1), ROW - 2);
}

// The canvas is only as tall as the window, since stacks can be thousands of frames deep.
function draw() {
  const ratio = window.devicePixelRatio, {clientWidth, clientHeight, scrollTop} = scroller;
  canvas.width = clientWidth * ratio;
  canvas.height = clientHeight * ratio;
  Object.assign(canvas.style, {width: `${clientWidth}px`, height: `${clientHeight}px`});
  const pen = canvas.getContext("2d"), style = getComputedStyle(document.body);
  pen.scale(ratio, ratio);
  pen.font = `11px ${style.getPropertyValue("--mono")}`;
  pen.strokeStyle = style.color;
  const columnWidth = pen.measureText("m").width;
  const last = Math.min(boxes.length, (scrollTop + clientHeight) / ROW);
  for (let depth = Math.floor(scrollTop / ROW); depth < last; depth++)
    for (const box of boxes[depth]) drawBox(pen, box, depth * ROW - scrollTop, columnWidth);
  describe();
}

// Sums by name within the zoomed view. A recursive function counts once.
function sumFunctions() {
  const sums = new Map();
  for (let node = zoomed || 1; node < end[zoomed]; node++) {
    const name = nameOf(node);
    if (!sums.has(name)) sums.set(name, {name, self: 0, selfBefore: 0, total: 0, until: 0});
    const sum = sums.get(name);
    sum.self += selfOf(node);
    sum.selfBefore += selfBeforeOf(node);
    if (node >= sum.until) {
      sum.total += total[node];
      sum.until = end[node];
    }
  }
  return [...sums.values()];
}

function listFunctions() {
  const moved = sum => change(sum.self, sum.selfBefore);
  const rank = profile.isDifference ? sum => Math.abs(moved(sum)) : sum => sum.self;
  const listed = sumFunctions().filter(sum => matches ? matches[sum.name] : rank(sum))
    .sort((a, b) => rank(b) - rank(a) || b.total - a.total).slice(0, LISTED);
  byId("functions").replaceChildren();
  for (const sum of listed) {
    const row = element("tr", "", byId("functions")), {whole, brief} = names[sum.name];
    const second = profile.isDifference ? signed(moved(sum)) : share(sum.total);
    for (const text of [share(sum.self), second, brief]) element("td", text, row);
    row.title = whole;
    row.onclick = () => {
      search.value = `^${literal(whole)}$`;
      find();
    };
  }
}

function zoom(node) {
  zoomed = node;
  byId("reset").disabled = !node;
  placeBoxes();
  scroller.scrollTop = Math.max(0, depthOf(node) - 8) * ROW;
  listFunctions();
  draw();
}

const literal = text => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

// What is typed matches as it stands, and also as a regular expression if it is one.
function matcherFor(text) {
  const flags = text === text.toLowerCase() ? "i" : "";
  try {
    return new RegExp(`${literal(text)}|${new RegExp(text).source}`, flags);
  } catch {
    return new RegExp(literal(text), flags);
  }
}

function find() {
  const matcher = search.value && matcherFor(search.value);
  matches = matcher ? names.map((name, id) => id > 0 && matcher.test(name.whole)) : null;
  let found = 0;
  for (let node = 0; matches && node < count; node = matches[nameOf(node)] ? end[node] : node + 1)
    found += matches[nameOf(node)] ? total[node] : 0;
  byId("matched").textContent = !matches ? ""
    : matches.includes(true) ? `${share(found)} matches` : "no match";
  listFunctions();
  draw();
}

function nodeAt(event) {
  const row = boxes[Math.floor((event.offsetY + scroller.scrollTop) / ROW)] || [];
  return row.find(box => event.offsetX >= box.x && event.offsetX < box.x + box.w)?.node ?? -1;
}

function point(node) {
  if (node === pointed) return;
  pointed = node;
  canvas.style.cursor = node < 0 ? "" : "pointer";
  draw();
}

function neighbour(node, key) {
  const row = boxes[depthOf(node)] || [], at = row.findIndex(box => box.node === node);
  const children = (boxes[depthOf(node) + 1] || []).filter(box => parent[box.node] === node);
  const moves = {
    ArrowUp: {node: parent[node]},
    ArrowDown: children.sort((a, b) => b.w - a.w)[0],
    ArrowLeft: row[at - 1],
    ArrowRight: row[at + 1],
  };
  return moves[key]?.node ?? node;
}

function onKey(event) {
  if (event.key === "Escape") {
    if (!search.value) zoom(0);
    search.value = "";
    scroller.focus();
    find();
  } else if (event.target === search || event.ctrlKey || event.metaKey || event.altKey) {
    return;
  } else if (event.key === "/") {
    search.focus();
  } else if (event.key === "Enter" && pointed >= 0 && event.target.tagName !== "BUTTON") {
    zoom(pointed);
  } else if (event.key.startsWith("Arrow")) {
    point(neighbour(pointed < 0 ? zoomed : pointed, event.key));
    const top = depthOf(pointed) * ROW;
    scroller.scrollTop = Math.min(top, Math.max(scroller.scrollTop, top + ROW - scroller.clientHeight));
  } else {
    return;
  }
  event.preventDefault();
}

function fillHeader() {
  document.title = byId("title").textContent = profile.title;
  for (const [key, value] of profile.context) {
    const item = element("span", "", byId("context"));
    element("b", `${key} `, item);
    item.append(value);
  }
  for (const [words, colour] of profile.legend) {
    const item = element("span", "", byId("legend"));
    element("i", "", item).style.background = colour;
    item.append(words);
  }
  for (const text of ["self", profile.isDifference ? "change" : "total", "function"])
    element("th", text, byId("columns"));
}

layOut();
fillHeader();
canvas.onmousemove = event => point(nodeAt(event));
canvas.onmouseleave = () => point(-1);
canvas.onclick = event => nodeAt(event) >= 0 && zoom(nodeAt(event));
byId("reset").onclick = () => zoom(0);
search.oninput = find;
scroller.onscroll = draw;
document.onkeydown = onKey;
new ResizeObserver(() => {
  placeBoxes();
  draw();
}).observe(scroller);
zoom(0);
