//! The events of detached tasks.
//!
//! A panic may be what keeps the program from fulfilling an event, and unwinding cannot drop that event before its
//! taskgroup has ended. So a region lists its open events, and a group or team that fails fulfils its own. It marks
//! itself as failed before it takes the list's lock, and a new event looks at the mark under that lock, so none is missed.

use std::sync::Arc;

use super::Scope;
use crate::mutex::Mutex;
use crate::raw::TaskRef;

/// What a detached task waits for. It can be sent anywhere, and dropping it fulfils it too.
///
/// If it is leaked, the task never completes, and its taskgroup waits for ever. After a panic in that group, or once its
/// team has failed, nothing waits for the event, and fulfilling it does nothing.
#[derive(Debug)]
pub struct Event(EventSlot);

/// The duty to fulfil a task's event, which dropping it does.
#[derive(Debug)]
pub(super) struct Unfulfilled(pub TaskRef);

impl Drop for Unfulfilled {
    fn drop(&mut self) {
        // SAFETY: a detached task makes one of these, as it starts.
        unsafe { self.0.fulfill() };
    }
}

/// Whoever empties it fulfils the event.
type EventSlot = Arc<Mutex<Option<Unfulfilled>>>;

impl Event {
    /// The event of the task whose context is `scope`.
    pub(super) fn new(duty: Unfulfilled, scope: &Scope) -> Self {
        let (slot, group, team) = (Arc::new(Mutex::new(Some(duty))), scope.group(), scope.member().team);
        let mut open = group.open_events().0.lock();
        if group.has_panicked() || group.has_team_failed(scope.thread) {
            drop(open);
            fulfill(&slot);
            return Self(slot);
        }
        if open.len() == open.capacity() {
            open.retain(|entry| Arc::strong_count(&entry.slot) > 1);
            // Room for as many again keeps the cost of that constant for each event.
            let left = open.len();
            open.reserve(left);
        }
        open.push(OpenEvent { slot: slot.clone(), owners: [address(group), address(team)] });
        Self(slot)
    }

    /// Lets the task complete, once its body has returned.
    pub fn fulfill(self) {}
}

impl Drop for Event {
    fn drop(&mut self) {
        fulfill(&self.0);
    }
}

fn fulfill(slot: &EventSlot) {
    // Fulfilling calls the tool, so the lock is given up first.
    let duty = slot.lock().take();
    drop(duty);
}

/// A region's events that may still be open.
#[derive(Default)]
pub struct OpenEvents(Mutex<Vec<OpenEvent>>);

struct OpenEvent {
    slot: EventSlot,
    /// The addresses of its task's group and team.
    owners: [usize; 2],
}

impl OpenEvents {
    /// Fulfils the events of a group or team that has failed.
    #[cold]
    pub fn abandon<T>(&self, owner: &T) {
        let own: Vec<_> = self.0.lock().extract_if(.., |entry| entry.owners.contains(&address(owner))).collect();
        own.iter().for_each(|entry| fulfill(&entry.slot));
    }
}

fn address<T>(owner: &T) -> usize {
    std::ptr::from_ref(owner).addr()
}
