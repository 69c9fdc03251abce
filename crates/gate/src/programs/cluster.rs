//! `kubectl`, `helm` and `terraform`: which cluster or workspace a change would reach.

use super::options::{Arguments, Syntax};
use super::{Program, verbs};
use crate::effect::Effect;
use crate::reader::scope::Machine;
use crate::reader::unknown::{self, OPAQUE};
use crate::reader::{Made, Process};
use crate::wildcard;

const CONTEXT: &str = "kubernetes context";
const NAMESPACE: &str = "kubernetes namespace";
const WORKSPACE: &str = "terraform workspace";

pub fn lookup(name: &str) -> Option<Program> {
    Some(match name {
        "kubectl" | "oc" => kubectl,
        "helm" => helm,
        "helmfile" => helmfile,
        "kubectx" => |process| choose(process, CONTEXT, process.args.first().map(String::as_str)),
        "kubens" => |process| choose(process, NAMESPACE, process.args.first().map(String::as_str)),
        "terraform" | "tofu" | "terragrunt" => terraform,
        _ if SWITCHERS.iter().any(|(programs, _)| wildcard::listed(programs, name)) => switch,
        _ => return None,
    })
}

/// Subcommands that make the cluster which they name the current context.
const SWITCHERS: &[(&str, &str)] = &[
    ("aws", "eks update-kubeconfig"),
    ("gcloud", "container clusters get-credentials"),
    ("az", "aks get-credentials"),
    ("doctl", "kubernetes|k8s cluster kubeconfig save"),
    ("kind eksctl", "create cluster"),
    ("k3d", "cluster create"),
    ("minikube", "start"),
];

fn switch(process: &mut Process) {
    if let Some(start) = super::services::subcommand(SWITCHERS, process) {
        let context = [&[process.name.to_owned()], &process.args[start..]].concat().join(" ");
        choose(process, CONTEXT, Some(&context));
    } else if let [first, rest @ ..] = process.args
        && first == "kubectl"
    {
        let rest = rest.strip_prefix(&["--".to_owned()]).unwrap_or(rest);
        process.exec(&[std::slice::from_ref(first), rest].concat());
    }
}

fn choose(process: &mut Process, what: &'static str, value: Option<&str>) {
    if let Some(value) = value {
        process
            .scope
            .history_mut()
            .chosen
            .insert(what, if value == "-" { OPAQUE } else { value }.to_owned());
    }
}

const KUBECTL: Syntax = Syntax::new(
    "-n= -f= -k= -l= -o= -c= -s= -p= -v= --namespace= --context= --kubeconfig= --cluster= --user= --server= \
     --filename= --selector= --output= --container= --token= --as= --request-timeout= --type= --patch= \
     --image= --replicas= --timeout= --kube-context= --values= --set= --version=",
);

fn kubectl(process: &mut Process) {
    let args = KUBECTL.parse(process.args);
    process.set_words(&args.operands);
    process.print(OPAQUE);
    let changes = match (args.operand(0), args.operand(1)) {
        ("config", "use-context" | "use") => {
            return choose(process, CONTEXT, Some(args.operand(2)));
        }
        ("config", "set-context") => {
            return choose(process, NAMESPACE, args.value("-n --namespace"));
        }
        ("project", name) if !name.is_empty() => return choose(process, NAMESPACE, Some(name)),
        ("config", "view") if args.has("--raw --flatten") => {
            return process.print_credential("the kubeconfig");
        }
        ("get", kind)
            if wildcard::listed("secret secrets secret/* secrets/*", kind)
                && args.value("-o --output").is_some_and(shows_data) =>
        {
            return process.print_credential("a cluster's secret");
        }
        ("cp", source) => {
            let content = process.content(source);
            process.reader.send(&content, "a cluster");
            true
        }
        ("rollout", verb) => !matches!(verb, "status" | "history"),
        ("exec", _) => {
            let command = super::owned(args.operands_from(args.separator.unwrap_or(2)));
            let scope = process.scope.clone();
            process.move_to(Machine::Elsewhere, OPAQUE);
            let only_reads = process.exec_reading(&command);
            process.scope = scope;
            !only_reads
        }
        (verb, _) => wildcard::listed(
            "apply create delete edit patch replace scale autoscale set label annotate expose run drain cordon \
             uncordon taint debug certificate",
            verb,
        ),
    };
    let named = if wildcard::listed("ns namespace namespaces", args.operand(1)) {
        args.operands_from(2)
    } else {
        &[]
    };
    let in_paths = args
        .operands
        .iter()
        .filter_map(|operand| operand.strip_prefix("namespace/").or(operand.strip_prefix("ns/")));
    let named: Vec<&str> = named.iter().copied().chain(in_paths).collect();
    reach(process, &args, changes, &named);
}

fn shows_data(format: &str) -> bool {
    matches!(format, "yaml" | "json") || format.contains(".data")
}

fn helmfile(process: &mut Process) {
    let args = Syntax::new("-e= -f= -l= -n= --environment= --namespace= --kube-context=")
        .parse(process.args);
    let changes = wildcard::listed("apply sync destroy delete", args.operand(0));
    reach(process, &args, changes, &args.values("-e --environment"));
}

fn helm(process: &mut Process) {
    let args = KUBECTL.parse(process.args);
    process.set_words(&args.operands);
    let changes =
        wildcard::listed("install upgrade uninstall delete del un rollback", args.operand(0));
    reach(process, &args, changes, &[]);
}

/// Works out the context and namespace, and reports the change if there is one.
fn reach(process: &mut Process, args: &Arguments, changes: bool, namespaces: &[&str]) {
    let changes = changes && !verbs::is_rehearsal(process.args);
    if !changes && !process.reader.policy.has_custom_rules() {
        return;
    }
    let chosen = |what| process.scope.history.chosen.get(what).cloned();
    let for_helm = |name| process.variable(name).filter(|_| process.name == "helm");
    let context = args
        .value("--context --kube-context")
        .map(String::from)
        .or_else(|| for_helm("HELM_KUBECONTEXT"))
        .or_else(|| chosen(CONTEXT));
    let namespace = args
        .value("-n --namespace")
        .map(String::from)
        .or_else(|| for_helm("HELM_NAMESPACE"))
        .or_else(|| chosen(NAMESPACE));
    let files = kubeconfigs(process, args);
    let context = context
        .or_else(|| files.iter().find_map(|text| setting(text, "current-context")))
        .unwrap_or(OPAQUE.into());
    let namespace =
        namespace.or_else(|| files.iter().find_map(|text| default_namespace(text, &context)));
    process.add_target(format!(
        "context={context}{}",
        namespace.as_ref().map_or(String::new(), |name| format!(" namespace={name}"))
    ));
    if changes {
        let mut names = vec![context];
        names.extend(
            namespace
                .into_iter()
                .chain(super::owned(namespaces))
                .chain(super::owned(&args.values("--cluster -s --server"))),
        );
        change(process, names);
    }
}

fn change(process: &mut Process, mut names: Vec<String>) {
    if !names.iter().all(|name| unknown::is_known(name)) {
        names.clear();
    }
    process.reader.effect(Effect::ChangeCluster { names });
}

/// A file's text, unless an earlier step may have changed it.
fn text_of(process: &Process, file: &str) -> Option<String> {
    let path = process.path(file)?;
    match process.reader.made_at(&path) {
        Some(Made::Text(text)) => Some(text.clone()),
        Some(_) => Some(OPAQUE.into()),
        None => Some(String::from_utf8_lossy(&process.reader.facts.content(&path)?).into_owned()),
    }
}

fn kubeconfigs(process: &Process, args: &Arguments) -> Vec<String> {
    let default = || Some(format!("{}/.kube/config", process.variable("HOME")?));
    let files = args
        .value("--kubeconfig")
        .map(String::from)
        .or_else(|| process.variable("KUBECONFIG"))
        .or_else(default);
    files.unwrap_or_default().split(':').filter_map(|file| text_of(process, file)).collect()
}

/// The first value of `key`, in a kubeconfig written as YAML or as JSON.
fn setting(text: &str, key: &str) -> Option<String> {
    let is_noise = |c: char| c.is_whitespace() || "\"'{}-\u{feff}".contains(c);
    text.split(['\n', ',', '{']).find_map(|line| {
        let (name, value) = line.split(" #").next()?.split_once(':')?;
        let value = value.trim_matches(|c| c != '-' && is_noise(c));
        (name.trim_matches(is_noise) == key && !value.is_empty()).then(|| value.to_owned())
    })
}

/// The namespace that the entry for `context` sets.
fn default_namespace(text: &str, context: &str) -> Option<String> {
    let mut entries = text.split_once("contexts:")?.1.split("- ");
    let entry = entries.find(|entry| setting(entry, "name").as_deref() == Some(context))?;
    setting(entry, "namespace")
}

fn terraform(process: &mut Process) {
    let directory = process.args.iter().find_map(|arg| arg.strip_prefix("-chdir=")).unwrap_or(".");
    if let Some(end) = verbs::find("workspace select|new", process.args) {
        return choose(
            process,
            WORKSPACE,
            process.args[end..].iter().find(|arg| !arg.starts_with('-')).map(String::as_str),
        );
    }
    let changes = [
        "apply|destroy|import|taint|untaint|refresh|force-unlock",
        "state mv|rm|push|replace-provider",
    ];
    let changes = changes.iter().any(|pattern| verbs::find(pattern, process.args).is_some())
        && !verbs::is_rehearsal(process.args);
    if !changes && !process.reader.policy.has_custom_rules() {
        return;
    }
    let data = process.variable("TF_DATA_DIR").unwrap_or(".terraform".into());
    process.enter(directory);
    let workspace = process
        .variable("TF_WORKSPACE")
        .or_else(|| process.scope.history.chosen.get(WORKSPACE).cloned());
    let workspace = workspace.or_else(|| text_of(process, &format!("{data}/environment")));
    let fallback = if process.path(".").is_some() { "default" } else { OPAQUE };
    let workspace = workspace.as_deref().map_or(fallback, str::trim).to_owned();
    process.add_target(format!("workspace={workspace} dir={directory}"));
    if changes {
        change(process, vec![workspace]);
    }
}
