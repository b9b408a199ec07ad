use omp_core::*;

use std::rc::Rc;

fn a_context_to_a_thread(cx: &Task) {
    std::thread::scope(|threads| _ = threads.spawn(|| cx.thread_num()));
}

fn a_context_to_rayon(cx: &Task) {
    rayon_pool().build().unwrap().install(|| cx.thread_num());
}

fn the_outer_context_to_join(cx: &Task) {
    cx.join(|_| (), |_| cx.thread_num());
}

fn a_scope_to_its_task(cx: &Scope) {
    cx.task(|_| cx.task(|_| ()));
}

fn an_rc_to_a_task(cx: &Scope, rc: Rc<u32>) {
    cx.task(|_| drop(rc));
}

fn an_rc_from_join(cx: &Task) {
    cx.join(|_| (), |_| Rc::new(1));
}

fn an_rc_in_a_dep(dep: &Dep<Rc<u32>>) {
    dep.input();
    dep.inout();
}

fn a_cell_to_a_loop(cells: &[std::cell::Cell<u32>]) {
    team().for_each(cells, |_, cell| cell.set(1));
}

fn a_dep_to_a_child<'s>(cx: &Scope<'s>, dep: &'s Dep<u32>) {
    cx.task(move |cx| cx.depend(dep.inout()).task(|_, _| ()));
}

fn a_dep_to_every_member(dep: &Dep<u32>) {
    parallel(|cx| cx.taskgroup(|cx| cx.depend(dep.inout()).task(|_, _| ())));
}

fn main() {}
