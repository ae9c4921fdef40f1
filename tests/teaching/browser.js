// Uses the page as a reader does, through keys and clicks, and looks only at what it shows.

const all = (selector) => [...document.querySelectorAll(selector)];
const shown = (id) => document.getElementById(id).textContent;
const press = (key) => document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
const choose = (name) => all(".stage").find((button) => button.firstChild.textContent === name).click();
const followed = () => all(".line.followed:not(.removed)").map((line) => line.textContent);

function expect(holds, what) {
  if (!holds) throw new Error(`in ${shown("name")}, expected ${what}`);
}

function report(test) {
  try {
    test();
    document.body.dataset.verdict = "passed";
  } catch (error) {
    document.body.dataset.verdict = error.message;
  }
}

function stepToTheEnd(visit) {
  for (let last; last !== shown("name"); press("ArrowRight")) {
    last = shown("name");
    visit();
  }
  expect(shown("name") === "machine code", "the last stage");
}

function stepAndFollow() {
  expect(shown("name") === "SPIR-V", "the first stage");
  press("ArrowRight");
  expect(shown("name") === "input", "one step forward");
  press("ArrowLeft");
  expect(shown("name") === "SPIR-V", "one step back");

  choose("promote");
  expect(all(".line.removed").length > 0 && shown("summary").includes("SSA"), "a diff and a description");
  choose("close-loops");
  for (const part of [".node.header", ".edge.back", ".edge.divergent", ".barrier", ".region"]) {
    expect(all(`#graph ${part}`).length > 0, part);
  }
  const colours = ["u", "l", "v"].map((mark) => getComputedStyle(all(`.value.${mark}`)[0]).color);
  expect(new Set(colours).size === 3, "three colours of values");

  all(".line").find((line) => line.textContent.includes("f32 = load")).querySelector(".value").click();
  choose("SPIR-V");
  expect(followed().length === 1 && followed()[0].includes("OpLoad"), "the load's origin");
  stepToTheEnd(() => expect(followed().length > 0, "the followed load"));
  choose("vectorise");
  expect(/ [1-9]\d+ lines| [2-9] lines/.test(shown("following")), "a load for each width");
  press("Escape");
  expect(followed().length === 0, "nothing to be followed");
}

function showsAsText(name) {
  expect(shown("kernels") === name && shown("functions") === name, "the name in the menus");
  expect(shown("code").includes(name.slice(0, 20)), "the name in the code");
  stepToTheEnd(() => expect(all("img").length === 0 && document.title !== "owned", "no markup"));
}
