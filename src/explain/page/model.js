// The data of the page: the stages of a kernel, and the lines of each.

const readData = (id) => JSON.parse(document.getElementById(id).textContent);
const index = readData("index");

// A line is { text, origins }. Stages share the objects of the lines that stay.
function parseLine(raw) {
  const [, text, origin] = /^(.*?)(?:\t(\d+))?$/s.exec(raw);
  return { text, origins: origin ? [Number(origin)] : [] };
}

const inputStages = index.inputs.map((input) => ({
  ...input,
  lines: input.lines.map(([text, origins]) => ({ text, origins })),
  size: input.lines.length,
  fresh: true,
  properties: [],
  marks: "",
  graphs: [],
}));

// Walks the lines of the stage before and the edits together.
function applyEdits(before, edits, visit) {
  let at = 0;
  for (const [kept, dropped, added] of edits) {
    for (const end = at + kept; at < end; at++) visit(before[at], "");
    for (const end = at + dropped; at < end; at++) visit(before[at], "removed");
    for (const line of added) visit(line, "added");
  }
  for (; at < before.length; at++) visit(before[at], "");
}

function loadStages(kernel) {
  const trace = readData(`kernel-${kernel}`);
  let previous = null;
  for (const stage of trace.stages) {
    stage.before = stage.fresh ? [] : previous.lines;
    stage.idle = !stage.fresh && stage.edits.length === 0;
    if (stage.idle) {
      Object.assign(stage, { lines: previous.lines, marks: previous.marks, graphs: previous.graphs });
    } else {
      stage.edits.forEach((edit) => (edit[2] = edit[2].map(parseLine)));
      stage.graphs = stage.graphs.map((position) => trace.graphs[position]);
      stage.lines = [];
      applyEdits(stage.before, stage.edits, (line, change) => change === "removed" || stage.lines.push(line));
    }
    previous = stage;
  }
  return [...inputStages, ...trace.stages];
}

// The rows to show. Each knows its scope: the function it is in, and where its names are defined.
function rowsOf(stage, withRemoved) {
  const rows = [];
  let scope = { name: "", position: -1, definitions: new Map() };
  let shown = 0;
  applyEdits(stage.fresh ? stage.lines : stage.before, stage.fresh ? [] : stage.edits, (line, change) => {
    const removed = change === "removed";
    if (removed && !withRemoved) return;
    if (!removed && line.text.startsWith("function ") && line.text.endsWith("{")) {
      scope = { name: line.text.split("(")[0], position: scope.position + 1, definitions: new Map() };
    }
    const row = { line, change, scope, mark: removed ? " " : (stage.marks[shown++] ?? " ") };
    row.defines = /^\s*(%[\w.]+|v\d+)(?:: \S+)? =/.exec(line.text)?.[1];
    if (row.defines && !(removed && scope.definitions.has(row.defines))) scope.definitions.set(row.defines, row);
    rows.push(row);
  });
  return rows;
}

// What to follow after a click on a name, or on the rest of a row.
function trailOf(row, name) {
  const definition = name ? row.scope.definitions.get(name) : row;
  const trail = { name: name ?? row.defines, scope: row.scope.name, origins: new Set(definition?.line.origins) };
  return trail.name || trail.origins.size ? trail : null;
}

const sharesOrigin = (trail, line) => line.origins.some((origin) => trail.origins.has(origin));

// Phis and parameters have no origin, but they keep their names within a function.
function isFollowed(trail, row) {
  if (!trail) return false;
  if (trail.origins.size) return sharesOrigin(trail, row.line);
  return row.defines === trail.name && row.scope.name === trail.scope;
}

function isFollowedName(trail, row, name) {
  const definition = row.scope.definitions.get(name);
  if (definition) return isFollowed(trail, definition);
  return trail !== null && name === trail.name && row.scope.name === trail.scope;
}
