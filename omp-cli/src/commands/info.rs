//! `omp info`: the machine, and the settings that a program started here would get.

use clap::{Arg, ArgAction, ArgMatches, Command};
use omp_engine::affinity;
use omp_engine::machine::{CpuSet, Level, Topology};
use omp_engine::settings::{self, Report, Settings};
use serde_json::{Value, json};

use super::Subcommand;
use crate::failure::Failure;

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "info", describe, execute };

/// Each level's heading in the table, and its key in JSON.
const LEVELS: [(&str, &str, Level); 4] = [
    ("Sockets", "sockets", Level::Socket),
    ("NUMA domains", "numa_domains", Level::Numa),
    ("Last-level caches", "last_level_caches", Level::LastCache),
    ("Cores", "cores", Level::Core),
];

fn describe(command: Command) -> Command {
    let json = Arg::new("json").long("json").action(ArgAction::SetTrue).help("Prints JSON in place of the tables");
    command.about("Shows the machine's topology, the settings in force, and where each came from").arg(json)
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let settings = settings::get();
    super::print(&if arguments.get_flag("json") {
        format!("{}\n", as_json(settings))
    } else {
        format!("{}\n{}", table(&machine(settings)), table(&values(settings)))
    })
}

fn as_json(settings: &Settings) -> Value {
    let topology = Topology::of(&settings.host.cpus);
    let list = |cpus: &CpuSet| cpus.iter().collect::<Value>();
    let lists = |units: &[CpuSet]| units.iter().map(list).collect::<Value>();
    let levels = LEVELS.map(|(_, key, level)| (key, lists(&topology.units(level))));
    let others = [("allowed_cpus", list(&settings.host.cpus)), ("places", lists(affinity::places()))];
    let setting = |Report { name, value, origin }| (name, json!({ "value": value, "origin": origin.to_string() }));
    json!({
        "machine": levels.into_iter().chain(others).collect::<Value>(),
        "settings": settings.report().into_iter().map(setting).collect::<Value>(),
    })
}

type Row = [String; 3];

fn machine(settings: &Settings) -> Vec<Row> {
    let cpus = &settings.host.cpus;
    let topology = Topology::of(cpus);
    let row = |name: &str, units: &[CpuSet]| {
        let sets: Vec<String> = units.iter().map(|unit| format!("{{{unit}}}")).collect();
        [name.into(), units.len().to_string(), sets.join(" ")]
    };
    let mut rows = vec![["Machine", "Count", "CPUs"].map(String::from)];
    rows.extend(LEVELS.map(|(name, _, level)| row(name, &topology.units(level))));
    rows.push(["Allowed CPUs".into(), cpus.len().to_string(), cpus.to_string()]);
    rows.push(row("Places", affinity::places()));
    rows
}

/// The value comes last, because it can be long.
fn values(settings: &Settings) -> Vec<Row> {
    let row = |Report { name, value, origin }| [name.into(), origin.to_string(), value.escape_debug().to_string()];
    [["Setting", "From", "Value"].map(String::from)].into_iter().chain(settings.report().into_iter().map(row)).collect()
}

fn table(rows: &[Row]) -> String {
    let [first, second] = [0, 1].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    rows.iter().map(|[a, b, c]| format!("{a:first$}  {b:second$}  {c}").trim_end().to_owned() + "\n").collect()
}
