use omp_core::*;

use crate::*;

fn mix(old: u64, input: u64) -> u64 {
    (old ^ input).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(31)
}

#[test]
fn random_graphs_match_the_serial_order() {
    const CELLS: usize = 12;
    for (seed, team) in teams().enumerate() {
        let random = std::iter::successors(Some(seed as u64 + 1), |&state| Some(mix(state, 1)));
        let steps = random.take(3000).map(|bits| [0, 8, 16, 24].map(|shift| (bits >> shift) as usize % CELLS));
        let steps = steps.filter(|[target, a, b, _]| target != a && target != b);
        let mut expected: [u64; CELLS] = std::array::from_fn(|i| i as u64);
        let cells = expected.map(Dep::new);
        team.parallel_masked(|cx| {
            cx.taskgroup(|cx| {
                for [target, a, b, kind] in steps {
                    // Additions commute, so they may run in any order.
                    let (commutes, cell) = (kind % 2 == 0, &cells[target]);
                    let update =
                        move |old: u64, input| if commutes { old.wrapping_add(input) } else { mix(old, input) };
                    expected[target] = update(expected[target], expected[a] ^ expected[b]);
                    let deps = (
                        if commutes { cell.mutexinoutset() } else { cell.inout() },
                        vec![cells[a].input(), cells[b].input()],
                    );
                    cx.depend(deps).when(kind != 5).priority(u32::from(kind == 7)).task(move |_, (cell, inputs)| {
                        let old = *cell;
                        if kind == 0 {
                            std::thread::yield_now();
                        }
                        *cell = update(old, inputs[0] ^ inputs[1]);
                    });
                }
            });
        });
        assert_eq!(cells.map(Dep::into_inner), expected);
    }
}

#[test]
fn readers_of_one_value_run_side_by_side() {
    let (value, started) = (Dep::new(()), Count::default());
    team().num_threads(3).parallel_masked(|cx| {
        cx.taskgroup(|cx| {
            (0..3).for_each(|_| {
                cx.depend(value.input()).task(|_, ()| {
                    started.add();
                    started.wait_for(3)
                })
            })
        });
    });
    assert_eq!(started.get(), 3);
}

#[test]
fn a_lent_value_can_order_the_tasks_own_children() {
    for team in teams() {
        let text = Dep::new(String::new());
        team.parallel_masked(|cx| {
            cx.taskgroup(|cx| {
                for letters in ["ab", "cd"] {
                    cx.depend(text.inout()).task(move |cx, text| {
                        let text = Dep::new(text);
                        cx.taskgroup(|cx| {
                            letters.chars().for_each(|c| cx.depend(text.inout()).task(move |_, text| text.push(c)))
                        });
                    });
                }
            });
        });
        assert_eq!(text.into_inner(), "abcd");
    }
}

#[test]
fn a_value_passes_to_another_parent_once_its_tasks_are_done() {
    let mut count = Dep::new(0);
    for team in teams() {
        team.parallel_masked(|cx| {
            cx.taskgroup(|cx| cx.depend(count.inout()).task(|_, count| *count += 1));
            let count = &mut count;
            cx.taskgroup(|cx| cx.task(move |cx| cx.depend(Dep::inout(count)).task(|_, count| *count += 1)));
        });
    }
    assert_eq!(*count.get_mut(), 2 * SIZES.len());
}

#[test]
fn naming_a_value_twice_panics_unless_both_read() {
    let (a, b) = (Dep::new(1), Dep::new(2));
    parallel_masked(|cx| {
        assert_panics("twice", || cx.taskgroup(|cx| cx.depend((a.input(), b.input(), a.inout())).task(|_, _| ())));
        assert_panics("twice", || {
            cx.taskgroup(|cx| cx.depend(vec![a.mutexinoutset(), a.mutexinoutset()]).task(|_, _| ()))
        });
        cx.taskgroup(|cx| cx.depend((a.input(), a.input())).task(|_, (x, y)| assert_eq!(x + y, 2)));
    });
}
