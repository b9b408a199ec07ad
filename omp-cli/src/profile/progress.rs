//! Tells the person who waits for a long report how far it is.

use std::io::{self, Write};
use std::time::{Duration, Instant};

/// A report that takes less says nothing. A line is added at most this often.
const PERIOD: Duration = Duration::from_secs(2);

pub struct Progress {
    next: Instant,
}

impl Default for Progress {
    fn default() -> Self {
        Self { next: Instant::now() + PERIOD }
    }
}

impl Progress {
    pub fn at(&mut self, what: &str, done: usize, of: usize) {
        if Instant::now() >= self.next {
            self.next = Instant::now() + PERIOD;
            let _ = io::stderr().write_all(format!("omp: making the report: {what} {} of {of}\n", done + 1).as_bytes());
        }
    }
}
