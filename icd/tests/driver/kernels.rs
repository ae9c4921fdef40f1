//! Kernel objects, their arguments and their launches.

use crate::support::*;

#[test]
fn a_launch_keeps_the_arguments_and_objects_that_it_was_given() {
    let session = Session::new();
    let (kernel, buffer, gate) =
        (session.kernel(c"scale"), session.buffer(&[1, 2, 3]), session.user_event());
    ok!(clEnqueueBarrierWithWaitList(session.queue, 1, &gate, null_mut()));
    set(kernel, 0, buffer);
    set(kernel, 1, 2);
    let copy = make!(clCloneKernel(kernel)).unwrap();
    set(kernel, 1, 5);
    assert_eq!(
        [session.launch(copy, &[3], &[]), session.launch(kernel, &[2], &[])],
        [CL_SUCCESS; 2]
    );
    set(kernel, 1, 0);
    ok!(clReleaseKernel(kernel));
    ok!(clReleaseKernel(copy));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(session.read::<i32>(buffer), [10, 20, 6]);
}

#[test]
fn arguments_are_checked() {
    let session = Session::new();
    let (scale, reverse, buffer) =
        (session.kernel(c"scale"), session.kernel(c"reverse"), session.buffer(&[0]));
    let foreign = Session::new().buffer(&[0]);
    for (kernel, index, size, value, expected) in [
        (scale, 2, 4, pointer(&1), CL_INVALID_ARG_INDEX),
        (scale, 1, 8, pointer(&1i64), CL_INVALID_ARG_SIZE),
        (scale, 1, 4, null_mut(), CL_INVALID_ARG_VALUE),
        (scale, 0, 4, pointer(&buffer), CL_INVALID_ARG_SIZE),
        (scale, 0, 8, pointer(&12345i64), CL_INVALID_MEM_OBJECT),
        (scale, 0, 8, pointer(&foreign), CL_INVALID_CONTEXT),
        (scale, 0, 8, null_mut(), CL_SUCCESS),
        (reverse, 1, 4, pointer(&1), CL_INVALID_ARG_VALUE),
    ] {
        assert_eq!(cl!(clSetKernelArg(kernel, index, size, value)), expected, "{index} {size}");
    }
    assert_eq!(session.launch(scale, &[1], &[]), CL_INVALID_KERNEL_ARGS);
    set(scale, 0, buffer);
    set(scale, 1, 1);
    ok!(clReleaseMemObject(buffer));
    assert_eq!(session.launch(scale, &[1], &[]), CL_INVALID_KERNEL_ARGS);
}

#[test]
fn groups_may_be_uneven_unless_the_build_forbids_it() {
    let session = Session::new();
    let program = session.load(fixture!("kernels.O0"));
    assert_eq!(build(program, c"-cl-uniform-work-group-size"), CL_SUCCESS);
    let [uniform, uneven] = [kernel(program, c"reverse"), session.kernel(c"reverse")];
    ok!(clSetKernelArg(uneven, 1, 12, null()));
    assert_eq!(session.run(uneven, &[1, 2, 3, 4, 5], &[5], &[3]), [3, 2, 1, 5, 4]);
    assert_eq!(session.launch(uniform, &[5], &[3]), CL_INVALID_WORK_GROUP_SIZE);
}

#[test]
fn ranges_are_checked() {
    let session = Session::new();
    let kernel = session.kernel(c"reverse");
    set(kernel, 0, session.buffer(&[0]));
    ok!(clSetKernelArg(kernel, 1, 4, null()));
    for (global, local, expected) in [
        (&[1, 1, 1, 1][..], &[][..], CL_INVALID_WORK_DIMENSION),
        (&[1], &[0], CL_INVALID_WORK_GROUP_SIZE),
        (&[8192], &[8192], CL_INVALID_WORK_ITEM_SIZE),
        (&[128, 128], &[128, 128], CL_INVALID_WORK_GROUP_SIZE),
        (&[usize::MAX, 2], &[], CL_INVALID_GLOBAL_WORK_SIZE),
        (&[0], &[], CL_SUCCESS),
    ] {
        assert_eq!(session.launch(kernel, global, local), expected, "{global:?} {local:?}");
    }
    ok!(clSetKernelArg(kernel, 1, usize::MAX, null()));
    assert_eq!(session.launch(kernel, &[1], &[]), CL_OUT_OF_RESOURCES);
}

#[test]
fn a_required_size_is_reported_and_kept_to() {
    let session = Session::new();
    let (kernel, buffer) = (session.kernel(c"shaped"), session.buffer(&[0; 8]));
    let group = |name| ask!(clGetKernelWorkGroupInfo(kernel, null_mut(), name));
    assert_eq!(group(CL_KERNEL_COMPILE_WORK_GROUP_SIZE).value::<[usize; 3]>(), [4, 2, 1]);
    assert_eq!(group(CL_KERNEL_LOCAL_MEM_SIZE).value::<u64>(), 40);
    assert_eq!(
        ask!(clGetKernelInfo(kernel, CL_KERNEL_ATTRIBUTES)).text(),
        "reqd_work_group_size(4,2,1)"
    );
    set(kernel, 0, buffer);
    assert_eq!(session.launch(kernel, &[4, 2], &[2, 2]), CL_INVALID_WORK_GROUP_SIZE);
    let (offset, global) = ([10, 1], [4, 2]);
    ok!(clEnqueueNDRangeKernel(
        session.queue,
        kernel,
        2,
        offset.as_ptr(),
        global.as_ptr(),
        null(),
        0,
        null(),
        null_mut()
    ));
    assert_eq!(session.read::<i32>(buffer), [110, 111, 112, 113, 210, 211, 212, 213]);
}

#[test]
fn sub_groups_are_counted() {
    let kernel = Session::new().kernel(c"reverse");
    let ask = |name, input: &[usize]| {
        ask!(clGetKernelSubGroupInfo(kernel, device(), name, size_of_val(input), pointer(input)))
    };
    assert_eq!(ask(CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE, &[5, 5]).value::<usize>(), 8);
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[5, 5]).value::<usize>(), 4);
    assert_eq!(
        ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[3]).value::<[usize; 3]>(),
        [24, 1, 1]
    );
    assert_eq!(
        ask(CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT, &[9999]).value::<[usize; 3]>(),
        [0; 3]
    );
    assert_eq!(ask(CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, &[]), Err(CL_INVALID_VALUE));
}

#[test]
fn arguments_are_described() {
    let kernel = kernel(Session::new().built(fixture!("described.clang15-O0")), c"described");
    let ask = |index, name| ask!(clGetKernelArgInfo(kernel, index, name));
    let texts = |name| [0, 1, 2].map(|index| ask(index, name).text());
    assert_eq!(texts(CL_KERNEL_ARG_NAME), ["input", "tile", "count"]);
    assert_eq!(texts(CL_KERNEL_ARG_TYPE_NAME), ["float4*", "uint*", "ushort"]);
    let qualifiers: u64 = ask(0, CL_KERNEL_ARG_TYPE_QUALIFIER).value();
    assert_eq!(qualifiers, u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_RESTRICT));
    assert_eq!(ask(1, CL_KERNEL_ARG_ADDRESS_QUALIFIER).value::<u32>(), CL_KERNEL_ARG_ADDRESS_LOCAL);
}

#[test]
fn variables_belong_to_their_program() {
    let session = Session::new();
    let program = session.built(fixture!("kernels.O0"));
    let kernels = [kernel(program, c"count"), kernel(program, c"count"), session.kernel(c"count")];
    assert_eq!(kernels.map(|kernel| session.run(kernel, &[0], &[1], &[])[0]), [11, 12, 11]);
}

#[test]
fn a_kernel_follows_pointers_in_the_hosts_memory() {
    let session = Session::new();
    let kernel = session.kernel(c"sum_list");
    let last = Box::new([0usize, 30]);
    let middle = [pointer(&*last) as usize, 200];
    let mut first = [pointer(&middle) as usize, 4];
    ok!(clSetKernelArgSVMPointer(kernel, 0, first.as_mut_ptr().cast()));
    ok!(clEnqueueTask(session.queue, kernel, 0, null(), null_mut()));
    ok!(clFinish(session.queue));
    assert_eq!(first[1], 234);
}

#[test]
fn a_native_kernel_gets_the_addresses_of_its_buffers() {
    #[repr(C)]
    struct Block(i32, Handle);
    unsafe extern "C" fn store(block: Handle) {
        // SAFETY: the driver passes a copy of the block, with the address of a buffer's `int`.
        unsafe {
            let Block(value, place) = block.cast::<Block>().read();
            place.cast::<i32>().write(value);
        }
    }
    let session = Session::new();
    let block = Block(6, session.buffer(&[0]));
    let mut place = pointer(&block.1).cast_const();
    ok!(clEnqueueNativeKernel(
        session.queue,
        Some(store),
        pointer(&block),
        16,
        1,
        &block.1,
        &mut place,
        0,
        null(),
        null_mut()
    ));
    assert_eq!(session.read::<i32>(block.1), [6]);
}

#[test]
fn the_suggested_local_size_is_the_one_that_a_launch_gets() {
    let session = Session::new();
    let kernel = session.kernel(c"reverse");
    let suggest = |items: usize, local: *mut usize| {
        cl!(clGetKernelSuggestedLocalWorkSize(session.queue, kernel, 1, null(), &items, local))
    };
    let mut local = 0;
    assert_eq!(suggest(64, &mut local), CL_INVALID_KERNEL_ARGS);
    set(kernel, 0, session.buffer(&[0]));
    ok!(clSetKernelArg(kernel, 1, 4 * 4096, null()));
    assert_eq!(suggest(0, &mut local), CL_INVALID_GLOBAL_WORK_SIZE);
    assert_eq!(suggest(64, null_mut()), CL_INVALID_VALUE);
    for items in [7, 1000, 1 << 16] {
        set(kernel, 0, session.buffer(&[0]));
        ok!(clGetKernelSuggestedLocalWorkSizeKHR(
            session.queue,
            kernel,
            1,
            null(),
            &items,
            &mut local
        ));
        let data: Vec<i32> = (0..items as i32).collect();
        assert_eq!(session.run(kernel, &data, &[items], &[])[0] as usize, local - 1);
    }
}

#[test]
fn a_local_argument_may_be_empty() {
    let session = Session::new();
    let kernel = session.kernel(c"reverse");
    ok!(clSetKernelArg(kernel, 1, 0, null()));
    let local = ask!(clGetKernelWorkGroupInfo(kernel, device(), CL_KERNEL_LOCAL_MEM_SIZE));
    assert_eq!(local.value::<u64>(), 0);
    assert_eq!(session.run(kernel, &[1], &[0], &[]), [1]);
}

#[test]
fn a_launch_may_have_more_local_and_constant_memory_than_the_device_reports() {
    let text =
        "kernel void k(global int *out, local int *tile, constant int *table, int end, int row) {
        tile[end - 1] = table[row];
        barrier(CLK_LOCAL_MEM_FENCE);
        *out = tile[end - 1];
    }";
    let [local, constant] = [CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE]
        .map(|name| ask!(clGetDeviceInfo(device(), name)).value::<usize>());
    assert_eq!([local, constant], [256 << 10, 32 << 20]);
    let session = Session::new();
    let kernel = kernel(session.built_from_source(text, c""), c"k");
    let mut table = vec![0; constant / 4 + 1];
    table[constant / 4] = 7;
    ok!(clSetKernelArg(kernel, 1, 1 << 20, null()));
    set(kernel, 2, session.buffer(&table));
    set(kernel, 3, 1 << 18);
    set(kernel, 4, constant as i32 / 4);
    assert_eq!(session.run(kernel, &[0], &[1], &[]), [7]);
    set(kernel, 0, session.buffer(&[0]));
    ok!(clSetKernelArg(kernel, 1, (1 << 20) + 1, null()));
    assert_eq!(session.launch(kernel, &[1], &[]), CL_OUT_OF_RESOURCES);
}
