//! Giving every member a result that is made of all members' parts, with one barrier.
//!
//! In a small team, a small part that needs no drop goes into one of its member's two notes, and every member reads all
//! notes after the barrier. Rounds use the notes in turn, so one is written again only after a further barrier, which
//! its readers have all reached. Other parts go into a shared table, where the first member to come combines them.

use std::sync::OnceLock;

use omp_ompt::SyncKind;
use parking_lot::Mutex;

use super::Member;
use super::member::Phase;
use crate::api::body::release;
use crate::site::Site;
use crate::team::Note;

/// In a larger team, reading every other member's note costs more than the table.
const MOST_READERS: usize = 16;

/// What can be given to all members.
pub trait Common: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Common for T {}

struct Table<P, T> {
    parts: Box<[Mutex<Option<P>>]>,
    result: OnceLock<T>,
}

impl Member<'_> {
    /// Returns what `finish` makes of all members' parts, which it is given in thread order.
    #[inline]
    #[track_caller]
    pub(super) fn exchange<P: Common, T: Common>(
        &mut self,
        part: P,
        phase: Phase,
        site: Site,
        finish: impl FnOnce(&mut dyn Iterator<Item = P>) -> T,
    ) -> T {
        let (member, size) = (self.member(), self.num_threads());
        let kind =
            if phase == Phase::Ends { SyncKind::BarrierImplicitWorkshare } else { SyncKind::BarrierImplementation };
        self.note_type::<(P, T)>();
        if size == 1 {
            self.rendezvous(kind, phase, site);
            return finish(&mut std::iter::once(part));
        }
        if Note::fits::<P>() && size <= MOST_READERS {
            let turn = (self.rounds % 2) as usize;
            // SAFETY: the note is this member's, and all who read it last have since passed a barrier.
            unsafe { member.notes[turn].put(part) };
            self.rendezvous(kind, phase, site);
            // SAFETY: each was written before this barrier, and is not written again until this member reaches the next.
            let notes = member.team.members().iter().map(|member| unsafe { member.notes[turn].get::<P>() });
            return finish(&mut notes.map(|part| part.expect(DIFFERENT_TYPES).clone()));
        }
        let table = self
            .thread
            .shared_state(|| Table { parts: (0..size).map(|_| Mutex::new(None)).collect(), result: OnceLock::new() });
        *table.parts[member.num as usize].lock() = Some(part);
        self.rendezvous(kind, phase, site);
        // A part is missing only if another member has panicked in `finish`.
        let mut parts = table.parts.iter().map(|part| part.lock().take().unwrap_or_else(|| release()));
        table.result.get_or_init(|| finish(&mut parts)).clone()
    }
}

const DIFFERENT_TYPES: &str = "the members of a team have reached different constructs, with different result types";
