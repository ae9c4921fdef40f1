//! Tests of the scalar passes: a snapshot of each on small cases, and all on random functions.
//! The interpreter checks every one.

mod control;
mod generate;
mod loops;
mod memory;
mod random;
mod rules;

/// A function of two buffers and two integers, which starts with this text.
fn function(body: &str) -> String {
    format!("function @f(%p: ptr.global, %q: ptr.global, %x: i32, %n: i32) {{\nstart:\n{body}\n}}")
}

/// As [`function`], with a slot `$s` of this size.
fn with_slot(size: u32, body: &str) -> String {
    function(body).replacen("start:", &format!("slot $s size {size} align 4\nstart:"), 1)
}
