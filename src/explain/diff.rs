//! What a pass changed, line by line.

use rustc_hash::FxHashSet;
use similar::{Algorithm, DiffOp, capture_diff_slices};

/// Lines of context around a change.
const CONTEXT: usize = 3;

/// Keep some lines of the old text, then drop some, then add these.
pub(super) type Edit<'a> = (usize, usize, &'a [&'a str]);

/// The edits that make `new` of `old`. Lines after the last edit are kept.
pub(super) fn edits<'a>(old: &[&str], new: &'a [&'a str]) -> Vec<Edit<'a>> {
    let (mut edits, mut kept, mut next) = (Vec::new(), 0, (0, 0));
    for (from, to) in matches(old, new).into_iter().chain([(old.len(), new.len())]) {
        if (from, to) != next {
            edits.push((std::mem::take(&mut kept), from - next.0, &new[next.1..to]));
        }
        (kept, next) = (kept + 1, (from + 1, to + 1));
    }
    edits
}

/// The positions of the lines that stay.
fn matches(old: &[&str], new: &[&str]) -> Vec<(usize, usize)> {
    // Finding a diff takes time in proportion to its size, so lines that plainly differ go first.
    fn shared<'a>(own: &[&'a str], other: &[&str]) -> (Vec<usize>, Vec<&'a str>) {
        let other: FxHashSet<_> = other.iter().collect();
        own.iter().enumerate().filter(|(_, line)| other.contains(line)).unzip()
    }
    let ((old_places, old), (new_places, new)) = (shared(old, new), shared(new, old));
    let ops = capture_diff_slices(Algorithm::Patience, &old, &new);
    let equal = ops.iter().filter(|op| matches!(op, DiffOp::Equal { .. }));
    let pairs = equal.flat_map(|op| op.old_range().zip(op.new_range()));
    pairs.map(|(from, to)| (old_places[from], new_places[to])).collect()
}

/// The hunks of a unified diff.
pub(crate) fn unified(old: &str, new: &str) -> String {
    let (old, new): (Vec<_>, Vec<_>) = (old.lines().collect(), new.lines().collect());
    let (mut rows, mut rest) = (Vec::new(), old.iter());
    for (kept, dropped, added) in edits(&old, &new) {
        rows.extend(rest.by_ref().take(kept).map(|line| (' ', line)));
        rows.extend(rest.by_ref().take(dropped).map(|line| ('-', line)));
        rows.extend(added.iter().map(|line| ('+', line)));
    }
    rows.extend(rest.map(|line| (' ', line)));

    let is_shown = |at: usize| {
        let near = &rows[at.saturating_sub(CONTEXT)..rows.len().min(at + CONTEXT + 1)];
        near.iter().any(|row| row.0 != ' ')
    };
    let marked: Vec<_> = rows.iter().enumerate().map(|(at, row)| (is_shown(at), row)).collect();
    let (mut out, mut from, mut to) = (String::new(), 1, 1);
    for hunk in marked.chunk_by(|a, b| a.0 == b.0) {
        let count = |other: char| hunk.iter().filter(|(_, row)| row.0 != other).count();
        if hunk[0].0 {
            out += &format!("@@ -{from},{} +{to},{} @@\n", count('+'), count('-'));
            out.extend(hunk.iter().map(|(_, (mark, line))| format!("{mark}{line}\n")));
        }
        (from, to) = (from + count('+'), to + count('-'));
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distant_changes_get_their_own_hunks() {
        let lines = |text: &str| text.chars().map(|c| format!("{c}\n")).collect::<String>();
        let diff = unified(&lines("abcdefghijkl"), &lines("aXYcdefghijk"));
        assert_eq!(
            diff,
            "@@ -1,5 +1,6 @@\n a\n-b\n+X\n+Y\n c\n d\n e\n@@ -9,4 +10,3 @@\n i\n j\n k\n-l\n"
        );
        assert_eq!(unified("a\n", "a\n"), "");
    }
}
