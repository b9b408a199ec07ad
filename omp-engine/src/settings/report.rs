//! Tells the user about the settings: warnings, `OMP_DISPLAY_ENV`, and where each value came from.

use std::fmt;

use omp_layout::OPENMP_VERSION;

use super::variables::{Display, VARIABLES, Variable};
use super::{Assignment, Complaint, Settings};
use crate::icv::ProcBind;

/// Where a setting's value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SettingOrigin {
    /// The runtime's own default.
    Default,
    /// The number of CPUs that the process may run on.
    CpuMask,
    /// The CPU quota of the process's cgroup.
    CpuQuota,
    /// The main thread's stack limit.
    StackLimit,
    /// This environment variable.
    Variable(String),
}

impl fmt::Display for SettingOrigin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Default => "default",
            Self::CpuMask => "CPU mask",
            Self::CpuQuota => "cgroup CPU quota",
            Self::StackLimit => "stack limit",
            Self::Variable(name) => name,
        })
    }
}

/// One setting in force.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report {
    /// The variable that usually sets it.
    pub name: &'static str,
    /// Its value, as that variable would give it; empty if it has none.
    pub value: String,
    /// Where the value came from.
    pub origin: SettingOrigin,
}

impl Settings {
    /// One message for each variable whose value could not be used as given.
    pub fn warnings(&self) -> Vec<String> {
        self.assignments.iter().filter(|_| self.warn).filter_map(|assignment| self.warning(assignment)).collect()
    }

    fn warning(&self, Assignment { row, name, value, complaint }: &Assignment) -> Option<String> {
        let variable = &VARIABLES[*row];
        let cause = match (*complaint)? {
            Complaint::Invalid => format!("is not {}", variable.accepts),
            Complaint::NoCpus => format!("selects none of the CPUs that this process may use ({})", self.cpus),
            Complaint::EmptyPlaces => {
                format!("has places outside the CPUs that this process may use ({})", self.cpus)
            }
        };
        let setting = variable.setting();
        let used = match self.value(&VARIABLES[Variable::row(setting)?])? {
            used if used.is_empty() || used == "0" && setting.contains("TEAMS") => {
                format!("the default, as if {setting} were unset")
            }
            _ if setting == "OMP_PLACES" && self.icvs.proc_bind == ProcBind::False => "OMP_PROC_BIND=FALSE".into(),
            used => format!("{setting}={}", shortened(&used)),
        };
        Some(format!("{name}={:?} {cause}. Using {used}.", shortened(value)))
    }

    fn value(&self, variable: &Variable) -> Option<String> {
        match variable.display {
            Display::Own(show) => Some(show(self)),
            Display::As(_) => None,
        }
    }

    pub(super) fn values(&self) -> impl Iterator<Item = (&'static str, String)> {
        VARIABLES.iter().filter_map(|variable| Some((variable.name, self.value(variable)?)))
    }

    /// Every setting, with its value and origin.
    pub fn report(&self) -> Vec<Report> {
        // One variable can move several settings, so apply them again one by one, and see what each changes.
        let mut replay = Self::defaults(self.host.clone());
        let initial = |(name, value)| Report { name, value, origin: self.default_origin(name) };
        let mut reports: Vec<Report> = replay.values().map(initial).collect();
        for assignment in &self.assignments {
            replay.apply(assignment.clone());
            for (report, (name, value)) in reports.iter_mut().zip(replay.values()) {
                let named = assignment.complaint.is_none() && VARIABLES[assignment.row].name == name;
                if named || value != report.value {
                    *report = Report { name, value, origin: SettingOrigin::Variable(assignment.name.clone()) };
                }
            }
        }
        reports
    }

    fn default_origin(&self, setting: &str) -> SettingOrigin {
        match setting {
            "OMP_NUM_THREADS" if self.host.usable_cpus < self.host.cpus.len() => SettingOrigin::CpuQuota,
            "OMP_NUM_THREADS" => SettingOrigin::CpuMask,
            "OMP_STACKSIZE" if self.host.stack_limit.is_some() => SettingOrigin::StackLimit,
            _ => SettingOrigin::Default,
        }
    }

    /// The specification's display of the initial settings; `verbose` adds those that have no `OMP_` variable.
    pub fn display(&self, verbose: bool) -> String {
        let values = self.values().filter(|(name, _)| verbose || name.starts_with("OMP_"));
        let lines: String = values.map(|(name, value)| format!("  [host] {name}='{}'\n", printable(&value))).collect();
        format!(
            "OPENMP DISPLAY ENVIRONMENT BEGIN\n  _OPENMP='{OPENMP_VERSION}'\n{lines}OPENMP DISPLAY ENVIRONMENT END\n"
        )
    }
}

/// Keeps a value on its line.
fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Keeps a warning readable when the value is thousands of characters long.
fn shortened(text: &str) -> String {
    text.char_indices().nth(200).map_or_else(|| text.into(), |(end, _)| format!("{}...", &text[..end]))
}
