//! The immediates that refine an operation: conditions, scopes, orders and the like.

use super::{Op, Scalar};

named_enum! {
    /// How `icmp` compares integers, bools or pointers.
    IntCond {
        Eq = "eq",
        Ne = "ne",
        Slt = "slt",
        Sle = "sle",
        Sgt = "sgt",
        Sge = "sge",
        Ult = "ult",
        Ule = "ule",
        Ugt = "ugt",
        Uge = "uge",
    }
}

impl IntCond {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Eq => Self::Ne,
            Self::Ne => Self::Eq,
            Self::Slt => Self::Sge,
            Self::Sle => Self::Sgt,
            Self::Sgt => Self::Sle,
            Self::Sge => Self::Slt,
            Self::Ult => Self::Uge,
            Self::Ule => Self::Ugt,
            Self::Ugt => Self::Ule,
            Self::Uge => Self::Ult,
        }
    }

    /// The condition that gives the same answer with the operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Eq | Self::Ne => self,
            Self::Slt => Self::Sgt,
            Self::Sle => Self::Sge,
            Self::Sgt => Self::Slt,
            Self::Sge => Self::Sle,
            Self::Ult => Self::Ugt,
            Self::Ule => Self::Uge,
            Self::Ugt => Self::Ult,
            Self::Uge => Self::Ule,
        }
    }

    /// Whether the operands are read as signed numbers.
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Slt | Self::Sle | Self::Sgt | Self::Sge)
    }
}

named_enum! {
    /// How `fcmp` compares. With a NaN operand, the `o` forms are false and the `u` forms true.
    FloatCond {
        Oeq = "oeq",
        One = "one",
        Olt = "olt",
        Ole = "ole",
        Ogt = "ogt",
        Oge = "oge",
        Ordered = "ord",
        Ueq = "ueq",
        Une = "une",
        Ult = "ult",
        Ule = "ule",
        Ugt = "ugt",
        Uge = "uge",
        Unordered = "uno",
    }
}

impl FloatCond {
    /// The condition that holds exactly when this one does not.
    pub fn negated(self) -> Self {
        match self {
            Self::Oeq => Self::Une,
            Self::One => Self::Ueq,
            Self::Olt => Self::Uge,
            Self::Ole => Self::Ugt,
            Self::Ogt => Self::Ule,
            Self::Oge => Self::Ult,
            Self::Ordered => Self::Unordered,
            Self::Ueq => Self::One,
            Self::Une => Self::Oeq,
            Self::Ult => Self::Oge,
            Self::Ule => Self::Ogt,
            Self::Ugt => Self::Ole,
            Self::Uge => Self::Olt,
            Self::Unordered => Self::Ordered,
        }
    }
}

named_enum! {
    /// The set of work-items that a barrier, fence or collective involves.
    Scope {
        WorkItem = "work_item",
        SubGroup = "sub_group",
        WorkGroup = "work_group",
        Device = "device",
    }
}

named_enum! {
    /// A C11 memory order.
    Order {
        Relaxed = "relaxed",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        Sequential = "seq_cst",
    }
}

named_enum! {
    /// What an `atomic` does at the pointer that is its first operand.
    /// All but `store` give the value that was there before.
    AtomicOp {
        /// No other operand.
        Load = "load",
        Store = "store",
        Exchange = "exchange",
        /// Takes the expected and then the new integer, and never fails spuriously.
        CompareExchange = "compare_exchange",
        Add = "add",
        Sub = "sub",
        And = "and",
        Or = "or",
        Xor = "xor",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        FAdd = "fadd",
        /// A NaN loses to a number.
        FMin = "fmin",
        /// A NaN loses to a number.
        FMax = "fmax",
    }
}

named_enum! {
    /// A fact about the launch or the running work-item, as an `i64`.
    /// Those that have no dimension are asked with dimension 0.
    Query {
        GlobalId = "global_id",
        LocalId = "local_id",
        GroupId = "group_id",
        GlobalSize = "global_size",
        /// Smaller than the enqueued size in the last group of an uneven range.
        LocalSize = "local_size",
        EnqueuedLocalSize = "enqueued_local_size",
        NumGroups = "num_groups",
        GlobalOffset = "global_offset",
        WorkDim = "work_dim",
        GlobalLinearId = "global_linear_id",
        LocalLinearId = "local_linear_id",
        SubGroupId = "sub_group_id",
        SubGroupLocalId = "sub_group_local_id",
        /// Smaller than the maximum in the last sub-group of a group.
        SubGroupSize = "sub_group_size",
        MaxSubGroupSize = "max_sub_group_size",
        NumSubGroups = "num_sub_groups",
        EnqueuedNumSubGroups = "enqueued_num_sub_groups",
    }
}

impl Query {
    /// Whether work-items of one group can get different answers.
    pub(crate) fn varies_within_group(self) -> bool {
        matches!(
            self,
            Self::GlobalId
                | Self::LocalId
                | Self::GlobalLinearId
                | Self::LocalLinearId
                | Self::SubGroupId
                | Self::SubGroupLocalId
                | Self::SubGroupSize
        )
    }
}

named_enum! {
    /// A request to the host, made through the launch's table of services.
    Service {
        /// The record holds the format's address and then the arguments.
        Printf = "printf",
        /// The record holds a request about child kernels or their events.
        Enqueue = "enqueue",
    }
}

impl AtomicOp {
    /// The operation that an integer atomic applies.
    pub(crate) fn integer_op(self) -> Option<Op> {
        Some(match self {
            Self::Add => Op::Add,
            Self::Sub => Op::Sub,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            _ => return None,
        })
    }

    /// The operand with which an integer atomic changes nothing.
    pub(crate) fn identity(self, scalar: Scalar) -> u64 {
        let all = scalar.mask();
        match self {
            Self::And | Self::UMin => all,
            Self::SMin => all >> 1,
            Self::SMax => all ^ all >> 1,
            _ => 0,
        }
    }
}

/// What the producer asks of the unroller, for one loop.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Unroll {
    /// Keep the loop.
    Never,
    /// Replace it with a copy of its body for each iteration.
    Fully,
    /// Repeat its body this many times, which is at least 2.
    By(u32),
}

impl Unroll {
    /// The hint to repeat the body this many times.
    pub(crate) fn by(factor: u32) -> Self {
        if factor < 2 { Self::Never } else { Self::By(factor) }
    }
}
