//! Docker and its kin: volumes, images that are published, and commands inside containers.

use super::options::Syntax;
use super::{Program, verbs};
use crate::reader::Process;
use crate::reader::scope::Machine;
use crate::reader::unknown::OPAQUE;
use crate::{Rule, paths};

pub fn lookup(name: &str) -> Option<Program> {
    matches!(name, "docker" | "podman" | "nerdctl" | "docker-compose" | "podman-compose")
        .then_some(docker)
}

const SUBCOMMANDS: &[(&str, Rule)] = &[
    ("volume rm|remove|prune", Rule::DockerVolumes),
    ("system prune --volumes", Rule::DockerVolumes),
    ("system reset", Rule::DockerVolumes),
    ("compose down|rm -v|--volumes", Rule::DockerVolumes),
    ("rm -v|--volumes", Rule::DockerVolumes),
    ("container rm -v|--volumes", Rule::DockerVolumes),
    ("push", Rule::Publish),
    ("image|compose|manifest push", Rule::Publish),
    ("** build --push", Rule::Publish),
];

const START: Syntax = Syntax::new(
    "-e= -u= -w= -v= -p= -l= -h= -m= -a= --env= --env-file= --user= --workdir= --volume= --mount= --publish= \
     --name= --network= --net= --entrypoint= --platform= --label= --hostname= --memory= --cpus= --gpus= \
     --restart= --add-host= --cap-add= --device= --pull= --shm-size= --ulimit= --security-opt= --index= \
     --volumes-from= --tmpfs=",
)
.in_order();

fn docker(process: &mut Process) {
    let compose = process.name.ends_with("-compose").then(|| "compose".to_owned());
    let args: Vec<String> = compose.into_iter().chain(process.args.iter().cloned()).collect();
    // What is piped in, such as a password, is not printed.
    process.print(OPAQUE);
    let start_of =
        |patterns: &[&str]| patterns.iter().find_map(|pattern| verbs::find(pattern, &args));
    if let Some(start) = start_of(&["exec", "container|compose exec", "compose run"]) {
        run_inside(process, &args[start..], false);
    } else if let Some(start) = start_of(&["run", "container run"]) {
        run_inside(process, &args[start..], true);
    } else if let Some(start) = start_of(&["cp", "container|compose cp"]) {
        if let [source, target] = Syntax::new("").parse(&args[start..]).operands[..] {
            let content = process.content(source);
            process.reader.copy_sensitive(&content, target);
        }
    } else if let Some((_, rule)) =
        SUBCOMMANDS.iter().find(|(pattern, _)| verbs::find(pattern, &args).is_some())
        && !verbs::is_rehearsal(&args)
    {
        process.report(*rule, format!("run {}", process.spelled()));
    }
}

fn run_inside(process: &mut Process, args: &[String], is_new: bool) {
    let args = START.parse(args);
    let Some((image, command)) = args.rest.split_first() else { return };
    let mut mounts = Vec::new();
    for volume in args.values("-v --volume").into_iter().filter(|volume| !volume.ends_with(":ro")) {
        let mut fields = volume.split(':');
        let source = fields.next().filter(|source| source.starts_with(['/', '.']));
        mounts.extend(fields.next().map(|inside| {
            (paths::from_text(inside), source.and_then(|source| process.path(source)))
        }));
    }
    let is_bare = is_new && !args.has("--mount --volumes-from --privileged");
    let machine = if is_bare && process.scope.shell.machine == Machine::Here {
        Machine::Container(mounts)
    } else {
        Machine::Elsewhere
    };
    process.move_to(machine, args.value("-w --workdir").unwrap_or(OPAQUE));
    // An image such as `bitnami/kubectl` has that program as its entry point.
    let takes_arguments =
        is_new && command.first().is_some_and(|first| super::lookup(first).is_none());
    let implied = paths::base_name(image).split(':').next().filter(|_| takes_arguments);
    let program = args.value("--entrypoint").or(implied).map(String::from);
    process.exec(&program.into_iter().chain(command.iter().cloned()).collect::<Vec<_>>());
}
