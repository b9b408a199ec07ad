use omp_core::*;

fn a_local_of_the_taskgroup(cx: &Task) {
    cx.taskgroup(|cx| {
        let local = 1;
        cx.task(|_| assert_eq!(local, 1));
    });
}

fn a_lent_value_in_a_child_task(cx: &Task, dep: Dep<u32>) {
    cx.taskgroup(|cx| cx.depend(dep.inout()).task(|cx, value| cx.task(|_| *value = 1)));
}

fn a_lent_value_outside(cx: &Task, dep: Dep<u32>) {
    let mut kept = None;
    cx.taskgroup(|cx| cx.depend(dep.input()).task(|_, value| kept = Some(value)));
}

fn an_item_of_a_shared_loop(cx: &mut Member, data: &Shared<[u32]>) {
    let mut kept = Vec::new();
    cx.for_each(data.iter_mut(), |_, item| kept.push(item));
}

fn a_read_across_a_barrier(cx: &mut Member, data: &Shared<[u32]>) -> u32 {
    let all = data.read(cx);
    cx.barrier();
    all[0]
}

fn a_shared_buffer_after_its_region(data: &mut [u32]) {
    let kept = std::sync::Mutex::new(None);
    team().share(data).parallel(|_, data| *kept.lock().unwrap() = Some(data));
}

fn a_returned_context() {
    parallel_masked(|cx| cx);
}

fn main() {}
