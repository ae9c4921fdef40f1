//! Lowered IR to machine code, through Cranelift.
