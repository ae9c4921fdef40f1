//! Reading SPIR-V into the IR.
