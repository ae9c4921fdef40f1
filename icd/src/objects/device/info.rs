//! What the device says about itself, one function for each topic.

use opencl_sys::*;
use sha2::{Digest, Sha256};
use spirlift::{MAX_GROUP_SIZE, SUB_GROUP_SIZES, language_features};

use super::Device;
use crate::Result;
use crate::boundary::{Answer, BUFFER_ALIGN, Handle, Ref};
use crate::objects::limits::{self, QUEUE_PROPERTIES, max_allocation};
use crate::objects::machine::processor::processor;
use crate::objects::{machine, platform};

/// The queries of `cl_ext_float_atomics`, for float, double and half.
const FLOAT_ATOMIC_CAPABILITIES: [cl_device_info; 3] = [0x4231, 0x4232, 0x4233];
/// Its bits for addition, minimum and maximum, in global and in local memory.
const FLOAT_ATOMIC_ARITHMETIC: cl_bitfield = 0b110 | 0b110 << 16;

const SPIRV_MINOR_VERSIONS: std::ops::RangeInclusive<u32> = 0..=6;

pub(crate) fn get_info(device: Handle<Device>, name: cl_device_info) -> Result<Answer> {
    let topics = [
        identity,
        language,
        arithmetic,
        execution,
        memory,
        images,
        pipes,
        device_queues,
        command_buffers,
    ];
    let common = || topics.iter().find_map(|topic| topic(name));
    own(&device.get()?, name).or_else(common).ok_or(CL_INVALID_VALUE)
}

/// All that differs between the root and its sub-devices.
fn own(device: &Ref<Device>, name: cl_device_info) -> Option<Answer> {
    let part = device.as_part();
    let list = |properties: &[cl_device_partition_property]| {
        Answer::list(if properties.is_empty() { &[0] } else { properties })
    };
    Some(match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => uint(device.unit_count() as cl_uint),
        CL_DEVICE_REFERENCE_COUNT => uint(part.map_or(1, |_| device.reference_count())),
        CL_DEVICE_PARENT_DEVICE => {
            Answer::handle(part.map(|part| part.parent.handle()).unwrap_or_default())
        }
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => {
            uint(if device.unit_count() > 1 { device.unit_count() as cl_uint } else { 0 })
        }
        CL_DEVICE_PARTITION_PROPERTIES => list(&device.schemes()),
        CL_DEVICE_PARTITION_TYPE => list(part.map_or(&[], |part| &part.scheme)),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => ulong(device.affinity_domains()),
        CL_DEVICE_UUID => uuid(&format!("{} {:?}", processor().name, part.map(|part| &part.units))),
        _ => return None,
    })
}

/// An identifier that is the same in every process.
fn uuid(description: &str) -> Answer {
    Answer::list(&Sha256::digest(format!("spirlift {description}"))[..CL_UUID_SIZE as usize])
}

fn uint(value: cl_uint) -> Answer {
    Answer::of(value)
}

fn ulong(value: cl_ulong) -> Answer {
    Answer::of(value)
}

fn size(value: usize) -> Answer {
    Answer::of(value)
}

fn identity(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_TYPE => ulong(CL_DEVICE_TYPE_CPU),
        CL_DEVICE_NAME => Answer::text(format!("spirlift on {}", processor().name)),
        CL_DEVICE_VENDOR => Answer::text(platform::NAME),
        CL_DEVICE_VENDOR_ID => uint(0),
        CL_DEVICE_PLATFORM => Answer::handle(platform::the_platform()),
        CL_DEVICE_PROFILE => Answer::text("FULL_PROFILE"),
        CL_DEVICE_VERSION => Answer::text(platform::VERSION),
        CL_DEVICE_NUMERIC_VERSION => uint(platform::NUMERIC_VERSION),
        CL_DRIVER_VERSION => Answer::text(env!("CARGO_PKG_VERSION")),
        // The form that the specification asks for, with a date that claims nothing.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => platform::extensions(),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => platform::extensions_with_versions(),
        CL_DEVICE_AVAILABLE => Answer::flag(true),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => uint(processor().megahertz),
        CL_DRIVER_UUID => uuid(env!("CARGO_PKG_VERSION")),
        // These three name an adapter in Windows.
        CL_DEVICE_LUID_VALID => Answer::flag(false),
        CL_DEVICE_LUID => Answer::of([0u8; CL_LUID_SIZE as usize]),
        CL_DEVICE_NODE_MASK => uint(0),
        _ => return None,
    })
}

fn language(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        // IL can always be built, and a build from source says in its log what it lacks.
        CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Answer::flag(true),
        CL_DEVICE_OPENCL_C_VERSION => Answer::text("OpenCL C 1.2 spirlift"),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => uint(make_version(1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => Answer::versions(
            [(1, 0), (1, 1), (1, 2), (2, 0), (3, 0), (3, 1)]
                .map(|(a, b)| ("OpenCL C", make_version(a, b, 0))),
        ),
        CL_DEVICE_OPENCL_C_FEATURES => Answer::versions(
            language_features().iter().map(|&feature| (feature, make_version(3, 0, 0))),
        ),
        CL_DEVICE_IL_VERSION => {
            let names = SPIRV_MINOR_VERSIONS.map(|minor| format!("SPIR-V_1.{minor}"));
            Answer::text(names.collect::<Vec<_>>().join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => Answer::versions(
            SPIRV_MINOR_VERSIONS.map(|minor| ("SPIR-V", make_version(1, minor, 0))),
        ),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => {
            Answer::names(spirlift::SPIRV_ENVIRONMENT.instruction_sets)
        }
        CL_DEVICE_SPIRV_EXTENSIONS => Answer::names(spirlift::SPIRV_ENVIRONMENT.extensions),
        CL_DEVICE_SPIRV_CAPABILITIES => Answer::list(spirlift::SPIRV_ENVIRONMENT.capabilities),
        CL_DEVICE_BUILT_IN_KERNELS => Answer::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => Answer::versions([]),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT
        | CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => Answer::flag(true),
        CL_DEVICE_PRINTF_BUFFER_SIZE => size(1 << 20),
        CL_DEVICE_MAX_PARAMETER_SIZE => size(4096),
        _ => return None,
    })
}

#[expect(non_upper_case_globals, reason = "one of the API's names has an x")]
fn arithmetic(name: cl_device_info) -> Option<Answer> {
    let ieee = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    let rounding = CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
    let [float_atomics, double_atomics, half_atomics] = FLOAT_ATOMIC_CAPABILITIES;
    Some(match name {
        CL_DEVICE_SINGLE_FP_CONFIG => {
            ulong(ieee | rounding | CL_FP_FMA | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT)
        }
        CL_DEVICE_DOUBLE_FP_CONFIG => ulong(ieee | rounding | CL_FP_FMA),
        CL_DEVICE_HALF_FP_CONFIG => ulong(ieee),
        // Scalar kernels are best, since the compiler fills its vectors with work-items.
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR..=CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE
        | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => uint(1),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => uint(lanes(8)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => uint(lanes(16)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
        | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => uint(lanes(32)),
        CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => {
            uint(lanes(64))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => ulong(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT
                | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
            Answer::of([CL_FALSE; 6])
        }
        _ if name == float_atomics || name == double_atomics => ulong(FLOAT_ATOMIC_ARITHMETIC),
        _ if name == half_atomics => ulong(0),
        _ => return None,
    })
}

fn execution(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => uint(3),
        CL_DEVICE_MAX_WORK_GROUP_SIZES => Answer::of([MAX_GROUP_SIZE; 3]),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => size(MAX_GROUP_SIZE),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => size(limits::GROUP_MULTIPLE),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => Answer::flag(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => uint(MAX_GROUP_SIZE as cl_uint / SUB_GROUP_SIZES[0]),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL => Answer::of(SUB_GROUP_SIZES.map(|size| size as usize)),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Answer::flag(false),
        CL_DEVICE_EXECUTION_CAPABILITIES => ulong(CL_EXEC_KERNEL | CL_EXEC_NATIVE_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => ulong(QUEUE_PROPERTIES),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => size(1),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Answer::flag(true),
        _ => return None,
    })
}

fn memory(name: cl_device_info) -> Option<Answer> {
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_ORDER_ACQ_REL
        | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | CL_DEVICE_ATOMIC_SCOPE_DEVICE
        | CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES;
    Some(match name {
        CL_DEVICE_ADDRESS_BITS => uint(64),
        CL_DEVICE_ENDIAN_LITTLE | CL_DEVICE_HOST_UNIFIED_MEMORY => Answer::flag(true),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => Answer::flag(false),
        CL_DEVICE_GLOBAL_MEM_SIZE => ulong(machine::memory::size()),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => ulong(max_allocation()),
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => ulong(limits::CONSTANT_BUFFER_BYTES),
        CL_DEVICE_MAX_CONSTANT_ARGS => uint(512),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => uint(8 * BUFFER_ALIGN as cl_uint),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => uint(BUFFER_ALIGN as cl_uint),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => uint(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => uint(64),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => ulong(processor().cache_bytes),
        CL_DEVICE_LOCAL_MEM_TYPE => uint(CL_GLOBAL),
        CL_DEVICE_LOCAL_MEM_SIZE => ulong(limits::LOCAL_BYTES),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => {
            size(16 << 20)
        }
        CL_DEVICE_SVM_CAPABILITIES => ulong(
            CL_DEVICE_SVM_COARSE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_BUFFER
                | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM
                | CL_DEVICE_SVM_ATOMICS,
        ),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL..=CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
            ulong(
                CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
                    | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL,
            )
        }
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => ulong(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => ulong(atomics | CL_DEVICE_ATOMIC_SCOPE_WORK_ITEM),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT => uint(64),
        CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => uint(0),
        _ => return None,
    })
}

fn images(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Answer::flag(true),
        CL_DEVICE_MAX_READ_IMAGE_ARGS
        | CL_DEVICE_MAX_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS
        | CL_DEVICE_MAX_SAMPLERS => uint(128),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => uint(1),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => size(limits::MOST_TEXELS),
        CL_DEVICE_IMAGE3D_MAX_WIDTH..=CL_DEVICE_IMAGE3D_MAX_DEPTH
        | CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(limits::MOST_SLICES),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(spirlift::MAX_IMAGE_EXTENT),
        _ => return None,
    })
}

fn pipes(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_PIPE_SUPPORT => Answer::flag(true),
        CL_DEVICE_MAX_PIPE_ARGS | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS => uint(128),
        CL_DEVICE_PIPE_MAX_PACKET_SIZE => uint(limits::MOST_PACKET_BYTES),
        _ => return None,
    })
}

fn device_queues(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => {
            ulong(CL_DEVICE_QUEUE_SUPPORTED | CL_DEVICE_QUEUE_REPLACEABLE_DEFAULT)
        }
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => ulong(QUEUE_PROPERTIES),
        CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => uint(limits::PREFERRED_DEVICE_QUEUE_BYTES),
        CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE => uint(limits::MOST_DEVICE_QUEUE_BYTES),
        CL_DEVICE_MAX_ON_DEVICE_QUEUES => uint(1024),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS => uint(limits::MOST_DEVICE_EVENTS),
        _ => return None,
    })
}

fn command_buffers(name: cl_device_info) -> Option<Answer> {
    Some(match name {
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => ulong(
            CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_DEVICE_SIDE_ENQUEUE_KHR
                | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
        ),
        CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => ulong(QUEUE_PROPERTIES),
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => ulong(0),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => ulong(limits::MUTABLE_FIELDS),
        _ => return None,
    })
}

/// How many numbers of this size a vector register holds, up to the 16 of OpenCL's longest vector.
fn lanes(bits: u32) -> u32 {
    // A wrong `SPIRLIFT_VECTOR_BITS` is reported when a program is built.
    let target = spirlift::Options::new().host().unwrap_or_else(|_| spirlift::Target::host());
    (target.vector_bits() / bits).min(16)
}
