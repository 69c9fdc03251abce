//! GitHub's and GitLab's APIs.

use super::options::Syntax;
use crate::Rule::{ForgeDelete, ForgeSecret, MergeRequest, Publish};
use crate::reader::Process;
use crate::{effect, wildcard};

/// What `gh` and `glab` do through `api`, and the text that they post.
pub fn read(process: &mut Process) {
    let args = Syntax::new(
        "-X= -f= -F= -H= -R= -q= -b= -t= --method= --field= --raw-field= --header= --repo= --jq= --input= \
         --body= --body-file= --title= --hostname=",
    )
    .parse(process.args);
    if wildcard::listed("pr mr issue api", args.operand(0)) {
        let fields = args.values("-F --field --body-file --input");
        let files: Vec<&str> = fields
            .iter()
            .filter_map(|field| {
                field
                    .split_once("=@")
                    .map(|pair| pair.1)
                    .or((!field.contains('=')).then_some(field))
            })
            .collect();
        let content = if files.is_empty() { String::new() } else { process.input(&files) };
        process.reader.send(
            &(content + &args.values("-b --body -f --raw-field -F --field").concat()),
            process.name,
        );
    }
    if args.operand(0) != "api" {
        return;
    }
    let default = if args.has("-f -F --field --raw-field --input") { "POST" } else { "GET" };
    request(process, args.value("-X --method").unwrap_or(default), args.operand(1));
}

/// One request to a forge's API, through whichever client.
pub fn request(process: &mut Process, method: &str, path: &str) {
    let path: Vec<&str> = path.trim_matches('/').split('/').collect();
    let rule = match (method.to_uppercase().as_str(), path.as_slice()) {
        ("DELETE", ["repos", _, _] | ["projects", _] | [.., "releases", _]) => ForgeDelete,
        ("PUT", [.., "merge"]) => MergeRequest,
        ("POST", [.., "releases"]) => Publish,
        ("PUT" | "DELETE", [.., "secrets", _]) => ForgeSecret,
        ("POST", ["graphql"])
            if process.args.iter().any(|arg| arg.contains("mergePullRequest")) =>
        {
            MergeRequest
        }
        ("DELETE", ["repos", _, _, "git", "refs", "heads", name @ ..]) => {
            let destination =
                effect::Destination::Branch { name: name.join("/"), is_default: false };
            let push = effect::Push {
                outgoing: None,
                url: "the forge".into(),
                configured: true,
                destination,
                force: effect::Force::Delete,
                explicit: true,
            };
            return process.reader.effect(effect::Effect::Push { push, between: Vec::new() });
        }
        _ => return,
    };
    process.report(rule, format!("run {}", process.spelled()));
}
