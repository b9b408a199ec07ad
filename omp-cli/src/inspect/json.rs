//! The report for a script. Threads are referred to by their LWP, and teams by their index.

use omp_ompt::runtime::STATES;
use serde_json::{Value, json};

use super::Report;
use super::findings::Finding;
use super::snapshot::{Position, Progress, Task, Team};
use crate::symbols::Place;

impl Report {
    pub fn json(&self) -> Value {
        let family = [self].into_iter().chain(&self.descendants);
        let findings = family.flat_map(|report| report.findings.iter().map(|finding| report.finding_json(finding)));
        json!({
            "pid": self.pid,
            "name": self.name,
            "other_threads": self.other_threads,
            "threads": Value::from_iter((0..self.waits.len()).map(|index| self.thread_json(index))),
            "teams": Value::from_iter(self.snapshot.teams.iter().map(|team| self.team_json(team))),
            "findings": Value::from_iter(findings),
            "descendants": Value::from_iter(self.descendants.iter().map(Self::json)),
            "unread": self.unread,
        })
    }

    fn lwps(&self, threads: &[usize]) -> Value {
        threads.iter().map(|&thread| self.snapshot.threads[thread].lwp).collect()
    }

    fn lock_json(&self, address: u64) -> Value {
        json!({ "address": format!("{address:#x}"), "variable": self.lock_names.get(&address) })
    }

    fn thread_json(&self, index: usize) -> Value {
        let (thread, wait) = (&self.snapshot.threads[index], &self.waits[index]);
        let state = STATES.iter().find(|&&(state, _)| state == thread.state as u32);
        json!({
            "lwp": thread.lwp,
            "state": state.and_then(|(_, name)| name.to_str().ok()?.strip_prefix("ompt_state_")),
            "seat": thread.position.map(position_json),
            "lock": wait.lock().map(|address| self.lock_json(address)),
            "waits_for": self.lwps(wait.threads()),
            "tasks": Value::from_iter(thread.tasks.iter().map(task_json)),
            "python": Value::from_iter(thread.python.iter().map(frame_json)),
        })
    }

    fn team_json(&self, team: &Team) -> Value {
        let members = team.members.iter().map(|member| {
            let progress = match member.progress {
                Progress::NotStarted => "not_started",
                Progress::Inside => "inside",
                Progress::Left => "left",
                Progress::Vacant => "vacant",
            };
            let lwp = member.thread.map(|thread| self.snapshot.threads[thread].lwp);
            json!({ "lwp": lwp, "free_agent": member.is_seat, "progress": progress, "barriers_passed": member.barriers_passed })
        });
        json!({
            "level": team.level,
            "size": team.size,
            "open": team.is_open,
            "started_by": team.parent.map(position_json),
            "league": (team.rank.1 > 1).then(|| json!({ "team_num": team.rank.0, "num_teams": team.rank.1 })),
            "cancelled": team.is_cancelled,
            "unfulfilled_events": team.open_events,
            "members": Value::from_iter(members),
        })
    }

    fn finding_json(&self, finding: &Finding) -> Value {
        let mut value = match finding {
            Finding::Cycle(threads) => {
                let kind = if self.is_lock_cycle(threads) { "lock_cycle" } else { "wait_cycle" };
                json!({ "kind": kind, "waiting": self.lwps(threads) })
            }
            Finding::MismatchedBarrier { team, waiting, finished } => json!({
                "kind": "mismatched_barrier",
                "waiting": self.lwps(waiting),
                "finished": self.lwps(finished),
                "team": team,
            }),
            Finding::AbandonedLock { address, waiting } => {
                json!({ "kind": "abandoned_lock", "waiting": self.lwps(waiting), "lock": self.lock_json(*address) })
            }
        };
        value["pid"] = self.pid.into();
        value["message"] = self.explain(finding).join("\n").into();
        value
    }
}

fn position_json(position: Position) -> Value {
    json!({ "team": position.team, "thread_num": position.num })
}

fn task_json(task: &Task) -> Value {
    json!({
        "kind": task.kind(),
        "seat": position_json(task.position),
        "unfinished_children": task.unfinished_children,
        "frames": Value::from_iter(task.frames.iter().map(frame_json)),
    })
}

fn frame_json(place: &Place) -> Value {
    json!({
        "module": place.module.to_string_lossy(),
        "function": place.function,
        "offset": place.offset,
        "file": place.line.as_ref().map(|(file, _)| file.to_string_lossy()),
        "line": place.line.as_ref().map(|(_, line)| line),
    })
}
