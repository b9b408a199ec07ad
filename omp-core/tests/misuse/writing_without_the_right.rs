use omp_core::*;

fn through_input<'s>(cx: &Scope<'s>, dep: &'s Dep<u32>) {
    cx.depend(dep.input()).task(|_, value| *value = 1);
}

fn from_a_taskloop(cx: &Task, data: &Shared<[u32]>) {
    cx.taskloop(data.iter_mut(), 1, |_, item| *item = 1);
}

fn from_a_nested_team(data: &Shared<[u32]>) {
    team().for_each(data.chunks_mut(2), |_, chunk| chunk.fill(1));
}

fn main() {}
