//! One kernel's way through the pipeline, as the data of the page.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::diff::edits;
use super::facts::{Facts, Subject, subjects};
use super::graph::Graph;
use crate::emit;
use crate::error::{Error, Result};
use crate::ir::{Id, Module, Value};
use crate::passes::{Context, Pass};
use crate::pipeline::Pipeline;

#[derive(Default, Serialize)]
pub(super) struct Trace {
    stages: Vec<Stage>,
    /// Each distinct graph once.
    graphs: Vec<Graph>,
    #[serde(skip)]
    graph_positions: FxHashMap<String, usize>,
    /// The text of the last stage.
    #[serde(skip)]
    text: String,
    /// The origins of the kernel's instructions.
    #[serde(skip)]
    pub(super) origins: BTreeSet<u32>,
    #[serde(skip)]
    pub(super) failure: Option<Error>,
}

#[derive(Default, Serialize)]
struct Stage {
    name: String,
    summary: String,
    properties: Vec<(&'static str, String)>,
    micros: f64,
    size: usize,
    /// Whether the text has nothing to do with that of the stage before.
    fresh: bool,
    /// From the stage before. A line that has an origin ends in a tab and that number.
    edits: Vec<(usize, usize, Vec<String>)>,
    /// A letter for each line: uniform, linear, varying or divergent. With no edits there are none.
    marks: String,
    graphs: Vec<usize>,
}

impl Trace {
    /// A pass that fails ends the trace with its message, since what led there is worth seeing.
    pub(super) fn new(module: &Module, pipeline: &Pipeline, context: &Context) -> Self {
        let mut trace = Self::default();
        for (_, function) in module.functions() {
            trace.origins.extend(
                function.insts().map(|inst| function[inst].loc.line).filter(|&line| line != 0),
            );
        }
        trace
            .add_ir(Stage { fresh: true, ..Stage::new("input", "The IR before any pass") }, module);
        if let Err(error) = trace.compile(module.clone(), pipeline, context) {
            trace.add_text(Stage::new("error", "Compilation stopped here"), error.to_string());
            trace.failure = Some(error);
        }
        trace
    }

    fn compile(
        &mut self,
        mut module: Module,
        pipeline: &Pipeline,
        context: &Context,
    ) -> Result<()> {
        let mut places = pipeline.places().into_iter();
        pipeline.run_observed(&mut module, context, |pass, module, time| {
            self.add_ir(Stage::of_pass(places.next().unwrap_or_default(), pass, time), module);
            Ok(())
        })?;
        if pipeline.check_lowered(&module).is_err() {
            return Ok(());
        }
        let clif = with_origins(&emit::clif(&module, &context.target)?, &module);
        self.add_text(Stage::new("Cranelift IR", "What Cranelift is given"), clif);
        let start = Instant::now();
        let assembly = emit::disassemble(&module, &context.target)?;
        let stage = Stage::new(
            "machine code",
            &format!("What Cranelift makes of it, for {}", context.target),
        );
        self.add_text(
            Stage { micros: micros(start.elapsed()), ..stage },
            with_origins(&assembly, &module),
        );
        Ok(())
    }

    fn add_ir(&mut self, mut stage: Stage, module: &Module) {
        stage.size = module.functions().map(|(_, function)| function.size()).sum();
        let printed = without_clutter(&module.to_string());
        let text: String = printed.lines().map(origin_after_tab).collect();
        if text != self.text {
            let facts = Facts::of(module);
            stage.marks =
                subjects(&printed, &facts).into_iter().map(|(_, about)| mark(about)).collect();
            stage.graphs = facts.iter().map(|facts| self.intern(Graph::new(facts))).collect();
        }
        self.push(stage, text);
    }

    fn add_text(&mut self, stage: Stage, text: String) {
        self.text.clear();
        let size = text.lines().filter(|line| line.starts_with(' ')).count();
        self.push(Stage { fresh: true, size, ..stage }, text);
    }

    fn push(&mut self, mut stage: Stage, text: String) {
        if text != self.text {
            let (old, new): (Vec<_>, Vec<_>) =
                (self.text.lines().collect(), text.lines().collect());
            let own = |lines: &[&str]| lines.iter().map(|&line| line.to_owned()).collect();
            stage.edits = edits(&old, &new)
                .into_iter()
                .map(|(kept, dropped, added)| (kept, dropped, own(added)))
                .collect();
        }
        self.stages.push(stage);
        self.text = text;
    }

    fn intern(&mut self, graph: Graph) -> usize {
        *self.graph_positions.entry(format!("{graph:?}")).or_insert_with(|| {
            self.graphs.push(graph);
            self.graphs.len() - 1
        })
    }
}

impl Stage {
    fn new(name: &str, summary: &str) -> Self {
        Self { name: name.to_owned(), summary: summary.to_owned(), ..Self::default() }
    }

    fn of_pass(place: String, pass: &Pass, time: Duration) -> Self {
        let properties = pass.contract().map(|(verb, set)| (verb, set.names())).collect();
        Self { properties, micros: micros(time), ..Self::new(&place, pass.summary) }
    }
}

fn micros(time: Duration) -> f64 {
    (time.as_secs_f64() * 1e7).round() / 10.0
}

/// Drops the file that origins claim to be in, and what only the host needs to know of a kernel.
fn without_clutter(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.starts_with("file ")).map(|line| {
        let described = line.rsplit_once(" info {\"").filter(|_| line.starts_with("kernel "));
        described.map_or(line, |(head, _)| head)
    });
    lines.flat_map(|line| [line, "\n"]).collect()
}

/// Turns the `!0:12:0` that ends a line of IR into a tab and `12`.
fn origin_after_tab(line: &str) -> String {
    let location = line.rsplit_once(" !").filter(|_| line.starts_with(' '));
    match location
        .and_then(|(code, place)| Some((code, place.split(':').nth(1)?.parse::<u32>().ok()?)))
    {
        Some((code, origin)) => format!("{code}\t{origin}\n"),
        None => format!("{line}\n"),
    }
}

fn mark(about: Option<(&Facts<'_>, Subject)>) -> char {
    match about {
        Some((facts, Subject::Definition(value))) if !facts.function.ty(value).is_void() => {
            facts.shape(value).map_or(' ', |shape| match shape.stride() {
                _ if shape.is_uniform() => 'u',
                Some(0) | None => 'v',
                Some(_) => 'l',
            })
        }
        Some((facts, Subject::Terminator(block))) if facts.diverges(block) => 'd',
        _ => ' ',
    }
}

/// Gives origins to the lines of a Cranelift listing that start with `@` and the id of a value.
fn with_origins(listing: &str, module: &Module) -> String {
    let mut functions = module.definitions().into_iter().map(|id| &module[id]);
    let mut function = None;
    let convert = |line: &str| {
        if line.starts_with("function ") {
            function = functions.next();
        }
        let located = line.strip_prefix('@').and_then(|line| {
            let (id, code) = line.split_once(' ')?;
            let (id, function) = (usize::from_str_radix(id, 16).ok()?, function?);
            (id < function.value_capacity()).then(|| (code, function[Value::new(id)].loc.line))
        });
        match located {
            Some((code, origin)) => format!("    {}\t{origin}\n", code.trim_start()),
            None if line.starts_with([' ', '\t']) => {
                format!("    {}\n", line.trim_start().replace('\t', " "))
            }
            None => format!("{line}\n"),
        }
    };
    listing.lines().map(convert).collect()
}
