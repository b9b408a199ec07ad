//! The members of a structure that gcc's code maps in part.
//!
//! They share one mapping, so that they keep their distances. What lies between them is room that nothing was copied
//! to, and must not pass for mapped data.
#![forbid(unsafe_code)]

use std::ops::Range;

use super::traffic::overlap;

/// The host ranges that the construct named which made the mapping.
#[derive(Default)]
pub struct Members(Vec<Range<usize>>);

/// How much of a range is mapped.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    Whole,
    Part,
    Nothing,
}

impl Members {
    pub fn add(&mut self, member: Range<usize>) {
        self.0.push(member);
    }

    /// As in libgomp, a range is whole only within one member.
    #[cold]
    pub fn coverage(&self, range: &Range<usize>) -> Coverage {
        if self.0.iter().any(|member| member.start <= range.start && range.end <= member.end) {
            Coverage::Whole
        } else if self.0.iter().any(|member| overlap(member, range)) {
            Coverage::Part
        } else {
            Coverage::Nothing
        }
    }
}
