//! Every builtin function, in the order of the specification's sections.
//!
//! [`signatures`](super::signatures) explains the notation. Functions whose types no list can give,
//! such as `printf` and `read_pipe`, are the checker's intrinsics.

use rspirv::spirv::OpenclStd100Op::*;
use rspirv::spirv::Scope::{Subgroup, Workgroup};
use rspirv::spirv::{BuiltIn as In, MemorySemantics, Op};

use super::Meaning::{self, *};
use super::signatures::Domain::{self, Images, Numbers};
use super::signatures::{Scalars, set_of};
use super::suffixes::*;
use super::{Atomic as A, Collective, Gnu as G, ImageQuery as Q};
use crate::opencl_c::types::Image::{self, *};
use crate::opencl_c::types::Scalar::*;

/// Functions that have the same overloads.
pub(super) struct Family {
    pub(super) domain: Domain,
    pub(super) signatures: &'static str,
    /// The stem of each name, and its meaning.
    pub(super) members: &'static [(&'static str, Meaning)],
    pub(super) suffixes: &'static [Part],
    pub(super) needs: Needs,
    pub(super) is_in_libm: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Needs {
    Nothing,
    Version2,
    Extension(&'static str),
}

const fn of(
    domain: Domain,
    signatures: &'static str,
    members: &'static [(&'static str, Meaning)],
) -> Family {
    Family { domain, signatures, members, suffixes: &[], needs: Needs::Nothing, is_in_libm: false }
}

impl Family {
    const fn then(self, suffixes: &'static [Part]) -> Self {
        Self { suffixes, ..self }
    }

    const fn since_2(self) -> Self {
        Self { needs: Needs::Version2, ..self }
    }

    const fn from(self, extension: &'static str) -> Self {
        Self { needs: Needs::Extension(extension), ..self }
    }

    const fn libm(self) -> Self {
        Self { is_in_libm: true, ..self }
    }
}

/// Functions that are the instruction of `OpenCL.std` with the same name.
macro_rules! same {
    ($($name:ident)*) => { &[$((stringify!($name), Extended($name))),*] };
}

const FLOAT: Scalars = set_of(&[Half, Float, Double]);
const SIGNED: Scalars = set_of(&[Char, Short, Int, Long]);
const INTEGER: Scalars = SIGNED | set_of(&[UChar, UShort, UInt, ULong]);
const INT_32: Scalars = set_of(&[Int, UInt]);
const INT_64: Scalars = set_of(&[Long, ULong]);
const ANY_LENGTH: &[u8] = &[1, 2, 3, 4, 8, 16];

const FIXED: Domain = one(set_of(&[Int]));
const FLOATS: Domain = Numbers(FLOAT, ANY_LENGTH);
const SINGLES: Domain = Numbers(set_of(&[Float]), ANY_LENGTH);
const INTEGERS: Domain = Numbers(INTEGER, ANY_LENGTH);
const NUMBERS: Domain = Numbers(INTEGER | FLOAT, ANY_LENGTH);
const SCALARS: Domain = one(INTEGER | FLOAT);
const POINTS: Domain = Numbers(FLOAT, &[1, 2, 3, 4]);
const ATOMIC_INTEGERS: Domain = one(INT_32 | INT_64);
const ATOMICS: Domain = one(INT_32 | INT_64 | set_of(&[Float, Double]));
const WIDE_SCALARS: Domain = one(INT_32 | INT_64 | FLOAT);
const COLOURS: &[Image] = &[D1, D1Array, D1Buffer, D2, D2Array, D3];
const IMAGES: &[Image] = &[D1, D1Array, D1Buffer, D2, D2Array, D2Depth, D2ArrayDepth, D3];
const PLANES: &[Image] = &[D2, D2Array, D2Depth, D2ArrayDepth, D3];

/// Scalars, or vectors of the length that the name spells.
const fn one(elements: Scalars) -> Domain {
    Numbers(elements, &[1])
}

const BLOCK_READ: &str = "shared const S* -> T | readable, int2 -> T";
const BLOCK_WRITE: &str = "shared S*, T -> void | writable, int2, T -> void";
const READ_BLOCK: Meaning = BlockIo(Op::SubgroupBlockReadINTEL, Op::SubgroupImageBlockReadINTEL);
const WRITE_BLOCK: Meaning = BlockIo(Op::SubgroupBlockWriteINTEL, Op::SubgroupImageBlockWriteINTEL);

#[rustfmt::skip]
pub(super) static TABLE: &[Family] = &[
    // Work-items.
    of(FIXED, "uint -> size_t", &[
        ("get_global_id", Dimension(In::GlobalInvocationId, 0)),
        ("get_local_id", Dimension(In::LocalInvocationId, 0)),
        ("get_group_id", Dimension(In::WorkgroupId, 0)),
        ("get_global_offset", Dimension(In::GlobalOffset, 0)),
        ("get_global_size", Dimension(In::GlobalSize, 1)),
        ("get_local_size", Dimension(In::WorkgroupSize, 1)),
        ("get_num_groups", Dimension(In::NumWorkgroups, 1)),
    ]),
    of(FIXED, "uint -> size_t", &[
        ("get_enqueued_local_size", Dimension(In::EnqueuedWorkgroupSize, 1)),
    ]).since_2(),
    of(FIXED, "-> size_t", &[
        ("get_global_linear_id", Variable(In::GlobalLinearId)),
        ("get_local_linear_id", Variable(In::LocalInvocationIndex)),
    ]).since_2(),
    of(FIXED, "-> uint", &[
        ("get_work_dim", Variable(In::WorkDim)),
        ("get_sub_group_size", Variable(In::SubgroupSize)),
        ("get_max_sub_group_size", Variable(In::SubgroupMaxSize)),
        ("get_num_sub_groups", Variable(In::NumSubgroups)),
        ("get_enqueued_num_sub_groups", Variable(In::NumEnqueuedSubgroups)),
        ("get_sub_group_id", Variable(In::SubgroupId)),
        ("get_sub_group_local_id", Variable(In::SubgroupLocalInvocationId)),
    ]),

    // Maths.
    of(FLOATS, "T -> T", same!(
        acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 exp10 expm1 fabs floor
        lgamma log log2 log10 log1p logb rint round sin sinh sqrt tan tanh tgamma trunc
    )).libm(),
    of(FLOATS, "T -> T", same!(acospi asinpi atanpi cospi sinpi tanpi rsqrt degrees radians sign)),
    of(FLOATS, "T, T -> T", same!(atan2 copysign fdim fmod hypot nextafter pow remainder)).libm(),
    of(FLOATS, "T, T -> T", same!(atan2pi maxmag minmag powr)),
    of(FLOATS, "T, T -> T | T, S -> T", same!(fmax fmin)).libm(),
    of(FLOATS, "T, T, T -> T", same!(fma)).libm(),
    of(FLOATS, "T, T, T -> T", same!(mad)),
    of(FLOATS, "T, out T* -> T", same!(modf)).libm(),
    of(FLOATS, "T, out T* -> T", same!(fract sincos)),
    of(FLOATS, "T, out intN* -> T", same!(frexp lgamma_r)).libm(),
    of(FLOATS, "T, T, out intN* -> T", same!(remquo)).libm(),
    of(FLOATS, "T -> intN", same!(ilogb)).libm(),
    of(FLOATS, "T, intN -> T | T, int -> T", same!(ldexp)).libm(),
    of(FLOATS, "T, intN -> T", same!(pown rootn)),
    of(FLOATS, "U -> T", same!(nan)),
    of(SINGLES, "T -> T", same!(
        half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt
        half_sin half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log
        native_log2 native_log10 native_recip native_rsqrt native_sin native_sqrt native_tan
    )),
    of(SINGLES, "T, T -> T", same!(half_divide half_powr native_divide native_powr)),

    // Integers.
    of(INTEGERS, "T -> U", &[("abs", Integer(s_abs, u_abs))]),
    of(INTEGERS, "T, T -> U", &[("abs_diff", Integer(s_abs_diff, u_abs_diff))]),
    of(INTEGERS, "T -> T", same!(clz popcount)),
    of(INTEGERS, "T -> T", same!(ctz)).since_2(),
    of(INTEGERS, "T, T -> T", &[
        ("add_sat", Integer(s_add_sat, u_add_sat)),
        ("sub_sat", Integer(s_sub_sat, u_sub_sat)),
        ("hadd", Integer(s_hadd, u_hadd)),
        ("rhadd", Integer(s_rhadd, u_rhadd)),
        ("mul_hi", Integer(s_mul_hi, u_mul_hi)),
        ("rotate", Extended(rotate)),
    ]),
    of(INTEGERS, "T, T, T -> T", &[
        ("mad_hi", Integer(s_mad_hi, u_mad_hi)),
        ("mad_sat", Integer(s_mad_sat, u_mad_sat)),
    ]),
    of(Numbers(INTEGER & !INT_64, ANY_LENGTH), "T, U -> W", &[
        ("upsample", Integer(s_upsample, u_upsample)),
    ]),
    of(Numbers(INT_32, ANY_LENGTH), "T, T -> T", &[("mul24", Integer(s_mul24, u_mul24))]),
    of(Numbers(INT_32, ANY_LENGTH), "T, T, T -> T", &[("mad24", Integer(s_mad24, u_mad24))]),
    of(INTEGERS, "T, T, uint, uint -> T", &[("bitfield_insert", Core(Op::BitFieldInsert))]),
    of(INTEGERS, "T, uint, uint -> I", &[("bitfield_extract_signed", Core(Op::BitFieldSExtract))]),
    of(INTEGERS, "T, uint, uint -> U", &[("bitfield_extract_unsigned", Core(Op::BitFieldUExtract))]),
    of(INTEGERS, "T -> T", &[("bit_reverse", Core(Op::BitReverse))]),
    of(FIXED, "uchar4, uchar4, uint -> uint | char4, char4, int -> int \
        | uchar4, char4, int -> int | char4, uchar4, int -> int", &[("dot_acc_sat", Dot)]),
    of(FIXED, "uint, uint -> uint", &[("dot_4x8packed_uu_uint", PackedDot([false, false]))]),
    of(FIXED, "uint, uint -> int", &[
        ("dot_4x8packed_ss_int", PackedDot([true, true])),
        ("dot_4x8packed_us_int", PackedDot([false, true])),
        ("dot_4x8packed_su_int", PackedDot([true, false])),
    ]),
    of(FIXED, "uint, uint, uint -> uint", &[
        ("dot_acc_sat_4x8packed_uu_uint", PackedDot([false, false])),
    ]),
    of(FIXED, "uint, uint, int -> int", &[
        ("dot_acc_sat_4x8packed_ss_int", PackedDot([true, true])),
        ("dot_acc_sat_4x8packed_us_int", PackedDot([false, true])),
        ("dot_acc_sat_4x8packed_su_int", PackedDot([true, false])),
    ]),

    // Common and geometric functions.
    of(NUMBERS, "T, T -> T | T, S -> T", &[
        ("max", Common(s_max, u_max, fmax_common)),
        ("min", Common(s_min, u_min, fmin_common)),
    ]),
    of(NUMBERS, "T, T, T -> T | T, S, S -> T", &[("clamp", Common(s_clamp, u_clamp, fclamp))]),
    of(FLOATS, "T, T, T -> T | T, T, S -> T", same!(mix)),
    of(FLOATS, "T, T -> T | S, T -> T", same!(step)),
    of(FLOATS, "T, T, T -> T | S, S, T -> T", same!(smoothstep)),
    of(Numbers(FLOAT, &[3, 4]), "T, T -> T", same!(cross)),
    of(POINTS, "T, T -> S | uchar4, uchar4 -> uint | char4, char4 -> int \
        | uchar4, char4 -> int | char4, uchar4 -> int", &[("dot", Dot)]),
    of(POINTS, "T, T -> S", same!(distance)),
    of(POINTS, "T -> S", same!(length)),
    of(POINTS, "T -> T", same!(normalize)),
    of(Numbers(set_of(&[Float]), &[1, 2, 3, 4]), "T, T -> S", same!(fast_distance)),
    of(Numbers(set_of(&[Float]), &[1, 2, 3, 4]), "T -> S", same!(fast_length)),
    of(Numbers(set_of(&[Float]), &[1, 2, 3, 4]), "T -> T", same!(fast_normalize)),

    // Relations, and shuffles.
    of(FLOATS, "T, T -> R", &[
        ("isequal", Test(Op::FOrdEqual)),
        ("isnotequal", Test(Op::FUnordNotEqual)),
        ("isgreater", Test(Op::FOrdGreaterThan)),
        ("isgreaterequal", Test(Op::FOrdGreaterThanEqual)),
        ("isless", Test(Op::FOrdLessThan)),
        ("islessequal", Test(Op::FOrdLessThanEqual)),
        ("islessgreater", Test(Op::FOrdNotEqual)),
        ("isordered", Test(Op::Ordered)),
        ("isunordered", Test(Op::Unordered)),
    ]),
    of(FLOATS, "T -> R", &[
        ("isfinite", Test(Op::IsFinite)),
        ("isinf", Test(Op::IsInf)),
        ("isnan", Test(Op::IsNan)),
        ("isnormal", Test(Op::IsNormal)),
        ("signbit", Test(Op::SignBitSet)),
    ]),
    of(Numbers(SIGNED, ANY_LENGTH), "T -> int", &[("any", Vote(Op::Any)), ("all", Vote(Op::All))]),
    of(NUMBERS, "T, T, T -> T", same!(bitselect)),
    of(NUMBERS, "T, T, I -> T | T, T, U -> T", same!(select)),
    of(Numbers(INTEGER | FLOAT, &[2, 4, 8, 16]),
        "T, U2 -> S2 | T, U4 -> S4 | T, U8 -> S8 | T, U16 -> S16", same!(shuffle)),
    of(Numbers(INTEGER | FLOAT, &[2, 4, 8, 16]),
        "T, T, U2 -> S2 | T, T, U4 -> S4 | T, T, U8 -> S8 | T, T, U16 -> S16", same!(shuffle2)),

    // Conversions, and vectors in memory.
    of(SCALARS, "T -> named", &[("convert_", Convert)])
        .then(&[INTEGER_TYPE, LENGTH, SATURATED, ROUNDING]),
    of(SCALARS, "T -> named", &[("convert_", Convert)]).then(&[FLOAT_TYPE, LENGTH, ROUNDING]),
    of(SCALARS, "size_t, in const S* -> T", &[("vload", Load(vloadn, vloadn))])
        .then(&[VECTOR_LENGTH]),
    of(SCALARS, "T, size_t, out S* -> void", &[("vstore", Store([vstoren; 2], [vstoren; 2]))])
        .then(&[VECTOR_LENGTH]),
    of(SINGLES, "size_t, in const half* -> T", &[
        ("vload_half", Load(vload_half, vload_halfn)),
        ("vloada_half", Load(vload_half, vloada_halfn)),
    ]).then(&[LENGTH]),
    of(one(set_of(&[Float, Double])), "T, size_t, out half* -> void", &[
        ("vstore_half", Store([vstore_half, vstore_halfn], [vstore_half_r, vstore_halfn_r])),
        ("vstorea_half", Store([vstore_half, vstorea_halfn], [vstore_half_r, vstorea_halfn_r])),
    ]).then(&[LENGTH, ROUNDING]),

    // Barriers, fences and copies.
    of(FIXED, "uint -> void", &[
        ("barrier", Barrier(Workgroup)),
        ("mem_fence", Fence(MemorySemantics::ACQUIRE_RELEASE)),
        ("read_mem_fence", Fence(MemorySemantics::ACQUIRE)),
        ("write_mem_fence", Fence(MemorySemantics::RELEASE)),
    ]),
    of(FIXED, "uint -> void | uint, scope -> void", &[("work_group_barrier", Barrier(Workgroup))])
        .since_2(),
    of(FIXED, "uint -> void | uint, scope -> void", &[("sub_group_barrier", Barrier(Subgroup))]),
    of(FIXED, "uint, order, scope -> void", &[
        ("atomic_work_item_fence", Fence(MemorySemantics::SEQUENTIALLY_CONSISTENT)),
    ]).since_2(),
    of(FIXED, "generic const void* -> uint", &[("get_fence", FenceFor)]).since_2(),
    of(NUMBERS, "local T*, global const T*, size_t, event_t -> event_t \
        | global T*, local const T*, size_t, event_t -> event_t",
        &[("async_work_group_copy", AsyncCopy)]),
    of(NUMBERS, "local T*, global const T*, size_t, size_t, event_t -> event_t \
        | global T*, local const T*, size_t, size_t, event_t -> event_t",
        &[("async_work_group_strided_copy", AsyncCopy)]),
    of(FIXED, "int, own event_t* -> void", &[
        ("wait_group_events", Group(Workgroup, Op::GroupWaitEvents)),
    ]),
    of(NUMBERS, "global const T*, size_t -> void", same!(prefetch)),

    // The atomics of OpenCL C 1, and of its extensions.
    of(one(INT_32), "shared volatile T*, T -> T", &[
        ("atomic_add", OldAtomic(A::Add)), ("atomic_sub", OldAtomic(A::Subtract)),
        ("atomic_min", OldAtomic(A::Min)), ("atomic_max", OldAtomic(A::Max)),
        ("atomic_and", OldAtomic(A::And)), ("atomic_or", OldAtomic(A::Or)),
        ("atomic_xor", OldAtomic(A::Xor)),
    ]),
    of(one(INT_32 | set_of(&[Float])), "shared volatile T*, T -> T", &[
        ("atomic_xchg", OldAtomic(A::Exchange)),
    ]),
    of(one(INT_32), "shared volatile T* -> T", &[
        ("atomic_inc", OldAtomic(A::Increment)), ("atomic_dec", OldAtomic(A::Decrement)),
    ]),
    of(one(INT_32), "shared volatile T*, T, T -> T", &[
        ("atomic_cmpxchg", OldAtomic(A::CompareExchange)),
    ]),
    of(ATOMIC_INTEGERS, "shared volatile T*, T -> T", &[
        ("atom_add", OldAtomic(A::Add)), ("atom_sub", OldAtomic(A::Subtract)),
        ("atom_min", OldAtomic(A::Min)), ("atom_max", OldAtomic(A::Max)),
        ("atom_and", OldAtomic(A::And)), ("atom_or", OldAtomic(A::Or)),
        ("atom_xor", OldAtomic(A::Xor)), ("atom_xchg", OldAtomic(A::Exchange)),
    ]),
    of(ATOMIC_INTEGERS, "shared volatile T* -> T", &[
        ("atom_inc", OldAtomic(A::Increment)), ("atom_dec", OldAtomic(A::Decrement)),
    ]),
    of(ATOMIC_INTEGERS, "shared volatile T*, T, T -> T", &[
        ("atom_cmpxchg", OldAtomic(A::CompareExchange)),
    ]),

    // The atomics of C11, with those of cl_ext_float_atomics.
    of(ATOMICS, "atomic volatile A*, T -> void", &[
        ("atomic_init", AtomicInit), ("atomic_store", Atomic(A::Store)),
    ]).since_2(),
    of(ATOMICS, "atomic volatile A*, T, order -> void | atomic volatile A*, T, order, scope -> void",
        &[("atomic_store_explicit", Atomic(A::Store))]).since_2(),
    of(ATOMICS, "atomic volatile A* -> T", &[("atomic_load", Atomic(A::Load))]).since_2(),
    of(ATOMICS, "atomic volatile A*, order -> T | atomic volatile A*, order, scope -> T",
        &[("atomic_load_explicit", Atomic(A::Load))]).since_2(),
    of(ATOMICS, "atomic volatile A*, T -> T", &[
        ("atomic_exchange", Atomic(A::Exchange)),
        ("atomic_fetch_add", Atomic(A::Add)), ("atomic_fetch_sub", Atomic(A::Subtract)),
        ("atomic_fetch_min", Atomic(A::Min)), ("atomic_fetch_max", Atomic(A::Max)),
    ]).since_2(),
    of(ATOMICS, "atomic volatile A*, T, order -> T | atomic volatile A*, T, order, scope -> T", &[
        ("atomic_exchange_explicit", Atomic(A::Exchange)),
        ("atomic_fetch_add_explicit", Atomic(A::Add)),
        ("atomic_fetch_sub_explicit", Atomic(A::Subtract)),
        ("atomic_fetch_min_explicit", Atomic(A::Min)),
        ("atomic_fetch_max_explicit", Atomic(A::Max)),
    ]).since_2(),
    of(ATOMIC_INTEGERS, "atomic volatile A*, T -> T", &[
        ("atomic_fetch_and", Atomic(A::And)), ("atomic_fetch_or", Atomic(A::Or)),
        ("atomic_fetch_xor", Atomic(A::Xor)),
    ]).since_2(),
    of(ATOMIC_INTEGERS,
        "atomic volatile A*, T, order -> T | atomic volatile A*, T, order, scope -> T", &[
        ("atomic_fetch_and_explicit", Atomic(A::And)), ("atomic_fetch_or_explicit", Atomic(A::Or)),
        ("atomic_fetch_xor_explicit", Atomic(A::Xor)),
    ]).since_2(),
    of(ATOMICS, "atomic volatile A*, out T*, T -> bool", &[
        ("atomic_compare_exchange_strong", Atomic(A::CompareExchange)),
        ("atomic_compare_exchange_weak", Atomic(A::CompareExchange)),
    ]).since_2(),
    of(ATOMICS, "atomic volatile A*, out T*, T, order, order -> bool \
        | atomic volatile A*, out T*, T, order, order, scope -> bool", &[
        ("atomic_compare_exchange_strong_explicit", Atomic(A::CompareExchange)),
        ("atomic_compare_exchange_weak_explicit", Atomic(A::CompareExchange)),
    ]).since_2(),
    of(FIXED, "atomic volatile A* -> bool", &[("atomic_flag_test_and_set", Atomic(A::TestAndSet))])
        .since_2(),
    of(FIXED, "atomic volatile A*, order -> bool | atomic volatile A*, order, scope -> bool",
        &[("atomic_flag_test_and_set_explicit", Atomic(A::TestAndSet))]).since_2(),
    of(FIXED, "atomic volatile A* -> void", &[("atomic_flag_clear", Atomic(A::Clear))]).since_2(),
    of(FIXED, "atomic volatile A*, order -> void | atomic volatile A*, order, scope -> void",
        &[("atomic_flag_clear_explicit", Atomic(A::Clear))]).since_2(),

    // Images.
    of(Images(IMAGES), "sampled, sampler_t, at -> texel | sampled, sampler_t, atf -> texel \
        | readable, at -> texel", &[("read_imagef", ReadImage)]),
    of(Images(COLOURS), "sampled, sampler_t, at -> half4 | sampled, sampler_t, atf -> half4 \
        | readable, at -> half4", &[("read_imageh", ReadImage)]),
    of(Images(COLOURS), "sampled, sampler_t, at -> int4 | sampled, sampler_t, atf -> int4 \
        | readable, at -> int4", &[("read_imagei", ReadImage)]),
    of(Images(COLOURS), "sampled, sampler_t, at -> uint4 | sampled, sampler_t, atf -> uint4 \
        | readable, at -> uint4", &[("read_imageui", ReadImage)]),
    of(Images(IMAGES), "writable, at, texel -> void", &[("write_imagef", WriteImage)]),
    of(Images(COLOURS), "writable, at, half4 -> void", &[("write_imageh", WriteImage)]),
    of(Images(COLOURS), "writable, at, int4 -> void", &[("write_imagei", WriteImage)]),
    of(Images(COLOURS), "writable, at, uint4 -> void", &[("write_imageui", WriteImage)]),
    of(Images(IMAGES), "image -> int", &[
        ("get_image_width", QueryImage(Q::Size(0))),
        ("get_image_channel_data_type", QueryImage(Q::ChannelType)),
        ("get_image_channel_order", QueryImage(Q::ChannelOrder)),
    ]),
    of(Images(PLANES), "image -> int", &[("get_image_height", QueryImage(Q::Size(1)))]),
    of(Images(&[D3]), "image -> int", &[("get_image_depth", QueryImage(Q::Size(2)))]),
    of(Images(PLANES), "image -> dim", &[("get_image_dim", QueryImage(Q::Sizes))]),
    of(Images(&[D1Array, D2Array, D2ArrayDepth]), "image -> size_t", &[
        ("get_image_array_size", QueryImage(Q::Layers)),
    ]),

    // Work-groups.
    of(FIXED, "int -> int", &[
        ("work_group_all", GroupVote(Workgroup, Op::GroupAll)),
        ("work_group_any", GroupVote(Workgroup, Op::GroupAny)),
    ]).since_2(),
    of(WIDE_SCALARS, "T, size_t -> T | T, size_t, size_t -> T | T, size_t, size_t, size_t -> T",
        &[("work_group_broadcast", Broadcast(Workgroup))]).since_2(),
    of(WIDE_SCALARS, "T -> T", &[("work_group_", Combine(Collective::WorkGroup))])
        .then(&[SPAN, BASIC]).since_2(),
    of(WIDE_SCALARS, "T -> T", &[("work_group_", Combine(Collective::WorkGroup))])
        .then(&[SPAN, PRODUCT]).from("cl_khr_work_group_uniform_arithmetic"),
    of(ATOMIC_INTEGERS, "T -> T", &[("work_group_", Combine(Collective::WorkGroup))])
        .then(&[SPAN, BITWISE]).from("cl_khr_work_group_uniform_arithmetic"),
    of(FIXED, "int -> int", &[("work_group_", Combine(Collective::WorkGroup))])
        .then(&[SPAN, LOGICAL]).from("cl_khr_work_group_uniform_arithmetic"),

    // Pipes and device queues.
    of(FIXED, "reserve_id_t -> bool", &[("is_valid_reserve_id", Core(Op::IsValidReserveId))])
        .since_2(),
    of(FIXED, "-> queue_t", &[("get_default_queue", Core(Op::GetDefaultQueue))]).since_2(),
    of(FIXED, "queue_t, uint, generic const clk_event_t*, generic clk_event_t* -> int",
        &[("enqueue_marker", Core(Op::EnqueueMarker))]).since_2(),
    of(FIXED, "clk_event_t -> void", &[
        ("retain_event", Core(Op::RetainEvent)), ("release_event", Core(Op::ReleaseEvent)),
    ]).since_2(),
    of(FIXED, "-> clk_event_t", &[("create_user_event", Core(Op::CreateUserEvent))]).since_2(),
    of(FIXED, "clk_event_t -> bool", &[("is_valid_event", Core(Op::IsValidEvent))]).since_2(),
    of(FIXED, "clk_event_t, int -> void", &[("set_user_event_status", Core(Op::SetUserEventStatus))])
        .since_2(),
    of(FIXED, "clk_event_t, int, global void* -> void", &[
        ("capture_event_profiling_info", Core(Op::CaptureEventProfilingInfo)),
    ]).since_2(),
    of(FIXED, "size_t -> ndrange_t | size_t, size_t -> ndrange_t \
        | size_t, size_t, size_t -> ndrange_t", &[("ndrange_1D", Range(1))]).since_2(),
    of(FIXED, "generic const size_t* -> ndrange_t \
        | generic const size_t*, generic const size_t* -> ndrange_t \
        | generic const size_t*, generic const size_t*, generic const size_t* -> ndrange_t",
        &[("ndrange_2D", Range(2)), ("ndrange_3D", Range(3))]).since_2(),

    // Sub-groups, which the device has in every version of the language.
    of(FIXED, "int -> int", &[
        ("sub_group_all", GroupVote(Subgroup, Op::GroupAll)),
        ("sub_group_any", GroupVote(Subgroup, Op::GroupAny)),
        ("sub_group_non_uniform_all", GroupVote(Subgroup, Op::GroupNonUniformAll)),
        ("sub_group_non_uniform_any", GroupVote(Subgroup, Op::GroupNonUniformAny)),
    ]),
    of(FIXED, "-> int", &[("sub_group_elect", GroupTest(Subgroup, Op::GroupNonUniformElect))]),
    of(SCALARS, "T -> int", &[
        ("sub_group_non_uniform_all_equal", GroupTest(Subgroup, Op::GroupNonUniformAllEqual)),
    ]),
    of(NUMBERS, "T, uint -> T", &[
        ("sub_group_broadcast", Broadcast(Subgroup)),
        ("sub_group_non_uniform_broadcast", NonUniformBroadcast),
    ]),
    of(SCALARS, "T -> T", &[
        ("sub_group_broadcast_first", Group(Subgroup, Op::GroupNonUniformBroadcastFirst)),
    ]),
    of(SCALARS, "T -> T", &[("sub_group_", Combine(Collective::SubGroup))]).then(&[SPAN, BASIC]),
    of(SCALARS, "T -> T", &[("sub_group_non_uniform_", Combine(Collective::NonUniform))])
        .then(&[SPAN, ARITHMETIC]),
    of(one(INTEGER), "T -> T", &[("sub_group_non_uniform_", Combine(Collective::NonUniform))])
        .then(&[SPAN, BITWISE]),
    of(FIXED, "int -> int", &[("sub_group_non_uniform_", Combine(Collective::NonUniform))])
        .then(&[SPAN, LOGICAL]),
    of(SCALARS, "T, uint -> T", &[("sub_group_clustered_", Combine(Collective::Clustered))])
        .then(&[REDUCE, ARITHMETIC]),
    of(one(INTEGER), "T, uint -> T", &[("sub_group_clustered_", Combine(Collective::Clustered))])
        .then(&[REDUCE, BITWISE]),
    of(FIXED, "int, uint -> int", &[("sub_group_clustered_", Combine(Collective::Clustered))])
        .then(&[REDUCE, LOGICAL]),
    of(FIXED, "int -> uint4", &[("sub_group_ballot", Ballot)]),
    of(FIXED, "uint4 -> int", &[
        ("sub_group_inverse_ballot", GroupTest(Subgroup, Op::GroupNonUniformInverseBallot)),
    ]),
    of(FIXED, "uint4, uint -> int", &[
        ("sub_group_ballot_bit_extract", GroupTest(Subgroup, Op::GroupNonUniformBallotBitExtract)),
    ]),
    of(FIXED, "uint4 -> uint", &[("sub_group_ballot_", CountBallot)]).then(&[BIT_SPAN]),
    of(FIXED, "uint4 -> uint", &[
        ("sub_group_ballot_find_lsb", Group(Subgroup, Op::GroupNonUniformBallotFindLSB)),
        ("sub_group_ballot_find_msb", Group(Subgroup, Op::GroupNonUniformBallotFindMSB)),
    ]),
    of(FIXED, "-> uint4", &[
        ("get_sub_group_eq_mask", Variable(In::SubgroupEqMask)),
        ("get_sub_group_ge_mask", Variable(In::SubgroupGeMask)),
        ("get_sub_group_gt_mask", Variable(In::SubgroupGtMask)),
        ("get_sub_group_le_mask", Variable(In::SubgroupLeMask)),
        ("get_sub_group_lt_mask", Variable(In::SubgroupLtMask)),
    ]),
    of(SCALARS, "T, uint -> T", &[
        ("sub_group_shuffle", Group(Subgroup, Op::GroupNonUniformShuffle)),
        ("sub_group_shuffle_xor", Group(Subgroup, Op::GroupNonUniformShuffleXor)),
        ("sub_group_shuffle_up", Group(Subgroup, Op::GroupNonUniformShuffleUp)),
        ("sub_group_shuffle_down", Group(Subgroup, Op::GroupNonUniformShuffleDown)),
    ]),
    of(SCALARS, "T, int -> T", &[
        ("sub_group_rotate", Group(Subgroup, Op::GroupNonUniformRotateKHR)),
    ]),
    of(SCALARS, "T, int, uint -> T", &[
        ("sub_group_clustered_rotate", Group(Subgroup, Op::GroupNonUniformRotateKHR)),
    ]),

    // Intel's sub-groups.
    of(NUMBERS, "T, uint -> T", &[
        ("intel_sub_group_shuffle", Core(Op::SubgroupShuffleINTEL)),
        ("intel_sub_group_shuffle_xor", Core(Op::SubgroupShuffleXorINTEL)),
    ]).from("cl_intel_subgroups"),
    of(NUMBERS, "T, T, uint -> T", &[
        ("intel_sub_group_shuffle_down", Core(Op::SubgroupShuffleDownINTEL)),
        ("intel_sub_group_shuffle_up", Core(Op::SubgroupShuffleUpINTEL)),
    ]).from("cl_intel_subgroups"),
    of(Numbers(set_of(&[Char, UChar, Short, UShort]), ANY_LENGTH), "T, uint -> T",
        &[("intel_sub_group_broadcast", Broadcast(Subgroup))]).from("cl_intel_subgroups_short"),
    of(one(set_of(&[Char, UChar, Short, UShort])), "T -> T",
        &[("intel_sub_group_", Combine(Collective::SubGroup))])
        .then(&[SPAN, BASIC]).from("cl_intel_subgroups_short"),
    of(one(set_of(&[UInt])), BLOCK_READ, &[
        ("intel_sub_group_block_read", READ_BLOCK), ("intel_sub_group_block_read_ui", READ_BLOCK),
    ]).then(&[LENGTH_TO_8]).from("cl_intel_subgroups"),
    of(one(set_of(&[UInt])), BLOCK_WRITE, &[
        ("intel_sub_group_block_write", WRITE_BLOCK), ("intel_sub_group_block_write_ui", WRITE_BLOCK),
    ]).then(&[LENGTH_TO_8]).from("cl_intel_subgroups"),
    of(one(set_of(&[UChar])), BLOCK_READ, &[("intel_sub_group_block_read_uc", READ_BLOCK)])
        .then(&[LENGTH_TO_16]).from("cl_intel_subgroups_char"),
    of(one(set_of(&[UChar])), BLOCK_WRITE, &[("intel_sub_group_block_write_uc", WRITE_BLOCK)])
        .then(&[LENGTH_TO_16]).from("cl_intel_subgroups_char"),
    of(one(set_of(&[UShort])), BLOCK_READ, &[("intel_sub_group_block_read_us", READ_BLOCK)])
        .then(&[LENGTH_TO_16]).from("cl_intel_subgroups_short"),
    of(one(set_of(&[UShort])), BLOCK_WRITE, &[("intel_sub_group_block_write_us", WRITE_BLOCK)])
        .then(&[LENGTH_TO_16]).from("cl_intel_subgroups_short"),
    of(one(set_of(&[ULong])), BLOCK_READ, &[("intel_sub_group_block_read_ul", READ_BLOCK)])
        .then(&[LENGTH_TO_8]).from("cl_intel_subgroups_long"),
    of(one(set_of(&[ULong])), BLOCK_WRITE, &[("intel_sub_group_block_write_ul", WRITE_BLOCK)])
        .then(&[LENGTH_TO_8]).from("cl_intel_subgroups_long"),

    // From GCC and clang.
    of(FIXED, "long, long -> long", &[("__builtin_expect", Gnu(G::Hint))]),
    of(FIXED, "long, long, double -> long", &[("__builtin_expect_with_probability", Gnu(G::Hint))]),
    of(FIXED, "long -> long", &[("__builtin_unpredictable", Gnu(G::Hint))]),
    of(FIXED, "bool -> void", &[("__builtin_assume", Gnu(G::Hint))]),
    of(FIXED, "in const void* -> void | in const void*, int -> void \
        | in const void*, int, int -> void", &[("__builtin_prefetch", Gnu(G::Hint))]),
    of(FIXED, "uint -> int", &[
        ("__builtin_clz", Gnu(G::Count(clz))), ("__builtin_ctz", Gnu(G::Count(ctz))),
        ("__builtin_popcount", Gnu(G::Count(popcount))),
        ("__builtin_ffs", Gnu(G::FirstSet)), ("__builtin_parity", Gnu(G::Parity)),
    ]),
    of(FIXED, "ulong -> int", &[
        ("__builtin_clzl", Gnu(G::Count(clz))), ("__builtin_clzll", Gnu(G::Count(clz))),
        ("__builtin_ctzl", Gnu(G::Count(ctz))), ("__builtin_ctzll", Gnu(G::Count(ctz))),
        ("__builtin_popcountl", Gnu(G::Count(popcount))),
        ("__builtin_popcountll", Gnu(G::Count(popcount))),
        ("__builtin_ffsl", Gnu(G::FirstSet)), ("__builtin_ffsll", Gnu(G::FirstSet)),
        ("__builtin_parityl", Gnu(G::Parity)), ("__builtin_parityll", Gnu(G::Parity)),
    ]),
    of(FIXED, "uchar -> uchar", &[("__builtin_bitreverse8", Core(Op::BitReverse))]),
    of(FIXED, "ushort -> ushort", &[
        ("__builtin_bswap16", Gnu(G::SwapBytes)), ("__builtin_bitreverse16", Core(Op::BitReverse)),
    ]),
    of(FIXED, "uint -> uint", &[
        ("__builtin_bswap32", Gnu(G::SwapBytes)), ("__builtin_bitreverse32", Core(Op::BitReverse)),
    ]),
    of(FIXED, "ulong -> ulong", &[
        ("__builtin_bswap64", Gnu(G::SwapBytes)), ("__builtin_bitreverse64", Core(Op::BitReverse)),
    ]),
    of(FIXED, "uchar, uchar -> uchar", &[
        ("__builtin_rotateleft8", Extended(rotate)), ("__builtin_rotateright8", Gnu(G::RotateRight)),
    ]),
    of(FIXED, "ushort, ushort -> ushort", &[
        ("__builtin_rotateleft16", Extended(rotate)), ("__builtin_rotateright16", Gnu(G::RotateRight)),
    ]),
    of(FIXED, "uint, uint -> uint", &[
        ("__builtin_rotateleft32", Extended(rotate)), ("__builtin_rotateright32", Gnu(G::RotateRight)),
    ]),
    of(FIXED, "ulong, ulong -> ulong", &[
        ("__builtin_rotateleft64", Extended(rotate)), ("__builtin_rotateright64", Gnu(G::RotateRight)),
    ]),
    of(FIXED, "int -> int", &[("__builtin_abs", Extended(s_abs))]),
    of(FIXED, "long -> long", &[
        ("__builtin_labs", Extended(s_abs)), ("__builtin_llabs", Extended(s_abs)),
    ]),
    of(one(FLOAT), "T -> int", &[
        ("__builtin_isnan", Test(Op::IsNan)), ("__builtin_isinf", Test(Op::IsInf)),
        ("__builtin_isfinite", Test(Op::IsFinite)), ("__builtin_isnormal", Test(Op::IsNormal)),
        ("__builtin_signbit", Test(Op::SignBitSet)),
    ]),
    of(one(FLOAT), "T, T -> int", &[
        ("__builtin_isgreater", Test(Op::FOrdGreaterThan)),
        ("__builtin_isgreaterequal", Test(Op::FOrdGreaterThanEqual)),
        ("__builtin_isless", Test(Op::FOrdLessThan)),
        ("__builtin_islessequal", Test(Op::FOrdLessThanEqual)),
        ("__builtin_islessgreater", Test(Op::FOrdNotEqual)),
        ("__builtin_isunordered", Test(Op::Unordered)),
    ]),
    of(FIXED, "float -> float", &[("__builtin_nearbyintf", Extended(rint))]),
    of(FIXED, "double -> double", &[("__builtin_nearbyint", Extended(rint))]),
    // Each operand keeps its value, whatever the type of the result.
    of(one(INTEGER), "promoted, promoted, out T* -> bool", &[
        ("__builtin_add_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_sub_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_mul_overflow", Gnu(G::Overflows(Op::IMul))),
    ]),
    of(FIXED, "int, int, out int* -> bool", &[
        ("__builtin_sadd_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_ssub_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_smul_overflow", Gnu(G::Overflows(Op::IMul))),
    ]),
    of(FIXED, "uint, uint, out uint* -> bool", &[
        ("__builtin_uadd_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_usub_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_umul_overflow", Gnu(G::Overflows(Op::IMul))),
    ]),
    of(FIXED, "long, long, out long* -> bool", &[
        ("__builtin_saddl_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_ssubl_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_smull_overflow", Gnu(G::Overflows(Op::IMul))),
        ("__builtin_saddll_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_ssubll_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_smulll_overflow", Gnu(G::Overflows(Op::IMul))),
    ]),
    of(FIXED, "ulong, ulong, out ulong* -> bool", &[
        ("__builtin_uaddl_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_usubl_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_umull_overflow", Gnu(G::Overflows(Op::IMul))),
        ("__builtin_uaddll_overflow", Gnu(G::Overflows(Op::IAdd))),
        ("__builtin_usubll_overflow", Gnu(G::Overflows(Op::ISub))),
        ("__builtin_umulll_overflow", Gnu(G::Overflows(Op::IMul))),
    ]),
    of(ATOMIC_INTEGERS, "shared volatile T*, T -> T", &[
        ("__sync_fetch_and_add", SyncAtomic(A::Add)),
        ("__sync_fetch_and_sub", SyncAtomic(A::Subtract)),
        ("__sync_fetch_and_and", SyncAtomic(A::And)),
        ("__sync_fetch_and_or", SyncAtomic(A::Or)),
        ("__sync_fetch_and_xor", SyncAtomic(A::Xor)),
        ("__sync_lock_test_and_set", SyncAtomic(A::Exchange)),
    ]),
    of(ATOMIC_INTEGERS, "shared volatile T*, T, T -> T", &[
        ("__sync_val_compare_and_swap", SyncAtomic(A::CompareExchange)),
    ]),
    of(FIXED, "out void*, in const void*, size_t -> void", &[
        ("__builtin_memcpy", Gnu(G::Copy)), ("__builtin_memmove", Gnu(G::Move)),
    ]),
    of(FIXED, "out void*, int, size_t -> void", &[("__builtin_memset", Gnu(G::Fill))]),
];
