//! Fork and join: mailboxes and parkers.

use crate::harness::{Plain, explore, fence_and_wake, sleep_until};
use crate::sync::mailbox::{CAPACITY, Mailbox};
use crate::sync::parker::Parker;

#[derive(Default)]
struct Member {
    mailbox: Mailbox,
    parker: Parker,
    /// Written by the primary thread before each region, and by the member in it.
    data: Plain,
}

/// Each member forks and joins the next, so with three of them a letter is passed on.
fn run_regions(num: usize, members: &[Member], letters: &[&[usize]]) {
    let (me, child) = (&members[num], members.get(num + 1));
    for (region, &letter) in (1..).zip(letters) {
        if num == 0 {
            members.iter().for_each(|member| member.data.add(1));
        } else {
            sleep_until(&me.parker, || me.mailbox.is_busy());
            assert_eq!(me.mailbox.read(&mut [0; CAPACITY]), (region, letter[0], &letter[1..]));
        }
        if let Some(child) = child {
            child.mailbox.post(region, letter[0], &letter[1..]);
            fence_and_wake(&child.parker);
        }
        me.data.add(1);
        if let Some(child) = child {
            sleep_until(&me.parker, || !child.mailbox.is_busy());
        }
        if num == 0 {
            assert!(members.iter().all(|member| member.data.get() == 2 * region as usize));
        } else {
            me.mailbox.finish(region);
            fence_and_wake(&members[num - 1].parker);
        }
    }
}

#[test]
fn a_hot_worker_gets_each_letter_whole_and_its_writes_reach_the_primary_thread() {
    // The seventh word lies in the second cache line, which is written only when it changes.
    const LETTERS: &[&[usize]] = &[&[1, 0, 0, 0, 0, 0, 7], &[2], &[3, 0, 0, 0, 0, 0, 7]];
    explore(2, <[Member; 2]>::default, |num, members| run_regions(num, members, LETTERS), |_| ());
}

#[test]
fn a_region_and_its_results_pass_through_the_tree() {
    explore(3, <[Member; 3]>::default, |num, members| run_regions(num, members, &[&[1]]), |_| ());
}
