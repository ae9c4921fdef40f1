//! The maths functions, for `float` and `double`.

use crate::ir::{Builder, Builtin, Flags, Module, Type, Value};

/// Emits a maths builtin, or nothing if the types do not fit it.
pub(super) fn expand(
    _builder: &mut Builder<'_>,
    _module: &mut Module,
    _builtin: Builtin,
    _result: Type,
    _args: &[Value],
    _flags: Flags,
) -> Option<Value> {
    None
}
