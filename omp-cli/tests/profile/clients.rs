//! Real programs, as Debian builds them: with gcc, and stripped.

use omp_testkit::{Trial, is_on_path, trial};

use crate::report::Report;
use crate::sandbox::Sandbox;

pub fn trials() -> Vec<Trial> {
    vec![
        trial("primecount_is_profiled", is_on_path("primecount"), primecount),
        trial("graphicsmagick_is_profiled", is_on_path("gm"), graphicsmagick),
    ]
}

fn primecount() {
    let report = Report::of(&Sandbox::new(), &["env", "OMP_NUM_THREADS=2", "primecount", "1e13"]);
    assert_eq!(report.stdout, "346065536839\n");
    report.assert_within(&report.row("parallel", "")["work"], 1.0..);
    report.assert_says(&["primecount", "+0x", "parallel"]);
}

fn graphicsmagick() {
    let script = "OMP_NUM_THREADS=2 gm convert -size 400x300 gradient:red-blue -median 2 -resize 50% out.ppm";
    let report = Report::of(&Sandbox::new(), &["sh", "-c", script]);
    assert_eq!(report.row("parallel", "MedianFilterImage+0x")["calls"], 1);
    report.assert_within(&report.trace["metadata"]["serial_share"], 0.001..0.999);
}
