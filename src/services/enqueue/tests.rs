use super::*;

fn child(name: &str) -> Option<Child> {
    let range =
        RawRange { work_dim: 1, global_size: [1; 3], local_size: [1; 3], global_offset: [0; 3] };
    Some(Child {
        kernel: name.into(),
        range,
        local_given: true,
        captured: vec![0; 32],
        local_sizes: Vec::new(),
    })
}

fn add(queue: &DeviceQueue, name: &str, waits: &[u64]) -> u64 {
    queue.lock().enqueue(1 << 20, child(name), waits, true).unwrap()
}

fn next(queue: &DeviceQueue) -> Option<String> {
    queue.next().unwrap().map(|step| match step {
        Step::Run(child) => child.kernel,
        Step::Profile(address, _) => format!("profile {address}"),
    })
}

#[test]
fn an_event_completes_only_with_all_descendants() {
    let queue = DeviceQueue::default();
    let first = add(&queue, "first", &[]);
    add(&queue, "after first", &[first]);
    queue.lock().capture_profile(first, 8);
    assert_eq!(next(&queue).unwrap(), "first");
    let gate = queue.lock().create_user_event().unwrap();
    add(&queue, "gated", &[gate]);
    add(&queue, "opener", &[]);
    assert_eq!(next(&queue).unwrap(), "opener");
    queue.lock().set_status(gate, 0);
    let rest: Vec<String> = std::iter::from_fn(|| next(&queue)).collect();
    assert_eq!(rest, ["gated", "profile 8", "after first"]);
}

#[test]
fn a_full_queue_has_room_again_once_a_child_starts() {
    let queue = DeviceQueue::default();
    let try_add = || queue.lock().enqueue(400, child("c"), &[], false).map(drop);
    assert_eq!([try_add(), try_add(), try_add()], [Ok(()), Ok(()), Err(Refusal::QueueFull)]);
    next(&queue);
    assert_eq!(try_add(), Ok(()));
}

#[test]
fn a_released_event_cannot_be_waited_for() {
    let queue = DeviceQueue::default();
    let event = add(&queue, "c", &[]);
    queue.lock().release(event);
    assert_eq!(
        queue.lock().enqueue(400, None, &[event], false),
        Err(Refusal::InvalidEventWaitList)
    );
}

#[test]
fn commands_that_cannot_run_are_an_error_and_not_a_hang() {
    for (status, problem) in [(None, "never completes"), (Some(-7), "cancelled with status -7")] {
        let queue = DeviceQueue::default();
        let gate = queue.lock().create_user_event().unwrap();
        let first = add(&queue, "first", &[gate]);
        add(&queue, "second", &[first]);
        status.inspect(|&status| queue.lock().set_status(gate, status));
        assert!(queue.next().unwrap_err().to_string().contains(problem));
    }
}

#[test]
fn a_long_chain_of_parents_completes_without_recursion() {
    let queue = DeviceQueue::default();
    for _ in 0..50_000 {
        add(&queue, "link", &[]);
        assert!(next(&queue).is_some());
    }
    assert_eq!(next(&queue), None);
}
