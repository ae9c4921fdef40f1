//! Queues, events and callbacks.

use std::ffi::c_void;

use crate::support::*;

extern "C" fn note_status(_: Handle, status: cl_int, record: *mut c_void) {
    Record::note(record, status);
}

fn marker(session: Session) -> Handle {
    let mut event = null_mut();
    ok!(clEnqueueMarkerWithWaitList(session.queue, 0, null(), &mut event));
    event
}

#[test]
fn an_in_order_queue_waits_for_its_first_command() {
    let session = Session::new();
    let (buffer, gate) = (session.buffer(&[0]), session.user_event());
    session.fill_after(buffer, 1, &[gate]);
    let second = session.fill_after(buffer, 2, &[]);
    ok!(clFlush(session.queue));
    assert_eq!(session.with_another_queue(0).read::<i32>(buffer), [0]);
    assert_eq!(status(second), CL_SUBMITTED);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    assert_eq!(cl!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
    assert_eq!(session.read::<i32>(buffer), [2]);
}

#[test]
fn an_out_of_order_queue_stops_only_at_barriers() {
    let session = Session::with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let (buffer, gate) = (session.buffer(&[0]), session.user_event());
    session.fill_after(buffer, 1, &[gate]);
    let marked = marker(session);
    ok!(clWaitForEvents(1, &session.fill_after(buffer, 2, &[])));
    ok!(clEnqueueBarrierWithWaitList(session.queue, 0, null(), null_mut()));
    let last = session.fill_after(buffer, 3, &[]);
    ok!(clFlush(session.queue));
    assert_eq!(session.with_another_queue(0).read::<i32>(buffer), [2]);
    assert_eq!([status(marked), status(last)], [CL_SUBMITTED; 2]);
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clFinish(session.queue));
    assert_eq!((status(marked), session.read::<i32>(buffer)), (CL_COMPLETE, vec![3]));
}

#[test]
fn commands_run_with_no_flush_and_no_wait() {
    let session = Session::new();
    let buffer = session.buffer(&[0]);
    for _ in 0..3 {
        let event = session.fill_after(buffer, 1, &[]);
        eventually(|| status(event) == CL_COMPLETE);
        // Long enough for the workers to fall asleep.
        std::thread::sleep(std::time::Duration::from_millis(30));
    }
}

#[test]
fn a_wait_drives_the_other_queues_that_it_depends_on() {
    let first = Session::new();
    let queues = [first, first.with_another_queue(0)];
    let buffer = first.buffer(&[0]);
    let mut event = marker(first);
    for value in 1..=200 {
        event = queues[value as usize % 2].fill_after(buffer, value, &[event]);
    }
    assert_eq!(first.read::<i32>(buffer), [200]);
}

#[test]
fn a_failure_passes_down_a_long_chain() {
    let (session, record) = (Session::new(), Record::default());
    let (buffer, gate) = (session.buffer(&[0]), session.user_event());
    let last = (0..20_000).fold(gate, |event, _| session.fill_after(buffer, 1, &[event]));
    ok!(clSetEventCallback(last, CL_COMPLETE, Some(note_status), pointer(&record)));
    ok!(clSetUserEventStatus(gate, -7));
    let failed = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
    assert_eq!(cl!(clWaitForEvents(1, &last)), failed);
    eventually(|| record.values() == [failed]);
    let place = [0i32].as_mut_ptr().cast();
    assert_eq!(
        cl!(clEnqueueReadBuffer(session.queue, buffer, CL_TRUE, 0, 0, place, 1, &gate, null_mut())),
        failed
    );
    assert_eq!(session.read::<i32>(buffer), [0]);
}

#[test]
fn each_callback_runs_once_even_after_a_release() {
    let (session, record) = (Session::new(), Record::default());
    let gate = session.user_event();
    let event = session.fill_after(session.buffer(&[0]), 1, &[gate]);
    for status in [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED] {
        ok!(clSetEventCallback(event, status, Some(note_status), pointer(&record)));
    }
    assert_eq!(
        cl!(clSetEventCallback(event, CL_QUEUED, Some(note_status), null_mut())),
        CL_INVALID_VALUE
    );
    ok!(clReleaseEvent(event));
    ok!(clReleaseCommandQueue(session.queue));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    eventually(|| record.values() == [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn a_callback_may_call_the_driver() {
    extern "C" fn open(_: Handle, _: cl_int, gate: Handle) {
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    }
    let session = Session::new();
    let (buffer, gates) = (session.buffer(&[0]), [session.user_event(), session.user_event()]);
    let first = session.fill_after(buffer, 1, &gates[..1]);
    session.fill_after(buffer, 2, &gates[1..]);
    ok!(clSetEventCallback(first, CL_COMPLETE, Some(open), gates[1]));
    ok!(clSetUserEventStatus(gates[0], CL_COMPLETE));
    assert_eq!(session.read::<i32>(buffer), [2]);
}

#[test]
fn profiling_times_are_in_order() {
    let session = Session::with_queue(CL_QUEUE_PROFILING_ENABLE);
    let gate = session.user_event();
    let event = session.fill_after(session.buffer(&[0]), 1, &[gate]);
    let unprofiled = marker(session.with_another_queue(0));
    let end = |event| ask!(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END));
    assert_eq!(end(event), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
    ok!(clSetUserEventStatus(gate, CL_COMPLETE));
    ok!(clWaitForEvents(2, [event, unprofiled].as_ptr()));
    let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
    let mut times: Vec<u64> =
        names.map(|name| ask!(clGetEventProfilingInfo(event, name)).value()).collect();
    times.push(0);
    ok!(clGetHostTimer(device(), &mut times[5]));
    assert!(times[0] > 0 && times.is_sorted(), "{times:?}");
    assert_eq!(end(unprofiled), Err(CL_PROFILING_INFO_NOT_AVAILABLE));
}

#[test]
fn wait_lists_are_checked() {
    let (session, foreign) = (Session::new(), Session::new().user_event());
    let mark =
        |count, waits| cl!(clEnqueueMarkerWithWaitList(session.queue, count, waits, null_mut()));
    let codes = [mark(1, null()), mark(0, &foreign), mark(1, &session.context)];
    assert_eq!(codes, [CL_INVALID_EVENT_WAIT_LIST; 3]);
    assert_eq!(mark(1, &foreign), CL_INVALID_CONTEXT);
}

#[test]
fn queue_properties_are_checked_and_kept() {
    let context = Session::new().context;
    let create =
        |list: &[u64]| make!(clCreateCommandQueueWithProperties(context, device(), list.as_ptr()));
    let list = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    let queue = create(&list).unwrap();
    assert_eq!(
        ask!(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES_ARRAY)).value::<[u64; 3]>(),
        list
    );
    assert_eq!(create(&[CL_QUEUE_PROPERTIES.into(), CL_QUEUE_ON_DEVICE, 0]), Err(CL_INVALID_VALUE));
    assert_eq!(create(&[CL_QUEUE_SIZE.into(), 64, 0]), Err(CL_INVALID_VALUE));
}
