//! The tool trait, the event structs and the set of events, generated from the table.

#![forbid(unsafe_code)]

use std::cell::Cell;
use std::ffi::CStr;

use crate::runtime::Event;
use crate::table::event_table;
use crate::*;

macro_rules! define_events {
    ($($section:ident {$(
        $(#[doc = $doc:literal])*
        $number:literal $bit:ident $method:ident $name:ident $(<$life:lifetime>)? {
            $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
        }
    )*})*) => {
        /// A tool that watches an OpenMP program. Only [`events`](Self::events) is required.
        ///
        /// Each callback runs on the thread where its event happens, so many can run concurrently.
        #[allow(unused_variables)]
        pub trait OmptTool: Send + Sync + 'static {
            /// The events to report. Read once, after `initialize`; the others cost one untaken branch each.
            fn events(&self) -> Events;

            /// Runs before the first event. Returning `false` detaches the tool, with no `finalize`.
            fn initialize(&self, rt: &Inquiry) -> bool {
                true
            }

            /// Runs once, after the last event.
            fn finalize(&self) {}

            $($($(#[doc = $doc])* fn $method(&self, rt: &Inquiry, e: &$name) {})*)*
        }

        crate::flags::flag_sets! {
            /// A set of events. An event's bit is its number in `ompt_callbacks_t`.
            pub struct Events: u64 {
                $($($(#[doc = $doc])* const $bit = 1 << $number;)*)*
            }
        }

        $($(
            $(#[doc = $doc])*
            #[derive(Clone, Copy, Debug)]
            #[non_exhaustive]
            pub struct $name $(<$life>)? {
                $($(#[$field_doc])* pub $field: $type,)*
            }

            impl $(<$life>)? $name $(<$life>)? {
                /// Builds the event from its fields, in order.
                #[inline]
                #[allow(clippy::too_many_arguments)]
                pub fn new($($field: $type),*) -> Self {
                    Self { $($field),* }
                }
            }

            impl $(<$life>)? Event for $name $(<$life>)? {
                const BIT: Events = Events::$bit;

                #[inline]
                fn deliver(&self, tool: &dyn OmptTool, rt: &Inquiry) {
                    tool.$method(rt, self);
                }
            }
        )*)*
    };
}

event_table!(define_events);

impl Events {
    /// Threads begin and end.
    pub const THREAD: Self = Self::THREAD_BEGIN.union(Self::THREAD_END);
    /// Regions, and their implicit tasks, begin and end.
    pub const PARALLEL: Self = Self::PARALLEL_BEGIN.union(Self::PARALLEL_END).union(Self::IMPLICIT_TASK);
    /// Explicit tasks are created and scheduled.
    pub const TASK: Self = Self::TASK_CREATE.union(Self::TASK_SCHEDULE);
    /// Dependences, as written and as they order tasks.
    pub const DEPEND: Self = Self::DEPENDENCES.union(Self::TASK_DEPENDENCE);
    /// Worksharing and `masked` constructs, and each piece of work.
    pub const WORKSHARE: Self = Self::WORK.union(Self::DISPATCH).union(Self::MASKED);
    /// Barriers, `taskwait`, `taskgroup` and reductions.
    pub const SYNC: Self = Self::SYNC_REGION.union(Self::SYNC_REGION_WAIT).union(Self::REDUCTION);
    /// Locks, `critical`, `ordered`, and atomics that need a lock.
    pub const MUTEX: Self = Self::MUTEX_ACQUIRE
        .union(Self::MUTEX_ACQUIRED)
        .union(Self::MUTEX_RELEASED)
        .union(Self::NEST_LOCK)
        .union(Self::LOCK_INIT)
        .union(Self::LOCK_DESTROY);
}
