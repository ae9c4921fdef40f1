//! Command buffers, and updates of the launches in them.

use crate::support::*;

pub const MUTABLE: &[u64] = &[CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_KHR, 0];
const STATE_FINALIZED: u32 = 2;

#[derive(Clone, Copy)]
pub struct Commands {
    pub handle: Handle,
}

impl Commands {
    pub fn new(session: Session, properties: &[u64]) -> Self {
        let handle = make!(clCreateCommandBufferKHR(1, &session.queue, list(properties).1));
        Self { handle: handle.unwrap() }
    }

    /// Records a launch, and gives its handle.
    pub fn launch(
        self,
        kernel: Handle,
        items: usize,
        properties: &[u64],
    ) -> Result<Handle, cl_int> {
        let (mut launch, properties) = (null_mut(), list(properties).1);
        match cl!(clCommandNDRangeKernelKHR(
            self.handle,
            null_mut(),
            properties,
            kernel,
            1,
            null(),
            &items,
            null(),
            0,
            null(),
            null_mut(),
            &mut launch
        )) {
            CL_SUCCESS => Ok(launch),
            code => Err(code),
        }
    }

    fn barrier(self, queue: Handle, waits: &[u32], handle: *mut Handle) -> cl_int {
        let (count, waits) = list(waits);
        cl!(clCommandBarrierWithWaitListKHR(
            self.handle,
            queue,
            null(),
            count,
            waits,
            null_mut(),
            handle
        ))
    }

    pub fn replay(self, waits: &[Handle]) -> cl_int {
        let (count, waits) = list(waits);
        cl!(clEnqueueCommandBufferKHR(0, null_mut(), self.handle, count, waits, null_mut()))
    }

    pub fn update(self, configs: &[cl_mutable_dispatch_config_khr]) -> cl_int {
        let kinds = vec![CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR; configs.len()];
        let mut configs: Vec<_> =
            configs.iter().map(|config| pointer(config).cast_const()).collect();
        let (count, kinds) = list(&kinds);
        cl!(clUpdateMutableCommandsKHR(self.handle, count, kinds, configs.as_mut_ptr()))
    }

    fn state(self) -> u32 {
        ask!(clGetCommandBufferInfoKHR(self.handle, CL_COMMAND_BUFFER_STATE_KHR)).value()
    }
}

pub fn argument<T>(arg_index: u32, value: &T) -> cl_mutable_dispatch_arg_khr {
    cl_mutable_dispatch_arg_khr { arg_index, arg_size: size_of::<T>(), arg_value: pointer(value) }
}

pub fn config(
    command: Handle,
    arguments: &[cl_mutable_dispatch_arg_khr],
) -> cl_mutable_dispatch_config_khr {
    let (num_args, arg_list) = list(arguments);
    // SAFETY: all its fields may be zero.
    cl_mutable_dispatch_config_khr { command, num_args, arg_list, ..unsafe { std::mem::zeroed() } }
}

#[test]
fn a_replay_runs_what_was_recorded_with_the_arguments_of_then() {
    let session = Session::with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (kernel, commands) = (session.kernel(c"scale"), Commands::new(session, &[]));
    let (data, copy) = (session.buffer(&[1, 2, 3]), session.buffer(&[0; 3]));
    let (handle, mut point) = (commands.handle, 0);
    ok!(clCommandFillBufferKHR(
        handle,
        null_mut(),
        null(),
        data,
        pointer(&5),
        4,
        0,
        4,
        0,
        null(),
        &mut point,
        null_mut()
    ));
    assert_eq!(commands.barrier(null_mut(), &[point], null_mut()), CL_SUCCESS);
    set(kernel, 0, data);
    set(kernel, 1, 2);
    commands.launch(kernel, 3, &[]).unwrap();
    set(kernel, 1, 100);
    assert_eq!(commands.barrier(null_mut(), &[], null_mut()), CL_SUCCESS);
    ok!(clCommandCopyBufferKHR(
        handle,
        null_mut(),
        null(),
        data,
        copy,
        0,
        0,
        12,
        0,
        null(),
        null_mut(),
        null_mut()
    ));
    ok!(clReleaseKernel(kernel));
    assert_eq!(commands.replay(&[]), CL_INVALID_OPERATION);
    ok!(clFinalizeCommandBufferKHR(handle));
    assert_eq!(session.read::<i32>(data), [1, 2, 3]);

    let (other, mut event) = (session.with_another_queue(0), null_mut());
    let mut queue = other.queue;
    ok!(clEnqueueCommandBufferKHR(1, &mut queue, handle, 0, null(), &mut event));
    assert_eq!(commands.replay(&[event]), CL_SUCCESS);
    ok!(clRetainCommandBufferKHR(handle));
    (0..2).for_each(|_| ok!(clReleaseCommandBufferKHR(handle)));
    ok!(clFinish(session.queue));
    assert_eq!(session.read::<i32>(copy), [10, 8, 12]);
    let kind: u32 = ask!(clGetEventInfo(event, CL_EVENT_COMMAND_TYPE)).value();
    assert_eq!(kind, CL_COMMAND_COMMAND_BUFFER_KHR);
    assert_eq!(commands.replay(&[]), CL_INVALID_COMMAND_BUFFER_KHR);
}

#[test]
fn shared_memory_is_filled_and_copied() {
    let session = Session::new();
    let commands = Commands::new(session, &[]);
    let mut values = [0; 4];
    let (handle, start) = (commands.handle, values.as_mut_ptr().cast());
    ok!(clCommandSVMMemFillKHR(
        handle,
        null_mut(),
        null(),
        start,
        pointer(&9),
        4,
        4,
        0,
        null(),
        null_mut(),
        null_mut()
    ));
    let last = start.wrapping_byte_add(12);
    ok!(clCommandSVMMemcpyKHR(
        handle,
        null_mut(),
        null(),
        last,
        start,
        4,
        0,
        null(),
        null_mut(),
        null_mut()
    ));
    ok!(clFinalizeCommandBufferKHR(handle));
    assert_eq!(commands.replay(&[]), CL_SUCCESS);
    ok!(clFinish(session.queue));
    assert_eq!(values, [9, 0, 0, 9]);
}

#[test]
fn each_misuse_has_its_error() {
    let session = Session::new();
    let create = |queues: &[Handle], properties: &[u64]| {
        make!(clCreateCommandBufferKHR(list(queues).0, list(queues).1, properties.as_ptr())).err()
    };
    let (queue, flags) = (session.queue, CL_COMMAND_BUFFER_FLAGS_KHR);
    assert_eq!(create(&[queue, queue], &[0]), Some(CL_INVALID_VALUE));
    assert_eq!(create(&[session.context], &[0]), Some(CL_INVALID_COMMAND_QUEUE));
    assert_eq!(create(&[queue], &[flags, 0, flags, 0, 0]), Some(CL_INVALID_VALUE));
    assert_eq!(create(&[queue], &[flags, 4, 0]), Some(CL_INVALID_PROPERTY));

    let (commands, kernel) = (Commands::new(session, &[]), session.kernel(c"scale"));
    assert_eq!(commands.barrier(queue, &[], null_mut()), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(commands.barrier(null_mut(), &[1], null_mut()), CL_INVALID_SYNC_POINT_WAIT_LIST_KHR);
    assert_eq!(commands.barrier(null_mut(), &[], &mut null_mut()), CL_INVALID_VALUE);
    assert_eq!(commands.launch(kernel, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
    assert_eq!(commands.launch(kernel, 1, &[9, 0, 0]), Err(CL_INVALID_VALUE));
    assert_eq!(commands.launch(Session::new().kernel(c"scale"), 1, &[]), Err(CL_INVALID_CONTEXT));
    ok!(clFinalizeCommandBufferKHR(commands.handle));
    assert_eq!(cl!(clFinalizeCommandBufferKHR(commands.handle)), CL_INVALID_OPERATION);
    assert_eq!(commands.barrier(null_mut(), &[], null_mut()), CL_INVALID_OPERATION);
    assert_eq!(commands.update(&[config(null_mut(), &[])]), CL_INVALID_OPERATION);
    assert_eq!(commands.replay(&[queue]), CL_INVALID_EVENT_WAIT_LIST);
    let mut foreign = Session::new().queue;
    let code =
        cl!(clEnqueueCommandBufferKHR(1, &mut foreign, commands.handle, 0, null(), null_mut()));
    assert_eq!(code, CL_INVALID_CONTEXT);
}

#[test]
fn an_update_changes_later_replays_and_not_pending_ones() {
    let session = Session::new();
    let (commands, kernel) = (Commands::new(session, MUTABLE), session.kernel(c"scale"));
    let (data, gate) = (session.buffer(&[1; 4]), session.user_event());
    let launch = commands.launch(kernel, 2, &[]).unwrap();
    assert_eq!(commands.state(), CL_COMMAND_BUFFER_STATE_RECORDING_KHR);
    ok!(clFinalizeCommandBufferKHR(commands.handle));
    assert_eq!(commands.update(&[config(launch, &[argument(0, &data)])]), CL_SUCCESS);
    assert_eq!((commands.state(), commands.replay(&[])), (STATE_FINALIZED, CL_INVALID_OPERATION));
    assert_eq!(commands.update(&[config(launch, &[argument(1, &2)])]), CL_SUCCESS);
    assert_eq!(commands.state(), CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR);
    assert_eq!(commands.replay(&[gate]), CL_SUCCESS);

    let mut moved = config(launch, &[]);
    (moved.global_work_offset, moved.global_work_size) = (&1, &3);
    assert_eq!(commands.update(&[moved, config(launch, &[argument(1, &5)])]), CL_SUCCESS);
    assert_eq!(commands.replay(&[]), CL_SUCCESS);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(session.read::<i32>(data), [2, 10, 5, 5]);
    let info = |name| ask!(clGetMutableCommandInfoKHR(launch, name));
    assert_eq!(info(CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR).value::<usize>(), 3);
    assert_eq!(info(CL_MUTABLE_DISPATCH_KERNEL_KHR).value::<usize>(), kernel as usize);
    // The kernel object itself has not changed.
    assert_eq!(session.launch(kernel, &[1], &[]), CL_INVALID_KERNEL_ARGS);
    ok!(clReleaseCommandBufferKHR(commands.handle));
    assert_eq!(info(CL_MUTABLE_DISPATCH_KERNEL_KHR), Err(CL_INVALID_MUTABLE_COMMAND_KHR));
}

#[test]
fn an_update_with_a_mistake_changes_nothing() {
    let session = Session::new();
    let (kernel, data) = (session.kernel(c"scale"), session.buffer(&[1]));
    set(kernel, 0, data);
    set(kernel, 1, 2);
    let [commands, others] = [0; 2].map(|_| Commands::new(session, MUTABLE));
    let only_arguments =
        [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR, 0];
    let launch = commands.launch(kernel, 1, &only_arguments).unwrap();
    let foreign = others.launch(kernel, 1, &[]).unwrap();
    ok!(clFinalizeCommandBufferKHR(commands.handle));

    let (seven, too_long, no_such) = ([argument(1, &7)], [argument(1, &7u64)], [argument(2, &7)]);
    let good = config(launch, &seven);
    for (bad, code) in [
        (config(foreign, &[]), CL_INVALID_MUTABLE_COMMAND_KHR),
        (config(launch, &too_long), CL_INVALID_ARG_SIZE),
        (config(launch, &no_such), CL_INVALID_ARG_INDEX),
        (cl_mutable_dispatch_config_khr { global_work_size: &1, ..good }, CL_INVALID_OPERATION),
        (cl_mutable_dispatch_config_khr { work_dim: 2, ..good }, CL_INVALID_OPERATION),
        (cl_mutable_dispatch_config_khr { num_svm_args: 1, ..good }, CL_INVALID_VALUE),
    ] {
        assert_eq!(commands.update(&[good, bad]), code);
    }
    assert_eq!(commands.replay(&[]), CL_SUCCESS);
    assert_eq!(session.read::<i32>(data), [2]);
}
