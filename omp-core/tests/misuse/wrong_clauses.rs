use omp_core::*;

fn of_parallel(sum: u32) {
    parallel!(threads(4) |_| ());
    parallel!(num_threads |_| ());
    parallel!(num_threads(2) num_threads(3) |_| ());
    parallel!(schedule(fast) for _ in 0..9 {});
    parallel!(schedule(auto, 4) for _ in 0..9 {});
    parallel!(reduction(-: sum) for _ in 0..9 {});
    parallel!(reduction(+:) for _ in 0..9 {});
    parallel!(reduction(+: sum) private(sum) for _ in 0..9 {});
    parallel!(lastprivate(sum) for _ in 0..9 {});
    parallel!(collapse(2) for _ in 0..9 { println!() });
    parallel!(collapse(2) |_| ());
    parallel!(num_threads(2) { println!() });
    parallel!(|| ());
}

fn of_task(cx: &Scope, deps: [Dep<u32>; 2]) {
    task!({});
    task!(cx, depend(read: x = deps[0]) {});
    task!(cx, depend(in: deps[0]) {});
    task!(cx, untied {});
    task!(cx, |cx| ());
}

fn of_the_wrong_type(words: std::collections::HashSet<u32>) {
    parallel!(num_threads("four") |_| ());
    team().for_each(&words, |_, _| ());
}

fn main() {}
