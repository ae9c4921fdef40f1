// Draws a control-flow graph. Blocks come in an order in which forward edges go down.

const BOX = { width: 78, height: 28, across: 98, down: 52, lane: 9 };
const REGION_HUES = [210, 45, 165, 305, 15, 95, 250];
const MOST_BLOCKS = 1500;

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

// Each block goes one level below the lowest block that leads to it.
function place(nodes) {
  const levels = nodes.map(() => 0);
  const rows = [];
  nodes.forEach((node, at) => {
    for (const to of node.to) if (to > at) levels[to] = Math.max(levels[to], levels[at] + 1);
    (rows[levels[at]] ??= []).push(at);
  });
  return nodes.map((_, at) => {
    const row = rows[levels[at]];
    const x = (row.indexOf(at) - (row.length - 1) / 2) * BOX.across;
    return { x, y: levels[at] * BOX.down, level: levels[at] };
  });
}

// Edges that skip levels run in lanes beside the blocks: forward on the right, back on the left.
function route(nodes, places) {
  const edges = nodes.flatMap((node, from) => node.to.map((to) => ({ from, to, back: to <= from })));
  const span = (edge) => [places[edge.from].level, places[edge.to].level].sort((a, b) => a - b);
  const length = (edge) => span(edge)[1] - span(edge)[0];
  const reach = { true: [], false: [] };
  for (const { x, level } of places) {
    reach.true[level] = reach.false[level] = Math.max(reach.true[level] ?? 0, Math.abs(x) + BOX.width / 2);
  }
  for (const edge of edges.sort((a, b) => length(a) - length(b))) {
    const [a, b] = [places[edge.from], places[edge.to]];
    const [start, end] = [a.y + BOX.height, b.y];
    if (!edge.back && length(edge) === 1) {
      edge.path = `M${a.x},${start} C${a.x},${start + 12} ${b.x},${end - 16} ${b.x},${end}`;
      continue;
    }
    const [top, bottom] = span(edge);
    const [first, last] = edge.back ? [top, bottom + 1] : [top + 1, bottom];
    const side = edge.back ? -1 : 1;
    edge.lane = Math.max(...reach[edge.back].slice(first, last)) + BOX.lane;
    reach[edge.back].fill(edge.lane, first, last);
    const [x, out, into] = [side * edge.lane, a.x + side * 22, b.x + side * 22];
    edge.path = `M${out},${start} V${start + 7} H${x} V${end - 12} H${into} V${end}`;
  }
  return edges;
}

function drawNode(node, { x, y }, choose) {
  const { width, height } = BOX;
  const parts = [svg("rect", { class: "fill", width, height })];
  const paint = (region, box) => parts.push(svg("rect", { class: "region", style: `--hue: ${REGION_HUES[region % REGION_HUES.length]}`, ...box }));
  const share = width / node.regions.length;
  node.regions.forEach((region, at) => paint(region, { x: at * share, width: share, height }));
  if (node.barriers.length) {
    paint(node.barriers.at(-1), { y: height - 7, width, height: 7 });
    parts.push(svg("rect", { class: "barrier", x: -3, y: height - 10, width: width + 6, height: 3 }));
  }
  for (let depth = 0; depth < Math.min(node.depth, 4); depth++) {
    parts.push(svg("rect", { class: "nest", x: 3 + 4 * depth, y: 3, width: 2, height: 13 }));
  }
  const notes = [
    node.label,
    node.depth && `loop depth ${node.depth}`,
    node.divergent && "divergent branch",
    node.regions.length && `region ${node.regions.join(" or ")}`,
    node.barriers.length && `a barrier starts region ${node.barriers.join(", ")}`,
  ];
  const group = svg(
    "g",
    { class: node.header ? "node header" : "node", transform: `translate(${x - width / 2},${y})` },
    svg("title", {}, notes.filter(Boolean).join("\n")),
    ...parts,
    svg("rect", { class: "box", width, height, rx: 2 }),
    svg("text", { x: width / 2, y: node.barriers.length ? 14 : 18 }, node.label.slice(0, 10)),
  );
  group.addEventListener("click", () => choose(node.label));
  return group;
}

function drawGraph({ nodes }, choose) {
  if (nodes.length > MOST_BLOCKS) return `${nodes.length} blocks are too many to draw.`;
  const places = place(nodes);
  const edges = route(nodes, places);
  const half = 6 + Math.max(...places.map(({ x }) => x + BOX.width / 2), ...edges.map((edge) => edge.lane ?? 0));
  const height = Math.max(...places.map(({ y }) => y)) + BOX.height + 30;
  const arrow = { id: "arrow", viewBox: "0 0 6 6", refX: 6, refY: 3, markerWidth: 6, markerHeight: 6, markerUnits: "userSpaceOnUse", orient: "auto" };
  const drawEdge = ({ from, back, path }) =>
    svg("path", { class: `edge ${back ? "back" : ""} ${nodes[from].divergent ? "divergent" : ""}`, d: path, "marker-end": "url(#arrow)" });
  return svg(
    "svg",
    { width: 2 * half, height, viewBox: `${-half} -16 ${2 * half} ${height}`, role: "img", "aria-label": "Control-flow graph" },
    svg("marker", arrow, svg("path", { class: "arrow", d: "M0,0 L6,3 L0,6 z" })),
    ...edges.map(drawEdge),
    ...nodes.map((node, at) => drawNode(node, places[at], choose)),
  );
}
