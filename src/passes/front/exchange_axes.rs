//! Makes a kernel take x for y or z and that axis for x, when the runtime launches it that way round.
//!
//! Known as loop interchange, on the loops over work-items that later passes make. Vectors lie
//! along x, so a kernel whose addresses are consecutive in y or z runs faster turned over. The runtime
//! exchanges the range too, and every work-item runs once as before, in another order. It asks
//! only for kernels that cannot see their linear ids, sub-groups or collectives.
//!
//! ```text
//! %row = query.global_id.0     =>     %row = query.global_id.1
//! ```

use crate::ir::{Function, Op, Query};
use crate::passes::{Context, Pass};

pub(crate) const PASS: Pass =
    Pass::per_function("exchange-axes", "Exchange x with another axis, if the launch does", run)
        .known_as("loop interchange");

fn run(function: &mut Function, context: &Context) {
    if context.packet_axis == 0 {
        return;
    }
    for value in function.insts().collect::<Vec<_>>() {
        if let Op::Query(query, axis) = &mut function[value].op
            && *query != Query::WorkDim
            && (*axis == 0 || *axis == context.packet_axis)
        {
            *axis ^= context.packet_axis;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::PASS;
    use crate::passes::Context;
    use crate::testing::{check_passes, context};

    /// The kernel is symmetric, since the interpreter's range is not exchanged.
    #[test]
    fn x_and_y_change_places_and_z_stays() {
        let text = "spirlift 1
            kernel \"k\" @k per_item
            function @k(%out: ptr.global) {
            start:
              %x: i64 = query.global_id.0
              %y: i64 = query.global_id.1
              %z: i64 = query.global_id.2
              %across: i64 = add %x, %y
              %index: i64 = add %across, %z
              %to: ptr.global = ptr_add %out, %index
              store.1 %to, 1:i8
              return
            }";
        check_passes(&[PASS], &Context { packet_axis: 1, ..context() }, "ids", text);
    }
}
