//! What a builtin does, in the terms in which the writer says it in SPIR-V.

use rspirv::spirv::{BuiltIn, MemorySemantics, Op, OpenclStd100Op as ClOp, Scope};

#[derive(Clone, Copy, Debug)]
pub(in crate::opencl_c) enum Meaning {
    /// An instruction of `OpenCL.std`. A scalar argument stands for every lane of the result.
    Extended(ClOp),
    /// One such instruction for signed integers, and another for unsigned ones.
    Integer(ClOp, ClOp),
    /// The same, and a third for floats.
    Common(ClOp, ClOp, ClOp),
    /// A core instruction that takes the arguments as they are.
    Core(Op),
    /// A core instruction that gives `bool`s, which become 1 in a scalar and -1 in a vector.
    Test(Op),
    /// `any` or `all`, of the top bits.
    Vote(Op),
    /// With a third argument, it adds to that and saturates.
    Dot,
    /// The same, of four bytes in each `uint`. Says which sides are signed.
    PackedDot([bool; 2]),
    Convert,
    /// The instructions for a scalar and for a vector.
    Load(ClOp, ClOp),
    /// The same, and the two that take a rounding mode.
    Store([ClOp; 2], [ClOp; 2]),

    /// One dimension of a builtin variable, and what a dimension past the third gives.
    Dimension(BuiltIn, u8),
    Variable(BuiltIn),
    Barrier(Scope),
    /// A fence for the work-group, or with three arguments one that states its order and scope.
    Fence(MemorySemantics),
    /// The flags of the fence that suits a generic pointer.
    FenceFor,
    /// An atomic function of OpenCL C 1, which is relaxed.
    OldAtomic(Atomic),
    /// One from GCC, which takes the same arguments and is sequentially consistent.
    SyncAtomic(Atomic),
    /// One from C11, which is sequentially consistent unless its arguments say otherwise.
    Atomic(Atomic),
    AtomicInit,
    AsyncCopy,

    /// An instruction that takes the scope, and then the arguments.
    Group(Scope, Op),
    /// The same, but it gives a `bool`.
    GroupTest(Scope, Op),
    /// The same, but it takes a `bool` too.
    GroupVote(Scope, Op),
    Ballot,
    CountBallot,
    Broadcast(Scope),
    NonUniformBroadcast,
    /// A reduction or scan, whose suffixes say which.
    Combine(Collective),

    ReadImage,
    WriteImage,
    QueryImage(ImageQuery),
    /// The instructions for a buffer and for an image.
    BlockIo(Op, Op),
    /// An `ndrange_t` of this many dimensions.
    Range(u8),
    Gnu(Gnu),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opencl_c) enum Atomic {
    Load,
    Store,
    Exchange,
    CompareExchange,
    Add,
    Subtract,
    Increment,
    Decrement,
    Min,
    Max,
    And,
    Or,
    Xor,
    TestAndSet,
    Clear,
}

/// Which work-items a reduction or scan is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opencl_c) enum Collective {
    WorkGroup,
    SubGroup,
    /// Those of the sub-group that reach it.
    NonUniform,
    /// Those of a cluster that reach it.
    Clustered,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opencl_c) enum ImageQuery {
    /// The width, height or depth.
    Size(u8),
    Sizes,
    Layers,
    ChannelType,
    ChannelOrder,
}

/// What programs take from GCC and clang.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::opencl_c) enum Gnu {
    /// Gives its first argument, if it gives anything.
    Hint,
    /// An instruction of `OpenCL.std`, whose result becomes an `int`.
    Count(ClOp),
    FirstSet,
    Parity,
    SwapBytes,
    RotateRight,
    /// `IAdd`, `ISub` or `IMul`, which stores its result and says whether it overflowed.
    Overflows(Op),
    Copy,
    Move,
    Fill,
}
