//! Sub-devices, and contexts and programs that have several devices.

use crate::support::*;

pub const FOUR_UNITS: &[(&str, &str)] = &[("SPIRLIFT_THREADS", "4")];

pub fn split(parent: Handle, scheme: &[isize]) -> Result<Vec<Handle>, cl_int> {
    let mut count = 0;
    let code = cl!(clCreateSubDevices(parent, scheme.as_ptr(), 0, null_mut(), &mut count));
    if code != CL_SUCCESS {
        return Err(code);
    }
    let mut parts = vec![null_mut(); count as usize];
    ok!(clCreateSubDevices(parent, scheme.as_ptr(), count, parts.as_mut_ptr(), null_mut()));
    Ok(parts)
}

fn units(devices: &[Handle]) -> Vec<u32> {
    let of = |&device: &Handle| ask!(clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS)).value();
    devices.iter().map(of).collect()
}

/// One context, with a queue on each device.
fn sessions(devices: &[Handle]) -> Vec<Session> {
    let (count, first) = list(devices);
    let context = make!(clCreateContext(null(), count, first, None, null_mut())).unwrap();
    let queue = |device| make!(clCreateCommandQueue(context, device, 0)).unwrap();
    devices.iter().map(|&device| Session { context, queue: queue(device) }).collect()
}

#[test]
fn a_device_splits_equally_and_by_counts() {
    if in_own_process(FOUR_UNITS).is_some() {
        return;
    }
    let equally = |parent, size| split(parent, &[CL_DEVICE_PARTITION_EQUALLY, size, 0]);
    assert_eq!(units(&equally(device(), 2).unwrap()), [2, 2]);
    assert_eq!(units(&equally(device(), 3).unwrap()), [3]);
    assert_eq!(equally(device(), 4), Err(CL_DEVICE_PARTITION_FAILED));
    assert_eq!(equally(device(), 5), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
    assert_eq!(equally(device(), 0), Err(CL_INVALID_VALUE));
    assert_eq!(split(device(), &[7, 1, 0]), Err(CL_INVALID_VALUE));

    let counts = |a, b| [CL_DEVICE_PARTITION_BY_COUNTS, a, b, 0, 0];
    assert_eq!(split(device(), &counts(3, 2)), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
    assert_eq!(split(device(), &counts(1, -1)), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
    let parts = split(device(), &counts(1, 3)).unwrap();
    assert_eq!(units(&parts), [1, 3]);
    let scheme: [isize; 5] = ask!(clGetDeviceInfo(parts[1], CL_DEVICE_PARTITION_TYPE)).value();
    assert_eq!(scheme, counts(1, 3));
    assert_eq!(equally(parts[0], 1), Err(CL_INVALID_VALUE));
    let uuid = |device| ask!(clGetDeviceInfo(device, CL_DEVICE_UUID)).value::<[u8; 16]>();
    assert!(uuid(parts[0]) != uuid(parts[1]) && uuid(parts[0]) != uuid(device()));

    // A part keeps its parent.
    let leaves = equally(parts[1], 1).unwrap();
    ok!(clReleaseDevice(parts[1]));
    let parent: usize = ask!(clGetDeviceInfo(leaves[2], CL_DEVICE_PARENT_DEVICE)).value();
    assert_eq!((parent, units(&parts[1..])), (parts[1] as usize, vec![3]));
    leaves.into_iter().for_each(|leaf| ok!(clReleaseDevice(leaf)));
    assert_eq!(cl!(clRetainDevice(parts[1])), CL_INVALID_DEVICE);
}

#[test]
fn a_split_by_affinity_covers_the_device_and_names_its_domain() {
    if in_own_process(FOUR_UNITS).is_some() {
        return;
    }
    let known: u64 = ask!(clGetDeviceInfo(device(), CL_DEVICE_PARTITION_AFFINITY_DOMAIN)).value();
    for domain in (0..7).map(|bit| 1u64 << bit) {
        match split(device(), &[CL_DEVICE_PARTITION_BY_AFFINITY_DOMAIN, domain as isize, 0]) {
            Ok(parts) => {
                assert!(parts.len() > 1 && units(&parts).iter().sum::<u32>() == 4);
                let [_, used, _]: [u64; 3] =
                    ask!(clGetDeviceInfo(parts[0], CL_DEVICE_PARTITION_TYPE)).value();
                assert!(used < CL_DEVICE_AFFINITY_DOMAIN_NEXT_PARTITIONABLE && used & known != 0);
            }
            Err(code) => assert_eq!((code, domain & known), (CL_INVALID_VALUE, 0)),
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn each_sub_device_has_threads_on_its_own_cpus_until_it_goes() {
    if in_own_process(&[("SPIRLIFT_THREADS", "2")]).is_some() {
        return;
    }
    let parts = split(device(), &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap();
    for &part in &parts {
        let session = sessions(&[part])[0];
        let program = session.built(fixture!("kernels.O0"));
        let kernel = kernel(program, c"scale");
        set(kernel, 1, 2);
        assert_eq!(session.run(kernel, &[3; 1000], &[1000], &[]), [6; 1000]);
        ok!(clReleaseKernel(kernel));
        ok!(clReleaseProgram(program));
        ok!(clReleaseCommandQueue(session.queue));
        ok!(clReleaseContext(session.context));
    }
    let cpus = affinities("spirlift");
    let has_several_cpus = spirlift::CpuSet::of_process().iter().count() > 1;
    assert!(cpus.len() == 2 && (cpus[0] != cpus[1]) == has_several_cpus, "{cpus:?}");
    parts.into_iter().for_each(|part| ok!(clReleaseDevice(part)));
    eventually(|| affinities("spirlift").is_empty());
}

#[test]
fn a_program_is_built_for_each_device_with_variables_of_its_own() {
    if in_own_process(FOUR_UNITS).is_some() {
        return;
    }
    let parts = split(device(), &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
    let [first, second] = sessions(&parts)[..] else { panic!() };
    assert_eq!(make!(clCreateCommandQueue(first.context, device(), 0)), Err(CL_INVALID_DEVICE));
    let program = first.load(fixture!("kernels.O0"));
    let build_for = |device| cl!(clBuildProgram(program, 1, &device, null(), None, null_mut()));
    assert_eq!([device(), parts[0]].map(build_for), [CL_INVALID_DEVICE, CL_SUCCESS]);
    let status: cl_int =
        ask!(clGetProgramBuildInfo(program, parts[1], CL_PROGRAM_BUILD_STATUS)).value();
    let sizes: [usize; 2] = ask!(clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).value();
    assert!(status == CL_BUILD_NONE && sizes[0] > 0 && sizes[1] == 0);
    let count = kernel(program, c"count");
    assert_eq!(first.run(count, &[0], &[1], &[]), [11]);
    assert_eq!(second.launch(count, &[1], &[]), CL_INVALID_PROGRAM_EXECUTABLE);
    let size = |device| ask!(clGetKernelWorkGroupInfo(count, device, CL_KERNEL_WORK_GROUP_SIZE));
    assert_eq!(size(null_mut()), Err(CL_INVALID_DEVICE));
    assert_eq!(build_for(parts[1]), CL_INVALID_OPERATION);
    ok!(clReleaseKernel(count));

    assert_eq!(build(program, c""), CL_SUCCESS);
    let count = kernel(program, c"count");
    let counts = [first, first, second].map(|session| session.run(count, &[0], &[1], &[])[0]);
    assert_eq!(counts, [11, 12, 11]);
}

#[test]
fn a_build_for_a_device_serves_its_sub_devices() {
    if in_own_process(FOUR_UNITS).is_some() {
        return;
    }
    let parts = split(device(), &[CL_DEVICE_PARTITION_EQUALLY, 2, 0]).unwrap();
    let leaf = split(parts[0], &[CL_DEVICE_PARTITION_EQUALLY, 1, 0]).unwrap()[0];
    let session = sessions(&[leaf, device()])[0];
    let program = session.load(fixture!("kernels.O0"));
    ok!(clBuildProgram(program, 1, &device(), null(), None, null_mut()));
    assert_eq!(session.run(kernel(program, c"count"), &[0], &[1], &[]), [11]);
}
