use omp_core::*;

fn in_a_task(cx: &Scope) {
    cx.task(|cx| cx.barrier());
}

fn in_a_taskgroup(member: &mut Member) {
    member.taskgroup(|_| member.barrier());
}

fn in_a_loop(member: &mut Member) {
    member.for_each(0..9, |_, _| member.for_each(0..9, |_, _| ()));
}

fn in_single(member: &mut Member) {
    member.single(|_| member.barrier());
}

fn in_critical(member: &mut Member, section: &Critical<()>) {
    member.critical(section, |_| member.barrier());
}

fn main() {}
