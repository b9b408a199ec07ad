//! The runtime's records of a worker, which are to lie on that worker's NUMA node.
//!
//! They are made before the worker runs, and so on the primary thread's node. On a machine with several nodes each has
//! pages of its own, which a worker moves when it is bound. Those of an unbound worker are left to the kernel's NUMA
//! balancing: it has no node of its own, and a service that binds nothing may be killed for asking.

use std::alloc::{self, Layout};
use std::cell::Cell;

use crate::machine;
use crate::sys::pages;

/// The memory that a record lies in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Backing {
    /// Among other data, so it cannot move.
    Heap,
    /// In pages of its own, which have last been sent to this node, if any.
    OwnPages(Option<usize>),
}

impl Backing {
    /// The backing for a new record of a worker.
    pub fn for_worker() -> Self {
        if machine::has_several_nodes() { Self::OwnPages(None) } else { Self::Heap }
    }

    /// Keeps `record` for ever.
    #[inline]
    pub fn leak<T>(self, record: T) -> &'static T {
        if self == Self::Heap {
            return Box::leak(Box::new(record));
        }
        let layout = in_whole_pages::<T>();
        // SAFETY: the layout is not empty and has room for a `T`. The pages are this record's alone, and never freed.
        unsafe {
            let start = alloc::alloc(layout);
            if start.is_null() {
                alloc::handle_alloc_error(layout);
            }
            pages::renew(start, layout.size());
            start.cast::<T>().write(record);
            &*start.cast()
        }
    }
}

/// The layout of a record's own pages. They too come from the heap, where a leak checker follows its pointers.
fn in_whole_pages<T>() -> Layout {
    let layout = Layout::from_size_align(size_of::<T>().max(1), align_of::<T>().max(pages::page_size()));
    layout.expect("a record is small").pad_to_align()
}

/// Moves `record`, which was leaked with this `backing`, to the node of the calling thread, which is bound.
#[inline]
pub(crate) fn move_here<T>(record: &T, backing: &Cell<Backing>) {
    if let Backing::OwnPages(last) = backing.get() {
        std::hint::cold_path();
        let node = pages::current_node();
        if last != Some(node) {
            pages::migrate(std::ptr::from_ref(record).cast(), in_whole_pages::<T>().size(), node);
            backing.set(Backing::OwnPages(Some(node)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Like the engine's records, these stay within a leak checker's sight.
    fn record(backing: Backing, fill: u8) -> &'static [u8; 5000] {
        static ALL: std::sync::Mutex<Vec<&[u8; 5000]>> = std::sync::Mutex::new(Vec::new());
        ALL.lock().unwrap().push_mut(backing.leak([fill; 5000]))
    }

    #[test]
    fn records_with_their_own_pages_share_none() {
        let page = pages::page_size();
        let records: Vec<_> = (0..20u8).map(|fill| (record(Backing::OwnPages(None), fill), Box::new(fill))).collect();
        for (record, fill) in &records {
            let start = std::ptr::from_ref(*record).addr();
            let own = start..start + 5000usize.next_multiple_of(page);
            assert_eq!((start % page, **record), (0, [**fill; 5000]));
            assert!(records.iter().all(|(_, other)| !own.contains(&std::ptr::from_ref(&**other).addr())));
        }
    }

    #[test]
    fn only_a_record_with_its_own_pages_moves_and_it_keeps_its_contents() {
        for before in [Backing::Heap, Backing::OwnPages(None)] {
            let (record, backing) = (record(before, 7), Cell::new(before));
            move_here(record, &backing);
            assert_eq!(matches!(backing.get(), Backing::OwnPages(Some(_))), before != Backing::Heap);
            assert_eq!(*record, [7; 5000]);
        }
    }
}
