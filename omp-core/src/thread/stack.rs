//! How large a worker's stack is.

use crate::settings::Settings;

/// A default stack is not cut below the usual limit of a main thread.
const USUAL_SIZE: usize = 8 << 20;

/// The sizes to try in turn, for one of `workers` threads. A size that the user has chosen is the only one.
pub(super) fn sizes(settings: &Settings, workers: usize, address_space: Option<usize>) -> impl Iterator<Item = usize> {
    let least =
        if settings.is_set("OMP_STACKSIZE") { settings.stack_size } else { settings.stack_size.min(USUAL_SIZE) };
    // Large stacks must leave the program its share of a limited address space.
    let first = address_space.map_or(usize::MAX, |bytes| bytes / 2 / workers).clamp(least, settings.stack_size);
    std::iter::successors(Some(first), move |&size| (size > least).then_some((size / 4).max(least)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::Host;

    fn megabytes(variables: &[(&str, &str)], stack_limit: Option<usize>, address_space: Option<usize>) -> Vec<usize> {
        let settings = Settings::parse(variables.iter().copied(), Host { stack_limit, ..Host::current() });
        sizes(&settings, 16, address_space).map(|bytes| bytes >> 20).collect()
    }

    #[test]
    fn a_large_default_shrinks_to_the_usual_size_and_a_small_one_stays() {
        assert_eq!(megabytes(&[], Some(256 << 20), None), [256, 64, 16, 8]);
        assert_eq!(megabytes(&[], Some(1 << 20), None), [1]);
    }

    #[test]
    fn default_stacks_take_at_most_half_of_a_limited_address_space() {
        assert_eq!(megabytes(&[], None, Some(1 << 30)), [32, 8]);
        assert_eq!(megabytes(&[], None, Some(1 << 20)), [8]);
    }

    #[test]
    fn a_chosen_size_is_never_cut() {
        assert_eq!(megabytes(&[("GOMP_STACKSIZE", "256M")], None, Some(1 << 30)), [256]);
    }
}
