//! A tool that checks a runtime's events and answers against each other, and ends the program at the first fault.

use omp_ompt as ompt;

mod rules;

ompt::export_tool!(rules::Checker::default());
