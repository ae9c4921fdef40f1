//! Tests of the scalar and shape passes together.

mod generate;
mod random;
