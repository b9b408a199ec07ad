//! The manual of the two macros, here so that its examples can run.

#![forbid(unsafe_code)]

/// A region or a parallel loop, with OpenMP's clauses.
///
/// The clauses come first, and then `|cx| body` or `for item in source { body }`, over any [`Source`](crate::Source).
///
/// ```
/// # use omp_core::*;
/// parallel!(num_threads(2) |cx| { cx.barrier(); });
///
/// let data = [3.0, 1.0, 2.0f64];
/// let (mut sum, mut top) = (0.0, f64::MIN);
/// parallel!(schedule(dynamic, 8) reduction(+: sum) reduction(max: top) for x in &data {
///     sum += x;
///     top = top.max(*x);
/// });
/// assert_eq!((sum, top), (6.0, 3.0));
/// ```
///
/// | Clause | Meaning |
/// |---|---|
/// | `num_threads(n)`, `if(condition)`, `reproducible(n)` | As on [`TeamBuilder`](crate::TeamBuilder) |
/// | `proc_bind(primary)`, `close` or `spread` | Binds the team's threads |
/// | `schedule(static)`, `dynamic`, `guided`, `auto` or `runtime` | The first three also take `, chunk` |
/// | `collapse(n)` | Shares out `n` nested loops over ranges as one. No range can use an outer loop's variable |
/// | `reduction(op: a, b)` | `op` is `+ * & \| ^ && \|\| min max`, or a variable that holds an [operator](crate::op) |
/// | `firstprivate(a)`, `private(a)` | Each member gets a clone, or the type's default |
/// | `shared(a)` | Says what holds anyway: members borrow every other variable |
/// | `context(cx)` | Names the [`Task`](crate::Task) in a loop's body |
/// | `masked` | Makes it [`parallel_masked`](crate::parallel_masked) |
///
/// A loop's body may `continue`, but not `break`, `return` or use `?`: see
/// [`try_for_each`](crate::TeamBuilder::try_for_each).
pub use omp_macros::parallel;
/// A task, with OpenMP's clauses.
///
/// The taskgroup's context comes first, then the clauses, and then the body, in which that name is the new task's own
/// context. The body moves the variables that no clause names.
///
/// ```
/// # use omp_core::*;
/// let (cells, scale) = ([Dep::new(2), Dep::new(0)], vec![10]);
/// parallel_masked(|cx| cx.taskgroup(|cx| {
///     task!(cx, depend(inout: x = cells[0]) { *x += 1 });
///     task!(cx, depend(in: x = cells[0]) depend(out: y = cells[1]) shared(scale) { *y = x * scale[0] });
/// }));
/// assert_eq!(cells.map(Dep::into_inner), [3, 30]);
/// ```
///
/// | Clause | Meaning |
/// |---|---|
/// | `depend(in: name = dep)`, `out`, `inout` or `mutexinoutset` | Lends a [`Dep`](crate::Dep)'s value as `name`. `a` stands for `a = a` |
/// | `shared(a, mut b)` | The body gets `&a` and `&mut b` under those names |
/// | `firstprivate(a)`, `private(a)` | The body gets a clone, or the type's default |
/// | `if(condition)`, `final(condition)`, `priority(n)` | As on [`TaskBuilder`](crate::TaskBuilder) |
/// | `detach(event)` | Names the task's [`Event`](crate::Event) |
pub use omp_macros::task;
