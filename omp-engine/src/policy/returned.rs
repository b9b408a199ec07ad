//! When a member may start one of gcc's tasks ahead of libgomp's order.
//!
//! That order funnels the team through one queue at a time. It matters only to tasks that wait for later ones, and a
//! team can have fewer of those running than it has threads. libgomp gives the order up itself once its queue overflows. From
//! then on, code that has returned again and again may go first.

/// How many tasks with one function have to return.
const ENOUGH: u8 = 8;
const FUNCTIONS: usize = 8;

/// The functions of the tasks that a thread has run during one wait.
#[derive(Default)]
pub struct Returned {
    /// The latest of them to have returned often enough.
    usual: usize,
    functions: [usize; FUNCTIONS],
    counts: [u8; FUNCTIONS],
    next: u8,
}

impl Returned {
    /// Zero stands for code that is not gcc's.
    #[inline(always)]
    pub fn may_go_first(&self, function: usize, has_overflowed: bool) -> bool {
        function == 0 || (has_overflowed && self.is_used_to(function))
    }

    #[inline(always)]
    fn is_used_to(&self, function: usize) -> bool {
        function == self.usual || self.position(function).is_some_and(|at| self.counts[at] >= ENOUGH)
    }

    #[inline(always)]
    pub fn note(&mut self, function: usize) {
        if function != self.usual {
            self.count(function);
        }
    }

    #[inline(never)]
    fn position(&self, function: usize) -> Option<usize> {
        self.functions.iter().position(|&known| known == function)
    }

    #[inline(never)]
    fn count(&mut self, function: usize) {
        match self.position(function) {
            Some(at) if self.counts[at] >= ENOUGH => self.usual = function,
            Some(at) => self.counts[at] += 1,
            None => {
                let at = usize::from(self.next) % FUNCTIONS;
                (self.functions[at], self.counts[at], self.next) = (function, 1, self.next.wrapping_add(1));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_that_take_turns_all_become_known_and_no_other_does() {
        let (mut returned, functions) = (Returned::default(), 1..=FUNCTIONS);
        for _ in 0..ENOUGH {
            assert!(!functions.clone().any(|function| returned.is_used_to(function)));
            functions.clone().for_each(|function| returned.note(function));
        }
        assert!(functions.clone().all(|function| returned.may_go_first(function, true)));
        assert!(!returned.may_go_first(1, false));
        returned.note(FUNCTIONS + 1);
        assert!(!returned.is_used_to(FUNCTIONS + 1));
    }
}
