// Shows one stage at a time. Text from the module only ever becomes text nodes.

const LINE_HEIGHT = 18;
const SYMBOLS = { u: "●", l: "▲", v: "■", d: "◆", " ": " " };
const SIGNS = { added: "+", removed: "−", "": " " };

const byId = (id) => document.getElementById(id);
const code = byId("code");
const state = { kernel: 0, stages: [], at: 0, rows: [], trail: null, cursor: -1, function: null };

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const formatTime = (micros) => (micros < 1000 ? `${Math.round(micros)} µs` : `${(micros / 1000).toFixed(1)} ms`);
const isListed = (stage) => !stage.idle || byId("show-idle").checked;

function showKernel(kernel, stageName) {
  Object.assign(state, { kernel, stages: loadStages(kernel), trail: null, function: null });
  byId("kernels").selectedIndex = kernel;
  listStages();
  showStage(Math.max(0, state.stages.findIndex((stage) => stage.name === stageName)));
}

// The list is also the chart of each stage's time and size.
function listStages() {
  const passes = state.stages.filter((stage) => !stage.fresh);
  const bar = (stage, measure, format) => {
    const element = html("span", "bar", stage[measure] ? format(stage[measure]) : "");
    const most = Math.max(1, ...passes.map((pass) => pass[measure]));
    element.style.setProperty("--share", `${(100 * (stage[measure] ?? 0)) / most}%`);
    return element;
  };
  const buttons = state.stages.map((stage, at) => {
    const button = html("button", "stage", html("span", "", stage.name), bar(stage, "micros", formatTime), bar(stage, "size", String));
    button.classList.toggle("idle", Boolean(stage.idle));
    button.title = stage.summary;
    button.addEventListener("click", () => showStage(at));
    return button;
  });
  byId("stages").replaceChildren(...buttons);
}

function showStage(at) {
  const stage = state.stages[at];
  Object.assign(state, { at, rows: rowsOf(stage, byId("show-removed").checked), cursor: -1 });
  [...byId("stages").children].forEach((button, position) => {
    button.hidden = position !== at && !isListed(state.stages[position]);
    if (position === at) button.setAttribute("aria-current", "step");
    else button.removeAttribute("aria-current");
  });
  byId("stages").children[at].scrollIntoView({ block: "nearest" });
  describe(stage);
  showTrail();
  const places = state.rows.flatMap((row, place) => (isFollowed(state.trail, row) ? [place] : []));
  const followed = places.find((place) => state.rows[place].change !== "removed") ?? places[0] ?? -1;
  const changed = state.rows.findIndex((row) => row.change);
  if (followed >= 0 || !stage.idle) reveal(followed >= 0 ? followed : Math.max(changed, 0));
  listFunctions(stage, state.rows[followed >= 0 ? followed : changed]?.scope.position);
  history.replaceState(null, "", `#${state.kernel}/${encodeURIComponent(stage.name)}`);
}

function describe(stage) {
  const count = (part) => stage.edits.reduce((sum, edit) => sum + part(edit), 0);
  const change = () => (stage.idle ? "no change" : `+${count((edit) => edit[2].length)} −${count((edit) => edit[1])} lines`);
  const figures = [!stage.fresh && change(), stage.micros && formatTime(stage.micros)];
  byId("name").textContent = stage.name;
  byId("figures").textContent = figures.filter(Boolean).join(" · ");
  byId("summary").textContent = stage.summary;
  byId("properties").textContent = stage.properties.map(([verb, names]) => `${verb} ${names}`).join(" · ");
  byId("shapes").hidden = !stage.marks.trim();
}

function showTrail() {
  const { trail } = state;
  const count = state.rows.filter((row) => row.change !== "removed" && isFollowed(trail, row)).length;
  byId("following").textContent = trail
    ? `Following ${trail.name ?? "a line"}: ${count} ${count === 1 ? "line" : "lines"} here`
    : "Click a value to follow it through the stages.";
  drawRows();
}

function follow(trail) {
  state.trail = trail;
  state.stages.forEach((stage, at) => {
    const holds = trail !== null && stage.lines.some((line) => sharesOrigin(trail, line));
    byId("stages").children[at].classList.toggle("holds", holds);
  });
  showTrail();
}

// Only the rows in view exist, so a stage of any length is quick.
function drawRows() {
  const { rows } = state;
  const [top, left] = [code.scrollTop, code.scrollLeft];
  const inView = Math.ceil(code.clientHeight / LINE_HEIGHT) + 40;
  const first = Math.max(0, Math.min(Math.floor(top / LINE_HEIGHT) - 20, rows.length - inView));
  const view = html("div", "window", ...rows.slice(first, first + inView).map(drawRow));
  view.style.paddingTop = `${first * LINE_HEIGHT}px`;
  view.style.height = `${rows.length * LINE_HEIGHT}px`;
  code.replaceChildren(view);
  code.scrollTo(left, top);
}

function drawRow(row) {
  const { text, origins } = row.line;
  const isSource = state.stages[state.at].name === "source";
  const pieces = isSource ? [text] : text.split(/(%[\w.]+|\bv\d+\b)/);
  const element = html("div", `line ${row.change}`, ...pieces.map((piece, at) => (at % 2 ? drawName(row, piece) : piece)));
  element.classList.toggle("heading", !isSource && /^\S.*[:{]( cold)?$/.test(text));
  element.classList.toggle("traceable", origins.length > 0);
  element.classList.toggle("followed", isFollowed(state.trail, row));
  Object.assign(element.dataset, { mark: row.mark, gutter: SIGNS[row.change] + SYMBOLS[row.mark] });
  element.addEventListener("click", (event) => {
    if (!getSelection().isCollapsed) return;
    follow(trailOf(row, event.target.classList.contains("value") ? event.target.textContent : undefined));
  });
  return element;
}

function drawName(row, name) {
  const element = html("span", `value ${row.scope.definitions.get(name)?.mark ?? ""}`, name);
  element.classList.toggle("followed", isFollowedName(state.trail, row, name));
  return element;
}

function reveal(position) {
  const offset = position * LINE_HEIGHT - code.scrollTop;
  if (offset < 0 || offset > code.clientHeight - 3 * LINE_HEIGHT) {
    code.scrollTop = position * LINE_HEIGHT - code.clientHeight / 4;
    drawRows();
  }
  state.cursor = position;
}

// Goes to the next run of followed lines, or with none, of changed lines.
function seek(step) {
  const { rows, trail } = state;
  const wanted = (row) => row && (trail ? isFollowed(trail, row) : row.change);
  for (let at = state.cursor + step; at >= 0 && at < rows.length; at += step) {
    if (wanted(rows[at]) && !wanted(rows[at - 1])) {
      code.scrollTop = at * LINE_HEIGHT - code.clientHeight / 4;
      state.cursor = at;
      return;
    }
  }
}

function listFunctions(stage, changed) {
  const names = stage.graphs.map((graph) => graph.function);
  byId("flow").hidden = names.length === 0;
  if (names.length === 0) return;
  const sizes = stage.graphs.map((graph) => graph.nodes.length);
  const choices = [names.indexOf(state.function), state.trail ? changed : -1, sizes.indexOf(Math.max(...sizes))];
  byId("functions").replaceChildren(...names.map((name) => new Option(name)));
  byId("functions").selectedIndex = choices.find((choice) => choice >= 0);
  showGraph();
}

function showGraph() {
  const position = byId("functions").selectedIndex;
  const isLabel = (label) => (row) =>
    row.scope.position === position && row.change !== "removed" && row.line.text.split(/[:(]/)[0] === label;
  const choose = (label) => (code.scrollTop = state.rows.findIndex(isLabel(label)) * LINE_HEIGHT);
  byId("graph").replaceChildren(drawGraph(state.stages[state.at].graphs[position], choose));
}

function step(direction) {
  for (let at = state.at + direction; state.stages[at]; at += direction) {
    if (isListed(state.stages[at])) return showStage(at);
  }
}

const KEYS = new Map([
  ["ArrowRight", () => step(1)],
  ["ArrowLeft", () => step(-1)],
  ["j", () => step(1)],
  ["k", () => step(-1)],
  ["n", () => seek(1)],
  ["p", () => seek(-1)],
  ["Escape", () => follow(null)],
]);

function start() {
  document.title = `${index.title} · spirlift`;
  byId("title").textContent = index.title;
  byId("kernels").replaceChildren(...index.kernels.map((name) => new Option(name)));
  if (index.leftOut.length) {
    byId("left-out").textContent = `${index.leftOut.length} more did not fit; choose them with --kernel`;
    byId("left-out").title = index.leftOut.join(", ");
  }
  addEventListener("keydown", (event) => {
    const plain = !(event.altKey || event.ctrlKey || event.metaKey || event.shiftKey);
    if (!plain || !KEYS.has(event.key)) return;
    event.preventDefault();
    KEYS.get(event.key)();
  });
  addEventListener("resize", drawRows);
  code.addEventListener("scroll", drawRows);
  byId("kernels").addEventListener("change", (event) => showKernel(event.target.selectedIndex, state.stages[state.at].name));
  byId("functions").addEventListener("change", (event) => {
    state.function = state.stages[state.at].graphs[event.target.selectedIndex].function;
    showGraph();
  });
  for (const id of ["show-removed", "show-idle"]) byId(id).addEventListener("change", () => showStage(state.at));
  const showPlace = () => {
    const [kernel, stage] = location.hash.slice(1).split("/");
    const name = new URLSearchParams(`stage=${stage}`).get("stage");
    showKernel(/^\d+$/.test(kernel) && kernel < index.kernels.length ? Number(kernel) : 0, name);
  };
  addEventListener("hashchange", showPlace);
  showPlace();
}

start();
