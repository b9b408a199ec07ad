//! `OMP_THREADS_RESERVE`: how the thread limit is divided between teams and free agents.

use std::fmt;

use super::syntax::INT_MAX;
use crate::icv::MAX_THREADS;

/// Stands for a kind of thread that is named with no number, and so takes all that it can.
const ALL: u32 = u32::MAX;

/// The threads that are kept for each kind of work.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadsReserve {
    structured: u32,
    free_agent: u32,
}

impl Default for ThreadsReserve {
    fn default() -> Self {
        Self { structured: 1, free_agent: 0 }
    }
}

impl ThreadsReserve {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let count = |text: &str| text.trim().parse().ok().filter(|&count: &u32| count <= INT_MAX);
        if let Some(structured) = count(text) {
            return Some(Self { structured, ..Self::default() });
        }
        let (mut structured, mut free_agent) = (None, None);
        for part in text.split(',') {
            let (kind, number) = match part.split_once('(') {
                Some((kind, rest)) => (kind, count(rest.trim_end().strip_suffix(')')?)?),
                None => (part, Some(ALL).filter(|_| !text.contains(','))?),
            };
            let slot = match kind.trim() {
                "structured" => &mut structured,
                "free_agent" => &mut free_agent,
                _ => return None,
            };
            slot.replace(number).is_none().then_some(())?;
        }
        Some(Self { structured: structured.unwrap_or(1), free_agent: free_agent.unwrap_or(0) })
    }

    /// Both reserves, under this limit. If they exceed it, the teams come first.
    fn within(self, thread_limit: u32) -> (u32, u32) {
        let structured = self.structured.clamp(1, thread_limit.max(1));
        (structured, self.free_agent.min(thread_limit.saturating_sub(structured)))
    }

    /// `structured-thread-limit-var`.
    pub(crate) fn structured_limit(self, thread_limit: u32) -> u32 {
        thread_limit - self.within(thread_limit).1
    }

    /// `free-agent-thread-limit-var`.
    #[inline]
    pub(crate) fn free_agent_limit(self, thread_limit: u32) -> u32 {
        thread_limit.saturating_sub(self.within(thread_limit).0)
    }

    /// How many free agents a team gets even if it fills the machine. All that a limit allows, where there is none, is
    /// as many as the machine has CPUs.
    pub(crate) fn free_agents_wanted(self, thread_limit: u32) -> u32 {
        match self.free_agent {
            ALL if thread_limit >= INT_MAX => super::get().usable_cpus,
            _ => self.within(thread_limit).1.min(MAX_THREADS / 2),
        }
    }
}

impl fmt::Display for ThreadsReserve {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self { structured: ALL, .. } => formatter.write_str("structured"),
            Self { free_agent: ALL, .. } => formatter.write_str("free_agent"),
            Self { structured, free_agent } => write!(formatter, "structured({structured}),free_agent({free_agent})"),
        }
    }
}
