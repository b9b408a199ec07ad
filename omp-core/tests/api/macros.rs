use omp_core::*;

use crate::*;

#[test]
fn every_operator_combines_with_the_variables_value() {
    let (mut sum, mut count, mut product, mut least, mut most) = (100, 0u8, 2u64, 3, 2.5f32);
    let (mut and, mut or, mut xor, mut all, mut any) = (0xff, 0x100, 1, true, false);
    parallel!(reduction(+: sum, count), reduction(*: product) reduction(min: least) reduction(max: most)
        reduction(&: and) reduction(|: or) reduction(^: xor) reduction(&&: all) reduction(||: any)
        for i in 1..=5i32 {
            (sum, count, product) = (sum + i, count + 1, product * i as u64);
            (least, most) = (i.min(least), most.max(i as f32));
            (and, or, xor) = (and & (i | 8), or | i, xor ^ i);
            (all, any) = (all && i < 5, any || i == 5);
        }
    );
    assert_eq!((sum, count, product, least, most), (115, 5, 240, 1, 5.0));
    assert_eq!((and, or, xor, all, any), (8, 0x107, 0, false, true));
}

#[test]
fn reductions_take_arrays_custom_operators_and_whole_regions() {
    let (mut bins, mut text, mut members) = ([1u32; 3], String::from(">"), 0);
    let concatenate = op::custom(String::new, |left, right| left + &right);
    parallel!(reduction(+: bins) reduction(concatenate: text) reproducible(2) schedule(guided) for i in 0..6 {
        bins[i % 3] += 1;
        text += &i.to_string();
    });
    parallel!(num_threads(3) reduction(+: members) |cx| members += cx.single(|_| 1));
    assert_eq!((bins, text.as_str(), members), ([3; 3], ">012345", 3));
}

#[test]
fn schedule_clauses_name_the_schedules() {
    let mut owners = [9; 4];
    parallel!(num_threads(2) schedule(static, 1) context(cx) for owner in &mut owners { *owner = cx.thread_num() });
    assert_eq!(owners, [0, 1, 0, 1]);
    parallel!(num_threads(2) schedule(static) context(cx) for owner in &mut owners { *owner += cx.thread_num() });
    parallel!(schedule(auto) for owner in &mut owners { *owner += 1 });
    parallel!(schedule(runtime) proc_bind(close) for owner in &mut owners { *owner += 1 });
    assert_eq!(owners, [2, 3, 3, 4]);
    assert_eq!(parallel!(if(false) masked |cx| cx.num_threads()), 1);
}

#[test]
fn continue_and_inner_jumps_keep_their_meaning() {
    let mut total = 0;
    parallel!(collapse(2) reduction(+: total) for i in 0..4 {
        for j in 0..3 {
            if j == 1 {
                continue;
            }
            let at_least_one = |x: i32| { if x > 0 { return x } 1 };
            for k in 0.. {
                if k == 0 { continue } else if k == 3 { break }
                total += at_least_one(i);
            }
        }
    });
    assert_eq!(total, 2 * 2 * (1 + 1 + 2 + 3));
}

#[test]
fn private_copies_last_for_a_members_whole_loop() {
    let (seen, scratch, limit, mut longest) = (vec![0], vec![0], 8, 0);
    parallel!(num_threads(2) schedule(static, 1) firstprivate(seen) private(scratch) shared(limit) reduction(max: longest)
        for i in 0..limit {
            seen.push(i);
            scratch.push(i);
            longest = 10 * seen.len() + scratch.len();
        }
    );
    parallel!(
        firstprivate(seen) | _ | {
            seen.push(1);
            assert_eq!(seen, [0, 1])
        }
    );
    assert_eq!((seen.len(), longest), (1, 54));
}

#[test]
fn task_clauses_decide_what_the_body_captures() {
    let (runs, mut log, list, rank) = (Count::default(), Vec::new(), vec![1], 2);
    let (a, b) = (Dep::new(1), Dep::new(0));
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            task!(cx, shared(runs) { task!(cx, shared(runs) { runs.add(); }) });
            task!(cx, shared(mut log) firstprivate(list) priority(rank) final(true) { list.push(2); log.push((list, cx.is_final())) });
            task!(cx, private(list) if(false) { assert!(list.is_empty()) });
            task!(cx, depend(mutexinoutset: a) detach(done) { *a += rank; done.fulfill() });
            task!(cx, depend(in: a, again = a) depend(out: b) { *b = a + again });
        });
    });
    assert_eq!((runs.get(), log, list, b.into_inner()), (1, vec![(vec![1, 2], true)], vec![1], 6));
}
