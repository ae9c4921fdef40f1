//! The reference interpreter, for the IR at any stage.
