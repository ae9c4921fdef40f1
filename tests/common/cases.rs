//! Launches with known results, and the reader of those that are in piglit's program format.

use std::collections::BTreeMap;

use spirlift::NdRange;

use super::{Input, Outcome, buffer, elements, fixture_path};

/// One launch of a kernel, and what it must leave in its buffers.
pub struct Case {
    pub kernel: String,
    pub global: Vec<usize>,
    pub local: Vec<usize>,
    pub inputs: Vec<Input>,
    pub expected: Vec<(usize, Expected)>,
}

pub enum Expected {
    Bytes(Vec<u8>),
    /// Bytes that may each be off by one.
    RoundedBytes(Vec<u8>),
    /// Floats that may be off by this much, or by this fraction if they are above 1.
    Floats(Vec<f64>, f64),
    Doubles(Vec<f64>, f64),
}

impl Case {
    pub fn range(&self) -> NdRange {
        NdRange::new(&self.global).with_local(&self.local)
    }

    #[track_caller]
    pub fn check(&self, outcome: &Outcome) {
        for (argument, expected) in &self.expected {
            let bytes = &outcome.buffers[*argument];
            let widen = |bytes: &[u8]| bytes.iter().copied().map(f64::from).collect::<Vec<_>>();
            let (found, wanted, tolerance) = match expected {
                Expected::Bytes(wanted) => (widen(bytes), widen(wanted), (0.0, 0.0)),
                Expected::RoundedBytes(wanted) => (widen(bytes), widen(wanted), (1.0, 0.0)),
                Expected::Floats(wanted, error) => (
                    elements::<f32>(bytes).into_iter().map(f64::from).collect(),
                    wanted.clone(),
                    (*error, *error),
                ),
                Expected::Doubles(wanted, error) => {
                    (elements(bytes), wanted.clone(), (*error, *error))
                }
            };
            let place =
                format!("{}, local size {:?}, argument {argument}", self.kernel, self.local);
            assert_eq!(found.len(), wanted.len(), "{place}");
            for (index, (found, wanted)) in found.into_iter().zip(wanted).enumerate() {
                let allowed = f64::max(tolerance.0, tolerance.1 * wanted.abs());
                assert!(
                    (found - wanted).abs() <= allowed,
                    "{place}: [{index}] is {found}, not {wanted}"
                );
            }
        }
    }
}

/// The names of the files in `tests/fixtures/cases`, without `.cl`.
pub fn names() -> Vec<String> {
    let files = std::fs::read_dir(fixture_path("cases")).unwrap();
    let files = files.map(|file| file.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> =
        files.filter_map(|file| Some(file.strip_suffix(".cl")?.to_owned())).collect();
    names.sort();
    names
}

/// The launches that `tests/fixtures/cases/{name}.cl` states in its opening comment.
pub fn read(name: &str) -> Vec<Case> {
    let text = std::fs::read_to_string(fixture_path(&format!("cases/{name}.cl"))).unwrap();
    let (comment, _) = text.split_once("!*/").unwrap();
    let cases: Vec<_> = comment.split("[test]").skip(1).map(read_test).collect();
    assert!(cases.iter().any(|case| !case.expected.is_empty()), "{name} expects nothing");
    cases
}

fn read_test(section: &str) -> Case {
    let fields = || section.lines().filter_map(|line| line.split_once(": "));
    let field = |name| fields().find(|(key, _)| *key == name).unwrap().1;
    let dimensions = field("dimensions").parse().unwrap();
    let sizes =
        |name| field(name).split(' ').take(dimensions).map(|size| size.parse().unwrap()).collect();

    let mut inputs = BTreeMap::new();
    let mut expected = Vec::new();
    for (key, line) in fields().filter(|(key, _)| key.starts_with("arg_")) {
        let mut words = line.split_whitespace().peekable();
        let position: usize = words.next().unwrap().parse().unwrap();
        let is_buffer = words.next_if_eq(&"buffer").is_some();
        let element = words.next().unwrap().split(|c: char| !c.is_alphabetic()).next().unwrap();
        let bytes: Vec<u8> = words.flat_map(|word| encode(element, word)).collect();
        if key == "arg_in" {
            inputs.insert(position, if is_buffer { buffer(&bytes) } else { Input::Value(bytes) });
        } else {
            inputs.entry(position).or_insert_with(|| buffer(&vec![0xcd_u8; bytes.len()]));
            expected.push((position, Expected::Bytes(bytes)));
        }
    }
    Case {
        kernel: field("kernel_name").to_owned(),
        global: sizes("global_size"),
        local: sizes("local_size"),
        inputs: inputs.into_values().collect(),
        expected,
    }
}

fn encode(element: &str, word: &str) -> Vec<u8> {
    let size = match element.trim_start_matches('u') {
        "float" => return word.parse::<f32>().unwrap().to_le_bytes().to_vec(),
        "char" => 1,
        "short" => 2,
        "int" => 4,
        "long" => 8,
        other => panic!("unknown type {other}"),
    };
    word.parse::<i128>().unwrap().to_le_bytes()[..size].to_vec()
}
