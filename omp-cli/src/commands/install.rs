//! `omp install`: lays out the libraries and headers for programs to be built against.

use std::os::unix::ffi::OsStrExt;
use std::path::{self, PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, ValueHint, value_parser};

use super::Subcommand;
use crate::failure::{Failure, Status};
use crate::{install, shell};

pub(super) const SUBCOMMAND: Subcommand = Subcommand { name: "install", describe, execute };

fn describe(command: Command) -> Command {
    let prefix = Arg::new("prefix")
        .value_name("PREFIX")
        .value_parser(value_parser!(PathBuf))
        .value_hint(ValueHint::DirPath)
        .required(true)
        .help("The folder that is to hold lib and include");
    let force = Arg::new("force")
        .long("force")
        .action(ArgAction::SetTrue)
        .help("Also replaces files that omp did not install, such as another runtime's");
    command
        .about("Installs the libraries, headers, and files for pkg-config, CMake and `module load`")
        .args([prefix, force])
}

fn execute(arguments: &ArgMatches) -> Result<(), Failure> {
    let prefix: &PathBuf = arguments.get_one("prefix").expect("clap requires a prefix");
    let prefix = path::absolute(prefix)
        .and_then(|prefix| install::into(&prefix, arguments.get_flag("force")).map(|()| prefix))
        .map_err(|cause| Status::Internal.because(format!("cannot install in {prefix:?}: {cause}")))?;
    let path = |name| String::from_utf8_lossy(&shell::quoted(prefix.join(name).as_os_str().as_bytes())).into_owned();
    super::print(&format!(
        "Installed. To build against it:\n  \
         cmake -C {} ...\n  \
         cc program.c $(PKG_CONFIG_PATH={} pkg-config --cflags --libs omp)\n\
         To run existing programs on it:\n  \
         module use {} && module load omp\n",
        path(install::CMAKE_FILE),
        path(install::PKG_CONFIG_FOLDER),
        path(install::MODULE_FOLDER),
    ))
}
