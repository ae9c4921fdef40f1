//! The library functions that stay single instructions until they are expanded.
//!
//! The optimiser can then number, hoist and drop a `sin` as it would an `add`.

named_enum! {
    /// A pure function of the OpenCL library.
    ///
    /// Operands have the lanes of the result unless a variant says otherwise, so scalar operands
    /// of mixed forms such as `fmin(float4, float)` are splatted first. A function that writes a
    /// second result through a pointer is two builtins.
    Builtin {
        Acos = "acos",
        Acosh = "acosh",
        Acospi = "acospi",
        Asin = "asin",
        Asinh = "asinh",
        Asinpi = "asinpi",
        Atan = "atan",
        Atan2 = "atan2",
        Atanh = "atanh",
        Atanpi = "atanpi",
        Atan2pi = "atan2pi",
        Cbrt = "cbrt",
        Copysign = "copysign",
        Cos = "cos",
        Cosh = "cosh",
        Cospi = "cospi",
        Erfc = "erfc",
        Erf = "erf",
        Exp = "exp",
        Exp2 = "exp2",
        Exp10 = "exp10",
        Expm1 = "expm1",
        Fdim = "fdim",
        Fmax = "fmax",
        Fmin = "fmin",
        /// Also `OpFRem`.
        Fmod = "fmod",
        /// `OpFMod`: the remainder with the sign of the divisor.
        FlooredMod = "floored_mod",
        /// The other result of `fract` is `floor`.
        Fract = "fract",
        Frexp = "frexp",
        /// Gives `i32` lanes.
        FrexpExponent = "frexp_exponent",
        Hypot = "hypot",
        /// Gives `i32` lanes.
        Ilogb = "ilogb",
        /// The second operand has `i32` lanes.
        Ldexp = "ldexp",
        Lgamma = "lgamma",
        /// Gives `i32` lanes.
        LgammaSign = "lgamma_sign",
        Log = "log",
        Log2 = "log2",
        Log10 = "log10",
        Log1p = "log1p",
        Logb = "logb",
        Maxmag = "maxmag",
        Minmag = "minmag",
        /// The other result of `modf` is `round_to_zero`.
        Modf = "modf",
        /// The operand has integer lanes.
        Nan = "nan",
        Nextafter = "nextafter",
        Pow = "pow",
        /// The second operand has `i32` lanes.
        Pown = "pown",
        Powr = "powr",
        Remainder = "remainder",
        /// Gives `i32` lanes. The other result of `remquo` is `remainder`.
        RemquoQuotient = "remquo_quotient",
        /// The second operand has `i32` lanes.
        Rootn = "rootn",
        Round = "round",
        Rsqrt = "rsqrt",
        Sin = "sin",
        Sinh = "sinh",
        Sinpi = "sinpi",
        Tan = "tan",
        Tanh = "tanh",
        Tanpi = "tanpi",
        Tgamma = "tgamma",
        NativeCos = "native_cos",
        NativeExp = "native_exp",
        NativeExp2 = "native_exp2",
        NativeExp10 = "native_exp10",
        NativeLog = "native_log",
        NativeLog2 = "native_log2",
        NativeLog10 = "native_log10",
        NativePowr = "native_powr",
        NativeSin = "native_sin",
        NativeTan = "native_tan",

        FClamp = "fclamp",
        Degrees = "degrees",
        Mix = "mix",
        Radians = "radians",
        Step = "step",
        Smoothstep = "smoothstep",
        Sign = "sign",

        Cross = "cross",
        /// Gives one lane.
        Dot = "dot",
        /// Gives one lane.
        Distance = "distance",
        /// Gives one lane.
        Length = "length",
        Normalize = "normalize",
        /// Gives one lane.
        FastDistance = "fast_distance",
        /// Gives one lane.
        FastLength = "fast_length",
        FastNormalize = "fast_normalize",

        /// Gives `bool` lanes.
        IsInf = "is_inf",
        /// Gives `bool` lanes.
        IsFinite = "is_finite",
        /// Gives `bool` lanes.
        IsNormal = "is_normal",
        /// Gives `bool` lanes.
        SignBit = "sign_bit",

        SAbs = "s_abs",
        SAbsDiff = "s_abs_diff",
        UAbsDiff = "u_abs_diff",
        SAddSat = "s_add_sat",
        UAddSat = "u_add_sat",
        SSubSat = "s_sub_sat",
        USubSat = "u_sub_sat",
        SHadd = "s_hadd",
        UHadd = "u_hadd",
        SRhadd = "s_rhadd",
        URhadd = "u_rhadd",
        SMadSat = "s_mad_sat",
        UMadSat = "u_mad_sat",
        /// `OpSMod`: the remainder with the sign of the divisor.
        SMod = "s_mod",
        /// Takes the high and the low half, and gives lanes twice as wide.
        Upsample = "upsample",
        BitReverse = "bit_reverse",
        /// Takes base, insert, offset and count, all of the result's type.
        BitFieldInsert = "bit_field_insert",
        /// Takes base, offset and count, all of the result's type.
        BitFieldSExtract = "bit_field_s_extract",
        /// Takes base, offset and count, all of the result's type.
        BitFieldUExtract = "bit_field_u_extract",

        /// All three operands have the result's type, which may be a float.
        Bitselect = "bitselect",
        /// Takes a vector of any length and integer indices.
        Shuffle = "shuffle",
        /// Takes two vectors of one length and integer indices.
        Shuffle2 = "shuffle2",
    }
}

named_enum! {
    /// How a conversion reads its operand or writes its result.
    Numeric {
        Signed = "s",
        Unsigned = "u",
        Float = "f",
    }
}

named_enum! {
    /// Which way a conversion rounds a value that the result cannot hold exactly.
    Rounding {
        NearestEven = "rte",
        TowardZero = "rtz",
        Up = "rtp",
        Down = "rtn",
    }
}

named_enum! {
    /// How a reduction or scan combines two values.
    Combine {
        Add = "add",
        Mul = "mul",
        SMin = "smin",
        SMax = "smax",
        UMin = "umin",
        UMax = "umax",
        And = "and",
        Or = "or",
        Xor = "xor",
        FAdd = "fadd",
        FMul = "fmul",
        FMin = "fmin",
        FMax = "fmax",
    }
}

named_enum! {
    /// Which work-items' values go into the result of `group_combine`. They combine in id order.
    Span {
        /// All active items. `all` and `any` reduce bools with `and` and `or`.
        Reduce = "reduce",
        InclusiveScan = "inclusive",
        ExclusiveScan = "exclusive",
        /// The active items of a cluster, whose size is a second, `i32` operand.
        Clustered = "clustered",
    }
}

named_enum! {
    /// How `group_exchange` passes values between work-items.
    Exchange {
        /// Takes a value and an `i32` id within the scope, and gives that item's value.
        /// An id in a sub-group wraps at its full size. Broadcasts, shuffles and rotations compute the id first.
        Read = "read",
        /// Takes a bool, and gives an `i32` with a bit for each active item of the sub-group that
        /// passed true. Electing, counting and finding are arithmetic on it.
        Ballot = "ballot",
    }
}

impl Combine {
    /// The operation that folds in one more value. A float's minimum and maximum compare instead.
    pub(crate) fn op(self) -> Option<super::Op> {
        use super::Op;
        Some(match self {
            Self::FMin | Self::FMax => return None,
            Self::Add => Op::Add,
            Self::Mul => Op::Mul,
            Self::SMin => Op::SMin,
            Self::SMax => Op::SMax,
            Self::UMin => Op::UMin,
            Self::UMax => Op::UMax,
            Self::And => Op::And,
            Self::Or => Op::Or,
            Self::Xor => Op::Xor,
            Self::FAdd => Op::FAdd,
            Self::FMul => Op::FMul,
        })
    }

    /// The lane that a reduction or scan starts from.
    pub(crate) fn identity(self, scalar: super::Scalar) -> u64 {
        match self {
            Self::Add | Self::Or | Self::Xor | Self::UMax | Self::FAdd => 0,
            Self::Mul => 1,
            Self::And | Self::UMin => scalar.mask(),
            Self::SMin => scalar.mask() >> 1,
            Self::SMax => (scalar.mask() >> 1) + 1,
            Self::FMul => super::eval::encode_float(scalar, 1.0),
            Self::FMin => super::eval::encode_float(scalar, f64::INFINITY),
            Self::FMax => super::eval::encode_float(scalar, f64::NEG_INFINITY),
        }
    }
}
