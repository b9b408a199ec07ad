//! Counts the cache-line transfers on the critical path of each team operation, for teams of 2 to 1,024.
//!
//! The partners come from the engine's own `Shape`. The count is a worst case: all members arrive together, and no two
//! transfers that involve one thread or one line overlap.

use omp_engine::raw::shape::Shape;

/// A parent writes each child's mailbox in turn, and the child reads it.
fn fork(shape: Shape, num: u32) -> u32 {
    let (mut written, mut longest) = (0, 0);
    shape.for_each_child(num, false, |child| {
        written += 1;
        longest = longest.max(written + 1 + fork(shape, child));
    });
    longest
}

/// A child writes its line once its subtree is done, and the parent makes `reads` from each child in turn.
fn gather(shape: Shape, num: u32, reads: u32) -> u32 {
    let mut done = 0;
    shape.for_each_child(num, true, |child| done = done.max(gather(shape, child, reads) + 1) + reads);
    done
}

/// At each gate every child adds to the counter. On the way back one opens it, and the others read it.
fn barrier(shape: Shape, level: u32) -> u32 {
    let group = shape.group(0, level);
    let (arrive, leave) = (group.children, group.children - 1);
    arrive + leave + if group.is_root { 0 } else { barrier(shape, level + 1) + 1 }
}

/// In a pair the turn goes out and back, and the variable with it. Otherwise a parent reads each child's offer and part.
fn reduction(size: u32) -> u32 {
    if size == 2 { 4 } else { gather(Shape::of(size), 0, 2) }
}

fn main() {
    println!("| Threads | Fork | Join | Barrier | Reduction |\n|--:|--:|--:|--:|--:|");
    for size in (1..=10).map(|power| 1 << power) {
        let shape = Shape::of(size);
        let counts = [fork(shape, 0), gather(shape, 0, 1), barrier(shape, 0), reduction(size)];
        println!("| {size} | {} |", counts.map(|count| count.to_string()).join(" | "));
    }
}
