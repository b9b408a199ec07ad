//! A tour of the API, in short programs that use the default team.

use omp_core::*;

#[test]
fn a_team_runs_a_closure() {
    let seen = Critical::new(Vec::new());
    parallel(|cx| cx.critical(&seen, |seen| seen.push((cx.thread_num(), cx.num_threads()))));
    let mut seen = seen.into_inner();
    seen.sort();
    assert!(seen.iter().enumerate().all(|(num, &found)| found == (num, seen.len())));
    parallel!(
        num_threads(2) | cx | {
            cx.barrier();
            assert_eq!(cx.masked(|_| 1).is_some(), cx.thread_num() == 0);
        }
    );
}

#[test]
fn loops_zip_and_collapse() {
    let (x, mut y) = (vec![1.0f64; 1000], vec![0.0f64; 1000]);
    team().for_each((&mut y, &x), |_, (y, x)| *y += 2.0 * x);
    team().schedule(Schedule::Guided(1)).for_each(indexed(chunks_mut(&mut y, 100)), |_, (i, row)| row[0] = i as f64);
    parallel!(schedule(dynamic, 8) for ([i, j], y) in (collapse([0..10, 0..100]), &mut y) { *y = (i * j) as f64 });
    assert_eq!(y[999], 891.0);
}

#[test]
fn reductions_repeat() {
    let y: Vec<f64> = (0..1000).map(f64::from).collect();
    let (mut sum, mut top) = (0.0, f64::MIN);
    parallel!(reduction(+: sum) reduction(max: top) for i in 0..y.len() { sum += y[i]; top = top.max(y[i]) });
    assert_eq!((sum, top), (499_500.0, 999.0));
    let norm = |n| team().num_threads(n).reproducible(64).reduce(&y, op::Sum, |_, v| v.sqrt());
    assert_eq!(norm(2).to_bits(), norm(5).to_bits());
    let merge = op::custom(|| [0u32; 4], |a, b| std::array::from_fn(|k| a[k] + b[k]));
    assert_eq!(team().fold(0..1000usize, merge, |_, bins, i| bins[i % 4] += 1), [250; 4]);
}

#[test]
fn single_critical_sections_and_ordered() {
    let log = Critical::new(Vec::new());
    parallel(|cx| {
        let seed = cx.single(|_| 7);
        cx.critical(&log, |log| log.push(seed + cx.thread_num()));
        cx.sections(&[&|_| println!("left"), &|_| println!("right")]);
    });
    let mut text = String::new();
    team().schedule(Schedule::Dynamic(1)).ordered(0..5, |_, i| format!("{i};"), |piece| text += &piece);
    assert_eq!(text, "0;1;2;3;4;");
    assert!(log.into_inner().contains(&7));
}

#[test]
fn jacobi_in_one_region() {
    let n = 32;
    let (mut a, mut b) = (vec![0.0f64; n * n], vec![0.0f64; n * n]);
    a[..n].fill(1.0);
    b[..n].fill(1.0);
    team().share((&mut a[..], &mut b[..])).parallel(|cx, (a, b)| {
        let (mut old, mut new) = (a, b);
        loop {
            let change = cx.reduce(indexed(new.chunks_mut(n)), op::Max, |cx, (i, row)| {
                if i == 0 || i == n - 1 {
                    return 0.0;
                }
                let g = old.read(cx);
                (1..n - 1).fold(0.0f64, |change, j| {
                    let k = i * n + j;
                    row[j] = (g[k - n] + g[k + n] + g[k - 1] + g[k + 1]) / 4.0;
                    change.max((row[j] - g[k]).abs())
                })
            });
            if change < 1e-4 {
                break;
            } // every member gets the same value
            (old, new) = (new, old);
        }
    });
    assert!(a[n + n / 2] > 0.9 && a[n * n / 2 + n / 2] > 0.1);
}

#[test]
fn a_wavefront_counts_paths() {
    let mut paths = vec![0u64; 8 * 8];
    team().share(&mut paths[..]).parallel(|cx, paths| {
        cx.doacross(paths, [8, 8], [[-1, 0], [0, -1]], |_, [_i, _j], cell, [up, left]| {
            *cell = (up.unwrap_or(&0) + left.unwrap_or(&0)).max(1);
        });
    });
    assert_eq!(paths[63], 3432);
}

#[test]
fn tasks_borrow_and_reduce() {
    fn fib(cx: &Task, n: u64) -> u64 {
        if n < 2 {
            return n;
        }
        let (a, b) = cx.join(|cx| fib(cx, n - 1), |cx| fib(cx, n - 2));
        a + b
    }
    let (mut v, total) = (vec![0u64; 16], Reducer::new(op::Sum));
    parallel_masked(|cx| {
        cx.taskloop(indexed(&mut v), 4, |cx, (i, v)| *v = fib(cx, i as u64)); // grainsize 4
        cx.taskgroup(|cx| {
            for part in v.chunks(4) {
                task!(cx, shared(total) { total.add(cx, part.iter().sum::<u64>()) })
            }
        });
    });
    assert_eq!(total.finish(), 1596);
}

#[test]
fn tiled_cholesky() {
    let t = [[4.0f64, 2.0, 2.0], [2.0, 5.0, 3.0], [2.0, 3.0, 6.0]].map(|row| row.map(Dep::new));
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            for k in 0..3 {
                cx.depend(t[k][k].inout()).priority(1).task(|_, d| *d = d.sqrt());
                for i in k + 1..3 {
                    task!(cx, depend(in: d = t[k][k]) depend(inout: x = t[i][k]) { *x /= *d });
                    for j in k + 1..=i {
                        cx.depend((t[i][k].input(), t[j][k].input(), t[i][j].mutexinoutset()))
                            .task(|_, (a, b, c)| *c -= a * b);
                    }
                }
            }
        })
    });
    assert_eq!(t.map(|row| row.map(Dep::into_inner))[2], [1.0, 1.0, 2.0]);
}

#[test]
fn a_detached_task_waits_for_its_event() {
    let inbox = Dep::new(std::sync::Arc::new(std::sync::OnceLock::new()));
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            cx.depend(inbox.output()).detached(|_, slot, event| {
                let slot = slot.clone();
                std::thread::spawn(move || {
                    slot.get_or_init(|| 42);
                    event.fulfill()
                });
            });
            cx.depend(inbox.input()).task(|_, slot| assert_eq!(slot.get(), Some(&42)));
        })
    });
}

#[test]
fn early_exit() {
    assert_eq!(team().try_for_each(0..1000, |_, i| if i == 77 { Err(i) } else { Ok(()) }), Err(77));
    let result: Result<(), &str> = team().try_parallel(|cx| {
        loop {
            cx.try_for_each(0..100, |_, i| if i == 5 { Err("bad cell") } else { Ok(()) })?; // same Err in every member
        }
    });
    assert_eq!(result, Err("bad cell"));
    parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            for i in 0..99 {
                cx.task(move |cx| {
                    if i == 3 {
                        cx.cancel()
                    }
                })
            }
        })
    });
}

#[test]
fn a_panic_releases_the_team() {
    let caught = std::panic::catch_unwind(|| {
        parallel(|cx| {
            if cx.thread_num() == 0 {
                panic!("boom")
            }
            cx.barrier()
        })
    });
    assert_eq!(caught.unwrap_err().downcast_ref(), Some(&"boom"));
}

#[test]
fn teams_and_rayon_nest_both_ways() {
    use rayon::prelude::*;
    assert_eq!((0..3).into_par_iter().map(|_| team().reduce(0..5u64, op::Sum, |_, i| i)).sum::<u64>(), 30);
    assert_eq!(team().reduce(0..4u64, op::Sum, |_, i| (0..=i).into_par_iter().sum::<u64>()), 10);
}
