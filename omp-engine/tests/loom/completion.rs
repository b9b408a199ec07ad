//! Counting children, and dependences.

use crate::harness::{Plain, sleep_until, threads};
use crate::sync::children::{ALIVE, Children, INCOMPLETE};
use crate::sync::node::{DependenceNode, NodePtr};
use crate::sync::parker::Parker;

const CHILD: u64 = INCOMPLETE + ALIVE;

#[derive(Default)]
struct Parent {
    children: Children,
    parker: Parker,
    /// What each thread writes before its last use of the count.
    data: [Plain; 3],
    frees: Plain,
}

impl Parent {
    /// One child for each thread, the owner's included.
    fn new() -> Self {
        let parent = Self::default();
        parent.children.add(3 * CHILD);
        parent
    }

    fn assert_all_wrote(&self) {
        assert!(self.data.iter().all(|data| data.get() == 1));
    }

    fn free_if(&self, is_last: bool) {
        if is_last {
            self.assert_all_wrote();
            self.frees.add(1);
        }
    }
}

#[test]
fn a_taskwait_ends_after_the_last_child_and_sees_all_their_writes() {
    let run = |num: usize, parent: &'static Parent| {
        parent.data[num].add(1);
        assert!(!parent.children.subtract(CHILD, num == 0));
        if num > 0 {
            return parent.parker.wake();
        }
        sleep_until(&parent.parker, || parent.children.incomplete() == 0);
        parent.assert_all_wrote();
        assert!(parent.children.is_settled());
    };
    threads(3).explore(Parent::new, run, |_| ());
}

#[test]
fn a_parent_that_ends_before_its_children_is_freed_once_and_last() {
    let run = |num: usize, parent: &Parent| {
        if num == 0 {
            assert!(!parent.children.retire());
        }
        parent.data[num].add(1);
        parent.free_if(parent.children.subtract(CHILD, num == 0));
    };
    threads(3).explore(Parent::new, run, |parent| assert_eq!(parent.frees.get(), 1));
}

#[test]
fn a_parent_that_races_with_its_children_is_freed_once_and_last() {
    let run = |num: usize, parent: &Parent| {
        parent.data[num].add(1);
        parent.free_if(parent.children.subtract(CHILD, num == 0));
        parent.free_if(num == 0 && parent.children.retire());
    };
    threads(3).explore(Parent::new, run, |parent| assert_eq!(parent.frees.get(), 1));
}

#[test]
fn a_child_replaces_its_parent_only_once_all_others_have_left_it() {
    let run = |num: usize, parent: &Parent| {
        parent.data[num].add(1);
        match num {
            0 => assert!(!parent.children.subtract(CHILD, true) && !parent.children.retire()),
            1 => assert!(!parent.children.subtract(CHILD, false)),
            _ => parent.free_if(parent.children.has_only(CHILD)),
        }
    };
    threads(3).explore(Parent::new, run, |_| ());
}

#[test]
fn a_dependent_task_starts_once_and_after_both_predecessors() {
    struct Graph([DependenceNode<Plain>; 3]);
    // SAFETY: only thread 0 builds edges.
    unsafe impl Sync for Graph {}

    fn start(Graph(nodes): &Graph) {
        assert!(nodes[1..].iter().all(|earlier| earlier.value.get() == 1));
        nodes[0].value.add(1);
    }
    let run = |num: usize, graph: &Graph| {
        // SAFETY: the graph outlives the threads.
        let own = unsafe { NodePtr::new(&graph.0[num]) };
        let must_start = if num == 0 {
            graph.0[1..].iter().for_each(|earlier| _ = earlier.precede(own));
            own.complete_edges()
        } else {
            own.value.add(1);
            own.finish().into_iter().any(|successor| successor.unblock())
        };
        if must_start {
            start(graph);
        }
    };
    threads(3).explore(
        || Graph([(); 3].map(|()| DependenceNode::new(Plain::default()))),
        run,
        |Graph(nodes)| assert_eq!(nodes[0].value.get(), 1),
    );
}
