//! Package managers: where they install from, and the programs that they run.

use super::options::Syntax;
use super::{Program, network, verbs};
use crate::effect::Effect;
use crate::reader::Process;
use crate::{paths, wildcard};

const NPM: &str = "registry.npmjs.org";
const PYPI: &str = "pypi.org";

/// Programs, the subcommands that install, and the registry that they use unless told otherwise.
const INSTALLERS: &[(&str, &str, &str)] = &[
    ("npm pnpm yarn bun", "install|i|ci|add|update|upgrade|up|create|dlx", NPM),
    (
        "pip pip2* pip3* pipx pipenv poetry pdm uv rye",
        "install|add|sync|download|update|upgrade",
        PYPI,
    ),
    ("uv", "pip|tool install|sync", PYPI),
    ("cargo", "install|add|update|fetch|binstall", "crates.io"),
    ("go", "get|install", "proxy.golang.org"),
    ("gem bundle", "install|add|update", "rubygems.org"),
    ("composer", "install|require|update", "packagist.org"),
    ("conda mamba micromamba", "install|create|update", "conda.anaconda.org"),
    ("apt apt-get", "install|upgrade|update", "deb.debian.org"),
    ("apk", "add", "dl-cdn.alpinelinux.org"),
    ("dnf yum", "install|upgrade", "mirrors.fedoraproject.org"),
    ("brew", "install|upgrade", "formulae.brew.sh"),
];

/// Programs, and the subcommands after which they run a command.
const RUNNERS: &[(&str, &str)] = &[
    ("npx bunx pnpx uvx", "**"),
    ("npm pnpm yarn bun", "exec|dlx|x"),
    ("uv", "tool run"),
    ("uv poetry pipenv pdm pipx hatch rye pixi conda mamba micromamba", "run"),
    ("op railway heroku", "run"),
    ("vercel", "env run"),
    ("bundle composer asdf rbenv pyenv", "exec"),
];

const RUNNER_OPTIONS: Syntax = Syntax::new(
    "-p= -c= -n= -w= -e= --package= --call= --workspace= --filter= --with= --from= --python= --project= \
     --directory= --extra= --group= --env-file= --name= --prefix= --spec= --with-requirements=",
)
.in_order();

pub fn lookup(name: &str) -> Option<Program> {
    let mut names = INSTALLERS.iter().map(|row| row.0).chain(RUNNERS.iter().map(|row| row.0));
    names.any(|names| wildcard::listed(names, name)).then_some(manager)
}

fn manager(process: &mut Process) {
    let (name, args) = (process.name, process.args);
    let installs = |(names, pattern, _): &&(&str, &str, &str)| {
        wildcard::listed(names, name) && verbs::find(pattern, args).is_some()
    };
    if let Some((.., default)) =
        INSTALLERS.iter().find(installs).filter(|_| !verbs::is_rehearsal(args))
    {
        install(process, default);
    }
    let start = super::services::subcommand(RUNNERS, process);
    // These also run an installed program that is given as if it were a subcommand.
    let is_implied = || {
        let program = Syntax::new("").parse(args).operand(0);
        wildcard::listed("pnpm yarn bun", name)
            && (super::services::knows(program) && program != "npm"
                || wildcard::listed("rimraf git", program))
    };
    if let Some(start) = start.or_else(|| is_implied().then_some(0)) {
        run(process, &args[start..]);
    } else if name == "bun" {
        super::inline::interpreter(process);
    }
}

fn install(process: &mut Process, default: &str) {
    let args = Syntax::new("-i= --registry= --index-url= --extra-index-url= --index= --default-index= --git= --source= --find-links=").parse(process.args);
    let variables = [
        "NPM_CONFIG_REGISTRY",
        "npm_config_registry",
        "PIP_INDEX_URL",
        "PIP_EXTRA_INDEX_URL",
        "UV_INDEX_URL",
        "GOPROXY",
    ];
    let mut sources = args.values("-i --registry --index-url --extra-index-url --index --default-index --git --source --find-links");
    sources.extend(variables.iter().filter_map(|name| process.scope.shell.assigned(name)));
    sources.extend(args.operands.iter().filter(|operand| operand.contains("://")));
    sources.extend(
        args.operands.iter().filter(|operand| operand.starts_with("github:")).map(|_| "github.com"),
    );
    let mut registries: Vec<String> =
        sources.iter().map(|source| network::host(source).to_owned()).collect();
    if registries.is_empty() {
        registries.push(default.into());
    }
    for registry in registries {
        let registry = process.reader.unknowns.show(&registry).to_lowercase();
        process.reader.effect(Effect::Install { registry });
    }
}

fn run(process: &mut Process, args: &[String]) {
    let args = RUNNER_OPTIONS.parse(args);
    if let Some(directory) = args.value("--directory") {
        process.enter(directory);
    }
    if let Some(line) = args.value("-c --call") {
        return process.shell(line, &[], process.stdin);
    }
    let Some((package, rest)) = args.rest.split_first() else { return };
    // `@scope/name@version` runs the program `name`.
    let is_package = !package.starts_with(['.', '/']) && !package.ends_with(".py");
    let program = if is_package {
        paths::base_name(package).split(['@', '=']).next().unwrap_or(package)
    } else {
        package
    };
    let rest = rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest);
    let interpreter = program.ends_with(".py").then(|| "python".to_owned());
    process.exec(
        &interpreter
            .into_iter()
            .chain([program.to_owned()])
            .chain(rest.iter().cloned())
            .collect::<Vec<_>>(),
    );
}
